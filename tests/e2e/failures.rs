use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::project::{Project, STUDY, signal};

fn with_a_missing_column() -> Project {
    Project::new(&STUDY.replace(
        "{x: width, y: variational_error}",
        "{x: width, y: variational_eror}",
    ))
}

#[test]
fn a_failed_task_names_its_stage_and_axes_and_finished_work_stays() {
    let project = with_a_missing_column();
    let printed = project.exits(1, "run --keep-going --json");
    printed.says(
        "slopes (function=sine) failed: there is no column `variational_eror`; did you mean `variational_error`?",
    );
    let summary = printed.json();
    assert_eq!(
        ["ran", "failed", "skipped"].map(|count| summary[count].as_u64().unwrap()),
        [22, 2, 1]
    );
    assert_eq!(summary["failures"][1]["axes"]["function"], "square");
    assert!(!project.path("reports").exists());
    project.edit("variational_eror", "variational_error");
    assert_eq!(project.ran(""), "slopes:2 figure:1");
}

#[test]
fn the_first_failure_stops_a_run() {
    assert_eq!(
        with_a_missing_column().exits(1, "run -j 1 --json").json()["failed"],
        1
    );
}

#[test]
fn a_time_limit_fails_a_task() {
    let project = Project::new(&STUDY.replace(
        "    with: {lr",
        "    resources: {time: 50ms}\n    with: {lr",
    ));
    project
        .exits(1, "run --set steps=1e12")
        .says("ran past the time limit");
}

#[test]
fn an_interrupt_exits_130_and_keeps_finished_work() {
    let project = Project::new(STUDY);
    let mut child = project
        .command("run --set steps=1e12 --set seeds=0 --set widths=40 -j 3")
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("spline: ran 2")));
    signal(&child, "INT");
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(project.ran("spline"), "");
}

#[test]
fn curves_fitted_to_other_data_are_not_compared() {
    let project = Project::new(&STUDY.replace(
        "uses: spline, inputs: {data: adjusted}",
        "uses: spline, inputs: {data: data}",
    ));
    project
        .exits(1, "run")
        .says("input `reference`: it was fitted to other data");
}
