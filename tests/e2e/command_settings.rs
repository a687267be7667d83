//! What a command is told and shown, and the warnings about it.

use std::os::unix::fs::{PermissionsExt, symlink};

use crate::project::{Printed, Project};

#[test]
fn a_passed_variable_is_seen_and_reaches_no_key_record_or_remote() {
    let project = Project::new(
        "stages: {a: {pass_env: [TOKEN, HOME, UNSET], cmd: 'echo ${#TOKEN} $HOME ${UNSET-no} > $out/f', publish: r}}",
    );
    let secret = "hunter2-token";
    for line in [
        "run",
        "lock",
        "push --remote remote",
        "export a --archive a.zip",
    ] {
        let mut command = project.command(line);
        Printed::of(command.env("TOKEN", secret).env("HOME", "/mine")).expecting(0, line);
    }
    assert_eq!(project.read("r/f"), "13 /mine no\n");
    let disguised = blake3::hash(secret.as_bytes()).to_string();
    for (name, bytes) in project.files("") {
        let text = String::from_utf8_lossy(&bytes);
        assert!(
            !text.contains(secret) && !text.contains(&disguised),
            "{name}"
        );
    }
    project.edit("UNSET]", "PROXY]");
    assert_eq!(project.ran(""), "");
    project.edit("cmd:", "env: [TOKEN], cmd:");
    project.exits(2, "run").says("both `env` and `pass_env`");
}

#[test]
fn a_failure_shows_the_end_of_stdout_and_where_to_look() {
    let project = Project::new("stages: {a: {cmd: 'echo real error; exit 1'}}");
    let printed = project.exits(1, "run");
    printed.says("exit status: 1\n  real error\n");
    let key = &printed.stderr.split_once("`respline log ").unwrap().1[..12];
    project.edit("cmd:", "with: {edited: 1}, cmd:");
    project.ok(&format!("log {key}")).prints("real error");
}

#[test]
fn the_hint_at_home_comes_only_where_it_fits() {
    for (stage, fits) in [
        ("cmd: cat ~/.netrc", true),
        ("cmd: git init -q; git commit --allow-empty -m x", true),
        ("cmd: cat missing.csv", false),
        ("cmd: cat $TMPDIR/missing.csv", false),
        ("cmd: git describe", false),
        ("cmd: cat ~/no/such/file, pass_env: [HOME]", false),
    ] {
        let stage = stage.replace("git commit", "git -c user.useConfigOnly=true commit");
        let printed = Project::new(&format!("stages: {{a: {{{stage}}}}}")).exits(1, "run");
        assert_eq!(
            printed.stderr.contains("its HOME was empty"),
            fits,
            "{stage}"
        );
    }
}

#[test]
fn threads_are_told_and_are_in_no_key() {
    let project = Project::new(
        "stages: {a: {cmd: 'echo $OMP_NUM_THREADS$OPENBLAS_NUM_THREADS$threads > $out/f', resources: {threads: 3}, publish: r}}",
    );
    project.ok("run");
    assert_eq!(project.read("r/f"), "333\n");
    project.edit("resources: {threads: 3}, ", "");
    assert_eq!(project.ran(""), "");
    project.ok("run --force");
    assert_eq!(project.read("r/f"), "111\n");
}

#[test]
fn a_users_own_threads_or_checkpoint_keeps_its_meaning() {
    let project = Project::new(
        "stages:
  a: {cmd: 'echo x > $out/f'}
  b: {inputs: {checkpoint: a}, with: {threads: 9}, resources: {threads: 2}, cmd: 'echo $threads $(cat $checkpoint/f) > $out/f', publish: r}",
    );
    project.ok("run");
    assert_eq!(project.read("r/f"), "9 x\n");
}

