//! The shell that `respline shell` opens.

use crate::project::Project;

const FAILING: &str = "stages:
  data: {cmd: 'echo 7 > $out/n'}
  use:
    inputs: {data: data}
    matrix: {i: [1, 2]}
    files: [step.sh]
    cmd: bash step.sh";
const STEP: &str =
    "echo half > $out/part; test $i = 1 || echo clue > notes; echo 1 > $checkpoint/c; test $i = 1";

#[test]
fn a_shell_has_the_tasks_files_inputs_variables_and_remains() {
    let project = Project::new(FAILING);
    project.write("step.sh", STEP);
    project
        .shell("use --where i=2", "true")
        .expecting(1, "shell")
        .says("respline run data");
    let printed = project.exits(1, "run --keep-going");
    let key = &printed.stderr.split_once("`respline shell ").unwrap().1[..12];
    let script = "cat $data/n $out/part notes $checkpoint/c; echo $i; echo 9 > $checkpoint/c; eval \"$RESPLINE_CMD\"";
    let printed = project.shell(key, script).expecting(1, "shell");
    assert_eq!(printed.stdout, "7\nhalf\nclue\n1\n2\n");
    printed.says("as its last try left it");

    // Nothing that was done there has reached the task.
    project.shell(key, "echo 9 > $checkpoint/c; rm notes");
    assert_eq!(
        project.shell(key, "cat $checkpoint/c notes").stdout,
        "1\nclue\n"
    );
    assert_eq!(
        project
            .shell("use --where i=1", "ls . $out | grep -v /")
            .stdout,
        ".:\nstep.sh\n\n"
    );
    project
        .shell("use", "")
        .expecting(2, "shell")
        .says("2 tasks");
}

#[test]
fn a_failed_folder_goes_when_the_mended_task_succeeds_or_gc_runs() {
    let project = Project::new(FAILING);
    for ending in ["gc", "run"] {
        project.write("step.sh", STEP);
        project.exits(1, "run --keep-going");
        assert_eq!(project.files("cache/v1/failed").len(), 3);
        project.write("step.sh", "true");
        project.ok(ending);
        assert!(project.files("cache/v1/failed").is_empty());
    }
}
