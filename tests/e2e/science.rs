//! The stages against values computed without respline. See tests/reference/.

use std::collections::HashMap;

use serde_json::Value;

use crate::project::{Project, repository};

pub const CURVED: &str = "[sine, parabola, piecewise, chebyshev, square]";

pub fn reference(name: &str) -> Vec<HashMap<String, String>> {
    let text = std::fs::read_to_string(repository(&format!("tests/reference/{name}"))).unwrap();
    let cells = |line: &str| line.split(',').map(str::to_owned).collect::<Vec<_>>();
    let header = cells(text.lines().next().unwrap());
    text.lines()
        .skip(1)
        .map(|line| header.iter().cloned().zip(cells(line)).collect())
        .collect()
}

#[track_caller]
pub fn assert_close(ours: &Value, expected: f64, tolerance: f64) {
    assert!(
        (ours.as_f64().unwrap() - expected).abs() <= tolerance,
        "{ours} is not within {tolerance:e} of {expected}"
    );
}

#[test]
fn splines_match_scipy() {
    let project = Project::new(&format!(
        "stages:
  data: {{uses: dataset, matrix: {{function: {CURVED}}}, with: {{grid: 15}}}}
  spline: {{uses: spline, inputs: {{data: data}}, matrix: {{boundary: [natural, not-a-knot]}}}}"
    ));
    project.ok("run");
    for (boundary, column) in [("natural", "natural"), ("not-a-knot", "not_a_knot")] {
        let (rows, expected) = (
            project.rows(&format!("spline --where boundary={boundary}")),
            reference("splines.csv"),
        );
        assert_eq!(rows.len(), expected.len());
        for (row, expected) in rows.iter().zip(expected) {
            assert_close(&row["x"], expected["x"].parse().unwrap(), 1e-14);
            assert_close(&row["y"], expected[column].parse().unwrap(), 1e-12);
        }
    }
}

#[test]
fn adjustments_and_wide_networks_match_the_closed_form() {
    let project = Project::new(&format!(
        "stages:
  data: {{uses: dataset, matrix: {{function: {CURVED}}}}}
  adjusted: {{uses: adjust, inputs: {{data: data}}, matrix: {{method: [none, least-squares, kernel]}}}}
  spline: {{uses: spline, inputs: {{data: adjusted}}}}
  network: {{uses: train, inputs: {{data: adjusted}}, with: {{width: 1e6}}}}
  errors: {{uses: errors, inputs: {{data: adjusted, network: network, reference: spline}}}}"
    ));
    project.ok("run");
    let expected = reference("infinite_width.csv")
        .into_iter()
        .filter(|row| row["steps"] == "100000");
    let ours: Vec<_> = project
        .rows("adjusted --output line")
        .into_iter()
        .zip(project.rows("errors"))
        .collect();
    assert_eq!(ours.len(), 15);
    for ((line, errors), expected) in ours.iter().zip(expected) {
        let number = |name: &str| expected[name].parse::<f64>().unwrap();
        for name in ["u", "v"] {
            assert_close(&line[name], number(name), 1e-6 * number(name).abs() + 1e-12);
        }
        // A million units are within a few parts in a hundred of the limit. The distance has noise of its own.
        assert_close(&errors["train_loss"], number("mse"), 0.15 * number("mse"));
        assert_close(
            &errors["variational_error"],
            number("sup_to_natural"),
            0.1 * number("sup_to_natural") + 1e-3,
        );
    }
}

#[test]
fn table_a1_at_a_million_units_is_the_infinite_width_limit() {
    let project = Project::new(
        &std::fs::read_to_string(repository("experiments/thesis/table-a1.yaml")).unwrap(),
    );
    let target = "errors --where width=1e6 --where seed=100";
    // The closed form gives a validation error of 0.2649 on 1,001 points. Two of 100 fall on the square's jumps, which gives 0.2495.
    for (grid, validation) in [("grid: 100}", 0.2495), ("grid: 1001}", 0.2649)] {
        project.edit("grid: 100}", grid);
        project.ok(&format!("run {target}"));
        let row = &project.rows(target)[0];
        assert_close(&row["train_loss"], 0.009_204, 2e-4);
        assert_close(&row["variational_rms"], 0.087, 1e-3);
        assert_close(&row["validation_error"], validation, 1e-3);
    }
}

