//! Datasets with several inputs, classes, held-out shares and repeated x.

use crate::project::Project;

fn dataset(content: &str, parameters: &str) -> Project {
    let project = Project::new(&format!(
        "stages:\n  data: {{uses: dataset, with: {{file: d.csv, {parameters}}}}}"
    ));
    project.write("d.csv", content);
    project
}

/// Forty rows, of which 30 are of the `kind` a and 10 of b.
fn forty_rows() -> String {
    let row = |i: i32| format!("{i},{},{}\n", i * i, if i % 4 == 0 { "b" } else { "a" });
    format!("u,v,kind\n{}", String::from_iter((0..40).map(row)))
}

#[test]
fn each_input_is_mapped_by_itself_and_the_rows_keep_their_order() {
    let project = dataset("Mass,2020,y\n4,30,1\n0,10,2\n1,50,3\n", "x: [mass, 2020]");
    project.ok("run");
    assert_eq!(
        project.cells("data", &["x1", "x2", "raw_x2", "y"]),
        "1.0/0.0/30.0/1.0 -1.0/-1.0/10.0/2.0 -0.5/1.0/50.0/3.0"
    );
    assert_eq!(
        project.cells("data --output mapping", &["name", "centre", "unit"]),
        "x1/2.0/2.0 x2/30.0/20.0 y/0.0/1.0"
    );
}

#[test]
fn standardizing_looks_at_the_training_points_alone() {
    let project = dataset(
        &forty_rows(),
        "x: u, y: v, standardize: true, holdout: 0.25",
    );
    project.ok("run");
    let mut rows = project.rows("data");
    rows.retain(|row| row["role"] == "train");
    assert_eq!(rows.len(), 30);
    for name in ["x", "y"] {
        let moment = |power| {
            let values = rows.iter().map(|row| row[name].as_f64().unwrap());
            values.map(|value| value.powi(power)).sum::<f64>() / 30.0
        };
        assert!(moment(1).abs() < 1e-12 && (moment(2) - 1.0).abs() < 1e-12);
    }
}

#[test]
fn each_class_gives_its_share_to_the_held_out_points() {
    let project = dataset(
        &forty_rows(),
        "x: [u, v], y: kind, classes: true, holdout: 0.2",
    );
    project.ok("run");
    assert_eq!(
        project.cells("data --output classes", &["class", "y", "train", "test"]),
        "a/-1.0/24/6 b/1.0/8/2"
    );
    let roles = project.cells("data", &["role"]);
    project.edit("holdout", "seed: 1, holdout");
    project.ok("run");
    assert_ne!(project.cells("data", &["role"]), roles);
}

#[test]
fn columns_that_cannot_be_learned_from_are_refused_with_the_cause() {
    let labels = "x: u, y: kind, classes: true";
    for (content, parameters, cause) in [
        (
            "u,v,y\n1,7,1\n2,7,2\n",
            "x: [u, v]",
            "`v` is 7 at every training point",
        ),
        (
            "u,v,y\n1,red,1\n2,blue,2\n",
            "x: [u, v]",
            "`v` holds `red`, which is not a number, in row 2",
        ),
        (
            "u,kind\n1,0\n2,0.5\n",
            labels,
            "row 3: `kind` is 0.5, which is no class",
        ),
        ("u,kind\n1,a\n2,\n3,b\n", labels, "row 3: `kind` is empty"),
        ("Birds\nu,kind\n1,a\n\n2,\n3,b\n", labels, "row 5: `kind`"),
        ("u,kind\n1,a\n2,a\n", labels, "at least 2 classes"),
        (
            &forty_rows(),
            "x: u, y: v, classes: true",
            "40 different values in 40 rows",
        ),
        ("x,y\n1,1\n2,2\n", "holdout: 0.5", "too few to hold out"),
    ] {
        dataset(content, parameters).exits(1, "run").says(cause);
    }
}

