//! What networks tend to: the variational solution, infinite width, and two dimensions.

use serde_json::Value;

use crate::project::Project;
use crate::science::{CURVED, assert_close, reference};

fn number(row: &Value, name: &str) -> f64 {
    row[name].as_f64().unwrap()
}

#[test]
fn variational_solutions_match_scipy() {
    let project = Project::new(&format!(
        "stages:
  data: {{uses: dataset, matrix: {{function: {CURVED}}}, with: {{grid: 15}}}}
  curve:
    uses: variational
    inputs: {{data: data}}
    matrix:
      column:
        natural: {{}}
        variational_normal: {{init: {{w: {{normal: 1}}, b: {{normal: 1}}}}}}
        variational_w2_b1: {{init: {{w: {{uniform: 2}}, b: {{uniform: 1}}}}}}"
    ));
    project.ok("run");
    for column in ["natural", "variational_normal", "variational_w2_b1"] {
        let rows = project.rows(&format!("curve --where column={column}"));
        assert_eq!(rows.len(), 75);
        for (row, expected) in rows.iter().zip(reference("splines.csv")) {
            assert_close(&row["y"], expected[column].parse().unwrap(), 1e-9);
        }
    }
}

#[test]
fn kernel_regression_after_the_adjustment_is_the_variational_solution() {
    for (with, port) in [
        ("init: {}", ""),
        ("init: {w: {normal: 1}, b: {uniform: 0.5}}", ""),
        ("", ", zeta: zeta"),
    ] {
        let project = Project::new(&format!(
            "stages:
  zeta: {{uses: zeta, with: {{rows: [[-1.5, 0], [-0.3, 5], [0.1, 0.2], [1.2, 1]]}}}}
  raw: {{uses: dataset, with: {{function: chebyshev, split: interpolation, grid: 101}}}}
  data: {{uses: adjust, inputs: {{data: raw{port}}}, with: {{method: kernel, {with}}}}}
  solution: {{uses: variational, inputs: {{data: data{port}}}, with: {{{with}}}}}
  limit: {{uses: infinite-width, inputs: {{data: data{port}}}, matrix: {{activation: [relu, leaky-relu]}}, with: {{rate: 0.5, steps: 1e12, {with}}}}}
  errors: {{uses: errors, inputs: {{data: data, network: limit, reference: solution}}}}"
        ));
        assert!(!project.ok("run").stderr.contains("warning"));
        project
            .rows("errors")
            .iter()
            .for_each(|row| assert_close(&row["variational_error"], 0.0, 1e-8));
    }
}

#[test]
fn the_closed_form_matches_the_reference() {
    let project = Project::new(&format!(
        "stages:
  data: {{uses: dataset, matrix: {{function: {CURVED}}}}}
  adjusted: {{uses: adjust, inputs: {{data: data}}, matrix: {{method: [none, least-squares, kernel]}}}}
  spline: {{uses: spline, inputs: {{data: adjusted}}, matrix: {{boundary: [natural, not-a-knot]}}}}
  limit: {{uses: infinite-width, inputs: {{data: adjusted}}, matrix: {{steps: [1e5, 1e6, 1e12]}}}}
  errors: {{uses: errors, inputs: {{data: adjusted, network: limit, reference: spline}}}}"
    ));
    project.ok("run");
    let rows = project.rows("errors");
    for expected in reference("infinite_width.csv") {
        for (boundary, column) in [
            ("natural", "sup_to_natural"),
            ("not-a-knot", "sup_to_not_a_knot"),
        ] {
            let steps = expected["steps"].replace("inf", "1000000000000");
            let wanted = [&expected["dataset"], &expected["adjust"], &steps, boundary];
            let place = |row: &Value| {
                ["function", "method", "steps", "boundary"]
                    .map(|axis| row[axis].to_string().replace('"', ""))
            };
            let row = rows
                .iter()
                .find(|row| place(row) == wanted)
                .unwrap_or_else(|| panic!("{wanted:?}"));
            let [distance, loss] =
                [column, "mse"].map(|name| expected[name].parse::<f64>().unwrap());
            assert_close(&row["variational_error"], distance, 1e-5 * distance + 1e-8);
            assert_close(&row["train_loss"], loss, 1e-5 * loss + 1e-20);
        }
    }
}

#[test]
fn wide_networks_follow_the_closed_form_with_every_activation() {
    let project = Project::new(
        "stages:
  zeta: {uses: zeta, with: {rows: [[-1, 3], [0, 0.1], [1, 1]]}}
  data: {uses: dataset, with: {function: sine, grid: 41}}
  network:
    uses: train
    inputs: {data: data}
    matrix: {activation: [relu, leaky-relu, elu, gelu, tanh, sigmoid]}
    with: {width: 4e4, lr: 0.5/n, stop: {max_steps: 400}, init: &init {w: {normal: 1.5}, b: {uniform: 1}}}
  limit: {uses: infinite-width, inputs: {data: data, after: network}, with: {activation: $activation, rate: 0.5, steps: $after.steps, init: *init}}
  designed: {uses: train, inputs: {data: data, zeta: zeta}, with: {width: 4e4, activation: tanh, stop: {max_steps: 400}}}
  designed-limit: {uses: infinite-width, inputs: {data: data, zeta: zeta}, with: {activation: tanh, steps: 400}}
  errors: {uses: errors, inputs: {data: data, network: network, reference: limit}}
  designed-errors: {uses: errors, inputs: {data: data, network: designed, reference: designed-limit}}
  stops: {uses: infinite-width, inputs: {data: data}, matrix: {rate: [1, 2]}, with: {loss: 1e-3}}
  trained: {uses: train, inputs: {data: data}, matrix: {lr: [1/n, 2/n]}, with: {width: 1e6, stop: {loss: 1e-3}}}",
    );
    project.ok("run");
    for row in project
        .rows("errors")
        .iter()
        .chain(&project.rows("designed-errors"))
    {
        // The noise is of the order of 1/√n.
        assert_close(&row["variational_error"], 0.0, 0.015);
    }
    for (limit, network) in project
        .rows("stops --output summary")
        .iter()
        .zip(project.rows("trained"))
    {
        assert_eq!(limit["status"], network["status"]);
        assert_close(
            &limit["steps"],
            number(&network, "steps"),
            0.02 * number(&network, "steps") + 1.0,
        );
    }
}