#[test]
fn the_convergence_study_runs_as_shipped() {
    let project = Project::new(
        &std::fs::read_to_string(repository("experiments/thesis/convergence.yaml")).unwrap(),
    );
    let overrides = "--set widths=[1e3,1e4,1e5,1e6] --set seeds=0..10";
    project.ok(&format!("run slopes --where function=sine {overrides}"));
    let fit = &project.rows(&format!("slopes --where function=sine {overrides}"))[0];
    assert_eq!((&fit["runs"], &fit["unconverged"]), (&30.into(), &0.into()));
    assert_close(&fit["slope"], -0.5, 0.15);
}

#[test]
fn splits_hold_out_the_stated_points_and_training_points_span_the_unit_interval() {
    let project = Project::new(
        "stages:
  data:
    uses: dataset
    matrix: {function: [sine, parabola, piecewise, chebyshev, linear, constant, square], split: [baseline, interpolation, extrapolation], points: [10, 11, 13, 19, 50]}
  adjusted: {uses: adjust, inputs: {data: {from: data, where: {function: square, split: extrapolation, points: 10}}}}",
    );
    project.ok("run");
    let rows = project.rows("data");
    for task in rows.chunk_by(|a, b| {
        ["function", "split", "points"]
            .iter()
            .all(|axis| a[axis] == b[axis])
    }) {
        assert_eq!(task[0]["points"], task.len());
        let x = |row: &Value| row["x"].as_f64().unwrap();
        assert!(
            task.windows(2)
                .all(|pair| x(&pair[1]) - x(&pair[0]) > 0.5 / task.len() as f64)
        );
        let training: Vec<f64> = task
            .iter()
            .filter(|row| row["role"] == "train")
            .map(x)
            .collect();
        assert_eq!((training[0], training[training.len() - 1]), (-1.0, 1.0));
        let ten = rows.iter().filter(|row| {
            row["function"] == task[0]["function"]
                && row["split"] == task[0]["split"]
                && row["points"] == 10
        });
        assert!(ten.clone().all(|own| {
            task.iter()
                .any(|row| row["raw_x"] == own["raw_x"] && row["role"] == own["role"])
        }));
        let held_out: Vec<_> = ten
            .enumerate()
            .filter(|(_, row)| row["role"] == "test")
            .map(|(index, _)| index)
            .collect();
        let expected = HashMap::from([
            ("baseline", vec![]),
            ("interpolation", vec![4, 5, 6]),
            ("extrapolation", vec![7, 8, 9]),
        ]);
        assert_eq!(held_out, expected[task[0]["split"].as_str().unwrap()]);
    }
    // The line is fitted to 0, 0, 0, 1, 1, 1, 0 alone.
    let line = &project.rows("adjusted --output line")[0];
    assert_close(&line["u"], 9.0 / 28.0, 1e-15);
    assert_close(&line["v"], 3.0 / 7.0, 1e-15);
}

#[test]
fn divergence_is_a_result_and_halving_recovers_from_it() {
    let project = Project::new(
        "stages:
  data: {uses: dataset, with: {function: sine}}
  adjusted: {uses: adjust, inputs: {data: data}, with: {method: kernel}}
  network:
    uses: train
    inputs: {data: adjusted}
    matrix: {on_divergence: [record, halve], backend: [grouped, dense]}
    with: {width: 1e5, lr: 8/n, stop: {max_steps: 100}}",
    );
    project.ok("run");
    assert_eq!(
        project.cells("network", &["status", "halvings"]),
        "diverged/0 diverged/0 max_steps/3 max_steps/3"
    );
    assert_eq!(
        project.cells("network --where on_divergence=record", &["train_loss"]),
        "null null"
    );
}
