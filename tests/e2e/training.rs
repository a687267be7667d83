//! Options of `dataset`, `train` and `spline` that the thesis's defaults do not reach.

use crate::project::Project;

fn column(project: &Project, arguments: &str, name: &str) -> Vec<f64> {
    let rows = project.rows(arguments);
    rows.iter().map(|row| row[name].as_f64().unwrap()).collect()
}

fn gap(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter()
        .zip(b)
        .map(|(a, b)| (a - b).abs())
        .fold(0.0, f64::max)
}

const PIPELINE: &str = "stages:
  data: {uses: dataset, with: {formula: x^2 - 1, range: [0, 10], points: 11, scale: 0.01, grid: 21}}
  line: {uses: spline, inputs: {data: data}, with: {degree: 1}}
  stiff: {uses: spline, inputs: {data: data}, with: {smoothing: 1e9}}
  network:
    uses: train
    inputs: {data: data}
    matrix: {backend: [dense, leap]}
    with: {width: 300, activation: tanh, lr: 0.5/n, init: {a: {uniform: 0}}, stop: {max_steps: 20000}}";

#[test]
fn a_formula_is_sampled_scaled_and_fitted() {
    let project = Project::new(PIPELINE);
    project.ok("run");
    let raw = Vec::from_iter((0..=10).map(|x| f64::from(x * x - 1)));
    assert_eq!(column(&project, "data", "raw_y"), raw);
    let truth = Vec::from_iter((0..=20).map(|i| 0.01 * (f64::from(i * i) / 4.0 - 1.0)));
    assert!(gap(&column(&project, "data --output grid", "y"), &truth) < 1e-14);
    // A chord of x² over a unit lies a quarter above it in the middle.
    assert!((gap(&column(&project, "line", "y"), &truth) - 0.0025).abs() < 1e-12);
    // With enough smoothing it is the least-squares line, which is 10x − 16.
    let line = Vec::from_iter((0..=20).map(|i| 0.01 * (5.0 * f64::from(i) - 16.0)));
    assert!(gap(&column(&project, "stiff", "y"), &line) < 1e-7);

    let [dense, leap] = ["dense", "leap"].map(|backend| {
        column(
            &project,
            &format!("network --output grid --where backend={backend}"),
            "y",
        )
    });
    assert!(dense != leap && gap(&dense, &leap) < 1e-5);
    assert_eq!(
        project.cells("network", &["kernel", "steps"]),
        "units/20000 smooth-leap/20000"
    );
}

#[test]
fn what_cannot_work_is_refused_with_its_cause() {
    for (from, to, code, cause) in [
        ("x^2 - 1", "t^2", 2, "its only variable is `x`"),
        ("x^2 - 1", "sine(x)", 2, "`sin`"),
        ("x^2 - 1", "log(x)", 1, "undefined or too large at x = 0"),
        ("range: [0, 10], ", "", 2, "either `range` or `at`"),
        ("[0, 10]", "[10, 0]", 2, "increasing"),
        ("degree: 1", "degree: 2", 2, "1 or 3"),
        ("smoothing: 1e9", "smoothing: -1", 2, "negative"),
        ("uniform: 0", "uniform: -1", 2, "negative"),
        ("tanh,", "tanh, optimizer: adam,", 2, "`leap` needs"),
        ("tanh,", "tanh, tolerance: 1e-3,", 2, "`backend: leap` only"),
        (
            "points: 11",
            "points: 201",
            1,
            "at most 200 training points",
        ),
        ("20000}", "20000, divergence: 0.5}", 2, "at least 1"),
    ] {
        let project = Project::new(PIPELINE);
        project.edit(from, to);
        project.exits(code, "run").says(cause);
    }
}

#[test]
fn a_schedule_can_be_updated_seldom_and_divergence_called_early() {
    let project = Project::new(
        "stages:
  data: {uses: dataset, with: {function: sine}}
  slow:
    uses: train
    inputs: {data: data}
    with: {width: 10, lr: 0.01, schedule: cosine, schedule_every: 100, stop: {max_steps: 10050}, trace: {every: 50, predictions: false}}
  wild:
    uses: train
    inputs: {data: data}
    matrix: {factor: [2, 1e6]}
    with: {width: 100, lr: 1, activation: elu, stop: {divergence: $factor}}",
    );
    project.ok("run");
    // A row has the rate of the step before it.
    let rate = |row: u32| {
        0.005 * (1.0 + (std::f64::consts::PI * f64::from(row.saturating_sub(1) / 2) / 100.0).cos())
    };
    assert!(
        gap(
            &column(&project, "slow --output trace", "rate"),
            &Vec::from_iter((0..202).map(rate))
        ) < 1e-15
    );
    assert_eq!(project.cells("wild", &["status"]), "diverged diverged");
    let steps = column(&project, "wild", "steps");
    assert!(steps[0] < steps[1]);
}

#[test]
fn another_init_than_the_inputs_stops_unless_it_is_meant() {
    let train = ("train", "width: 10, stop: {max_steps: 1},");
    for ((kind, with), inputs) in [
        (train, "data: normal"),
        (train, "data: unchanged"),
        (train, "data: designed"),
        (train, "data: usual, zeta: zeta"),
        (("infinite-width", ""), "data: normal"),
        (("variational", ""), "data: normal"),
        (("variational", ""), "data: raw, network: network"),
    ] {
        let project = Project::new(&format!(
            "stages:
  raw: {{uses: dataset, with: {{function: sine, grid: 5}}}}
  zeta: {{uses: zeta, with: {{rows: [[-1, 1], [1, 2]]}}}}
  usual: {{uses: adjust, inputs: {{data: raw}}, with: {{method: kernel}}}}
  normal: {{uses: adjust, inputs: {{data: raw}}, with: {{method: kernel, init: {{w: {{normal: 1}}}}}}}}
  unchanged: {{uses: adjust, inputs: {{data: normal}}, with: {{method: none}}}}
  designed: {{uses: adjust, inputs: {{data: raw, zeta: zeta}}, with: {{method: kernel}}}}
  network: {{uses: train, inputs: {{data: raw}}, with: {{width: 10, init: {{w: {{normal: 1}}}}}}}}
  fit: {{uses: {kind}, inputs: {{{inputs}}}, with: {{{with} other_init: false}}}}"
        ));
        project
            .exits(1, "run fit")
            .says("{w: {uniform: 1}, b: {uniform: 2}}")
            .says("set `other_init: true`");
        project.edit("other_init: false", "other_init: true");
        assert!(!project.ok("run fit").stderr.contains("warning"));
    }
}
