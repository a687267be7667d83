use std::collections::BTreeSet;

use super::*;

fn plan(stages: &str) -> Result<Plan, Problem> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pipeline.yaml");
    std::fs::write(&path, format!("stages:\n{stages}")).unwrap();
    Plan::new(&path, &Overrides::default())
}

fn tasks_of(plan: &Plan, target: &str) -> Vec<TaskId> {
    plan.select(&[target.to_owned()], &[])
        .unwrap()
        .remove(0)
        .tasks
}

fn described(plan: &Plan, tasks: impl IntoIterator<Item = TaskId>) -> Vec<String> {
    tasks.into_iter().map(|task| plan.describe(task)).collect()
}

#[test]
fn inputs_join_on_shared_axes_as_nested_loops_would() {
    let mut random = fastrand::Rng::with_seed(0);
    for _ in 0..30 {
        let [i, j, k] = [(); 3].map(|()| random.usize(1..4));
        let plan = plan(&format!(
            "  a: {{cmd: x, matrix: {{i: 0..{i}, j: 0..{j}}}}}
  b: {{cmd: x, matrix: {{j: 0..{j}, k: 0..{k}}}}}
  c: {{cmd: x, inputs: {{a: a, b: b}}}}"
        ))
        .unwrap();
        let parents = |task| described(&plan, plan.parents(task));
        let found = Vec::from_iter(tasks_of(&plan, "c").into_iter().map(parents));
        let mut expected = BTreeSet::new();
        for i in 0..i {
            for j in 0..j {
                for k in 0..k {
                    expected.insert(vec![
                        format!("a (i={i}, j={j})"),
                        format!("b (j={j}, k={k})"),
                    ]);
                }
            }
        }
        assert_eq!(found.len(), expected.len());
        assert_eq!(BTreeSet::from_iter(found), expected);
    }
}

#[test]
fn values_can_be_chosen_by_their_place_or_by_leaving_some_out() {
    let with_rule = |rule: &str| {
        plan(&format!(
            "  a: {{cmd: x, matrix: {{i: [7, 3, 5, 1]}}, exclude: [{{i: {{after: 3}}}}]}}
  b: {{cmd: x, inputs: {{a: {{from: a, where: {{i: {rule}}}}}}}}}"
        ))
    };
    for (rule, expected) in [
        ("{first: 2}", "b (i=7) b (i=3)"),
        ("{first: 9}", "b (i=7) b (i=3) b (i=5)"),
        ("{after: 2}", "b (i=5)"),
        ("{not: [3, 4]}", "b (i=7) b (i=5)"),
    ] {
        let plan = with_rule(rule).unwrap();
        assert_eq!(described(&plan, tasks_of(&plan, "b")).join(" "), expected);
    }
    for wrong in [
        "{first: 0}",
        "{first: -1}",
        "{frist: 1}",
        "{}",
        "{first: 1, after: 1}",
    ] {
        assert!(with_rule(wrong).is_err(), "{wrong}");
    }
}

#[test]
fn a_gather_keeps_the_other_axes_and_the_declared_order() {
    let plan = plan(
        "  a: {cmd: x, matrix: {i: [2, 1], seed: [9, 3]}, exclude: [{i: 1, seed: 9}]}
  b: {cmd: x, inputs: {a: a}, gather: seed}",
    )
    .unwrap();
    let tasks = tasks_of(&plan, "b");
    assert_eq!(described(&plan, tasks.clone()), ["b (i=2)", "b (i=1)"]);
    assert_eq!(
        described(&plan, plan.parents(tasks[0])),
        ["a (i=2, seed=9)", "a (i=2, seed=3)"]
    );
    assert_eq!(
        described(&plan, plan.parents(tasks[1])),
        ["a (i=1, seed=3)"]
    );
}

#[test]
fn stages_follow_their_inputs_whatever_the_written_order() {
    let plan = plan(
        "  last: {cmd: x, inputs: {a: first, b: middle}}
  middle: {cmd: x, inputs: {a: first}}
  first: {cmd: x}
  apart: {cmd: x}",
    )
    .unwrap();
    let name = |&stage: &StageId| plan.stages[stage].name.as_str();
    let generations = plan.generations();
    let names = Vec::from_iter(
        generations
            .iter()
            .map(|all| Vec::from_iter(all.iter().map(name))),
    );
    assert_eq!(
        names,
        [vec!["first", "apart"], vec!["middle"], vec!["last"]]
    );
    let behind = plan.with_ancestors(tasks_of(&plan, "middle"));
    assert_eq!(described(&plan, behind.members()), ["first", "middle"]);
}

#[test]
fn a_cycle_is_named() {
    let problem = plan("  a: {cmd: x, inputs: {i: b}}\n  b: {cmd: x, inputs: {i: a}}").err();
    assert_eq!(
        problem.unwrap().message,
        "these stages form a cycle: a -> b -> a"
    );
}

#[test]
fn a_target_is_a_name_or_a_published_path_narrowed_by_conditions() {
    let plan = plan("  a: {cmd: x, matrix: {i: 0..4}, publish: out}").unwrap();
    let narrowed = plan
        .select(&["a".to_owned()], &["i=1,3".to_owned()])
        .unwrap()
        .remove(0);
    assert_eq!(described(&plan, narrowed.tasks), ["a (i=1)", "a (i=3)"]);
    assert_eq!(
        described(&plan, tasks_of(&plan, "out/i=2/file.txt")),
        ["a (i=2)"]
    );
}

#[test]
fn a_parameter_from_an_input_waits_for_it() {
    let plan = plan("  a: {cmd: x}\n  b: {cmd: x, inputs: {a: a}, with: {rate: $a.best}}").unwrap();
    let is_known = |name| {
        plan.tasks[tasks_of(&plan, name)[0]]
            .parameters
            .job()
            .is_some()
    };
    assert!(is_known("a") && !is_known("b"));
}
