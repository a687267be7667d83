//! `environment`, with the real tools and indexes. Those tests are ignored unless asked for.

use crate::project::{Printed, Project};

fn using(file: &str, script: &str) -> Project {
    Project::new(&format!(
        "version: 2
stages:
  a: {{environment: {file}, matrix: {{i: 0..3}}, cmd: '{script} > $out/f', publish: r}}
  plain: {{cmd: 'true'}}"
    ))
}

const SIX: &str = r#"python -c "import six; print(six.__version__)""#;

fn packages(project: &Project) -> serde_json::Value {
    project.json("lineage a")["tasks"][0]["environment"].clone()
}

#[test]
fn a_missing_tool_is_an_error_that_says_how_to_get_it() {
    let platforms = ["linux-64", "linux-aarch64", "osx-arm64"]
        .map(|name| format!("{name}: []"))
        .join(", ");
    for (file, text, hint) in [
        ("requirements.txt", "six", "pip install uv"),
        ("uv.lock", "package = []", "pip install uv"),
        (
            "environment.yml",
            "dependencies: [jq]",
            "conda-forge micromamba",
        ),
        (
            "pixi.lock",
            &format!("environments: {{default: {{packages: {{{platforms}}}}}}}"),
            "https://pixi.sh",
        ),
    ] {
        let project = using(file, "true");
        project.write(file, text);
        project.write("pixi.toml", "");
        project
            .with_variable("PATH", "/nowhere", "run --keep-going")
            .expecting(1, file)
            .says(hint);
        assert_eq!(project.ran("plain"), "");
    }
}

#[test]
fn a_file_of_another_kind_is_refused_and_none_of_the_users_is_overwritten() {
    using("pyproject.toml", "true")
        .exits(2, "run")
        .says("`uv lock`");
    using("requirements.txt", "true")
        .exits(2, "run")
        .says("cannot read `requirements.txt`");
    let project = using("requirements.txt", "true");
    project.write("requirements.txt", "six");
    project.ok("status").prints("not chosen yet");
    project.write("requirements.lock.txt", "mine");
    project.exits(1, "run").says("did not write the file");
    assert_eq!(project.read("requirements.lock.txt"), "mine");
}

#[test]
#[ignore = "needs uv and PyPI"]
fn requirements_are_resolved_once_and_installed_once() {
    let project = using("requirements.txt", SIX);
    project.write("requirements.txt", "python-dateutil==2.8.2\nsix<1.17\n");
    let printed = project.ok("run");
    assert_eq!(printed.stderr.matches("installing").count(), 1);
    assert_eq!(project.read("r/i=2/f"), "1.16.0\n");
    assert_eq!(packages(&project)["packages.six"], "1.16.0");

    // Neither a comment nor a wider range moves a version that has been chosen.
    project.write(
        "requirements.txt",
        "\u{feff}# Ours\r\npython-dateutil==2.8.2  # dates\r\nsix\r\n",
    );
    assert_eq!(project.ran(""), "");
    project.ok("push --remote remote");
    let without_uv =
        project.with_variable("PATH", "/nowhere", "run --json --cache new --remote remote");
    assert_eq!(without_uv.expecting(0, "run").json()["ran"], 0);

    project.write("requirements.txt", "python-dateutil==2.8.2\nsix==1.15.0\n");
    assert_eq!(project.ran(""), "a:3");
    project
        .ok("diff")
        .prints("environment.packages.six: 1.16.0 -> 1.15.0");
    project.ok("gc");
    assert_eq!(
        project
            .path("cache/environments")
            .read_dir()
            .unwrap()
            .count(),
        1
    );

    // Installed programs hold their own paths.
    std::fs::rename(project.path("cache"), project.path("moved")).unwrap();
    project.ok("run a --force --cache moved").says("installing");
}

#[test]
#[ignore = "needs uv and PyPI"]
fn an_environment_that_cannot_be_built_fails_only_its_own_tasks() {
    let project = using("requirements.txt", SIX);
    project.write("requirements.txt", "six==1.16.0\n");
    project.ok("run");
    let resolved = project.read("requirements.lock.txt");
    project.write("requirements.txt", "six==0.0.404\n");
    project
        .exits(1, "run --keep-going")
        .says("its environment, `requirements.txt`")
        .says("six==0.0.404");
    assert_eq!(project.read("requirements.lock.txt"), resolved);
    project.write("requirements.txt", "six==1.16.0\n");
    project.write(
        "requirements.lock.txt",
        resolved.replace("1.16.0", "0.0.404"),
    );
    let printed = project.exits(1, "run --keep-going");
    assert_eq!(
        printed
            .says("cannot install its environment")
            .stderr
            .matches("installing")
            .count(),
        1
    );
    project.write("requirements.lock.txt", resolved);
    assert_eq!(project.ran(""), "");
}

