//! The `mnist-network` stage.

use anyhow::Result;
use candle_core::backprop::GradStore;
use candle_core::{Device, Module, Tensor, Var};
use candle_nn::{AdamW, Linear, Optimizer, ParamsAdamW};
use faer::{Mat, MatRef};
use respline_stage::{
    Context, Cost, Count, Inputs, Invalid, Outputs, Port, Positive, Seed, Stage, Table,
};
use respline_status::Status;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::CLASSES;
use super::sample::{BATCH, Recipe};
use crate::algebra;
use crate::draw::{Draw, Stream};
use crate::params::{Amount, Size};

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
        let device = context.gpu().map_or(Ok(Device::Cpu), Device::new_cuda)?;
        let network = self.train(sample.x.as_ref(), sample.y.as_ref(), &device, context)?;
        let scores = sample.score(context, |x| network.predict(x))?.remove(0);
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
        device: &Device,
        context: &Context,
    ) -> Result<Network> {
        let [inner, outer] = self
            .start(x.nrows())
            .map(|weights| Var::from_tensor(&by_column(weights.as_ref(), device)?));
        let weights = [inner?, outer?];
        // The layers share the variables' memory, so they see each step.
        let network = Network(
            weights
                .each_ref()
                .map(|weights| Linear::new(weights.as_detached_tensor(), None)),
        );
        let mut adam = AdamW::new(
            weights.to_vec(),
            ParamsAdamW {
                weight_decay: 0.0,
                ..ParamsAdamW::default()
            },
        )?;
        let (x, y) = (by_column(x, device)?, by_column(y.transpose(), device)?);
        for step in 0..self.steps.0 {
            let share = step as f64 / self.steps.0 as f64;
            context.proceed()?;
            context.set_progress(share);
            adam.set_learning_rate(self.lr.0 * (1.0 - share));
            let mut gradients = GradStore::default();
            for (weights, gradient) in weights.iter().zip(network.gradients(&x, &y)?) {
                gradients.insert(weights, gradient);
            }
            adam.step(&gradients)?;
        }
        Ok(network)
    }
}

pub(crate) struct Network([Linear; 2]);

impl Network {
    fn forward(&self, x: &Tensor) -> candle_core::Result<Tensor> {
        self.0[1].forward(&self.0[0].forward(x)?.relu()?)
    }

    /// Of the mean squared error. candle's autograd would also find the gradient in x, and takes twice as long.
    fn gradients(&self, x: &Tensor, y: &Tensor) -> candle_core::Result<[Tensor; 2]> {
        let hidden = self.0[0].forward(x)?.relu()?;
        let pull = ((self.0[1].forward(&hidden)? - y)? * (2.0 / y.elem_count() as f64))?;
        let back = (pull.matmul(self.0[1].weight())? * hidden.sign()?)?;
        Ok([back.t()?.matmul(x)?, pull.t()?.matmul(&hidden)?])
    }

    pub fn predict(&self, x: MatRef<f64>) -> Result<Mat<f64>> {
        let f: Vec<Vec<f64>> = self
            .forward(&by_column(x, self.0[0].weight().device())?)?
            .to_vec2()?;
        Ok(Mat::from_fn(f.len(), CLASSES, |i, class| f[i][class]))
    }
}

/// A tensor whose rows are the matrix's columns.
fn by_column(matrix: MatRef<f64>, device: &Device) -> candle_core::Result<Tensor> {
    let values = matrix
        .col_iter()
        .flat_map(|column| column.iter().copied())
        .collect();
    Tensor::from_vec(values, (matrix.ncols(), matrix.nrows()), device)
}
