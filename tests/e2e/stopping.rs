//! Signals, time limits and the memory budget hold for every kind of task.

use std::process::{Command, Stdio};

use crate::project::{Printed, Project, signal, wait_until};

/// A command that notes its process and its folder, and then waits for the file `go`.
fn waiting() -> Project {
    let project = Project::new("");
    let here = project.path("");
    let command = format!(
        "echo $$ $out > {here:?}/note; mv {here:?}/note {here:?}/started; \
         until test -e {here:?}/go; do sleep 0.02; done"
    );
    project.write(
        "pipeline.yaml",
        format!("stages: {{a: {{cmd: {command:?}}}}}"),
    );
    project
}

/// A table of so many rows, and a stage on it.
fn reshaping(rows: usize, resources: &str) -> Project {
    let project = Project::new(&format!(
        "stages:
  rows: {{cmd: '(echo x,y; seq {rows} | sed s/$/,1.5/) > $out/t.csv'}}
  sorted: {{uses: table, inputs: {{table: rows}}, with: {{sort: x}}, resources: {{{resources}}}}}"
    ));
    project.ok("run rows");
    project
}

#[test]
fn every_signal_that_asks_to_stop_ends_the_command_and_clears_its_folder() {
    for name in ["HUP", "QUIT", "TERM", "INT"] {
        let project = waiting();
        // A test that runs in the background may have been started with some of them ignored.
        let mut command = Command::new("env");
        command.args(["--default-signal", env!("CARGO_BIN_EXE_respline"), "run"]);
        let child = command
            .current_dir(project.path(""))
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        wait_until(|| project.path("started").exists());
        signal(&child, name);
        Printed::from(child.wait_with_output().unwrap()).expecting(130, name);
        let started = project.read("started");
        let (process, folder) = started.trim().split_once(' ').unwrap();
        assert!(
            !project.path(&format!("/proc/{process}")).exists(),
            "{name}"
        );
        assert!(!project.path(folder).parent().unwrap().exists(), "{name}");
    }
}

#[test]
fn under_nohup_a_hangup_is_ignored() {
    let project = waiting();
    let mut command = Command::new("nohup");
    command
        .args([env!("CARGO_BIN_EXE_respline"), "run"])
        .current_dir(project.path(""));
    let child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until(|| project.path("started").exists());
    signal(&child, "HUP");
    project.write("go", "");
    Printed::from(child.wait_with_output().unwrap())
        .expecting(0, "run")
        .says("1 ran");
}

#[test]
fn a_built_in_stage_that_never_looks_at_the_clock_is_still_stopped() {
    // It would take over a minute of CPU, and is allowed eight seconds.
    let project = reshaping(6_000_000, "time: 1s, memory: 100M");
    let printed = project.under("ulimit -t 8", "run").expecting(1, "run");
    printed.says("ran past the time limit");
}

#[test]
fn a_table_too_large_for_the_budget_is_refused_and_a_smaller_one_gets_its_room() {
    let project = reshaping(100_000, "");
    project
        .exits(1, "run --memory 25M")
        .says("of memory, and this run has 25");
    assert_eq!(project.ran("--memory 60M -j 8"), "sorted:1");
}

#[test]
fn a_network_too_large_for_its_data_is_refused_before_it_trains() {
    let project = Project::new(
        "stages:
  data: {uses: dataset, with: {file: points.csv}}
  network:
    uses: train
    inputs: {data: data}
    with: {model: deep, width: 400, stop: {max_steps: 1}}",
    );
    let rows = (0..100_000).map(|row| format!("{row},{}\n", row % 7));
    project.write("points.csv", "x,y\n".to_owned() + &rows.collect::<String>());
    project
        .exits(1, "run --memory 400M")
        .says("network failed: it needs about");
}
