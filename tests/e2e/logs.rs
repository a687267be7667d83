use std::io::{BufRead, BufReader};

use crate::project::{Project, finish, peak_memory, wait_until};

const WAITING: &str = r#"stages:
  a:
    matrix: {i: [1]}
    resources: {time: 60s}
    cmd: |
      printf '\033[31mfirst\033[0m \033]0;title\n'
      until [ -e HERE/go ]; do sleep 0.01; done
      printf last >&2"#;

#[test]
fn a_running_task_is_in_status_and_its_output_can_be_followed() {
    let project = Project::knowing_its_path(WAITING);
    let mut run = project.start("run --stream");
    let mut streamed = BufReader::new(run.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let first = streamed.next().unwrap();
    assert!(
        first.starts_with("[a (i=1)] first") && !first.contains('\x1b'),
        "{first}"
    );
    assert_eq!(project.json("status")["running"], 1);
    wait_until(|| {
        project
            .ok("status")
            .stdout
            .contains("a (i=1) has been running on")
    });
    project
        .ok("log a")
        .prints("a (i=1), running: stdout\nfirst");

    let mut follow = project.start("log a --follow");
    let mut followed = BufReader::new(follow.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    assert!(followed.next().unwrap().starts_with("first"));
    project.write("go", "");
    assert_eq!(Vec::from_iter(followed), ["last"]);
    assert_eq!(
        streamed
            .filter(|line| line.starts_with("[a "))
            .collect::<Vec<_>>(),
        ["[a (i=1)] last"]
    );
    finish(follow, 0);
    finish(run, 0);
}

#[test]
fn a_task_too_short_to_be_followed_is_streamed_once() {
    let project =
        Project::new("stages: {a: {matrix: {i: 0..20}, cmd: 'echo said $i; test $i != 7'}}");
    let printed = project.exits(1, "run --stream --keep-going");
    for i in 0..20 {
        assert_eq!(
            printed
                .stderr
                .matches(&format!("[a (i={i})] said {i}\n"))
                .count(),
            1
        );
    }
}

#[test]
fn a_long_log_is_kept_whole_and_never_held_in_memory() {
    let project = Project::new("stages: {a: {cmd: 'seq -f %0999.0f 90000'}}");
    assert!(peak_memory(&mut project.command("run")) < 60 << 20);
    project.ok("gc --keep-runs 0");
    project.ok("push --remote remote");
    for flags in ["", "--cache other --remote remote"] {
        let log = project.ok(&format!("log a {flags}")).stdout;
        let numbers = log.lines().skip(1).map(|line| line.parse::<u32>().unwrap());
        assert!(numbers.eq(1..=90_000));
    }
}

#[test]
fn after_a_failure_show_gives_the_other_rows_and_status_says_failed() {
    let project = Project::new(
        "stages:
  a: {matrix: {i: 0..3}, cmd: 'test $i != 1; echo {\\\"v\\\": $i} > $out/m.json'}
  b: {uses: table, inputs: {table: a}}",
    );
    project.exits(1, "run --keep-going");
    for stage in ["a", "b"] {
        let printed = project.exits(1, &format!("show {stage} --csv"));
        assert_eq!(printed.stdout, "i,v\n0,0\n2,2\n");
        printed.says(&format!("no rows here: {stage} (i=1)"));
    }
    project
        .ok("status")
        .prints("failed: the command ended with exit status: 1");
    assert_eq!(project.json("status")["failed"], 1);
    assert_eq!(project.json("why a")["tasks"][0]["state"], "failed");
}
