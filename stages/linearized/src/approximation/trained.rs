//! The `trained-network` stage.

use anyhow::Result;
use faer::{ColRef, Mat, MatRef};
use respline_stage::{Context, Cost, Count, Inputs, Outputs, Port, Positive, Seed, Stage};
use respline_table::Status;
use respline_table::Table;
use respline_table::prelude::*;
use respline_univariate::Activation;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Degrees, target, target_at};
use crate::adam::{Adam, outputs};
use crate::algebra;
use crate::draw::{Draw, Stream};
use crate::params::{Dimension, Size};

/// Test points are drawn this many at a time, which bounds the memory.
const BATCH: usize = 1000;

/// Trains both layers of f = Σ aᵢσ(wᵢ·x) on samples of the target of `approximation`, by full-batch Adam on the squared
/// error. For the same `seed`, the starting wᵢ and the target's direction v are those of `approximation` with
/// `directions: 1`, so that stage gives this network's own tangent and random-feature models. The aᵢ start normal, with
/// deviation 1/N.
///
/// Table `errors`: `neurons`; `error`, the mean squared error on fresh points; `train_error`; `alignment`, the largest
/// |cos| of the angle between a wᵢ and v; and `status`, which is `max_steps`, or `diverged` with empty scores.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TrainedNetwork {
    /// As for `rf-theory`.
    #[serde(default)]
    activation: Activation,
    /// The dimension.
    d: Dimension,
    /// As for `approximation`.
    degrees: Degrees,
    /// The number of neurons, N.
    neurons: Size,
    /// The number of training points.
    samples: Size,
    /// The number of fresh points.
    #[serde(default = "Size::of::<20_000>")]
    test_samples: Size,
    /// The number of steps.
    #[serde(default = "Count::<0, 1_000_000_000>::of::<500>")]
    steps: Count<0, 1_000_000_000>,
    /// The first step's rate. It falls linearly to 0.
    #[serde(default = "twentieth")]
    lr: Positive,
    /// It decides the starting weights, the direction and the points.
    #[serde(default = "Seed::of::<0>")]
    seed: Seed,
}

fn twentieth() -> Positive {
    Positive(0.05)
}

impl Stage for TrainedNetwork {
    const KIND: &'static str = "trained-network";
    const PORTS: &'static [Port] = &[];

    fn cost(&self) -> Cost {
        let [d, neurons, samples] = [self.d.0, self.neurons.0, self.samples.0].map(|it| it as f64);
        let tests = self.test_samples.0 as f64;
        let for_steps = self.steps.0 as f64 * samples * neurons * (6.0 * d + 400.0);
        algebra::cost(
            for_steps + (samples + tests) * d * 1500.0,
            (samples + BATCH as f64) * (10.0 * neurons + 4.0 * d) + 16.0 * neurons * d,
        )
    }

    fn run(&self, _: &Inputs, context: &Context) -> Result<Outputs> {
        let (d, neurons) = (self.d.get(), self.neurons.get());
        let draw = |stream| Draw::new(self.seed, stream);
        let v = draw(Stream::Target).sphere(d, 1, 1.0);
        let v = v.col(0);
        let start = [
            draw(Stream::Weights).sphere(d, neurons, 1.0),
            draw(Stream::OutputWeights).gaussian(neurons, 1, 1.0 / neurons as f64),
        ];
        let mut inputs = draw(Stream::Inputs);
        let mut points = |count| inputs.sphere(d, count, (d as f64).sqrt());

        let x = points(self.samples.get());
        let adam = Adam {
            activation: self.activation,
            steps: self.steps.0,
            rate: self.lr.0,
        };
        let y = self.labels(x.as_ref(), v);
        let network = adam.train(start, x.as_ref(), y.as_ref(), context)?;

        let squared_gaps = |x: MatRef<f64>| -> Result<f64> {
            let gaps = outputs(&network, x, context)? - self.labels(x, v);
            Ok(gaps.squared_norm_l2())
        };
        let train_error = squared_gaps(x.as_ref())? / x.ncols() as f64;
        let tests = self.test_samples.get();
        let mut error = 0.0;
        for done in (0..tests).step_by(BATCH) {
            context.proceed()?;
            error += squared_gaps(points(BATCH.min(tests - done)).as_ref())? / tests as f64;
        }
        let cosine = |w: ColRef<f64>| (w.transpose() * v).abs() / w.norm_l2();
        let w = MatRef::from_column_major_slice(&network.layers()[0].weights, d, neurons);
        let alignment = w.col_iter().map(cosine).fold(0.0, f64::max);

        let status = match (error + train_error).is_finite() {
            true => Status::MaxSteps,
            false => Status::Diverged,
        };
        let score = |value: f64| (status != Status::Diverged).then_some(value).into();
        let errors = Table::row([
            ("neurons", neurons.into()),
            ("error", score(error)),
            ("train_error", score(train_error)),
            ("alignment", score(alignment)),
            ("status", status.into()),
        ]);
        Outputs::new().table("errors", &errors)
    }
}

impl TrainedNetwork {
    /// A row for each column of `x`.
    fn labels(&self, x: MatRef<f64>, v: ColRef<f64>) -> Mat<f64> {
        let f = target(&self.degrees);
        let along = x.transpose() * v;
        Mat::from_fn(x.ncols(), 1, |i, _| {
            target_at(&f, self.d.0 as f64, along[i])
        })
    }
}
