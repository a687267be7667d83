use crate::project::{Project, finish, signal, wait_until};

/// A program under the shell, which needs a while to save, and then exits as if all were well.
const SAVING: &str = r#"stages:
  long:
    files: [work.sh]
    cmd: sh work.sh HERE; echo after >> $out/f
    resources: {grace: 60s}
    publish: r"#;
const WORK: &str = r#"
if [ -e $checkpoint/state ]; then echo resumed; cp $checkpoint/state $out/f; exit; fi
trap 'sleep 0.7; echo saved > $checkpoint/state; exit 0' TERM
echo begun; touch $1/begun
while :; do sleep 0.01; done"#;

fn begun(pipeline: &str, work: &str) -> (Project, std::process::Child) {
    let project = Project::knowing_its_path(pipeline);
    project.write("work.sh", work);
    let run = project.start("run");
    wait_until(|| project.path("begun").exists());
    (project, run)
}

#[test]
fn an_interrupted_task_has_its_grace_and_goes_on_from_its_checkpoint() {
    let (project, run) = begun(SAVING, WORK);
    signal(&run, "INT");
    finish(run, 130);
    assert_eq!(project.json("why")["tasks"][0]["state"], "paused");
    project.ok("gc");
    assert_eq!(project.ran(""), "long:1");
    assert_eq!(project.read("r/f"), "saved\nafter\n");
    project
        .ok("log long")
        .prints("begun\n")
        .prints("another try starts here]\nresumed\n");
    assert!(
        project
            .path("cache/v1/tasks")
            .read_dir()
            .unwrap()
            .next()
            .is_none()
    );
}

#[test]
fn a_command_that_outlives_a_killed_run_is_stopped_before_the_next_try() {
    let (project, mut run) = begun(
        // A watched one could open no more files.
        &SAVING.replace("publish", "watch: false\n    publish"),
        &WORK.replace("echo begun;", "exec > /dev/null 2>&1;"),
    );
    let claims = || {
        project
            .files("cache/v1/tasks")
            .into_values()
            .any(|text| !text.is_empty())
    };
    wait_until(claims);
    run.kill().unwrap();
    run.wait().unwrap();
    project.ok("run").says("which a killed run has left");
    assert_eq!(project.read("r/f"), "saved\nafter\n");
}

#[test]
fn without_grace_a_task_that_ignores_sigterm_is_killed() {
    let work = "trap '' TERM; touch $1/begun; while :; do sleep 0.01; done";
    let (project, run) = begun(&SAVING.replace("60s", "100ms"), work);
    signal(&run, "TERM");
    finish(run, 130);
    assert_eq!(project.json("why")["tasks"][0]["state"], "new");
}

/// It needs three tries.
const COUNTING: &str = "params: {v: 1}
stages:
  a: {with: {v: $v}, cmd: 'echo x >> $checkpoint/tries; test $(wc -l < $checkpoint/tries) = 3'}";

#[test]
fn a_checkpoint_belongs_to_its_key_and_outlasts_a_failure() {
    let project = Project::new(COUNTING);
    project
        .exits(1, "run")
        .says("it will go on from its checkpoint");
    project.exits(1, "run --set v=2");
    project.exits(1, "run");
    project.ok("run");
    // Neither a check nor a forced run starts from what the first had saved.
    project.exits(1, "verify --rerun");
    project.exits(1, "run --force");
}

#[test]
fn gc_removes_only_the_checkpoints_that_nobody_can_go_on_from() {
    let project = Project::new(COUNTING);
    let other = Project::new(&COUNTING.replace("v: 1", "v: 5"));
    let shared = format!("--cache {}", project.path("cache").display());
    let checkpoints = || {
        project
            .files("cache/v1/tasks")
            .keys()
            .filter(|name| name.ends_with("tries"))
            .count()
    };
    project.exits(1, "run");
    other.exits(1, &format!("run {shared}"));
    project.ok("gc");
    assert_eq!(checkpoints(), 2);
    project.edit("v: 1", "v: 3");
    project.ok("gc");
    assert_eq!(checkpoints(), 2);
    project.edit("= 3", "= 1");
    project.ok("run");
    project.ok("gc").says("is of no more use");
    assert_eq!(checkpoints(), 1);
    other.exits(1, &format!("run {shared}"));
    other.ok(&format!("run {shared}"));
}

#[test]
fn gc_keeps_a_checkpoint_whose_key_cannot_be_known_just_now() {
    let project = Project::new(
        "stages:
  list: {files: [ids.csv], cmd: 'cp ids.csv $out'}
  plain: {inputs: {list: list}, cmd: 'touch $checkpoint/days; exit 1'}
  each: {inputs: {list: list}, matrix: {id: $list.id}, cmd: 'touch $checkpoint/days; exit 1'}",
    );
    project.write("ids.csv", "id\na\n");
    project.exits(1, "run --keep-going");
    project.write("ids.csv", "id\na\nb\n");
    project.ok("gc");
    let kept = project.files("cache/v1/tasks");
    assert_eq!(kept.keys().filter(|name| name.ends_with("days")).count(), 2);
}

#[test]
fn a_program_behind_tee_may_print_before_it_saves() {
    let pipeline = SAVING.replace("HERE;", "HERE | tee $TMPDIR/log;");
    let (project, run) = begun(
        &pipeline,
        &WORK.replace("sleep 0.7;", "sleep 0.2; echo saving;"),
    );
    signal(&run, "INT");
    finish(run, 130);
    project.ok("log long").prints("saving");
    assert_eq!(project.json("why")["tasks"][0]["state"], "paused");
}

#[test]
fn a_forced_run_starts_afresh() {
    let project = Project::knowing_its_path(
        "stages: {a: {cmd: 'echo try; echo x >> $checkpoint/c; test -e HERE/go; wc -l < $checkpoint/c > $out/n', publish: r}}",
    );
    for (line, tries) in [("run --force", "1\n"), ("run", "2\n")] {
        project.edit("echo x", "echo xx");
        project.exits(1, line).says("`--force` starts afresh");
        project.write("go", "");
        project.ok(line);
        assert_eq!(project.read("r/n"), tries);
        let log = project.ok("log a").stdout;
        assert_eq!(format!("{}\n", log.matches("try\n").count()), tries);
        std::fs::remove_file(project.path("go")).unwrap();
    }
}
