//! What uv installs is what the key names.

use super::packages::{PRINT_V, write_wheel};
use super::{SIX, one_task, pins, using};

const MANIFEST: &str = "[project]\nname = 'mine'\nversion = '1'\nrequires-python = '>=3.9'\n";
const VENDORED: &str = "[tool.uv]\nno-index = true\nfind-links = ['vendor']\n";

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
        for listing in [project.read("r/i=0/f"), pins(&project).to_string()] {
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

#[test]
#[ignore = "needs uv"]
fn a_group_is_in_the_key_however_it_is_spelt_and_a_stale_lock_is_refused() {
    let project = one_task("uv.lock", PRINT_V);
    write_wheel(&project, "vendor", "1.0", "one");
    write_wheel(&project, "vendor", "2.0", "two");
    let groups = "default-groups = ['data_science']\n[dependency-groups]\ndata_science = ['Lib <1.5.0, >=01']";
    project.write("pyproject.toml", format!("{MANIFEST}{VENDORED}{groups}"));
    project.tool("uv lock");
    project.ok("run");
    assert_eq!(project.read("r/f"), "one\n");

    project.edit_file("pyproject.toml", "<1.5.0, >=01", ">=2");
    project
        .exits(1, "run")
        .says("asked for `Lib >=2`; run `uv lock`");
    project.tool("uv lock");
    project.ok("run");
    assert_eq!(project.read("r/f"), "two\n");
}

#[test]
#[ignore = "needs uv"]
fn a_wheel_on_disk_is_installed_and_a_rebuilt_one_reruns() {
    let wheel = "vendor/lib-1.0-py3-none-any.whl";
    let from_path = format!("[tool.uv.sources]\nlib = {{path = '{wheel}'}}");
    for (file, text) in [
        ("requirements.txt", "-r sub/more.txt"),
        ("requirements.txt", wheel),
        ("uv.lock", VENDORED),
        ("uv.lock", &from_path),
    ] {
        let project = one_task(file, PRINT_V);
        project.write("sub/more.txt", "--no-index\n--find-links ../vendor\nlib");
        for value in ["old", "new"] {
            write_wheel(&project, "vendor", "1.0", value);
            if file == "uv.lock" {
                project.write(
                    "pyproject.toml",
                    format!("{MANIFEST}dependencies = ['lib']\n{text}"),
                );
                project.tool("uv lock --upgrade");
            } else {
                project.write(file, text);
            }
            project.ok("run");
            assert_eq!(project.read("r/f"), format!("{value}\n"), "{text}");
        }
    }
}

#[test]
#[ignore = "needs uv"]
fn a_source_folder_is_never_read_from_outside_the_key() {
    let elsewhere = one_task("none", "true");
    elsewhere.write("lib/pyproject.toml", MANIFEST);
    let project = one_task("requirements.txt", PRINT_V);
    project.write(
        "requirements.txt",
        format!("-e {}", elsewhere.path("lib").display()),
    );
    project
        .exits(1, "run")
        .says("name that package by a relative path");

    project.write(
        "code/pyproject.toml",
        format!("{MANIFEST}[project.scripts]\nshow = 'lib:show'"),
    );
    project.write("code/lib.py", "import sys\ndef show(): print(sys.argv[1:])");
    project.write("requirements.txt", "-e code");
    project.edit(PRINT_V, "show 'a b' c");
    project.exits(1, "run").says("No module named 'lib'");
    project.edit("publish:", "files: [code]\n    publish:");
    project.ok("run");
    assert_eq!(project.read("r/f"), "['a b', 'c']\n");
}

#[test]
#[ignore = "needs uv"]
fn no_setting_of_uv_parts_the_installation_from_the_key() {
    let project = one_task("requirements.txt", PRINT_V);
    write_wheel(&project, "vendor", "1.0", "one");
    write_wheel(&project, "vendor", "2.0", "two");
    project.write("requirements.txt", "--no-index\n-f vendor\nlib==2.0");
    project.ok("run");
    project.write("override.txt", "lib==1.0");
    project
        .with_variable("UV_OVERRIDE", "override.txt", "run --cache new")
        .expecting(0, "run");
    assert_eq!(project.read("r/f"), "two\n");

    project.write(
        "pyproject.toml",
        "[tool.uv]\noverride-dependencies = ['lib==1.0']",
    );
    project.ok("run");
    assert_eq!(project.read("r/f"), "one\n");
    assert_eq!(pins(&project)["packages.lib"], "1.0");

    project.write("uv.toml", "[pip]\ntarget = 'elsewhere'");
    project
        .exits(1, "run --cache newer")
        .says("`lib` 1.0 is pinned, but not installed");
}

#[test]
#[ignore = "needs uv"]
fn options_and_hashes_are_honoured() {
    let project = one_task("requirements.txt", PRINT_V);
    write_wheel(&project, "vendor", "1.0", "one");
    write_wheel(&project, "vendor", "2.0b1", "beta");
    let ask = |lines: &str| {
        project.write(
            "requirements.txt",
            format!("--no-index\n-f vendor\n{lines}"),
        )
    };
    ask(&format!("lib==1.0 \\\n  --hash=sha256:{}", "0".repeat(64)));
    let refused = project.exits(1, "run");
    let (_, computed) = refused
        .says("Hash mismatch")
        .stderr
        .rsplit_once("sha256:")
        .unwrap();
    ask(&format!("lib==1.0 --hash=sha256:{}", &computed[..64]));
    project.ok("run");
    ask("--pre\nlib");
    std::fs::remove_file(project.path("requirements.lock.txt")).unwrap();
    project.ok("run");
    assert_eq!(project.read("r/f"), "beta\n");
}

#[test]
#[ignore = "needs uv"]
fn no_binary_builds_from_source() {
    let project = one_task("requirements.txt", PRINT_V);
    write_wheel(&project, "vendor", "1.0", "published");
    write_wheel(&project, "lib-1.0", "1.0", "built");
    project.write("lib-1.0/pyproject.toml", "[project]\nname = 'lib'\nversion = '1.0'\n[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']");
    project.write("lib-1.0/backend.py", "import shutil\nNAME = 'lib-1.0-py3-none-any.whl'\ndef build_wheel(folder, *_, **__):\n  shutil.copy(NAME, folder)\n  return NAME");
    project.tool("tar czf vendor/lib-1.0.tar.gz lib-1.0");
    for (option, value) in [("", "published\n"), ("--no-binary lib", "built\n")] {
        project.write(
            "requirements.txt",
            format!("--no-index\n-f vendor\n{option}\nlib"),
        );
        project.ok("run");
        assert_eq!(project.read("r/f"), value);
    }
}
