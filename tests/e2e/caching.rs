use crate::project::{Project, STUDY};

const EVERYTHING: &str = "data:2 adjusted:2 network:8 spline:2 errors:8 slopes:2 figure:1";

fn finished() -> Project {
    let project = Project::new(STUDY);
    assert_eq!(project.ran(""), EVERYTHING);
    project
}

#[test]
fn a_second_run_runs_nothing() {
    let summary = finished().json("run");
    assert_eq!(
        ["ran", "cached", "failed", "skipped"].map(|count| summary[count].as_u64().unwrap()),
        [0, 25, 0, 0]
    );
    assert_eq!(
        summary["stages"]["network"],
        serde_json::json!({"ran": 0, "cached": 8, "failed": 0, "skipped": 0})
    );
}

#[test]
fn a_new_seed_runs_only_its_networks_and_what_follows() {
    let project = finished();
    project.edit("seeds: [0, 1]", "seeds: 0..3");
    assert_eq!(project.ran(""), "network:4 errors:4 slopes:2 figure:1");
    project.edit("seeds: 0..3", "seeds: [0, 1]");
    assert_eq!(project.ran(""), "");
}

#[test]
fn a_figures_parameters_train_nothing() {
    let project = finished();
    project.edit("panels: function", "series: function");
    assert_eq!(project.ran(""), "figure:1");
}

#[test]
fn spelling_names_order_and_defaults_are_not_in_the_key() {
    let project = finished();
    for (from, to) in [
        ("version: 2", "\u{feff}# A comment."),
        ("0.001", "1e-3"),
        ("1e-3", "1.0e-3"),
        ("steps: 200", "steps: 2e2"),
        (
            "{width: $widths, seed: $seeds}",
            "{seed: $seeds, width: $widths}",
        ),
        (
            "{table: errors, fit: slopes}",
            "{fit: slopes, table: {from: errors}}",
        ),
        ("adjusted", "renamed"),
        (
            "with: {lr:",
            "resources: {threads: 2, memory: 1M}\n    with: {model: ASI, init: {b: {uniform: 2.0}}, lr:",
        ),
        ("The figure", "Another title"),
        ("\n", "\r\n"),
    ] {
        project.edit(from, to);
        assert_eq!(project.ran(""), "", "after writing {to}");
    }
}

#[test]
fn every_training_parameter_is_in_the_key() {
    let project = Project::new(STUDY);
    let target = "network --where function=sine --where width=40 --where seed=0";
    project.ran(target);
    let changes = "model: shallow; init: {w: {normal: 1}}; init: {b: {uniform: 3}}; activation: elu; loss: mae; delta: 2; layers: 3; \
        inner_scale: fan-in; optimizer: adam; schedule: cosine; plateau: {patience: 5}; on_divergence: halve; trace: {log: 3}; \
        backend: dense; weights: false";
    for change in changes.split("; ") {
        project.write(
            "pipeline.yaml",
            STUDY.replace("with: {lr:", &format!("with: {{{change}, lr:")),
        );
        assert_eq!(project.ran(target), "network:1", "after {change}");
    }
}

#[test]
fn a_rerun_that_gives_the_same_bytes_stops_there() {
    let project = finished();
    // Least squares ignores `init`.
    project.edit(
        "uses: adjust,",
        "uses: adjust, with: {init: {w: {normal: 1}}},",
    );
    assert_eq!(project.ran(""), "adjusted:2");
    assert_eq!(project.ran("network --force"), "network:8");
    assert_eq!(project.ran(""), "");
}

#[test]
fn identical_tasks_run_once() {
    let stage = "{uses: train, inputs: {data: data}, with: {width: 500, stop: {max_steps: 2e5}}}";
    let project = Project::new(&format!(
        "stages:\n  data: {{uses: dataset, with: {{function: sine}}}}\n  a: {stage}\n  b: {stage}\n  c: {stage}"
    ));
    let summary = project.json("run -j 3");
    assert_eq!(
        (summary["ran"].as_u64(), summary["cached"].as_u64()),
        (Some(2), Some(2))
    );
    assert_eq!(project.rows("a"), project.rows("c"));
    assert_eq!(project.json("run a b c --force -j 3")["ran"], 1);
}

#[test]
fn gathered_labels_and_their_order_are_in_the_key() {
    let project = finished();
    project.edit("[sine, square]", "[square, sine]");
    assert_eq!(project.ran(""), "figure:1");
    project.edit(
        "{function: [square, sine]}",
        "{function: {first: {function: square}, second: {function: sine}}}",
    );
    assert_eq!(project.ran(""), "slopes:2 figure:1");
    assert!(
        project
            .read("reports/figures/study/figure.svg")
            .contains("second")
    );
}

#[test]
fn the_number_of_jobs_changes_no_byte() {
    let [one, two, many] = ["-j 1", "-j 2", "-j 7"].map(|jobs| {
        let project = Project::new(&STUDY.replace(
            "seed: $seeds}",
            "seed: $seeds, backend: [grouped, dense, candle]}",
        ));
        project.ok(&format!("run {jobs}"));
        (
            project.files("cache/v1/blobs"),
            project.files("reports"),
            project
                .files("cache/v1/records")
                .into_keys()
                .collect::<Vec<_>>(),
        )
    });
    assert!(one.0.len() > 100 && one == two && one == many);
}

#[test]
fn a_target_runs_only_its_ancestors() {
    let project = Project::new(STUDY);
    assert_eq!(
        project.ran("spline --where function=square"),
        "data:1 adjusted:1 spline:1"
    );
    // `--where` selects the slope, which still receives all its networks.
    assert_eq!(
        project.ran("slopes --where function=square"),
        "network:4 errors:4 slopes:1"
    );
    assert_eq!(
        project.ran("errors --where width=4e1 --where seed=0,1"),
        "data:1 adjusted:1 network:2 spline:1 errors:2"
    );
}

#[test]
fn a_dry_run_writes_nothing() {
    let project = Project::new(STUDY);
    assert_eq!(project.json("run --dry-run")["skipped"], 25);
    assert_eq!(project.files("").len(), 1);
}

#[test]
fn a_command_that_chooses_an_output_gets_only_that_and_reruns_only_for_it() {
    let project = Project::new(
        "stages:
  split: {cmd: 'cd $out; mkdir parts; echo 1 > train.csv; echo 2 > parts/a; echo old > log.txt'}
  fit: {inputs: {data: {from: split, output: train}}, cmd: 'cd $data; grep -r . > $out/f', publish: r}",
    );
    project.ok("run");
    assert_eq!(project.read("r/f"), "train.csv:1\n");
    project.edit("echo old", "echo new");
    assert_eq!(project.ran(""), "split:1");
    let key = || {
        project.json("lineage fit")["tasks"]
            .as_array()
            .unwrap()
            .last()
            .unwrap()["key"]
            .clone()
    };
    let before = key();
    project.edit("echo 1", "echo 3");
    assert_eq!(project.ran(""), "split:1 fit:1");
    let line = format!(
        "diff {} {}",
        before.as_str().unwrap(),
        key().as_str().unwrap()
    );
    project.ok(&line).prints("with.cmd");

    project.edit("output: train", "output: parts");
    project.ok("run");
    assert_eq!(project.read("r/f"), "parts/a:2\n");
    project.edit("output: parts", "output: log.text");
    project.exits(1, "run").says("did you mean `log.txt`?");
}
