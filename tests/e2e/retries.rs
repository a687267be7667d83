//! `resources.retries`.

use crate::project::{Project, finish, signal, wait_until};

/// `ending` runs on each try, whose number is `$n`.
fn flaky(ending: &str, resources: &str) -> Project {
    Project::knowing_its_path(&format!(
        "stages:
  a:
    cmd: echo >> HERE/tally; n=$(wc -l < HERE/tally); echo try$n; echo > $out/$n; {ending}
    resources: {{{resources}}}
    publish: out"
    ))
}

fn tries(project: &Project) -> usize {
    project.read("tally").len()
}

#[test]
fn a_failed_command_runs_again_and_its_log_has_each_try() {
    let project = flaky("[ $n = 3 ]", "retries: 5");
    project
        .ok("run")
        .says("a: try 1 of 6 failed, and it runs again: the command ended with exit status: 1")
        .says("a: try 2 of 6 failed")
        .says("1 ran, 0 cached, 0 failed");
    assert_eq!(Vec::from_iter(project.files("out").into_keys()), ["3"]);
    let log = project.ok("log a");
    log.prints("try1").prints("try2").prints("try3");
    let all = log.stdout + &log.stderr;
    assert_eq!(all.matches("this try failed").count(), 2);
    assert!(project.files("cache/v1/tasks").is_empty());

    project.edit("retries: 5", "retries: 1");
    assert_eq!(project.ran(""), "");
}

#[test]
fn the_last_failure_fails_the_task() {
    let project = flaky("false", "retries: 2");
    project.exits(1, "run").says("0 ran, 0 cached, 1 failed");
    assert_eq!(tries(&project), 3);
    project.ok("log a").prints("try1").prints("try3");
    project.exits(1, "run --force");
    assert_eq!(tries(&project), 6);
    assert!(!project.ok("log a").prints("try4").stdout.contains("try1"));
}

#[test]
fn each_try_has_its_own_time_limit() {
    let project = flaky("[ $n = 2 ] || sleep 60", "retries: 1, time: 2s");
    project.ok("run").says("ran past the time limit");
}

#[test]
fn nothing_runs_again_after_an_interrupt() {
    let project = flaky("sleep 60", "retries: 2");
    let run = project.start("run");
    wait_until(|| project.path("tally").exists());
    signal(&run, "INT");
    assert!(!finish(run, 130).stderr.contains("runs again"));
    assert_eq!(tries(&project), 1);
}

#[test]
fn only_a_command_takes_retries() {
    Project::new("stages: {a: {uses: dataset, resources: {retries: 1}}}")
        .exits(2, "run")
        .says("only a stage with `cmd` takes `retries`");
    flaky("true", "retries: -1").exits(2, "run").says("-1");
}
