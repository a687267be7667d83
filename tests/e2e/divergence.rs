//! Which runs of `train` count as diverged.

use crate::project::Project;

/// `network` is the stage under test. `rough` has fitted the same data all but exactly.
fn training(scale: &str, inputs: &str, matrix: &str, with: &str) -> Project {
    let project = Project::new(&format!(
        "stages:
  data: {{uses: dataset, with: {{function: sine, at: [0, 2, 4.5, 6], scale: {scale}, grid: 5}}}}
  rough: {{uses: train, inputs: {{data: data}}, with: {{width: 100, stop: {{loss: 1e-14}}}}}}
  network:
    uses: train
    inputs: {{data: data, {inputs}}}
    matrix: {{{matrix}}}
    with: {{width: 100, {with}}}"
    ));
    project.ok("run network");
    project
}

const EVERY_STEP: &str = "stop: {max_steps: 1000}, trace: {every: 1, predictions: false}";

#[test]
fn a_loss_that_rises_from_a_tiny_start_and_falls_again_has_not_diverged() {
    for (scale, inputs, with) in [
        ("1", "start: rough", "optimizer: adam"),
        ("1", "start: rough", "optimizer: adam, batch_size: 2"),
        ("1", "start: rough", "optimizer: adam, precision: f32"),
        ("1", "start: rough", "weight_decay: 1e-3"),
        ("1e-5", "", "optimizer: adam"),
        ("1e-9", "", "loss: mae, lr: 0.1/n"),
    ] {
        let with = format!("{with}, {EVERY_STEP}");
        let project = training(scale, inputs, "backend: [auto, dense, candle]", &with);
        let statuses = project.cells("network", &["status"]);
        assert_eq!(statuses, "max_steps max_steps max_steps", "{with}");
        let trace = project.rows("network --output trace --where backend=dense");
        let losses = Vec::from_iter(trace.iter().map(|row| row["loss"].as_f64().unwrap()));
        let peak = losses.iter().copied().fold(0.0, f64::max);
        assert!(peak > 1e6 * losses[0], "{with}: {peak}");
    }
}

#[test]
fn adam_from_a_tiny_start_converges_and_keeps_its_rate() {
    let with = "optimizer: adam, lr: 0.1/n, on_divergence: halve, stop: {loss: 1e-15}";
    for (scale, inputs) in [("1", "start: rough"), ("1e-5", "")] {
        let project = training(scale, inputs, "", with);
        assert_eq!(
            project.cells("network", &["status", "halvings"]),
            "converged/0"
        );
    }
}

#[test]
fn an_unstable_run_diverges_on_every_backend_however_it_starts() {
    let all = "backend: [grouped, dense, candle, leap]";
    let general = "backend: [dense, candle]";
    for (scale, inputs) in [("1", ""), ("1", "start: rough"), ("1e-5", "")] {
        for (matrix, with) in [
            (all, "lr: 300/n"),
            (general, "lr: 300/n, batch_size: 2"),
            (general, "lr: 1e4, weight_decay: 1e-3"),
            (general, "lr: 1e3, optimizer: adam"),
        ] {
            let project = training(scale, inputs, matrix, with);
            for row in project.rows("network") {
                assert_eq!(row["status"], "diverged", "{scale}, {inputs}, {with}");
            }
        }
    }
}

#[test]
fn a_limit_of_ones_own_is_a_multiple_of_the_starting_loss() {
    let with = "optimizer: adam, stop: {divergence: 10}";
    let project = training("1", "start: rough", "", with);
    assert_eq!(project.cells("network", &["status", "steps"]), "diverged/1");
}
