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
