use respline_stage::Context;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{descent, gap};
use crate::backend::Kernel;
use crate::network::{Layer, Network, Shallow};
use crate::optimizer::Optimizer;
use crate::predict::predict;

fn get<T: DeserializeOwned>(object: &Value, name: &str) -> T {
    serde_json::from_value(object[name].clone()).unwrap()
}

fn start(model: &str, weights: &Value) -> Network {
    let vector = |name: &str| get::<Vec<f64>>(weights, name);
    match model {
        "shallow" => Network::Shallow(Shallow::from_halves(&[["w", "b", "a"].map(vector)])),
        "asi" => Network::Shallow(Shallow::from_halves(&[
            ["w", "b", "a"].map(vector),
            ["w_twin", "b_twin", "a_twin"].map(vector),
        ])),
        _ => Network::Deep(vec![
            Layer {
                inputs: 1,
                weights: vector("w"),
                bias: vector("b"),
            },
            Layer {
                inputs: 8,
                weights: get::<Vec<Vec<f64>>>(weights, "w2").concat(),
                bias: vector("b2"),
            },
            Layer {
                inputs: 8,
                weights: vector("a"),
                bias: vector("c"),
            },
        ]),
    }
}

#[test]
fn every_backend_follows_every_pytorch_trajectory() {
    let reference: Value = serde_json::from_str(include_str!(
        "../../../../tests/reference/trajectories.json"
    ))
    .unwrap();
    let (x, y): (Vec<f64>, Vec<f64>) = (get(&reference, "x"), get(&reference, "y"));
    let mut checked = 0;
    for case in reference["cases"].as_array().unwrap() {
        let model: String = get(case, "model");
        let mut run = descent(&x, &y, get(case, "steps"));
        (run.setup.activation, run.setup.optimizer) =
            (get(case, "activation"), get(case, "optimizer"));
        (run.loss, run.schedule) = (get(case, "loss"), get(case, "schedule"));
        let can_group = model != "deep"
            && run.setup.activation.leak().is_some()
            && run.setup.optimizer != Optimizer::Adam;
        for kernel in [Kernel::Dense, Kernel::Candle]
            .into_iter()
            .chain(can_group.then_some(Kernel::Grouped))
        {
            run.kernel = kernel;
            let outcome = run.from(&start(&model, &reference["start"][&model]), get(case, "lr"));
            let outputs = predict(
                &outcome.network,
                run.setup.activation,
                &x,
                &Context::default(),
            )
            .unwrap();
            let error = gap(&outputs, &get::<Vec<f64>>(case, "final_outputs"));
            assert!(error < 1e-9, "{kernel:?} is off by {error:e} on {case}");
            assert!(
                (outcome.loss - get::<f64>(case, "final_loss")).abs() < 1e-9,
                "{kernel:?} on {case}"
            );
            checked += 1;
        }
    }
    assert_eq!(checked, 2 * 33 + 12);
}
