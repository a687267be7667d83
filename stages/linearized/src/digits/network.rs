//! The `mnist-network` stage.

use anyhow::Result;
use faer::{Mat, MatRef};
use respline_stage::{
    Amount, Context, Cost, Count, Inputs, Invalid, Outputs, Port, Positive, Seed, Stage,
};
use respline_table::Status;
use respline_table::Table;
use respline_table::prelude::*;
use respline_train::Network;
use respline_univariate::Activation;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::CLASSES;
use super::sample::{BATCH, Recipe};
use crate::adam::{Adam, outputs};
use crate::algebra;
use crate::draw::{Draw, Stream};
use crate::params::Size;

/// Trains a two-layer ReLU network without biases on digits, prepared as for `mnist-features`, by full-batch Adam on the
/// squared error. The starting weights are normal, with deviations 1/√d and 1/N.
///
/// Table `errors`: `parameters`, `ratio` (parameters to the 10n numbers to fit), the scores of `mnist-features`, and
/// `status`, which is `max_steps`, or `diverged` with empty scores.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DigitNetwork {
    /// The number of hidden units, N.
    width: Size,
    /// The number of training images, n.
    #[serde(default = "Size::of::<200>")]
    samples: Size,
    /// The number of steps.
    #[serde(default = "Count::<0, 1_000_000_000>::of::<4000>")]
    steps: Count<0, 1_000_000_000>,
    /// The first step's rate. It falls linearly to 0.
    #[serde(default = "hundredth")]
    lr: Positive,
    /// Average squares of this many pixels a side.
    #[serde(default = "Count::<1, 14>::of::<4>")]
    pool: Count<1, 14>,
    /// The share of training labels that are drawn again at random.
    #[serde(default)]
    label_noise: Amount,
    /// It decides the training images, the noise and the starting weights.
    #[serde(default = "Seed::of::<0>")]
    seed: Seed,
}

fn hundredth() -> Positive {
    Positive(0.01)
}

impl Stage for DigitNetwork {
    const KIND: &'static str = "mnist-network";
    const PORTS: &'static [Port] = &[Port::one("data")];

    fn check(&self, _: &[&str]) -> Result<(), Invalid> {
        self.recipe().check()
    }

    fn cost(&self) -> Cost {
        let (d, n, width) = (
            self.recipe().d() as f64,
            self.samples.0 as f64,
            self.width.0 as f64,
        );
        let numbers =
            (n + BATCH as f64) * (10.0 * width + 4.0 * d) + 16.0 * width * (d + 10.0) + 1.5e7;
        algebra::cost(
            self.steps.0 as f64 * (2e6 + n * width * (6.0 * d + 200.0)),
            numbers,
        )
    }

    fn can_use_gpu(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let sample = self.recipe().draw(inputs)?;
        let network = self.train(sample.x.as_ref(), sample.y.as_ref(), context)?;
        let scores = sample.score(context, |x| outputs(&network, x, context))?;
        let scores = scores[0].clone();
        let status = if scores[0].1.is_null() {
            Status::Diverged
        } else {
            Status::MaxSteps
        };
        let parameters = self.width.get() * (sample.x.nrows() + CLASSES);
        let ratio = parameters as f64 / (CLASSES * self.samples.get()) as f64;
        let cells = [("parameters", parameters.into()), ("ratio", ratio.into())]
            .into_iter()
            .chain(scores);
        Outputs::new().table(
            "errors",
            &Table::row(cells.chain([("status", status.into())])),
        )
    }
}

impl DigitNetwork {
    fn recipe(&self) -> Recipe {
        Recipe {
            samples: self.samples,
            pool: self.pool,
            label_noise: self.label_noise,
            seed: self.seed,
        }
    }

    /// Each layer's starting weights, with a column for each of its outputs.
    pub(crate) fn start(&self, d: usize) -> [Mat<f64>; 2] {
        let width = self.width.get();
        [
            Draw::new(self.seed, Stream::Weights).gaussian(d, width, 1.0 / (d as f64).sqrt()),
            Draw::new(self.seed, Stream::OutputWeights).gaussian(
                width,
                CLASSES,
                1.0 / width as f64,
            ),
        ]
    }

    pub(crate) fn train(
        &self,
        x: MatRef<f64>,
        y: MatRef<f64>,
        context: &Context,
    ) -> Result<Network> {
        let adam = Adam {
            activation: Activation::Relu,
            steps: self.steps.0,
            rate: self.lr.0,
        };
        adam.train(self.start(x.nrows()), x, y, context)
    }
}