#[test]
fn a_label_that_may_be_a_mistake_stops_unless_it_is_kept() {
    let with_label = |label: &str| {
        let content = format!("x,y\n1,Yes\n2,never\n3,Yes\n4,never\n5,{label}\n");
        dataset(&content, "classes: true")
    };
    for (label, reason) in [
        ("yes", "may be another spelling of `Yes`"),
        ("never.", "may be another spelling of `never`"),
        ("NA", "may mark a missing value"),
        ("nevre", "is only in row 6, and may be a slip for `never`"),
    ] {
        let project = with_label(label);
        let setting = format!("keep_labels: [{label:?}]");
        project.exits(1, "run").says(reason).says(&setting);
        project.edit("classes:", &format!("{setting}, classes:"));
        assert!(!project.ok("run").stderr.contains("warning"));
        assert_eq!(project.rows("data --output classes").len(), 3);
    }
    // A rare class is no mistake.
    assert!(!with_label("often").ok("run").stderr.contains("warning"));
}

#[test]
fn a_repeated_x_is_refused_only_by_stages_that_interpolate() {
    let project = Project::new(
        "stages:
  data: {uses: dataset, with: {file: d.csv}}
  smooth: {uses: spline, inputs: {data: data}, with: {smoothing: 0}}
  network: {uses: train, inputs: {data: data}, with: {width: 200, stop: {max_steps: 2e4}}}
  leaps: {uses: train, inputs: {data: data}, with: {width: 200, activation: tanh, backend: leap}}
  spline: {uses: spline, inputs: {data: data}}
  variational: {uses: variational, inputs: {data: data}}
  adjust: {uses: adjust, inputs: {data: data}, with: {method: kernel}}
  limit: {uses: infinite-width, inputs: {data: data}}",
    );
    project.write("d.csv", "x,y\n1,2\n3,4\n1,5\n1,2\n");
    for stage in ["smooth", "network", "leaps"] {
        project.ok(&format!("run {stage}"));
        // Least squares ends on the mean at each x.
        let rows = project.rows(&format!("{stage} --output points"));
        assert_eq!(rows.len(), 4);
        for (row, mean) in rows.iter().zip([3.0, 3.0, 3.0, 4.0]) {
            assert!((row["y"].as_f64().unwrap() - mean).abs() < 1e-6, "{stage}");
        }
    }
    for stage in ["spline", "variational", "adjust", "limit"] {
        project
            .exits(1, &format!("run {stage}"))
            .says("two training points have x = 1, with different y: 2 and 5");
    }
}

/// Six measurements, of which four are equal.
const REPEATS: &str = "x,y\n1,3\n0,0\n1,3\n1,3\n2,0\n1,3\n";

fn numbers(project: &Project, arguments: &str, name: &str) -> Vec<f64> {
    let rows = project.rows(arguments);
    rows.iter().map(|row| row[name].as_f64().unwrap()).collect()
}

fn assert_near(ours: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(ours.len(), expected.len());
    let is_near = |(a, b): (&f64, &f64)| (a - b).abs() < tolerance;
    assert!(ours.iter().zip(expected).all(is_near), "{ours:?}");
}

#[test]
fn equal_measurements_all_count() {
    let project = Project::new(
        "stages:
  data: {uses: dataset, with: {file: d.csv, grid: 5}}
  line: {uses: adjust, inputs: {data: data}}
  stiff: {uses: spline, inputs: {data: data}, with: {smoothing: 1e9}}
  network: {uses: train, inputs: {data: data}, with: {width: 10, stop: {max_steps: 0}}}",
    );
    project.write("d.csv", REPEATS);
    assert!(!project.ok("run").stderr.contains("warning"));
    assert_eq!(project.cells("data", &["y"]), "0.0 3.0 3.0 3.0 3.0 0.0");
    // The mean of y is 2, and that of y² is 6.
    assert_near(&numbers(&project, "line --output line", "v"), &[2.0], 1e-12);
    assert_near(&numbers(&project, "stiff", "y"), &[2.0; 5], 1e-6);
    assert_near(&numbers(&project, "network", "train_loss"), &[6.0], 1e-12);
}

