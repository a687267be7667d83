//! A command is run again when something that it read has changed, and only then.

mod random;
mod sharing;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::project::{Printed, Project, finish, repository, signal, wait_until};

const TRAINING: &str = "stages:
  train:
    files: [train.py, lab]
    cmd: python3 train.py > \"$out/result.txt\"
    publish: out";

fn write_program(project: &Project, name: &str, script: &str) {
    project.write(name, script);
    fs::set_permissions(project.path(name), PermissionsExt::from_mode(0o755)).unwrap();
}

/// Builds reader.c as a static program, called `reader`.
fn build_reader(project: &Project) {
    let source = repository("tests/e2e/watching/reader.c");
    project.tool(&format!(
        "cc -static -pthread -o reader {}",
        source.display()
    ));
}

/// With `folder` at the start of `PATH`.
#[track_caller]
fn with_tools(project: &Project, folder: &std::path::Path, line: &str) -> Printed {
    let path = format!("{}:/usr/bin:/bin", folder.display());
    project
        .with_variable("PATH", &path, line)
        .expecting(0, line)
}

fn with_package(pipeline: &str) -> Project {
    let project = Project::new(pipeline);
    project.write("train.py", "from lab import model\nprint(model.RATE)\n");
    project.write("lab/__init__.py", "");
    project.write("lab/model.py", "RATE = 1\n");
    project.write("lab/plots.py", "WIDTH = 1\n");
    project
}

/// A virtual environment in `folder` of `home`, which finds `project`'s package as `pip install -e` has it do.
fn install_editable(home: &Project, folder: &str, project: &Project) -> String {
    home.tool(&format!("python3 -m venv --without-pip {folder}"));
    let lib = fs::read_dir(home.path(&format!("{folder}/lib"))).unwrap();
    let packages = lib.flatten().next().unwrap().path().join("site-packages");
    let root = project.path("");
    fs::write(packages.join("lab.pth"), root.to_str().unwrap()).unwrap();
    packages.to_str().unwrap().to_owned()
}

#[test]
fn an_edit_reruns_training_only_if_that_imports_the_module() {
    let project = with_package(TRAINING);
    assert_eq!(project.ran(""), "train:1");
    project.write("lab/plots.py", "WIDTH = 2\n");
    assert_eq!(project.json("status")["to_run"], 0);
    assert_eq!(project.ran(""), "");
    let read = &project.json("lineage train")["tasks"][0]["read"];
    assert_eq!(
        read["files"],
        json!(["lab/__init__.py", "lab/model.py", "train.py"])
    );
    project
        .ok("lineage train")
        .prints("before edits to files that it never read");

    project.write("lab/plots.py", "WIDTH = 3\n");
    project.write("lab/model.py", "RATE = 2\n");
    let why = project.ok("why");
    why.prints("lab/model.py");
    assert!(!why.stdout.contains("plots"), "{}", why.stdout);
    assert_eq!(project.ran(""), "train:1");
    assert_eq!(project.read("out/result.txt"), "2\n");

    // No task has had just these files, and the first read the same.
    project.write("lab/model.py", "RATE = 1\n");
    assert_eq!(project.ran(""), "");
    assert_eq!(project.read("out/result.txt"), "1\n");
    project.ok("verify --rerun");
}

#[test]
fn an_unread_edit_costs_nothing_after_a_rerun_upstream_or_gc() {
    let project = Project::new(
        "stages:
  first: {files: [a], cmd: 'cut -c1 a > \"$out/x\"'}
  second: {inputs: {first: first}, files: [b], cmd: 'cat \"$first/x\" > \"$out/y\"'}",
    );
    project.write("a", "11");
    project.write("b", "1");
    project.ok("run");
    project.ok("gc --keep-runs 0");
    project.write("a", "12");
    project.write("b", "2");
    assert_eq!(project.ran(""), "first:1");
    project.ok("lineage second");
}

