//! Commands' folders do not pile up.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::project::{Printed, Project, wait_until};

const NOBODY: u32 = 65534;

fn count(project: &Project, folder: &str) -> usize {
    project.path(folder).read_dir().unwrap().count()
}

#[test]
fn a_killed_runs_folder_goes_once_its_command_has_ended() {
    for next in ["gc", "run quick --force"] {
        let project = Project::knowing_its_path(
            "stages:
  slow: {watch: false, cmd: 'echo 1 > $out/f; touch HERE/started; until [ -e HERE/go ]; do sleep 0.01; done; test -e $out/f; touch HERE/ended'}
  quick: {cmd: 'true'}",
        );
        project.write("tmp/respline-mine/notes", "");
        let tmp = project.path("tmp").display().to_string();
        let mut run = project
            .command("run slow")
            .env("TMPDIR", &tmp)
            .spawn()
            .unwrap();
        wait_until(|| project.path("started").exists());
        run.kill().unwrap();
        run.wait().unwrap();

        let left_after_next = || {
            project
                .with_variable("TMPDIR", &tmp, next)
                .expecting(0, next);
            count(&project, "tmp")
        };
        assert_eq!(left_after_next(), 2);
        project.write("go", "");
        wait_until(|| project.path("ended").exists() && left_after_next() == 1);
        assert!(project.path("tmp/respline-mine/notes").exists());
    }
}

#[test]
fn read_only_folders_are_kept_and_removed_for_an_ordinary_user() {
    let lock = "mkdir -p $d/a/b; echo 1 > $d/a/b/f; chmod 555 $d/a/b $d/a";
    let project = Project::new(&format!(
        "stages:
  bad: {{cmd: 'for d in . $out $HOME $checkpoint; do {lock}; done; mkdir x; chmod 0 x; exit 1'}}
  good: {{cmd: 'for d in $out $TMPDIR $checkpoint; do {lock}; done', publish: r}}"
    ));
    // The build's folder may be closed to other users.
    fs::copy(env!("CARGO_BIN_EXE_respline"), project.path("respline")).unwrap();
    fs::create_dir(project.path("tmp")).unwrap();
    for folder in ["", "tmp"] {
        fs::set_permissions(project.path(folder), PermissionsExt::from_mode(0o777)).unwrap();
    }
    let is_root = project.tool("id -u") == "0\n";
    let call = |code, line: &str| {
        let mut command = Command::new("sh");
        // Another test's child may hold the copy open for a moment, and a shell can try again.
        let script = format!(
            "for i in 1 2 3 4 5; do ./respline -V >/dev/null && break; sleep 1; done; ./respline {line}"
        );
        command
            .args(["-c", &script])
            .current_dir(project.path(""))
            .env("TMPDIR", project.path("tmp"));
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        Printed::of(&mut command).expecting(code, line)
    };
    for _ in 0..2 {
        assert!(!call(1, "run --keep-going").stderr.contains("warning"));
        project.edit("mkdir x;", "true; mkdir x;");
    }
    assert_eq!(project.read("r/a/b/f"), "1\n");
    assert_eq!(
        [count(&project, "tmp"), count(&project, "cache/v1/failed")],
        [0, 1]
    );
    // A checkpoint stays for as long as its task does.
    project.edit("bad:", "renamed:");
    project.edit("exit 1", "exit 2");
    call(0, "gc");
    assert_eq!(
        [
            count(&project, "cache/v1/tasks"),
            count(&project, "cache/v1/failed")
        ],
        [0, 0]
    );
}
