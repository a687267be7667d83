//! Data with several inputs, the splines through it, and the wide networks on it.

use serde_json::Value;

use crate::project::Project;
use crate::science::assert_close;

fn number(row: &Value, name: &str) -> f64 {
    row[name].as_f64().unwrap()
}

fn dataset(parameters: &str) -> Project {
    Project::new(&format!(
        "stages: {{data: {{uses: dataset, with: {{{parameters}}}}}}}"
    ))
}

#[test]
fn a_formula_of_several_inputs_is_sampled_in_its_range_with_fresh_points_as_its_grid() {
    let project =
        dataset("x: [mass, speed], formula: mass * speed^2, range: [1, 3], points: 20, grid: 30");
    project.ok("run");
    let points = project.rows("data");
    let grid = project.rows("data --output grid");
    assert_eq!([points.len(), grid.len()], [20, 30]);
    for row in points.iter().chain(&grid) {
        let [mass, speed] = ["raw_x1", "raw_x2"].map(|name| number(row, name));
        assert!((1.0..3.0).contains(&mass) && (1.0..3.0).contains(&speed));
        assert_close(&row["y"], mass * speed * speed, 1e-12);
    }
    let is_fresh = |row: &Value| points.iter().all(|point| point["x1"] != row["x1"]);
    assert!(grid.iter().all(is_fresh));
}

#[test]
fn wrong_formulas_are_refused_with_the_cause() {
    for (parameters, code, cause) in [
        (
            "x: [a, b], formula: a + c, range: [0, 1]",
            2,
            "those that `x` lists",
        ),
        ("x: [a, b], formula: a + b, at: [0, 1]", 2, "need one input"),
        ("x: [a, b], function: sine", 2, "has one input"),
        (
            "x: [a, b], formula: log(a - b), range: [0, 1]",
            1,
            "undefined or too large at a = ",
        ),
        ("formula: x + x2, sphere: {d: 2}", 2, "`x1` to `x2`"),
        (
            "degrees: 2, sphere: {d: 3}, rescale: true",
            2,
            "either this or `sphere`",
        ),
        ("rows: [[0, 0, 1], [1, 2, 3]], grid: 5", 2, "take `lattice`"),
        ("degrees: 2", 2, "needs a `sphere`"),
        (
            "function: wave, sphere: {d: 2}",
            2,
            "needs a `formula` or `degrees`",
        ),
        ("function: sine, lattice: 5", 2, "needs several inputs"),
        ("function: wave, rescale: false, span: 2", 2, "not mapped"),
        ("rows: [[0, 1], [1, 2, 3]]", 2, "the same number of inputs"),
        ("rows: [[0, 1], [1, 2]], x: [a, b]", 2, "has one input"),
        ("function: wave, avoid: x1 > -2", 1, "less than a hundredth"),
        (
            "rows: [[0, 0, 1], [1, 0, 1], [0, 1, 1]], avoid: x1 > 0",
            2,
            "applies to a `function`",
        ),
    ] {
        dataset(parameters).exits(code, "run").says(cause);
    }
}

#[test]
fn no_point_is_drawn_where_it_is_to_be_avoided_and_the_grid_goes_there() {
    let project = dataset(
        "x: [u, v], formula: u - 2 * v, range: [-1, 1], rescale: false, avoid: u > 0 && v > 0, points: 60, lattice: 5",
    );
    project.ok("run");
    for (table, expected) in [("points", 0), ("grid", 4)] {
        let rows = project.rows(&format!("data --output {table}"));
        let is_avoided = |row: &&Value| number(row, "x1") > 0.0 && number(row, "x2") > 0.0;
        assert_eq!(rows.iter().filter(is_avoided).count(), expected);
        for row in &rows {
            assert_close(
                &row["y"],
                number(row, "x1") - 2.0 * number(row, "x2"),
                1e-14,
            );
        }
    }
}

const WIDE: &str = "params: {init: {w: {normal: 1.5}, b: {normal: 0.5}}}
stages:
  data: {uses: dataset, with: {x: [a, b, c], formula: sin(2 * a) + b * c, range: [-1, 1], grid: 20}}
  limit: {uses: infinite-width, inputs: {data: data}, matrix: {activation: [relu, leaky-relu]}, with: {init: $init, steps: 40, rate: 0.5}}
  network:
    uses: train
    inputs: {data: data}
    matrix: {activation: [relu, leaky-relu]}
    with: {width: 2e5, init: $init, lr: 0.5/n, stop: {max_steps: 40}}
  errors: {uses: errors, inputs: {data: data, network: network, reference: limit}}";

#[test]
fn a_wide_network_of_three_inputs_follows_the_arc_cosine_kernel() {
    let project = Project::new(WIDE);
    project.ok("run");
    let rows = project.rows("errors");
    assert_eq!(rows.len(), 2);
    for row in rows {
        // The predictions are of the order of 1, and 1/√n is 0.002.
        assert!(number(&row, "variational_error") < 0.01, "{row}");
    }
}