#[test]
fn an_editable_install_and_its_packages_are_followed() {
    let project = with_package(&TRAINING.replace("[train.py, lab]", "[train.py]"));
    project.write(
        "train.py",
        "from lab import model\nimport tool\nprint(model.RATE, tool.VERSION)\n",
    );
    let packages = install_editable(&project, ".venv", &project);
    let upgrade = |version: &str| {
        fs::write(
            format!("{packages}/tool.py"),
            format!("VERSION = {version}\n"),
        )
        .unwrap()
    };
    upgrade("1");
    let tools = project.path(".venv/bin");
    let run = || {
        let ran = with_tools(&project, &tools, "run --json").json()["ran"].clone();
        format!("{ran} ran: {}", project.read("out/result.txt").trim())
    };
    assert_eq!(run(), "1 ran: 1 1");
    // Python has listed the project's folder, which now has the published one too.
    assert_eq!(run(), "0 ran: 1 1");
    project.write("lab/plots.py", "WIDTH = 22\n");
    assert_eq!(run(), "0 ran: 1 1");

    project.write("lab/model.py", "RATE = 22\n");
    with_tools(&project, &tools, "why").prints("file lab/model.py: ");
    assert_eq!(run(), "1 ran: 22 1");
    with_tools(&project, &tools, "export train then --sources");
    assert_eq!(project.read("then/lab/model.py"), "RATE = 22\n");
    fs::remove_dir_all(project.path("then")).unwrap();
    project.write("lab/model.py", "RATE = 1\n");
    assert_eq!(run(), "0 ran: 1 1");

    upgrade("333");
    with_tools(&project, &tools, "why").prints("site-packages/tool.py: ");
    assert_eq!(run(), "1 ran: 1 333");
    upgrade("4444");
    with_tools(&project, &tools, "accept train");
    assert_eq!(run(), "0 ran: 1 333");
    project.write("lab/model.py", "RATE = 55555\n");
    assert_eq!(run(), "1 ran: 55555 4444");
}

#[test]
fn what_was_looked_for_listed_or_read_elsewhere_counts() {
    let elsewhere = Project::empty();
    let project = Project::new(&format!(
        "stages:
  absent: {{files: [conf], cmd: 'cat conf/local.txt > \"$out/x\" || echo none > \"$out/x\"'}}
  listed: {{files: [data], cmd: 'echo data/* > \"$out/x\"'}}
  far: {{cmd: 'cat {0}/x.csv > \"$out/x\"'}}
  far-list: {{cmd: 'echo {0}/* > \"$out/x\"'}}
  linked: {{files: [data], cmd: 'ln -s \"$PWD/data/a\" \"$out/x\"'}}
  own: {{cmd: 'date +%N > {0}/.log; cat {0}/.log > \"$out/x\"'}}
  trusted: {{watch: false, cmd: 'cat {0}/x.csv > \"$out/y\"'}}",
        elsewhere.path("").display()
    ));
    project.write("conf/base.txt", "1");
    project.write("data/a", "1");
    elsewhere.write("x.csv", "1");
    elsewhere.write(".log", "");
    project.ok("run");
    project.write("conf/other.txt", "1");
    elsewhere.write(".log", "edited");
    assert_eq!(project.ran(""), "");
    project.write("conf/local.txt", "1");
    assert_eq!(project.ran(""), "absent:1");
    project.write("data/b", "1");
    assert_eq!(project.ran(""), "listed:1");
    project.write("data/a", "2");
    assert_eq!(project.ran(""), "linked:1");
    elsewhere.write("x.csv", "2");
    assert_eq!(project.ran(""), "far:1");
    elsewhere.write("y.csv", "2");
    project
        .ok("why")
        .prints("y.csv: (absent) -> in a listed folder");
    assert_eq!(project.ran(""), "far-list:1");
    project.ok("lineage far").prints("x.csv");
    project.ok("lineage trusted").prints("not watched");
}

#[test]
fn another_program_on_path_or_behind_a_script_is_noticed() {
    let project = Project::new("stages: {a: {cmd: 'tool > \"$out/x\"', publish: out}}");
    let tools = Project::empty();
    write_program(&tools, "one/tool", "#!/bin/sh\necho 1");
    write_program(
        &tools,
        "two/tool",
        &format!("#!{}", tools.path("interpreter").display()),
    );
    symlink("/usr/bin/basename", tools.path("interpreter")).unwrap();
    let run = |folder: &str| {
        let ran = with_tools(&project, &tools.path(folder), "run --json").json()["ran"].clone();
        format!("{ran} ran: {}", project.read("out/x").trim())
    };
    assert_eq!([run("one"), run("one")], ["1 ran: 1", "0 ran: 1"]);
    with_tools(&project, &tools.path("two"), "why")
        .prints("program tool: ")
        .prints("two/tool");
    assert_eq!([run("two"), run("one")], ["1 ran: tool", "0 ran: 1"]);
    fs::remove_file(tools.path("interpreter")).unwrap();
    symlink("/bin/true", tools.path("interpreter")).unwrap();
    assert_eq!(run("two"), "1 ran: ");
}

