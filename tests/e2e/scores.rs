//! `errors` without a reference, on models whose scores can be worked out by hand.

use crate::project::Project;

#[test]
fn r2_is_the_share_of_the_held_out_variance_that_is_explained() {
    let project = Project::new(
        "stages:
  data: {uses: dataset, with: {file: d.csv, split: extrapolation}}
  line: {uses: spline, inputs: {data: data}}
  errors: {uses: errors, inputs: {data: data, network: line}}",
    );
    // The line predicts 7, 8 and 9 for 6, 8 and 10, so R² = 1 − 2/8.
    project.write(
        "d.csv",
        "x,y\n0,0\n1,1\n2,2\n3,3\n4,4\n5,5\n6,6\n7,6\n8,8\n9,10\n",
    );
    project.ok("run");
    let row = &project.rows("errors")[0];
    assert!((row["r2"].as_f64().unwrap() - 0.75).abs() < 1e-12);
    assert!(row.get("variational_error").is_none());
}

#[test]
fn two_classes_are_told_apart_by_the_sign_of_one_output() {
    let project = Project::new(
        "stages:
  data: {uses: dataset, with: {file: d.csv, classes: true, split: extrapolation}}
  steps: {uses: spline, inputs: {data: data}, with: {degree: 1}}
  errors: {uses: errors, inputs: {data: data, network: steps}}",
    );
    project.write(
        "d.csv",
        "x,y\n0,no\n1,no\n2,no\n3,no\n4,no\n5,yes\n6,yes\n7,yes\n8,no\n9,no\n",
    );
    project.ok("run");
    let row = &project.rows("errors")[0];
    assert_eq!(row["train_accuracy"], 1.0);
    assert_eq!(row["accuracy"], 1.0 / 3.0);
}

#[test]
fn a_users_own_predictions_are_scored_by_their_largest_output() {
    let project = Project::new(
        "stages:
  data: {uses: dataset, with: {file: d.csv, x: [u, v], classes: true}}
  model: {cmd: cp given.csv $out/points.csv, files: [given.csv]}
  errors: {uses: errors, inputs: {data: data, network: model}}",
    );
    project.write("d.csv", "u,v,y\n0,0,a\n0,1,b\n1,0,c\n1,1,a\n");
    let given = "x1,x2,target,y1,y2,y3\n-1,-1,0,9,1,1\n-1,1,1,0,2,1\n1,-1,2,0,0,1\n1,1,0,1,2,0\n";
    project.write("given.csv", given);
    project.ok("run");
    assert_eq!(
        project.cells("errors", &["train_accuracy", "accuracy"]),
        "0.75/null"
    );

    project.write("given.csv", given.replace("1,1,0,1", "1,0.5,0,1"));
    project.exits(1, "run").says("fitted to other data");
}

fn number(row: &serde_json::Value, name: &str) -> f64 {
    row[name].as_f64().unwrap()
}

/// A classifier after 0 and after 300 steps, and the one of them with the least validation error.
fn classifiers(data: &str) -> Project {
    let project = Project::new(&format!(
        "stages:
  data: {{uses: dataset, with: {{classes: true, {data}}}}}
  network:
    uses: train
    inputs: {{data: data}}
    matrix: {{budget: [0, 300]}}
    with: {{width: 50, loss: cross-entropy, optimizer: adam, stop: {{max_steps: $budget}}, trace: {{every: 300}}}}
  errors: {{uses: errors, inputs: {{data: data, network: network}}}}
  best: {{uses: table, inputs: {{table: errors}}, gather: all, with: {{best: {{min: validation_error}}}}}}"
    ));
    // Three clusters. `pair` sets the first against the other two.
    let row = |i: u32| format!("{},{},{}\n", i % 3 * 100 + i, i % 3, i.is_multiple_of(3));
    let rows = String::from_iter((0..36).map(row));
    project.write("d.csv", format!("x,kind,pair\n{rows}"));
    project.ok("run");
    assert_eq!(project.cells("best", &["budget"]), "300");
    project
}

#[test]
fn under_cross_entropy_the_validation_error_is_that_loss() {
    for (column, classes) in [("pair", 2.0_f64), ("kind", 3.0)] {
        let project = classifiers(&format!("file: d.csv, y: {column}, holdout: 0.25"));
        let errors = project.rows("errors");
        // An ASI network starts at zero, where all classes are equally likely.
        assert!((number(&errors[0], "validation_error") - classes.ln()).abs() < 1e-12);

        let probability = |row: &serde_json::Value| match column {
            "pair" => 1.0 / (1.0 + (-number(row, "target") * number(row, "y")).exp()),
            _ => {
                let powers = ["y1", "y2", "y3"].map(|name| number(row, name).exp());
                powers[number(row, "target") as usize] / powers.iter().sum::<f64>()
            }
        };
        let fitted = project.rows("network --output points --where budget=300");
        let points = fitted.iter().zip(project.rows("data"));
        let held_out = points.filter(|(_, point)| point["role"] == "test");
        let losses = Vec::from_iter(held_out.map(|(row, _)| -probability(row).ln()));
        let mean = losses.iter().sum::<f64>() / losses.len() as f64;
        assert!((number(&errors[1], "validation_error") - mean).abs() < 1e-12);
    }
}

#[test]
fn on_a_grid_and_along_a_trace_it_is_that_loss_too() {
    // The grid is the training points, so the trainer has computed the same mean.
    let project = classifiers("formula: x > 4.5, range: [0, 9], grid: 10");
    let trace = project.rows("errors --output trace --where budget=300");
    assert_eq!(trace.len(), 2);
    for row in trace.iter().chain(&project.rows("errors")) {
        assert!((number(row, "validation_error") - number(row, "train_loss")).abs() < 1e-12);
    }
}

#[test]
fn a_model_that_does_not_say_what_its_outputs_are_is_scored_as_logits_says() {
    let project = Project::new(
        "stages:
  data: {uses: dataset, with: {file: d.csv, classes: true, split: extrapolation}}
  line: {uses: spline, inputs: {data: data}}
  limit: {uses: infinite-width, inputs: {data: data}, with: {steps: 0}}
  errors: {uses: errors, inputs: {data: data, network: line}, matrix: {said: {nothing: {}, codes: {logits: false}, logits: {logits: true}}}}
  stated: {uses: errors, inputs: {data: data, network: limit}, with: {logits: true}}",
    );
    // The line predicts 3 for the code 1.
    project.write("d.csv", "x,y\n0,no\n1,yes\n2,yes\n");
    project.ok("run");
    let rows = project.rows("errors");
    assert!(rows[0]["validation_error"].is_null());
    assert!((number(&rows[1], "validation_error") - 2.0).abs() < 1e-12);
    assert!((number(&rows[2], "validation_error") - (-3.0_f64).exp().ln_1p()).abs() < 1e-12);
    assert_eq!(project.cells("stated", &["validation_error"]), "1.0");
}