/// Each task holds a folder named after each of its devices, and waits until two have started.
const SHARING: &str = r#"stages:
  work:
    matrix: {i: 0..6}
    resources: {gpu: 1, time: 60s}
    env: [CUDA_VISIBLE_DEVICES]
    watch: false
    cmd: |
      mkdir HERE/held-$CUDA_VISIBLE_DEVICES
      touch HERE/seen/$CUDA_VISIBLE_DEVICES
      until [ $(ls HERE/seen | wc -l) = 2 ]; do sleep 0.01; done
      rmdir HERE/held-$CUDA_VISIBLE_DEVICES
  both: {resources: {gpu: 2}, cmd: 'echo $CUDA_VISIBLE_DEVICES > $out/f', publish: both}
  none: {cmd: 'echo "[$CUDA_VISIBLE_DEVICES]" > $out/f', publish: none}"#;

#[test]
fn each_task_gets_its_own_gpus_from_those_that_respline_was_given() {
    let project = Project::knowing_its_path(SHARING);
    std::fs::create_dir(project.path("seen")).unwrap();
    project
        .with_variable("CUDA_VISIBLE_DEVICES", "5,GPU-ab", "run -j 6")
        .expecting(0, "run");
    assert_eq!(
        Vec::from_iter(project.files("seen").into_keys()),
        ["5", "GPU-ab"]
    );
    assert_eq!(
        project.read("both/f") + &project.read("none/f"),
        "5,GPU-ab\n[]\n"
    );
    assert_eq!(
        project
            .with_variable("CUDA_VISIBLE_DEVICES", "0", "run --json")
            .json()["ran"],
        0
    );
    project
        .with_variable("CUDA_VISIBLE_DEVICES", "3", "run both --force")
        .expecting(1, "run")
        .says("only 1");
}

#[test]
fn without_a_list_the_machines_gpus_are_counted() {
    let project = Project::knowing_its_path(SHARING);
    std::fs::create_dir(project.path("seen")).unwrap();
    project.write(
        "bin/nvidia-smi",
        "#!/bin/sh\necho 'GPU 0: A'; echo 'GPU 1: B'",
    );
    std::fs::set_permissions(
        project.path("bin/nvidia-smi"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    let path = format!(
        "{}:{}",
        project.path("bin").display(),
        std::env::var("PATH").unwrap()
    );
    let mut command = project.command("run -j 6");
    Printed::of(command.env("PATH", path).env_remove("CUDA_VISIBLE_DEVICES")).expecting(0, "run");
    assert_eq!(
        Vec::from_iter(project.files("seen").into_keys()),
        ["0", "1"]
    );
}

#[test]
fn versions_see_what_the_command_sees() {
    // Like a shim that reads `.python-version`, and otherwise takes the tool on PATH.
    let project = Project::new(
        "stages: {a: {pass_env: [TOOL], files: [], versions: ['cat .pin 2>/dev/null || echo $TOOL', pwd], cmd: 'true'}}",
    );
    project.write(".pin", "pinned");
    let ran = |tool| project.with_variable("TOOL", tool, "run --json").json()["ran"].clone();
    assert_eq!([ran("old"), ran("old"), ran("new")], [1, 0, 1]);
    project.edit("files: []", "files: [.pin]");
    assert_eq!([ran("old"), ran("new")], [1, 0]);
}

#[test]
fn clutter_in_a_folder_is_nobodys_input() {
    let project =
        Project::new("stages: {a: {files: [src], cmd: 'ls -AR src > $out/f', publish: r}}");
    project.write("src/m.py", "");
    project.write("src/.settings", "");
    project.ok("run");
    for name in [
        ".DS_Store",
        ".m.py.swp",
        ".ipynb_checkpoints/m.py",
        "m.py~",
        "#m.py#",
        "__pycache__/m.pyc",
    ] {
        project.write(&format!("src/{name}"), "noise");
    }
    symlink("someone@host.123", project.path("src/.#m.py")).unwrap();
    assert_eq!(project.ran(""), "");
    assert_eq!(project.read("r/f"), "src:\n.settings\nm.py\n");
}

#[test]
fn an_axis_that_sets_nothing_is_an_error() {
    let project = Project::new(
        "stages: {a: {uses: dataset, with: {function: sine}, matrix: {trial: [1, 2]}}}",
    );
    project.exits(2, "list").says("changes nothing");
}
