//! The `linearization` stage.

use anyhow::Result;
use faer::{Col, Mat, MatRef};
use respline_stage::{Context, Cost, Count, Inputs, Outputs, Port, Positive, Rows, Seed, Stage};
use respline_status::Status;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::activation::Activation;
use crate::algebra;
use crate::draw::{Draw, Stream};
use crate::params::Size;

/// Trains f = Σ aⱼσ(wⱼ·x)/√N in both layers by gradient descent on the mean squared error, beside its first-order
/// expansion about the start. At the start aⱼ = ±1 and wⱼ is standard normal. Inputs are on the unit sphere, and
/// y = (√d·x₁ + d·x₁x₂)/√2.
///
/// Table `summary` has the last row of table `trace`, and `status`, which is `max_steps` or `diverged`. The trace has
/// `step`; `network_train`, `network_test`, `linear_train` and `linear_test`, the mean squared errors; `gap`, the RMS
/// difference between the two models on the test points; and `movement`, the RMS change of a weight. After a
/// divergence all these are empty.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Linearization {
    /// The number of neurons, N.
    width: Size,
    /// As for `rf-theory`.
    #[serde(default = "tanh")]
    activation: Activation,
    /// The dimension.
    #[serde(default = "Count::<2, 1_000_000>::of::<10>")]
    d: Count<2, 1_000_000>,
    /// The number of training points.
    #[serde(default = "Size::of::<20>")]
    samples: Size,
    /// The number of test points.
    #[serde(default = "Size::of::<50>")]
    test_samples: Size,
    /// The number of steps.
    #[serde(default = "Count::<1, 1_000_000_000>::of::<200>")]
    steps: Count<1, 1_000_000_000>,
    /// The learning rate.
    #[serde(default = "unit_rate")]
    lr: Positive,
    /// The trace has step 0, and up to this many log-spaced steps.
    #[serde(default = "Count::<1, 10_000>::of::<25>")]
    moments: Count<1, 10_000>,
    /// It decides the points, and with `width` the starting weights.
    #[serde(default = "Seed::of::<0>")]
    seed: Seed,
}

fn tanh() -> Activation {
    Activation::Tanh
}

fn unit_rate() -> Positive {
    Positive(1.0)
}

const MEASURES: [&str; 6] = [
    "network_train",
    "network_test",
    "linear_train",
    "linear_test",
    "gap",
    "movement",
];

impl Stage for Linearization {
    const KIND: &'static str = "linearization";
    const PORTS: &'static [Port] = &[];

    fn cost(&self) -> Cost {
        let [width, d, n, tests] =
            [self.width.0, self.d.0, self.samples.0, self.test_samples.0].map(|size| size as f64);
        let values = width * (n * self.steps.0 as f64 + (n + tests) * self.moments.0 as f64);
        algebra::cost(
            values * (1000.0 + 4.0 * d),
            (n + tests) * (4.0 * width + 3.0 * n + d) + 4.0 * width * d,
        )
    }

    fn run(&self, _: &Inputs, context: &Context) -> Result<Outputs> {
        let (n, steps, (x, y), start) = (
            self.samples.get(),
            self.steps.0,
            self.points(),
            self.start(),
        );
        let (train_x, train_y) = (x.subcols(0, n), y.subrows(0, n));
        let first = start.forward(x.as_ref());
        let kernel = first.tangent_kernel(x.as_ref(), n);
        // The linear model's outputs are the first ones plus Kα.
        let (mut network, mut alpha) = (start.clone(), Col::<f64>::zeros(n));
        let pull = 2.0 * self.lr.0 / n as f64;
        let limit = 1e3 * (first.f.subrows(0, n) - train_y).norm_l2();
        let moment =
            |i: u64| libm::pow(steps as f64, i as f64 / self.moments.0 as f64).round() as u64;
        let moments: Vec<u64> = [0]
            .into_iter()
            .chain((1..=self.moments.0).map(moment))
            .collect();
        let (mut trace, mut status) = (Rows::new(), Status::MaxSteps);
        for step in 0..=steps {
            context.proceed()?;
            context.set_progress(step as f64 / steps as f64);
            let pass = network.forward(train_x);
            let residual = train_y - &pass.f;
            let linear_residual = train_y - first.f.subrows(0, n) - kernel.subrows(0, n) * &alpha;
            if ![&residual, &linear_residual]
                .iter()
                .all(|residual| residual.norm_l2() <= limit)
            {
                trace.push([("step", step.into())]);
                status = Status::Diverged;
                break;
            }
            if moments.binary_search(&step).is_ok() {
                let (own, linear) = (
                    network.forward(x.get(.., n..)).f,
                    first.f.get(n..) + kernel.get(n.., ..) * &alpha,
                );
                let moved = (&network.w - &start.w).squared_norm_l2()
                    + (&network.a - &start.a).squared_norm_l2();
                let values = [
                    mean_square(&residual),
                    mean_square(&(&own - y.get(n..))),
                    mean_square(&linear_residual),
                    mean_square(&(&linear - y.get(n..))),
                    mean_square(&(own - linear)).sqrt(),
                    (moved / (self.width.0 * (self.d.0 + 1)) as f64).sqrt(),
                ];
                let cells = MEASURES.into_iter().zip(values.map(Into::into));
                trace.push([("step", step.into())].into_iter().chain(cells));
            }
            network.descend(&pass, train_x, &(residual * pull));
            alpha += linear_residual * pull;
        }
        let trace = trace.finish();
        let summary = trace.take(&[trace.len() - 1]).with("status", [status]);
        Outputs::new()
            .table("summary", &summary)?
            .table("trace", &trace)
    }
}