#[test]
fn a_result_whose_file_changed_meanwhile_is_not_used_again() {
    let project = Project::knowing_its_path(
        "stages:
  a:
    cmd: cat HERE/x > \"$out/x\"; echo read; until [ -s HERE/__pycache__ ]; do sleep 0.01; done
    publish: out",
    );
    project.write("x", "old");
    let run = project.start("run");
    wait_until(|| project.call("log a").stdout.contains("read"));
    project.write("x", "newer");
    // No watch counts a file of this name.
    project.write("__pycache__", "go on");
    finish(run, 0).says("`x` changed while a read it");
    assert_eq!(project.ran(""), "a:1");
    assert_eq!(project.read("out/x"), "newer");
}

#[test]
fn what_was_read_before_a_checkpoint_counts_too() {
    let pipeline = r#"stages:
  a:
    files: [early, unread]
    cmd: |
      if [ ! -e "$checkpoint/x" ]; then cp early "$checkpoint/x"; echo saved; sleep 60; fi
      cp "$checkpoint/x" "$out""#;
    for (ending, to_run_after_unread_edit) in [("INT", 0), ("KILL", 1)] {
        let project = Project::new(pipeline);
        project.write("early", "1");
        project.write("unread", "1");
        let mut run = project.start("run");
        wait_until(|| project.call("log a").stdout.contains("saved"));
        signal(&run, ending);
        run.wait().unwrap();
        project.ok("run");
        project.write("unread", "2");
        assert_eq!(project.json("status")["to_run"], to_run_after_unread_edit);
        project.write("early", "2");
        assert_eq!(project.json("status")["to_run"], 1);
    }
}

#[test]
fn a_signal_makes_no_call_fail_that_would_not_have() {
    let project = Project::new(
        "stages: {a: {files: [reader], cmd: './reader under-a-timer reader > \"$out/x\"', publish: out}}",
    );
    build_reader(&project);
    project.ok("run");
    assert_eq!(project.read("out/x"), "0 failures\n");
}

#[test]
fn a_daemon_that_a_command_leaves_goes_on_working() {
    let project = Project::knowing_its_path(
        "stages: {a: {files: [start], cmd: 'sh start HERE; echo > \"$out/x\"'}}",
    );
    project.write(
        "start",
        "cd /; setsid sh -c 'echo > $0/up; until [ -e $0/go ]; do sleep 0.02; done; cp $0/go $0/done' $1 >/dev/null 2>&1 &
         until [ -e $1/up ]; do sleep 0.01; done",
    );
    project.ok("run");
    project.write("go", "1");
    wait_until(|| project.path("done").exists());
}

#[test]
fn it_works_for_an_ordinary_user_and_gives_way_to_a_setuid_program() {
    let project = Project::new(
        "stages:
  plain: {files: [a, b], cmd: 'cat a > \"$out/x\"'}
  setuid: {files: [a, b], cmd: 'chage --help > /dev/null; grep NoNewPrivs /proc/self/status > \"$out/x\"', publish: out}",
    );
    project.write("a", "1");
    project.write("b", "1");
    let is_root = project.tool("id -u") == "0\n";
    fs::copy(env!("CARGO_BIN_EXE_respline"), project.path("respline")).unwrap();
    project.tool("chmod -R a+rwX .");
    let user = if is_root {
        "setpriv --reuid 65534 --regid 65534 --clear-groups"
    } else {
        "env"
    };
    let run = |line: &str| project.tool(&format!("{user} ./respline {line}"));
    run("run");
    assert_eq!(project.read("out/x"), "NoNewPrivs:\t0\n");
    assert!(run("lineage setuid").contains("it ran a setuid program"));
    project.write("b", "2");
    let summary: serde_json::Value = serde_json::from_str(&run("run --json")).unwrap();
    assert_eq!(
        [
            &summary["stages"]["plain"]["ran"],
            &summary["stages"]["setuid"]["ran"]
        ],
        [0, 1]
    );
}

