//! The `train-2d` stage.

use std::f64::consts::TAU;

use anyhow::Result;
use respline_stage::{Context, Cost, Count, Inputs, Invalid, Outputs, Port, Seed, Stage};
use respline_table::prelude::*;
use respline_univariate::{Activation, Examples, Role, Scatter, Source};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::rate::Rate;
use super::results::Results;
use crate::descent::Descent;
use crate::network::{Form, Layer, Model, Network};
use crate::setup::Setup;
use crate::stop::Stop;

/// Trains a shallow ReLU network with ASI on a `dataset-2d`, by gradient descent on the squared error. At the start w is
/// uniform on the unit circle, b is U(−2, 2), and the output weights are U(−1, 1)/√n.
///
/// Tables: `summary`, `grid` and `points`, as for `train` but without `kernel` and `init`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Train2d {
    /// The number of hidden units, n.
    width: Count<1, 1_000_000_000>,
    /// With `width`, it decides the starting weights.
    #[serde(default = "Seed::of::<0>")]
    seed: Seed,
    /// A number, or `c/n`.
    #[serde(default = "Rate::one_over_width")]
    lr: Rate,
    /// As for `train`.
    #[serde(default)]
    stop: Stop,
}

impl Stage for Train2d {
    const KIND: &'static str = "train-2d";
    const PORTS: &'static [Port] = &[Port::one("data")];

    fn check(&self, _: &[&str]) -> Result<(), Invalid> {
        self.stop.check()
    }

    fn cost(&self) -> Cost {
        let steps = (self.stop.max_steps.0 as f64).min(if self.stop.loss.is_some() {
            2e5
        } else {
            f64::INFINITY
        });
        Cost {
            seconds: 0.01 + steps * (2e-7 + 8e-9 * self.width.0 as f64),
            bytes: (64 << 20) + 270 * self.width.0,
        }
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        // It refuses all but points in the plane.
        inputs.read("data", Scatter::read)?;
        let data = inputs.read("data", Examples::read)?;
        let x = data.x.select(data.indices(Role::Train));
        let y = data.part(Role::Train, &data.y);
        let rate = self.lr.at(self.width.get());
        let descent = Descent::new(Setup::new(&x, &y), rate, self.stop);
        let start = self.start();
        let results = Results {
            data: &data,
            descent: &descent,
            start: &start,
            outcome: &descent.run(&start, context)?,
            context,
        };
        results.add_fit(Outputs::new().table("summary", &results.summary()?)?)
    }
}

impl Train2d {
    fn start(&self) -> Network {
        let width = self.width.get();
        let mut source = Source::new(self.seed.0, self.width.0);
        let mut hidden = Layer::new(2, Vec::new(), Vec::new());
        let mut output = Layer::new(width, Vec::new(), Vec::new());
        for _ in 0..width {
            let angle = TAU * source.unit();
            hidden.weights.extend([libm::cos(angle), libm::sin(angle)]);
            hidden.bias.push(4.0 * source.unit() - 2.0);
            let a = 2.0 * source.unit() - 1.0;
            output.weights.push(a / (width as f64).sqrt());
        }
        let form = Form::new(Model::Asi, Activation::Relu);
        Network::new(form, vec![hidden, output])
    }
}
