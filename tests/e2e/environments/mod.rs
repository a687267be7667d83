//! `environment`, with the real tools and indexes. Those tests are ignored unless asked for.

mod changes;
mod conda;
mod packages;
mod passwords;
mod python;

use crate::project::{Printed, Project};

fn using(file: &str, script: &str) -> Project {
    Project::new(&format!(
        "version: 2
stages:
  a: {{environment: {file}, matrix: {{i: 0..3}}, cmd: '{script} > $out/f', publish: r}}
  plain: {{cmd: ': > $out/f'}}"
    ))
}

const SIX: &str = r#"python -c "import six; print(six.__version__)""#;

/// One task, which publishes what `script` prints as `r/f`.
fn one_task(file: &str, script: &str) -> Project {
    let project = Project::new("");
    let stage =
        format!("environment: {file}\n    publish: r\n    cmd: |\n      ({script}) > $out/f");
    project.write("pipeline.yaml", format!("stages:\n  a:\n    {stage}\n"));
    project
}

fn pins(project: &Project) -> serde_json::Value {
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
fn the_resolved_files_of_release_7ef6b0b_still_give_their_versions() {
    let first_line =
        "# respline chose these versions. Commit this file, or delete it to choose again.";
    for (file, wishes, resolved) in [
        (
            "requirements.txt",
            "six==1.16.0",
            "# for: a40ae6d250a4\n# python: 3.11\nsix==1.16.0",
        ),
        (
            "environment.yml",
            "channels: [conda-forge]\ndependencies: [tzdata]",
            "# for: b41960b25386\nchannels:\n  - \"conda-forge\"\ndependencies:\n  - \"tzdata=2026c=h151e31d_0\"",
        ),
    ] {
        let project = one_task(file, "true");
        project.write(".python-version", "3.11");
        project.write(file, wishes);
        project.write(
            &file.replace('.', ".lock."),
            format!("{first_line}\n{resolved}"),
        );
        // Only installing needs the tool.
        project
            .with_variable("PATH", "/nowhere", "run")
            .expecting(1, file)
            .says("cannot install its environment");
    }
}

#[test]
#[ignore = "needs uv and PyPI"]
fn requirements_are_resolved_once_and_installed_once() {
    let project = using("requirements.txt", SIX);
    project.write("requirements.txt", "python-dateutil==2.8.2\nsix<1.17\n");
    let printed = project.ok("run");
    assert_eq!(printed.stderr.matches("installing").count(), 1);
    assert_eq!(project.read("r/i=2/f"), "1.16.0\n");
    assert_eq!(pins(&project)["packages.six"], "1.16.0");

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
