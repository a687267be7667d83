//! The `mean-field` stage.

use anyhow::Result;
use faer::{Col, Mat};
use respline_stage::{
    Amount, Cell, Context, Cost, Count, Inputs, Invalid, Outputs, Port, Positive, Rows, Seed,
    Stage, Table,
};
use respline_status::Status;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use crate::algebra;
use crate::draw::{Draw, Stream};
use crate::params::Size;

const MAX_STEPS: f64 = 1e10;
/// Bins of the histogram, over four standard deviations of the limit on each side.
const BINS: usize = 32;

/// One-pass SGD on N neurons φ(x; w) = (w·x)² − |w|², whose mean-field limit has a closed form. The model is their
/// mean, x is standard normal, and y = xᵀAx − tr A for a diagonal A. Each step takes a fresh sample and adds
/// 2ε(y − f)((w·x)x − w) to each w. In the limit w stays normal, and each variance follows m′ = 8m(a − m).
///
/// Table `summary` has the last row of table `trace`, and `status`, which is `max_steps` or `diverged`. The trace has
/// `time` (steps·ε); `risk`, which is 2|M − A|² for the neurons' second moments M; the limit's `limit_risk`;
/// `moment_error`, the Frobenius distance from M to the limit's; and `wasserstein`, the Wasserstein-1 distance from
/// the law of the first coordinate to the limit's. After a divergence these are empty. Table `density` has that law
/// at each `time`: `w`, the histogram `neurons`, and `limit`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MeanField {
    /// The number of neurons, N.
    width: Size,
    /// The diagonal of A, with up to 100 entries.
    #[serde(default = "spectrum")]
    spectrum: Vec<Amount>,
    /// The starting variance of each coordinate.
    #[serde(default = "tenth")]
    start: Positive,
    /// εN.
    #[serde(default = "tenth")]
    rate: Positive,
    /// The time at which training ends.
    #[serde(default = "half")]
    time: Positive,
    /// The trace has time 0, and this many evenly spaced times.
    #[serde(default = "Count::<1, 1000>::of::<10>")]
    moments: Count<1, 1000>,
    /// It decides the starting weights and the samples.
    #[serde(default = "Seed::of::<0>")]
    seed: Seed,
}

fn spectrum() -> Vec<Amount> {
    [1.0, 0.5, 0.25, 0.0].map(Amount).to_vec()
}

fn tenth() -> Positive {
    Positive(0.1)
}

fn half() -> Positive {
    Positive(0.5)
}

impl Stage for MeanField {
    const KIND: &'static str = "mean-field";
    const PORTS: &'static [Port] = &[];

    fn check(&self, _: &[&str]) -> Result<(), Invalid> {
        Invalid::when(
            !(1..=100).contains(&self.spectrum.len()),
            "spectrum",
            "needs from 1 to 100 entries",
        )?;
        Invalid::when(
            !(1e-12..=1e12).contains(&self.start.0),
            "start",
            "must be from 1e-12 to 1e12",
        )?;
        let message = format!(
            "this takes {:.0} steps; it needs one for each of `moments`, and at most 1e10",
            self.steps()
        );
        Invalid::when(
            !(self.moments.0 as f64..=MAX_STEPS).contains(&self.steps().round()),
            "time",
            message,
        )
    }

    fn cost(&self) -> Cost {
        let (d, width) = (self.spectrum.len() as f64, self.width.0 as f64);
        algebra::cost(self.steps() * d * (60.0 * d * d + 2000.0), 4.0 * width * d)
    }