#[test]
#[ignore = "needs uv and PyPI"]
fn the_projects_own_package_comes_from_files_and_never_from_the_project() {
    for file in ["uv.lock", "requirements.txt"] {
        let project = using(file, r#"python -c "import mine, six; print(mine.V)""#);
        project.write("pyproject.toml", "[project]\nname = 'mine'\nversion = '1'\nrequires-python = '>=3.9'\ndependencies = ['six']\n[build-system]\nrequires = ['hatchling']\nbuild-backend = 'hatchling.build'");
        project.write("requirements.txt", "-e .\n");
        project.write("src/mine/__init__.py", "V = 1");
        project.tool("uv lock");
        project.exits(1, "run").says("No module named 'mine'");
        project.edit("matrix:", "files: [src], versions: [python -V], matrix:");
        project.ok("run");
        project.write("src/mine/__init__.py", "V = 2");
        project.ok("run");
        assert_eq!(project.read("r/i=0/f"), "2\n");
    }
}

#[test]
#[ignore = "needs uv and PyPI"]
fn two_runs_at_once_share_one_installation() {
    let project = using("requirements.txt", SIX);
    project.write("requirements.txt", "six");
    let runs = [0, 1].map(|i| project.start(&format!("run a --where i={i}")));
    let said = runs
        .map(|run| {
            Printed::from(run.wait_with_output().unwrap())
                .expecting(0, "run")
                .stderr
        })
        .concat();
    assert_eq!(
        [
            said.matches("choosing").count(),
            said.matches("installing").count()
        ],
        [1, 1]
    );
}

#[test]
#[ignore = "needs micromamba and conda-forge"]
fn micromamba_builds_an_environment_yml() {
    let project = using("environment.yml", SIX);
    let wishes = "name: x\nchannels: [conda-forge]\ndependencies:\n  - python=3.11\n  - pip\n  - pip:\n    - six==1.16.0\n";
    project.write("environment.yml", wishes);
    project.ok("run").says("wrote `environment.lock.yml`");
    assert_eq!(project.read("r/i=0/f"), "1.16.0\n");
    assert!(
        packages(&project)["packages.python"]
            .as_str()
            .unwrap()
            .starts_with("3.11.")
    );
    project.write("environment.yml", wishes.replace("name: x", "# Ours"));
    assert_eq!(project.ran(""), "");
    project.write("environment.yml", wishes.replace("six==1.16.0", "-e ."));
    project.exits(1, "run").says("not `-e .`");
}

#[test]
#[ignore = "needs pixi and conda-forge"]
fn pixi_builds_its_lock() {
    let project = using(
        "pixi.lock",
        r#"echo $(jq --version) $(basename $CONDA_PREFIX)"#,
    );
    project.tool("pixi init --channel conda-forge");
    project.tool("pixi add --no-install jq");
    project.ok("run");
    let pin = packages(&project)["packages.jq"].clone();
    let (version, _build) = pin.as_str().unwrap().split_once('=').unwrap();
    assert_eq!(project.read("r/i=0/f"), format!("jq-{version} default\n"));
    assert!(!project.path(".pixi/envs").exists());
}

#[test]
#[ignore = "needs uv and PyPI"]
fn the_groups_that_are_installed_and_the_index_are_in_the_key() {
    let project = using("uv.lock", "ls $VIRTUAL_ENV/lib/*/site-packages");
    let manifest = "[project]\nname = 'mine'\nversion = '1'\nrequires-python = '>=3.9'\n[dependency-groups]\ndev = ['six']\nfast = ['idna']\n";
    for (settings, present, absent) in [
        ("", "six", "idna"),
        ("[tool.uv]\ndefault-groups = ['fast']", "idna", "six"),
    ] {
        project.write("pyproject.toml", format!("{manifest}{settings}"));
        project.tool("uv lock");
        project
            .with_variable("UV_NO_DEV", "1", "run")
            .expecting(0, "run");
        for listing in [project.read("r/i=0/f"), packages(&project).to_string()] {
            assert!(
                listing.contains(present) && !listing.contains(absent),
                "{listing}"
            );
        }
    }
    let project = using("requirements.txt", SIX);
    project.write("requirements.txt", "six");
    project.ok("run");
    project.write("wheels/none", "");
    project.write("requirements.txt", "--find-links wheels\nsix");
    assert_eq!(project.ran(""), "a:3");
}
