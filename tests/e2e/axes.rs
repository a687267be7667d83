use crate::project::{Project, STUDY};

/// [`STUDY`] with more stages.
fn with(stages: &str) -> Project {
    Project::new(&format!("{STUDY}{stages}"))
}

#[test]
fn inputs_are_joined_on_the_axes_they_share() {
    let project = with("");
    project.ok("run");
    assert_eq!(
        project.cells("errors", &["function", "width", "seed"]),
        "sine/40/0 sine/40/1 sine/160/0 sine/160/1 square/40/0 square/40/1 square/160/0 square/160/1"
    );
    assert_eq!(
        project.cells("errors", &["train_loss"]),
        project.cells("network", &["train_loss"])
    );
    // Each port receives its own tasks.
    assert_eq!(
        project
            .read("reports/figures/study/fit.csv")
            .lines()
            .count(),
        1 + 2
    );
    assert_eq!(
        project
            .read("reports/figures/study/data.csv")
            .lines()
            .count(),
        1 + 8
    );
}

#[test]
fn where_keeps_its_axis_and_excuses_joins_downstream() {
    let project = with("");
    project.edit(
        "inputs: {data: adjusted}\n",
        "inputs: {data: {from: adjusted, where: {function: square}}}\n",
    );
    assert_eq!(
        project.ran("errors"),
        "data:1 adjusted:1 network:4 spline:1 errors:4"
    );
    assert_eq!(
        project.cells("errors", &["function"]),
        "square square square square"
    );
}

#[test]
fn exclude_leaves_out_partial_assignments() {
    let project = with("");
    project.edit(
        "    with: {lr",
        "    exclude: [{function: sine, width: 160}, {seed: [1, 5], width: 40}]\n    with: {lr",
    );
    project.ok("run errors");
    assert_eq!(
        project.cells("errors", &["function", "width", "seed"]),
        "sine/40/0 square/40/0 square/160/0 square/160/1"
    );
}

#[test]
fn a_value_without_a_partner_is_an_error_until_it_is_excluded() {
    let project = with("");
    project.edit(
        "    with: {lr",
        "    exclude: [{function: sine}]\n    with: {lr",
    );
    project.exits(2, "run").says(
        "input `data` has a task with function=sine, which finds no partner in input `network`",
    );
    project.edit(
        "errors: {uses: errors,",
        "errors: {uses: errors, exclude: [{function: sine}],",
    );
    assert_eq!(
        project.ran("errors"),
        "data:1 adjusted:1 network:4 spline:1 errors:4"
    );
}

#[test]
fn a_union_stacks_stages_along_a_new_axis() {
    let project = with(
        "  single: {uses: train, inputs: {data: adjusted}, with: {width: 3, stop: {max_steps: 5}}}
  both:
    uses: table
    inputs:
      table: {union: {few: single, many: {from: network, where: {seed: 1}}}, as: size, where: {function: sine}}
    gather: all",
    );
    project.ok("run both");
    assert_eq!(
        project.cells("both", &["size", "width", "steps"]),
        "many/40/200 many/160/200 few/null/5"
    );
    project.edit("gather: all", "gather: size");
    project
        .exits(2, "run")
        .says("only some members of this union have the axis `seed`");
}

#[test]
fn only_a_stages_own_axes_set_its_parameters() {
    let project = Project::new(
        "stages:
  data: {uses: dataset, with: {function: sine}, matrix: {seed: [4], rep: [1, 2]}}
  inherits: {uses: train, inputs: {data: data}, with: {width: 5, model: shallow, stop: {max_steps: 0}}}
  refers:
    uses: train
    inputs: {data: data}
    matrix: {size: {small: {width: 5}, large: {width: 6, stop: {max_steps: $rep}}}}
    with: {seed: $seed, model: shallow, stop: {max_steps: 0}}
  direct: {uses: train, inputs: {data: data}, with: {width: 5, model: shallow, seed: 4, stop: {max_steps: 0}}}",
    );
    project.ok("run");
    assert_eq!(
        project.cells("refers", &["rep", "size", "parameters", "steps"]),
        "1/small/15/0 1/large/18/1 2/small/15/0 2/large/18/2"
    );
    assert_eq!(
        project.cells("refers --where size=small", &["start_loss"]),
        project.cells("direct", &["start_loss"])
    );
    assert_ne!(
        project.cells("inherits", &["start_loss"]),
        project.cells("direct", &["start_loss"])
    );
}

#[test]
fn a_learning_rate_search_is_yaml() {
    let project = Project::new(
        "stages:
  data: {uses: dataset, with: {function: sine}}
  search:
    uses: train
    inputs: {data: data}
    matrix: {width: [20, 80], lr: [1e-6, 0.5/n, 100]}
    with: {stop: {max_steps: 300}}
  best: {uses: table, inputs: {table: search}, gather: [lr], with: {best: {min: train_loss}}}
  final:
    uses: train
    inputs: {data: data, best: best}
    with: {width: $width, lr: $best.lr, stop: {max_steps: 300}}",
    );
    // The winners have been trained already.
    assert_eq!(project.ran(""), "data:1 search:6 best:2");
    assert_eq!(
        project.cells("final", &["width", "rate"]),
        "20/0.025 80/0.00625"
    );
    project.edit("$best.lr", "$best.lrr");
    project
        .exits(1, "run")
        .says("cannot read `$best.lrr`: there is no column `lrr`; did you mean `lr`?");
}

#[test]
fn provenance_is_an_explicit_input_that_makes_a_stage_volatile() {
    let project = with(
        "  times: {uses: table, inputs: {table: {from: network, provenance: true}}, gather: all}\n  later: {uses: table, inputs: {table: times}}",
    );
    project.ok("run times");
    assert!(
        project
            .rows("times")
            .iter()
            .all(|row| row["run.seconds"].as_f64().unwrap() > 0.0)
    );
    project.ok("run network --force");
    assert_eq!(project.ran("times"), "times:1");
    let stages = project.json("list");
    let volatile = stages
        .as_array()
        .unwrap()
        .iter()
        .filter(|stage| stage["volatile"] == true);
    assert_eq!(
        volatile.map(|stage| &stage["name"]).collect::<Vec<_>>(),
        ["times", "later"]
    );
}

#[test]
fn thousands_of_entries_exclude_just_their_tasks() {
    let entries = (0..20_000).map(|i| format!("{{i: {i}, j: [0, {}]}}, ", 1 + i % 2));
    let project = Project::new(&format!(
        "stages:
  a:
    cmd: printf 'v\\n1\\n' > $out/t.csv
    matrix: {{i: 0..19000, j: 0..3}}
    exclude: [{}{{i: {{after: 3}}}}]",
        String::from_iter(entries)
    ));
    project.ok("run");
    assert_eq!(project.cells("a", &["i", "j"]), "0/2 1/1 2/2");
}
