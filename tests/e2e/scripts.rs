//! A command that failed anywhere is no success, and one that did not is. `scripts.txt` has the cases.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Map, json};

use crate::project::{Printed, Project};

struct Case {
    must_succeed: bool,
    expected: &'static str,
    script: &'static str,
}

fn cases() -> Vec<Case> {
    let case = |text: &'static str| {
        let (heading, script) = text.split_once('\n').unwrap();
        let (verdict, expected) = heading.split_once(' ').unwrap();
        Case {
            must_succeed: verdict == "ok",
            expected,
            script,
        }
    };
    let texts = include_str!("scripts.txt").split("\n== ");
    texts.skip(1).map(case).collect()
}

fn install(project: &Project, name: &str, script: &str) {
    project.write(name, format!("#!/bin/sh\n{script}"));
    std::fs::set_permissions(project.path(name), PermissionsExt::from_mode(0o755)).unwrap();
}

fn run_with_own_programs(project: &Project, line: &str) -> Printed {
    let path = std::env::var("PATH").unwrap();
    let path = format!("{}:{path}", project.path("bin").display());
    project.with_variable("PATH", &path, line)
}

#[test]
fn each_script_succeeds_or_fails_as_it_should() {
    let cases = cases();
    let stage = |(index, case): (usize, &Case)| {
        let stage = json!({"cmd": case.script, "publish": format!("r/{index}"), "resources": {"time": "30s"}});
        (format!("s{index}"), stage)
    };
    let stages = Map::from_iter(cases.iter().enumerate().map(stage));
    let project = Project::new(&json!({"stages": stages}).to_string());
    install(&project, "bin/train", "echo 1; exit 3");
    install(&project, "bin/serve", "exec sleep 100");
    let printed = run_with_own_programs(&project, "run --keep-going --json -j 8");
    assert!(!printed.stderr.contains("warning"), "{}", printed.stderr);
    let summary = printed.json();

    let mut wrong = String::new();
    for (index, case) in cases.iter().enumerate() {
        let mut failures = summary["failures"].as_array().unwrap().iter();
        let failure = failures.find(|failure| failure["stage"] == format!("s{index}"));
        let error = failure.map(|failure| failure["error"].as_str().unwrap());
        let written = std::fs::read_to_string(project.path(&format!("r/{index}/f")));
        let written = written.unwrap_or_default().trim_end().replace('\n', " ");
        let is_right = match error {
            Some(error) => !case.must_succeed && error.contains(case.expected),
            None => case.must_succeed && written == case.expected,
        };
        if !is_right {
            wrong += &format!("{}\n=> {}\n\n", case.script, error.unwrap_or(&written));
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn a_process_substitution_writes_its_whole_file() {
    let project = Project::new(
        r#"stages: {a: {cmd: 'seq 300000 | tee >(sort -rn | gzip > "$out/s.gz") > "$out/all"', publish: r}}"#,
    );
    project.ok("run");
    let expected = String::from_iter((1..=300_000).rev().map(|n| format!("{n}\n")));
    assert!(project.tool("gzip -dc r/s.gz") == expected);
}

#[test]
fn the_first_bash_on_the_path_that_is_new_enough_runs_the_script() {
    let project = Project::new("stages: {a: {cmd: 'echo ${WHICH-none} > $out/f', publish: r}}");
    // bash 3.2 runs any script, and has no `inherit_errexit`.
    let old = r#"case "$4" in *inherit_errexit) exit 1; esac; WHICH=old exec /bin/bash "$@""#;
    let new = r#"WHICH=new exec /bin/bash "$@""#;
    for (bash, expected) in [(old, "none\n"), (new, "new\n")] {
        install(&project, "bin/bash", bash);
        run_with_own_programs(&project, "run --force").expecting(0, "run");
        assert_eq!(project.read("r/f"), expected);
    }
}

#[test]
fn a_script_that_is_nested_without_end_is_refused() {
    for opening in ["$(", "( ", "${", "\"$(", "{ ", "f() ", "a=("] {
        let script = format!(": ; {}", opening.repeat(100_000));
        let project = Project::new(&json!({"stages": {"a": {"cmd": script}}}).to_string());
        project.exits(1, "run").says("nested more than");
    }
}