impl Linearization {
    /// The training points and then the test points, with their labels.
    pub(crate) fn points(&self) -> (Mat<f64>, Col<f64>) {
        let (d, count) = (
            self.d.0 as f64,
            self.samples.get() + self.test_samples.get(),
        );
        let x = Draw::new(self.seed, Stream::Inputs).sphere(self.d.get(), count, 1.0);
        let y = Col::from_fn(count, |i| {
            x[(0, i)] * (d.sqrt() + d * x[(1, i)]) / 2.0_f64.sqrt()
        });
        (x, y)
    }

    pub(crate) fn start(&self) -> Network {
        let mut signs = Draw::new(self.seed, Stream::OutputWeights);
        Network {
            activation: self.activation,
            w: Draw::new(self.seed, Stream::Weights).gaussian(self.d.get(), self.width.get(), 1.0),
            a: Col::from_iter((0..self.width.0).map(|_| signs.normal().signum())),
        }
    }
}

fn mean_square(values: &Col<f64>) -> f64 {
    values.squared_norm_l2() / values.nrows() as f64
}

#[derive(Clone)]
pub(crate) struct Network {
    activation: Activation,
    pub w: Mat<f64>,
    pub a: Col<f64>,
}

/// For each point (a row) and neuron: ∂f/∂aⱼ, and the factor of x in ∂f/∂wⱼ.
struct Pass {
    by_a: Mat<f64>,
    by_w: Mat<f64>,
    f: Col<f64>,
}

impl Network {
    fn forward(&self, x: MatRef<f64>) -> Pass {
        let scale = 1.0 / (self.a.nrows() as f64).sqrt();
        let (mut by_a, mut by_w) = (
            x.transpose() * &self.w,
            Mat::zeros(x.ncols(), self.a.nrows()),
        );
        for j in 0..self.a.nrows() {
            for (by_a, by_w) in by_a
                .col_as_slice_mut(j)
                .iter_mut()
                .zip(by_w.col_as_slice_mut(j))
            {
                let (value, slope) = self.activation.at(*by_a);
                (*by_a, *by_w) = (scale * value, scale * self.a[j] * slope);
            }
        }
        Pass {
            f: &by_a * &self.a,
            by_a,
            by_w,
        }
    }

    /// Adds Σ pullᵢ∇f(xᵢ) to the weights.
    fn descend(&mut self, pass: &Pass, x: MatRef<f64>, pull: &Col<f64>) {
        self.w += x * pull.as_diagonal() * &pass.by_w;
        self.a += pass.by_a.transpose() * pull;
    }
}

impl Pass {
    /// ∇f(x)·∇f(x′), between all the points and the first `n`.
    fn tangent_kernel(&self, x: MatRef<f64>, n: usize) -> Mat<f64> {
        let with_first = |rows: MatRef<f64>| rows * rows.subrows(0, n).transpose();
        let [outer, inner, inputs] =
            [self.by_a.as_ref(), self.by_w.as_ref(), x.transpose()].map(with_first);
        Mat::from_fn(x.ncols(), n, |i, j| {
            outer[(i, j)] + inner[(i, j)] * inputs[(i, j)]
        })
    }
}