#[test]
fn a_network_follows_a_designed_zeta_and_without_asi_keeps_its_start() {
    let project = Project::new(
        "stages:
  zeta: {uses: zeta, with: {file: zeta.csv}}
  raw: {uses: dataset, with: {function: sine, at: [0, 2, 4.5, 6], span: 0.9}}
  data: {uses: adjust, inputs: {data: raw, zeta: zeta}, with: {method: kernel}}
  network: {uses: train, inputs: {data: data, zeta: zeta}, matrix: {model: [asi, shallow]}, with: {width: 3e5, stop: {loss: 1e-10}}}
  solution: {uses: variational, inputs: {data: data, zeta: zeta, network: network}}
  natural: {uses: spline, inputs: {data: data}}
  errors: {uses: errors, inputs: {data: data, network: network, reference: solution}}
  others: {uses: errors, inputs: {data: data, network: network, reference: natural}}",
    );
    project.write(
        "zeta.csv",
        "My penalty\r\nX;Zeta\r\n1;0,02\r\n-1;1\r\n\r\n0;0,02\r\n",
    );
    project.ok("run");
    for (own, other) in project.rows("errors").iter().zip(project.rows("others")) {
        assert!(
            number(own, "variational_error") < 0.02 && number(&other, "variational_error") > 0.05,
            "{own} {other}"
        );
    }
    for (table, cause) in [
        (
            "-1,1\n0,-0.5\n1,1",
            "ζ is -0.5 at x = 0, but a density cannot be negative",
        ),
        ("-1,0\n1,0", "ζ is zero everywhere"),
        (
            "2,1\n3,1",
            "ζ is zero between the training points at x = -0.9000 and -0.3000",
        ),
        (
            "-1,1\n0,1\n0.4,0\n1,0",
            "ζ is zero between the training points at x = 0.4500 and 0.9000",
        ),
    ] {
        project.write("zeta.csv", format!("x,zeta\n{table}\n"));
        project.exits(1, "run").says(cause);
    }
    project.edit("file: zeta.csv", "rows: [[0, 1], [1, -1]]");
    project.exits(2, "run").says("cannot be negative");
}

const PLANE: &str = "stages:
  raw: {uses: dataset, with: {file: points.csv, x: [x1, x2], range: [-1, 1], rescale: false, lattice: 3}}
  spline: {uses: spline, inputs: {data: raw}}
  data: {uses: adjust, inputs: {data: raw}, with: {method: kernel, init: &init {w: {sphere: 1}}}}
  adjusted: {uses: spline, inputs: {data: data}}
  network: {uses: train, inputs: {data: data}, matrix: {width: [300, 10000]}, with: {init: *init, stop: {loss: 1e-6}}}
  errors: {uses: errors, inputs: {data: data, network: network, reference: adjusted}}";
const POINTS: &str =
    "x1,x2,y\n-0.9,-0.8,0.3\n0.8,-0.9,-0.2\n0.1,0.2,0.5\n-0.7,0.9,0\n0.9,0.6,0.1\n-0.2,-0.6,-0.1\n";

#[test]
fn two_dimensions_match_scipy_and_a_wide_network_follows() {
    let project = Project::new(PLANE);
    project.write("points.csv", POINTS);
    project.ok("run");
    // From SciPy's RBFInterpolator with the cubic kernel and degree 1.
    let expected = [
        0.358496135142,
        0.366076940156,
        -0.143913726052,
        -0.300774396369,
        0.395052436927,
        0.120291528131,
        -0.245583452727,
        0.130589479122,
        -0.166493346841,
    ];
    for (row, expected) in project.rows("spline").iter().zip(expected) {
        assert_close(&row["y"], expected, 1e-10);
    }
    let errors: Vec<f64> = project
        .rows("errors")
        .iter()
        .map(|row| number(row, "variational_error"))
        .collect();
    assert!(errors[1] < 0.03 && errors[1] < errors[0], "{errors:?}");
    let gaps = project.rows("errors --output gap --where width=10000");
    let largest = gaps.iter().map(|row| number(row, "y").abs());
    assert_eq!(largest.fold(0.0, f64::max), errors[1]);
}

#[test]
fn points_that_coincide_or_leave_the_surface_open_are_refused() {
    let project = Project::new(PLANE);
    for (table, cause) in [
        (
            format!("{POINTS}0.1,0.2,0.7\n"),
            "x1 = 0.1, x2 = 0.2, with different y: 0.5 and 0.7",
        ),
        (
            format!("{POINTS}0.1,0.20000000000001,0.7\n"),
            "rounding error spoils the spline",
        ),
        (format!("{POINTS}3,0,1\n"), "only where kinks reach"),
        (
            "x1,x2,y\n0,0,1\n0.1,0.3,2\n0.2,0.6,0\n".to_owned(),
            "on one line",
        ),
        ("x1,x2,y\n0,0,1\n".to_owned(), "at least 2 are needed"),
    ] {
        project.write("points.csv", table);
        project.exits(1, "run").says(cause);
    }
}