    fn run(&self, _: &Inputs, context: &Context) -> Result<Outputs> {
        let (d, width) = (self.spectrum.len(), self.width.0 as f64);
        let start = Draw::new(self.seed, Stream::Weights).gaussian(
            d,
            self.width.get(),
            self.start.0.sqrt(),
        );
        let mut flow = Flow::new(&start * start.transpose() / width);
        let mut samples = Draw::new(self.seed, Stream::Inputs);
        let (mut trace, mut density, mut status, mut step) =
            (Rows::new(), Vec::new(), Status::MaxSteps, 0);
        for moment in 0..=self.moments.0 {
            let time = self.time.0 * moment as f64 / self.moments.0 as f64;
            while step < (time * width / self.rate.0).round() as u64 {
                if step % 1024 == 0 {
                    context.proceed()?;
                    context.set_progress(step as f64 / self.steps());
                }
                let x = Col::from_iter((0..d).map(|_| samples.normal()));
                let y = self
                    .spectrum
                    .iter()
                    .zip(x.iter())
                    .map(|(a, x)| a.0 * (x * x - 1.0))
                    .sum();
                flow.step(&x, y, self.rate.0 / width);
                step += 1;
            }
            let limit: Vec<f64> = self
                .spectrum
                .iter()
                .map(|a| variance(a.0, self.start.0, time))
                .collect();
            let distance = |diagonal: &[f64]| {
                Mat::from_fn(d, d, |i, j| {
                    flow.moments[(i, j)] - if i == j { diagonal[i] } else { 0.0 }
                })
                .norm_l2()
            };
            let target: Vec<f64> = self.spectrum.iter().map(|a| a.0).collect();
            if !(0.0..1e100).contains(&distance(&target)) {
                trace.push([("time", time.into())]);
                status = Status::Diverged;
                break;
            }
            let mut first: Vec<f64> = (flow.map.row(0) * &start).iter().copied().collect();
            first.sort_by(f64::total_cmp);
            let limit_risk: f64 = limit
                .iter()
                .zip(&target)
                .map(|(m, a)| 2.0 * (m - a) * (m - a))
                .sum();
            trace.push([
                ("time", time.into()),
                ("risk", (2.0 * distance(&target).powi(2)).into()),
                ("limit_risk", limit_risk.into()),
                ("moment_error", distance(&limit).into()),
                ("wasserstein", wasserstein(&first, limit[0].sqrt()).into()),
            ]);
            density.push(
                histogram(&first, limit[0].sqrt()).with("time", vec![Cell::from(time); BINS]),
            );
        }
        let trace = trace.finish();
        let summary = trace.take(&[trace.len() - 1]).with("status", [status]);
        Outputs::new()
            .table("summary", &summary)?
            .table("trace", &trace)?
            .table("density", &Table::concat(density))
    }
}

impl MeanField {
    fn steps(&self) -> f64 {
        self.time.0 * self.width.0 as f64 / self.rate.0
    }
}

/// All neurons take the same linear step, so a step costs the same for any number of them.
pub(crate) struct Flow {
    /// It takes each starting w to its present value.
    pub map: Mat<f64>,
    /// M, the mean of wwᵀ.
    pub moments: Mat<f64>,
}

impl Flow {
    pub fn new(moments: Mat<f64>) -> Self {
        Self {
            map: Mat::identity(moments.nrows(), moments.nrows()),
            moments,
        }
    }

    pub fn step(&mut self, x: &Col<f64>, y: f64, epsilon: f64) {
        let f = x.transpose() * &self.moments * x - self.moments.diagonal().column_vector().sum();
        let pull = 2.0 * epsilon * (y - f);
        let step = Mat::from_fn(x.nrows(), x.nrows(), |i, j| {
            pull * x[i] * x[j] + if i == j { 1.0 - pull } else { 0.0 }
        });
        self.map = &step * &self.map;
        self.moments = &step * &self.moments * &step;
    }
}

/// The solution of m′ = 8m(a − m).
pub(crate) fn variance(a: f64, start: f64, time: f64) -> f64 {
    let grown = if a == 0.0 {
        8.0 * time
    } else {
        -libm::expm1(-8.0 * a * time) / a
    };
    start / (libm::exp(-8.0 * a * time) + start * grown)
}

/// The Wasserstein-1 distance from the sorted `sample` to N(0, deviation²), which pairs equal quantiles.
pub(crate) fn wasserstein(sample: &[f64], deviation: f64) -> f64 {
    let normal = Normal::standard();
    let (mut low, mut sum) = (f64::NEG_INFINITY, 0.0);
    for (rank, w) in (1..).zip(sample.iter().map(|w| w / deviation)) {
        let high = normal.inverse_cdf(f64::from(rank) / sample.len() as f64);
        // An antiderivative of (w − z)φ(z).
        let area = |z: f64| w * normal.cdf(z) + normal.pdf(z);
        sum += 2.0 * area(w.clamp(low, high)) - area(low) - area(high);
        low = high;
    }
    deviation * sum
}

fn histogram(sorted: &[f64], deviation: f64) -> Table {
    let bin = 8.0 * deviation / BINS as f64;
    let centres = || (0..BINS).map(|i| (i as f64 + 0.5) * bin - 4.0 * deviation);
    let below = |edge: f64| sorted.partition_point(|w| *w < edge) as f64 / sorted.len() as f64;
    Table::new()
        .with("w", centres())
        .with(
            "neurons",
            centres().map(|w| (below(w + 0.5 * bin) - below(w - 0.5 * bin)) / bin),
        )
        .with(
            "limit",
            centres().map(|w| Normal::standard().pdf(w / deviation) / deviation),
        )
}