#[test]
fn several_inputs_without_a_known_kernel_are_refused_with_the_cause() {
    let project = Project::new(&WIDE.replace("b: {normal: 0.5}", "b: {uniform: 2}"));
    project.exits(1, "run limit").says("are both `normal`");
}

/// Three inputs, each in its own units.
const OWN: &str = "stages:
  raw:
    uses: dataset
    with:
      rows: [[0, 10, 5, 1], [4, 30, 7, -2], [1, 50, 6, 0.5], [3, 20, 9, 3], [2, 40, 5.5, -1], [0.5, 35, 8, 2], [3.5, 15, 6.5, 0]]
      lattice: 2
  cubic: {uses: spline, inputs: {data: raw}}
  smooth: {uses: spline, inputs: {data: raw}, with: {smoothing: 0.01}}
  linear: {uses: spline, inputs: {data: raw}, with: {degree: 1}}
  plane: {uses: adjust, inputs: {data: raw}}
  data: {uses: adjust, inputs: {data: raw}, with: {method: kernel, init: &init {w: {sphere: 1}}}}
  solution: {uses: variational, inputs: {data: data}, with: {init: *init}}
  network: {uses: train, inputs: {data: data}, matrix: {width: [500, 50000]}, with: {init: *init, stop: {loss: 1e-6}}}
  errors: {uses: errors, inputs: {data: data, network: network, reference: solution}}";

#[test]
fn splines_and_planes_of_three_inputs_match_scipy() {
    let project = Project::new(OWN);
    project.ok("run cubic smooth linear plane");
    // From RBFInterpolator with degree 1, on the mapped inputs. Its `smoothing` is 12λ.
    let expected = [
        (
            "cubic",
            [
                1.0,
                5.287396038671,
                1.041513916827,
                2.780093244341,
                -1.573499879739,
                3.55977012937,
                -4.471661082544,
                -1.360833079546,
            ],
        ),
        (
            "smooth",
            [
                1.011713080667,
                5.275026441131,
                0.96916205097,
                2.810872043035,
                -1.617428566853,
                3.472042615164,
                -4.41565618994,
                -1.257144176938,
            ],
        ),
        (
            "linear",
            [
                1.0,
                5.178857084706,
                0.02828798119,
                3.240447188725,
                -1.918799007627,
                2.394220367953,
                -3.904343089045,
                -0.061242345146,
            ],
        ),
    ];
    for (stage, corners) in expected {
        let rows = project.rows(stage);
        assert_eq!(rows.len(), corners.len());
        for (row, corner) in rows.iter().zip(corners) {
            assert_close(&row["y"], corner, 1e-10);
        }
    }
    // From NumPy's lstsq.
    let plane = &project.rows("plane --output line")[0];
    let expected = [
        -1.642245658178,
        -0.747225853376,
        1.961707439332,
        0.726870644664,
    ];
    for (name, expected) in ["u1", "u2", "u3", "v"].into_iter().zip(expected) {
        assert_close(&plane[name], expected, 1e-10);
    }
}

#[test]
fn a_wide_network_with_weights_on_a_sphere_ends_on_the_polyharmonic_spline() {
    let project = Project::new(OWN);
    project.ok("run errors");
    let rows = project.rows("errors");
    let [narrow, wide] = [0, 1].map(|row| number(&rows[row], "variational_rms"));
    // A hundred times the width gives about a tenth of the error.
    assert!(wide < 0.05 && wide < narrow / 3.0, "{narrow} and {wide}");
}

#[test]
fn points_on_a_line_but_for_rounding_are_refused() {
    for (third, two_thirds, code) in [(0.333333, 0.666667, 1), (0.333, 0.667, 1), (0.3, 0.7, 0)] {
        let project = Project::new(&format!(
            "stages:
  data: {{uses: dataset, with: {{rows: [[0, 0, 1], [1, {third}, 2], [2, {two_thirds}, 0], [3, 1, 3]], lattice: 5}}}}
  surface: {{uses: spline, inputs: {{data: data}}}}"
        ));
        let printed = project.exits(code, "run");
        assert_eq!(printed.stderr.contains("on one line"), code == 1);
    }
}

#[test]
fn rows_with_the_same_inputs_are_held_out_together() {
    // Twenty places, three times each. Ten have both labels.
    let row = |i: usize| [i % 5, i % 20 / 5, usize::from(i >= 50)];
    let rows = Vec::from_iter((0..60).map(row));
    for classes in [false, true] {
        let project = dataset(&format!("rows: {rows:?}, holdout: 0.2, classes: {classes}"));
        project.ok("run");
        let points = project.rows("data");
        let is_test = Vec::from_iter(points.iter().map(|point| point["role"] == "test"));
        assert_eq!(is_test, is_test[..20].repeat(3));
        assert_eq!(is_test.iter().filter(|is_test| **is_test).count(), 12);
    }
}
