//! The count of missing values survives any chain of steps.

use fastrand::Rng;
use respline_analysis::{Claims, Reshape};
use respline_stage::{Cell, Context, Input, Inputs, Outputs, Stage};
use respline_table::prelude::*;
use respline_table::{Rows, Table};
use serde_json::{Value, json};

const TRIALS: u64 = 200;
const MODELS: [&str; 3] = ["a", "b", "c"];

fn run<S: Stage>(parameters: &Value, inputs: &Inputs) -> Outputs {
    let stage: S = serde_json::from_value(parameters.clone()).unwrap();
    let outputs = stage.run(inputs, &Context::default());
    outputs.unwrap_or_else(|error| panic!("{parameters}: {error:#}"))
}

fn at(port: &str, outputs: Outputs) -> Inputs<'static> {
    Inputs::new().with(port, Input::one(outputs))
}

/// Runs by `model`, `lr` and `seed`, and how many of each model's have no `loss`.
fn random_runs(random: &mut Rng) -> (Table, [u64; 3]) {
    let mut rows = Rows::new();
    let mut missing = [0; 3];
    for (model, count) in MODELS.into_iter().zip(&mut missing) {
        // Some models never fail, and some always do. The first has a result, as a join needs one.
        let risk = [0.0, 0.2, 0.6, 1.0][random.usize(..if model == "a" { 1 } else { 4 })];
        for (lr, seed) in (0..9_i64).map(|run| (run / 3, run % 3)) {
            let loss = (random.f64() >= risk).then(|| 1.0 + random.f64());
            *count += u64::from(loss.is_none());
            rows.push([
                ("model", model.into()),
                ("lr", lr.into()),
                ("seed", seed.into()),
                ("loss", loss.into()),
            ]);
        }
    }
    (rows.finish(), missing)
}

/// A step that keeps every value of `loss` in play. `keys` are the columns that tell rows apart.
fn random_step(random: &mut Rng, keys: &mut Vec<&str>) -> Value {
    let with_loss = |keys: &[&str]| json!([keys, &["loss"]].concat());
    let columns = with_loss(keys);
    match random.u8(..10) {
        0 => json!({"where": {"loss": {"min": 0}}}),
        1 => json!({"where": {"loss": {"not": [null]}}}),
        2 => json!({"derive": {"fine": "loss < 9"}, "where": {"fine": 1}, "columns": columns}),
        3 => json!({"derive": {"loss": "sqrt(loss)"}}),
        4 => json!({"sort": ["-loss"]}),
        5 => json!({"columns": columns}),
        6 => json!({"rows": [{"model": "a", "size": 1}], "columns": columns}),
        7 => json!({
            "stack": {"columns": {"loss": "loss"}, "as": "name", "into": "value"},
            "pivot": {"rows": keys, "columns": "name", "values": "value"},
        }),
        _ => {
            keys.truncate(random.usize(1..=keys.len()));
            json!({"group": keys, "aggregate": {"loss": {"mean": "loss"}}})
        }
    }
}

#[test]
fn each_models_missing_values_reach_its_verdict() {
    for seed in 0..TRIALS {
        let mut random = Rng::with_seed(seed);
        let (runs, missing) = random_runs(&mut random);
        let mut outputs = Outputs::new().table("table", &runs).unwrap();
        let mut keys = vec!["model", "lr", "seed"];
        let mut steps =
            Vec::from_iter((0..random.usize(..7)).map(|_| random_step(&mut random, &mut keys)));
        steps.push(json!({"group": "model", "aggregate": {"loss": {"max": "loss"}}}));
        for step in &steps {
            outputs = run::<Reshape>(step, &at("table", outputs));
        }
        let claim = json!({"missing": "warn", "claims": [{
            "id": "c", "statement": "s", "input": "runs", "each": "model", "value": "loss",
            "exact": true, "inside": {"max": 9},
        }]});
        let verdicts =
            ReadFiles::table(&run::<Claims>(&claim, &at("runs", outputs)), None).unwrap();
        let verdicts = verdicts
            .sorted(&[("case", respline_table::Direction::Up)])
            .unwrap();
        let verdict = |count| {
            if count == 0 {
                "reproduced"
            } else {
                "inconclusive"
            }
        };
        assert_eq!(
            ["missing_values", "verdict"].map(|name| verdicts.cells(name).unwrap()),
            [
                missing.map(Cell::from),
                missing.map(|count| verdict(count).into())
            ],
            "seed {seed}: {steps:?}"
        );
    }
}
