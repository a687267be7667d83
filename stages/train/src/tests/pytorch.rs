//! Every backend that applies, against PyTorch from the same weights.

use respline_data::{Init, Points};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::problem::{architecture, draw};
use super::{descent, gap};
use crate::architecture::Norm;
use crate::descent::Descent;
use crate::network::{Model, Network};
use crate::optimizer::Rule;
use crate::setup::{Backend, Precision};

fn get<T: DeserializeOwned>(object: &Value, name: &str) -> T {
    serde_json::from_value(object[name].clone()).unwrap()
}

fn numbers(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        number => vec![number.as_f64().unwrap()],
    }
}

fn assert_ends_as(case: &Value, network: &Network, loss: f64, run: &Descent) {
    let error = gap(&network.at(run.setup.x), &numbers(&case["final_outputs"]));
    let error = error.max((loss - get::<f64>(case, "final_loss")).abs());
    let is_single = run.setup.precision == Precision::F32;
    assert!(
        error < if is_single { 1e-5 } else { 1e-9 },
        "{:?} is off by {error:e} on {case}",
        run.setup.backend
    );
    let is_rounded = |value: f64| f64::from(value as f32) == value;
    assert_eq!(network.parameters().all(is_rounded), is_single);
}

#[test]
fn every_backend_follows_every_pytorch_trajectory() {
    let reference = include_str!("../../../../tests/reference/trajectories.json");
    let reference: Value = serde_json::from_str(reference).unwrap();
    let x = Points::new(1, numbers(&reference["x"]));
    let y = numbers(&reference["y"]);
    let mut checked = 0;
    for case in reference["cases"].as_array().unwrap() {
        let model = get(case, "model");
        let weights = &reference["start"][get::<String>(case, "model")];
        let names: &[&str] = match model {
            Model::Shallow => &["w", "b", "a"],
            Model::Asi => &["w", "b", "a", "w_twin", "b_twin", "a_twin"],
            Model::Deep => &["w", "b", "w2", "b2", "a", "c"],
        };
        let layers = 1 + usize::from(model == Model::Deep);
        let hidden = vec![numbers(&weights["b"]).len(); layers];
        let start = draw(&architecture(model, hidden), Init::default(), 0)
            .with_parameters(names.iter().flat_map(|name| numbers(&weights[name])))
            .with(get(case, "activation"));
        let mut run = descent(&x, &y, get(case, "lr"), get(case, "steps"));
        run.setup.rule.optimizer = get(case, "optimizer");
        run.setup.objective.loss = get(case, "loss");
        run.pace.schedule = get(case, "schedule");
        for backend in run.backends(&start) {
            run.setup.backend = backend;
            let outcome = run.from(&start);
            assert_ends_as(case, &outcome.network, outcome.loss, &run);
            checked += 1;
        }
    }
    assert_eq!(checked, 2 * 33 + 12);
}

fn start_of(case: &Value) -> Network {
    let mut architecture = architecture(get(case, "model"), get(case, "hidden"));
    architecture.inputs = get(case, "inputs");
    architecture.outputs = get(case, "outputs");
    architecture.form.activation = get(case, "activation");
    architecture.form.residual = get(case, "residual");
    architecture.norm = if get(case, "norm") {
        Norm::Layer
    } else {
        Norm::None
    };
    let weights = numbers(&case["start"]);
    assert_eq!(architecture.parameters(), weights.len() as f64);
    draw(&architecture, Init::default(), 0).with_parameters(weights.into_iter())
}

#[test]
fn every_option_does_what_it_does_in_pytorch() {
    let cases = include_str!("../../../../tests/reference/options.json");
    let mut backends = Vec::new();
    for case in &serde_json::from_str::<Vec<Value>>(cases).unwrap() {
        let start = start_of(case);
        let x = Points::new(get(case, "inputs"), numbers(&case["x"]));
        let y = numbers(&case["y"]);
        let mut run = descent(&x, &y, get(case, "lr"), get(case, "steps"));
        run.setup.rule = Rule {
            optimizer: get(case, "optimizer"),
            momentum: get(case, "momentum"),
            betas: get(case, "betas"),
            weight_decay: get(case, "weight_decay"),
        };
        run.setup.objective.loss = get(case, "loss");
        run.setup.precision = get(case, "precision");
        run.pace.schedule = get(case, "schedule");
        for backend in run.backends(&start) {
            run.setup.backend = backend;
            backends.push(backend);
            let Some(batches) = get::<Option<Vec<Vec<usize>>>>(case, "batches") else {
                let outcome = run.from(&start);
                assert_ends_as(case, &outcome.network, outcome.loss, &run);
                continue;
            };
            // PyTorch shuffled these, so they are handed to the backend one by one.
            let kernel = run.kernel(&start).unwrap();
            let mut stepper = kernel.start(&start, run.setup).unwrap();
            for batch in &batches {
                stepper.step(Some(batch), run.pace.rate).unwrap();
            }
            let loss = stepper.loss().unwrap();
            assert_ends_as(case, &stepper.network().unwrap(), loss, &run);
        }
    }
    let count = |backend| backends.iter().filter(|it| **it == backend).count();
    assert_eq!(
        [Backend::Candle, Backend::Dense, Backend::Grouped].map(count),
        [31, 27, 4]
    );
}