#[test]
fn stages_that_interpolate_pass_through_an_exact_repeat() {
    let project = Project::new(
        "stages:
  raw: {uses: dataset, with: {file: d.csv, grid: 5}}
  data: {uses: adjust, inputs: {data: raw}, with: {method: kernel}}
  spline: {uses: spline, inputs: {data: data}}
  solution: {uses: variational, inputs: {data: data}}
  limit: {uses: infinite-width, inputs: {data: data}, with: {steps: 1e9}}
  constants: {uses: fluctuation, inputs: {data: data}}
  shallow: {uses: train, inputs: {data: data}, with: {width: 50, model: shallow, activation: tanh, stop: {max_steps: 0}}}
  with-start: {uses: variational, inputs: {data: data, network: shallow}}
  zeta: {uses: zeta, with: {rows: [[0, 1], [1, 1], [0, 1]]}}",
    );
    project.write("d.csv", REPEATS);
    assert!(!project.ok("run").stderr.contains("warning"));
    // The natural spline is 3 − 9x²/2 + 3|x|³/2, and the mean of its end tangents is 4.5.
    let expected = [0.0, 2.0625, 3.0, 2.0625, 0.0].map(|y| y - 4.5);
    for stage in ["spline", "solution", "limit", "constants"] {
        let grid = numbers(&project, &format!("{stage} --output grid"), "y");
        assert_near(&grid, &expected, 1e-7);
    }
    let targets = numbers(&project, "data", "y");
    let fitted = numbers(&project, "with-start --output points", "y");
    assert_near(&fitted, &targets, 1e-9);
    assert_eq!(project.cells("zeta", &["x"]), "0.0 1.0");
}

#[test]
fn infinite_width_weighs_repeats_as_a_wide_network_does() {
    for (content, inputs) in [
        (REPEATS, "x"),
        (
            "u,v,y\n1,0,3\n0,0,0\n1,0,3\n1,0,3\n2,1,0\n1,0,3\n",
            "[u, v]",
        ),
    ] {
        let project = Project::new(&format!(
            "stages:
  data: {{uses: dataset, with: {{file: d.csv, x: {inputs}}}}}
  limit: {{uses: infinite-width, inputs: {{data: data}}, with: {{init: &init {{w: {{normal: 1}}, b: {{normal: 1}}}}, rate: 0.2, steps: 10}}}}
  network: {{uses: train, inputs: {{data: data}}, with: {{init: *init, width: 2e5, lr: 0.2/n, stop: {{max_steps: 10}}}}}}"
        ));
        project.write("d.csv", content);
        project.ok("run");
        for (output, column) in [("points", "y"), ("summary", "train_loss")] {
            let [limit, network] = ["limit", "network"]
                .map(|stage| numbers(&project, &format!("{stage} --output {output}"), column));
            assert_near(&limit, &network, 0.02);
        }
        assert!(numbers(&project, "limit --output summary", "smallest")[0] > 0.01);
    }
}

#[test]
fn a_split_keeps_the_points_of_one_x_together() {
    let project = dataset(
        "x,y\n0,0\n1,1\n2,2\n3,5\n3,5\n3,6\n",
        "split: extrapolation",
    );
    project.ok("run");
    assert_eq!(
        project.cells("data", &["role"]),
        "train train train test test test"
    );
}

#[test]
fn a_stage_says_where_it_takes_only_one_input() {
    for (stage, cause) in [
        (
            "fluctuation",
            "2 inputs, and the constant is known for one only",
        ),
        ("spline, with: {boundary: not-a-knot}", "are for one input"),
        ("variational", "`init: {w: {sphere: 1}}`"),
        ("adjust, with: {method: kernel}", "`init: {w: {sphere: 1}}`"),
        (
            "variational, with: {init: {w: {sphere: 2}}}",
            "`b: {uniform: 3}`",
        ),
        (
            "train, with: {width: 4, init: {kinks: even}}",
            "with one input",
        ),
    ] {
        let project = dataset("u,v,y\n1,2,3\n2,1,0\n2,2,1\n", "x: [u, v]");
        let fit = format!("stages:\n  fit: {{inputs: {{data: data}}, uses: {stage}}}");
        project.edit("stages:", &fit);
        project.exits(1, "run").says(cause);
    }
}
