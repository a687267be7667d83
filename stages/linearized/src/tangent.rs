//! The `linearization` stage.

use anyhow::Result;
use faer::{Col, ColRef, Mat, MatRef};
use respline_stage::{Context, Cost, Count, Inputs, Outputs, Port, Positive, Seed, Stage};
use respline_table::Rows;
use respline_table::Status;
use respline_table::prelude::*;
use respline_train::{Descent, Form, Model, Network, Outcome, Precision, Setup, Stop, predict};
use respline_univariate::Activation;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::algebra::{self, as_layer, as_points};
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
        let recorded = tests * self.moments.0.min(self.steps.0) as f64;
        algebra::cost(
            values * (1000.0 + 4.0 * d),
            (n + tests) * (4.0 * width + 3.0 * n + d) + 6.0 * width * d + recorded,
        )
    }

    fn run(&self, _: &Inputs, context: &Context) -> Result<Outputs> {
        let n = self.samples.get();
        let (x, y) = self.points();
        let start = self.start();
        let outcome = self.train(&start, x.as_ref(), &y, context)?;
        let first = start.forward(x.as_ref());
        let kernel = first.tangent_kernel(x.as_ref(), n);
        let first_residual = y.get(..n) - first.f.get(..n);
        let limit = 1e3 * first_residual.norm_l2();
        let pull = 2.0 * self.lr.0 / n as f64;
        // The linear model's outputs are the first ones plus Kα.
        let mut alpha = Col::<f64>::zeros(n);
        let mut moments = outcome.moments.iter().peekable();
        let mut trace = Rows::new();
        let mut status = Status::MaxSteps;
        for step in 0..=outcome.steps {
            context.proceed()?;
            let linear_residual = &first_residual - kernel.subrows(0, n) * &alpha;
            let is_linear_stable = linear_residual.norm_l2() <= limit;
            if !is_linear_stable || (step == outcome.steps && outcome.status == Status::Diverged) {
                trace.push([("step", step.into())]);
                status = Status::Diverged;
                break;
            }
            if let Some(moment) = moments.next_if(|moment| moment.step == step) {
                let movement = moment.values[0];
                let own = ColRef::from_slice(&moment.values[1..]);
                let linear = first.f.get(n..) + kernel.get(n.., ..) * &alpha;
                let values = [
                    moment.loss,
                    mean_square(&(own - y.get(n..))),
                    mean_square(&linear_residual),
                    mean_square(&(&linear - y.get(n..))),
                    mean_square(&(own - linear)).sqrt(),
                    movement,
                ];
                let cells = MEASURES.into_iter().zip(values.map(Into::into));
                trace.push([("step", step.into())].into_iter().chain(cells));
            }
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
    /// Each moment's values are the RMS change of a weight, and then the outputs at the test points.
    fn train(
        &self,
        start: &Start,
        x: MatRef<f64>,
        y: &Col<f64>,
        context: &Context,
    ) -> Result<Outcome> {
        let n = self.samples.get();
        let start = start.network();
        let tests = as_points(x.get(.., n..));
        let measure = |network: &Network| {
            let pairs = network.parameters().zip(start.parameters());
            let moves = Col::from_iter(pairs.map(|(now, before)| now - before));
            let outputs = predict(network, &tests, Precision::F64, context)?;
            Ok([vec![mean_square(&moves).sqrt()], outputs].concat())
        };
        let moment = |i: u64| libm::pow(self.steps.0 as f64, i as f64 / self.moments.0 as f64);
        let mut traced = vec![0];
        traced.extend((1..=self.moments.0).map(|i| moment(i).round() as u64));
        traced.dedup();
        let x = as_points(x.get(.., ..n));
        let y = Vec::from_iter(y.get(..n).iter().copied());
        let descent = Descent {
            traced,
            measure: Some(&measure),
            ..Descent::new(Setup::new(&x, &y), self.lr.0, Stop::after(self.steps.0))
        };
        descent.run(&start, context)
    }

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

    pub(crate) fn start(&self) -> Start {
        let mut signs = Draw::new(self.seed, Stream::OutputWeights);
        Start {
            activation: self.activation,
            w: Draw::new(self.seed, Stream::Weights).gaussian(self.d.get(), self.width.get(), 1.0),
            a: Col::from_iter((0..self.width.0).map(|_| signs.normal().signum())),
        }
    }
}

fn mean_square(values: &Col<f64>) -> f64 {
    values.squared_norm_l2() / values.nrows() as f64
}

/// The weights about which the network is expanded.
pub(crate) struct Start {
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

impl Start {
    fn network(&self) -> Network {
        let form = Form {
            scale: 1.0 / (self.a.nrows() as f64).sqrt(),
            ..Form::new(Model::Shallow, self.activation)
        };
        let layers = vec![as_layer(self.w.as_ref()), as_layer(self.a.as_mat())];
        Network::new(form, layers)
    }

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
