//! The order in which tasks start.

use crate::project::Project;

fn order(project: &Project, flags: &str) -> String {
    project.write("order", "");
    project.ok(&format!("run {flags}"));
    project.read("order")
}

#[test]
fn a_wide_task_on_the_longest_chain_does_not_wait_for_all_the_small_ones() {
    let project = Project::knowing_its_path(
        "stages:
  small: {matrix: {i: 0..12}, cmd: 'printf s >> HERE/order; sleep 0.0$((i % 3 + 1))'}
  first: {cmd: 'true'}
  wide: {inputs: {first: first}, resources: {threads: 2}, cmd: 'printf W >> HERE/order'}
  last: {inputs: {wide: wide}, cmd: 'true'}",
    );
    assert_eq!(order(&project, "-j 2").find('W'), Some(1));
}

#[test]
fn a_command_that_the_lock_knows_to_be_long_starts_first() {
    let project = Project::knowing_its_path(
        "stages:
  small: {matrix: {i: 0..3}, cmd: 'printf s >> HERE/order; touch $out/f', publish: small}
  long: {cmd: 'printf L >> HERE/order; touch $out/f', publish: long}",
    );
    assert_eq!(order(&project, "-j 1"), "sssL");
    project.ok("lock");
    let mut lock: serde_json::Value = serde_json::from_str(&project.read("pipeline.lock")).unwrap();
    lock["stages"]["long"]["seconds_each"] = 600.into();
    lock["stages"]["long"]["runs"] = "".into();
    project.write("pipeline.lock", lock.to_string());
    assert_eq!(order(&project, "-j 1 --force"), "Lsss");
}
