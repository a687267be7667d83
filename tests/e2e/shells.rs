//! The shell that runs a command, and the one that `respline shell` opens.

use serde_json::json;

use crate::project::Project;

fn running(script: &str) -> Project {
    let pipeline = json!({"stages": {"a": {"cmd": script}}});
    Project::new(&pipeline.to_string())
}

#[test]
fn a_failure_anywhere_in_a_pipe_fails_the_task() {
    for script in [
        "sh -c 'exit 3' | tee $out/log",
        "true | false | cat; true",
        "x=$(false | cat); true",
        "x=$(false; true); true",
        "f() { false | cat; }; f; true",
        "{ false | cat; } > $out/f",
        "(false | cat); true",
        "for i in 1; do false | cat; done",
        "seq 2 | while read x; do false | cat; done",
        "trap 'echo bye' EXIT; false | cat",
        "false | cat & wait $!",
        "false | cat & sleep 0.1; wait $!",
        "eval 'false | cat'; true",
        "true | (exit 141)",
        "echo \"$(false | cat)\"",
        "export X=$(false | cat); true",
        "while read x; do :; done < <(false | cat); sleep 0.2",
        "trap - EXIT; false | cat",
        "true | tee /no/such/file",
        "echo $sede",
    ] {
        running(script).call("run").expecting(1, script);
    }
}

#[test]
fn a_writer_that_sigpipe_ends_is_no_failure() {
    for script in [
        "seq 1000000 | head -1",
        "x=$(yes 1 | head -1); echo $x",
        "yes | head -1 > /dev/null && echo 1",
        "if seq 1000000 | grep -q 5; then echo 1; else echo 0; fi",
        "{ false || true; } | cat; echo 1",
        "true | cat & sleep 0.1; wait $!; cat; echo $(($# + 1))",
        ": \"please wait $out\"; seq 1000000 | head -1",
        "true | cat <<EOF 2> /dev/null\n1",
        "set -o pipefail; false | cat || echo 1",
        "true | true; true 1; echo $_",
        "echo 'yes 1 \\0174 head -1' > $TMPDIR/a; printf %b \"$(cat $TMPDIR/a)\" > $TMPDIR/b; . $TMPDIR/b",
    ] {
        let project = running(script);
        project.ok("run");
        assert_eq!(project.json("log a")[0]["stdout"], "1\n", "{script}");
    }
}

const FAILING: &str = "stages:
  data: {cmd: 'echo 7 > $out/n'}
  use:
    inputs: {data: data}
    matrix: {i: [1, 2]}
    files: [step.sh]
    cmd: bash step.sh";
const STEP: &str = "echo half > $out/part; echo clue > notes; echo 1 > $checkpoint/c; test $i = 1";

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
    printed.says("as its failure left it");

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
