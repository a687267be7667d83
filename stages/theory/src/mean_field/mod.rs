//! The `mean-field` stage.

pub(crate) mod law;
mod neurons;
mod ordinary;
pub(crate) mod quadratic;

use anyhow::Result;
use respline_data::{Activation, Random, Stream};
use respline_stage::{
    Amount, Cell, Context, Cost, Count, Inputs, Invalid, Outputs, Port, Positive, Seed, Stage,
};
use respline_table::Status;
use respline_table::prelude::*;
use respline_table::{Rows, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::neurons::Neurons;
use self::ordinary::{LIMIT_STEP, Ordinary, Teachers};
use self::quadratic::Quadratic;
use crate::algebra;
use crate::draw;
use crate::params::Size;

const SPECTRUM: [f64; 4] = [1.0, 0.5, 0.25, 0.0];
const MAX_STEPS: f64 = 1e10;
const STEPS_BETWEEN_POLLS: u64 = 64;
/// Within these, the rules that find the limit of ordinary neurons resolve it.
const MAX_TEACHER: f64 = 4.0;
const MAX_ORDINARY_START: f64 = 4.0;
const MAX_ORDINARY_TIME: f64 = 100.0;

/// One-pass SGD on N neurons φ(x; w) = (w·x)² − |w|², whose mean-field limit has a closed form. The model is their
/// mean, x is standard normal, and y = xᵀAx − tr A for a diagonal A. Each step takes a fresh sample and adds
/// 2ε(y − f)((w·x)x − w) to each w. In the limit w stays normal, and each variance follows m′ = 8m(a − m).
///
/// Table `summary` has the last row of table `trace`, and `status`, which is `max_steps` or `diverged`. The trace has
/// `time` (steps·ε); `risk`, which is 2|M − A|² for the neurons' second moments M; the limit's `limit_risk`;
/// `moment_error`, the Frobenius distance from M to the limit's; and `wasserstein`, the Wasserstein-1 distance from
/// the law of the first coordinate to the limit's. After a divergence these are empty. Table `density` has that law
/// at each `time`: `w`, the histogram `neurons`, and `limit`.
///
/// With `activation` the neurons are ordinary ones of one input, σ(wx), and y is the mean of the `teachers`. A step adds
/// 2ε(y − f)σ′(wx)x, `risk` is E(y − f)², and the limit is solved numerically. The trace then also has `non_normality`
/// and `limit_non_normality`: the Wasserstein-1 distance to the normal law of the same mean and variance, in standard
/// deviations.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MeanField {
    /// The number of neurons, N.
    width: Size,
    /// The diagonal of A, with up to 100 entries.
    #[serde(default = "spectrum")]
    spectrum: Vec<Amount>,
    /// For ordinary neurons: `tanh` or `sigmoid`.
    activation: Option<Activation>,
    /// For ordinary neurons: the weights of those that make the target, each from −4 to 4.
    #[serde(default)]
    teachers: Vec<f64>,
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
    SPECTRUM.map(Amount).to_vec()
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
        self.check_ordinary()?;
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
        if self.activation.is_some() {
            let for_limit = 6e4 * (self.time.0 / LIMIT_STEP + self.moments.0 as f64);
            return algebra::cost(600.0 * (self.steps() * width + for_limit), 6.0 * width);
        }
        algebra::cost(self.steps() * d * (60.0 * d * d + 2000.0), 4.0 * width * d)
    }

    fn run(&self, _: &Inputs, context: &Context) -> Result<Outputs> {
        let width = self.width.0 as f64;
        let mut neurons = self.neurons();
        let mut samples = Random::of(self.seed, Stream::Inputs);
        let mut trace = Rows::new();
        let mut density = Vec::new();
        let mut status = Status::MaxSteps;
        let mut step = 0;
        for moment in 0..=self.moments.0 {
            let time = self.time.0 * moment as f64 / self.moments.0 as f64;
            while step < (time * width / self.rate.0).round() as u64 {
                if step % STEPS_BETWEEN_POLLS == 0 {
                    context.proceed()?;
                    context.set_progress(step as f64 / self.steps());
                }
                neurons.step(&mut samples, self.rate.0 / width);
                step += 1;
            }
            let Some(moment) = neurons.measure(time) else {
                trace.push([("time", time.into())]);
                status = Status::Diverged;
                break;
            };
            trace.push([("time", time.into())].into_iter().chain(moment.cells));
            let times = vec![Cell::from(time); moment.density.len()];
            density.push(moment.density.with("time", times));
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

    fn neurons(&self) -> Box<dyn Neurons> {
        let deviation = self.start.0.sqrt();
        let Some(activation) = self.activation else {
            let target = Vec::from_iter(self.spectrum.iter().map(|a| a.0));
            let start = draw::gaussian(
                self.seed,
                Stream::Weights,
                [target.len(), self.width.get()],
                deviation,
            );
            return Box::new(Quadratic::new(target, self.start.0, start));
        };
        let teachers = Teachers {
            activation,
            weights: self.teachers.clone(),
        };
        let mut random = Random::of(self.seed, Stream::Weights);
        let start = (0..self.width.0).map(|_| deviation * random.normal());
        Box::new(Ordinary::new(teachers, deviation, start.collect()))
    }

    fn check_ordinary(&self) -> Result<(), Invalid> {
        let Some(activation) = self.activation else {
            let message = "this needs `activation`";
            return Invalid::when(!self.teachers.is_empty(), "teachers", message);
        };
        Invalid::when(
            !matches!(activation, Activation::Tanh | Activation::Sigmoid),
            "activation",
            "the limit is solved for the bounded ones, `tanh` and `sigmoid`",
        )?;
        let has_spectrum = self.spectrum.iter().map(|a| a.0).ne(SPECTRUM);
        Invalid::when(
            has_spectrum,
            "spectrum",
            "this is for quadratic neurons; with `activation` give `teachers`",
        )?;
        let are_in_range = self.teachers.iter().all(|w| w.abs() <= MAX_TEACHER);
        Invalid::when(
            !are_in_range || !(1..=100).contains(&self.teachers.len()),
            "teachers",
            format!("needs from 1 to 100 weights, each from −{MAX_TEACHER} to {MAX_TEACHER}"),
        )?;
        for (name, value, most) in [
            ("start", self.start, MAX_ORDINARY_START),
            ("time", self.time, MAX_ORDINARY_TIME),
        ] {
            let message = format!("with `activation` it must be at most {most}");
            Invalid::when(value.0 > most, name, message)?;
        }
        Ok(())
    }
}