#[test]
fn a_sweep_that_would_ignore_its_settings_is_stopped() {
    let project = Project::knowing_its_path(
        "stages:
  a:
    matrix: {lr: [1, 2]}
    files: [{path: config.yaml, set: {lr: $lr}}]
    cmd: cp HERE/config.yaml \"$out\"",
    );
    project.write("config.yaml", "lr: 0");
    project
        .exits(1, "run")
        .says("by its real path, and not the copy that has the values of `set`");
}

#[test]
fn a_script_that_uses_the_projects_own_folders_for_results_is_told_so() {
    let project = Project::knowing_its_path(
        "stages:
  a: {cmd: 'echo 1 > prepared', outputs: prepared, publish: .}
  b: {inputs: {a: a}, cmd: 'cat HERE/prepared > \"$out/x\"'}
  c: {cmd: 'echo > HERE/model', outputs: model}",
    );
    project.ok("run a");
    project.ok("run b");
    project.edit("echo 1", "echo 2");
    project
        .exits(2, "run b")
        .says("it read `prepared` by its real path");
    project
        .exits(1, "run c")
        .says("it wrote `model` in the project itself");
}

#[test]
fn data_in_shared_memory_counts() {
    let folder = tempfile::tempdir_in("/dev/shm").unwrap();
    let file = folder.path().join("x");
    let project = Project::new(&format!(
        "stages: {{a: {{cmd: 'cp {} \"$out\"'}}}}",
        file.display()
    ));
    for content in ["1", "2"] {
        fs::write(&file, content).unwrap();
        assert_eq!(project.ran(""), "a:1");
    }
}

#[test]
fn links_count_however_they_are_made_and_used() {
    let elsewhere = Project::empty();
    let project = Project::knowing_its_path(&format!(
        "stages:
  made: {{cmd: 'mkdir -p HERE/data; cp HERE/data/f \"$out\"'}}
  hard: {{cmd: 'ln {0} \"$out/f\" || cp {0} \"$out/f\"'}}
  raced:
    matrix: {{n: 0..8}}
    cmd: cd $TMPDIR; (sleep 0.02; ln -s {0} l) & until [ -e l ]; do :; done; cat l > \"$out/f\"; wait",
        elsewhere.path("file").display()
    ));
    for name in ["one/f", "two/f", "file"] {
        elsewhere.write(name, name);
    }
    symlink(elsewhere.path("one"), project.path("data")).unwrap();
    project.ok("run");
    assert_eq!(project.ran(""), "");
    fs::remove_file(project.path("data")).unwrap();
    symlink(elsewhere.path("two"), project.path("data")).unwrap();
    assert_eq!(project.ran(""), "made:1");
    elsewhere.write("file", "edited");
    assert_eq!(project.ran(""), "hard:1 raced:8");
}

#[test]
fn what_a_leftover_process_writes_is_not_the_next_tasks_own() {
    let project = Project::knowing_its_path(
        "stages:
  a: {files: [start], cmd: 'bash start HERE; echo > \"$out/x\"'}
  b:
    inputs: {a: a}
    cmd: cp HERE/x \"$out\"; echo > HERE/__pycache__/go; until [ -e HERE/__pycache__/done ]; do sleep 0.01; done",
    );
    project.write("x", "1");
    project.write("__pycache__/made", "");
    project.write(
        "start",
        "cd /; timeout 60 bash -c 'cd $0/__pycache__; echo > up; until [ -e go ]; do sleep 0.01; done; echo 22 > ../x; echo > done' $1 &> /dev/null &
         until [ -e $1/__pycache__/up ]; do sleep 0.01; done",
    );
    project.ok("run -j 1");
    assert_eq!(project.ran(""), "b:1");
}

#[test]
fn no_command_is_left_waiting_when_respline_is_killed() {
    let project = Project::new("stages: {a: {matrix: {n: 0..2000}, cmd: 'echo $n > \"$out/x\"'}}");
    for round in 0..12 {
        let mut run = project.start("run -j 4 --force");
        wait_until(|| project.path("cache/v1/records").exists());
        std::thread::sleep(std::time::Duration::from_millis(10 * round));
        run.kill().unwrap();
        run.wait().unwrap();
    }
    // A command that had yet to begin would still hold the cache's lock.
    wait_until(|| project.call("gc").code == 0);
}
