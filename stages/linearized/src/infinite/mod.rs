//! The `infinite-width` stage.

mod fluctuation;
pub(crate) mod kernel;
mod several;

use anyhow::{Result, anyhow, ensure};
use faer::{Col, Mat, Side};
use respline_stage::{Context, Cost, Count, Inputs, Invalid, Outputs, Port, Positive, Stage};
use respline_table::Status;
use respline_table::Table;
use respline_table::prelude::*;
use respline_univariate::{Activation, Classes, Data, Examples, Init, Points, Prior, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::fluctuation::Fluctuation;
use self::kernel::kernel;
use self::several::ArcCosine;

const MAX_POINTS: usize = 2000;

/// What `train` gives with `asi`, `mse`, `gd` and a rate of c/n as n → ∞, in closed form. Each step multiplies the
/// residual by I − (2c/M)K, for M training points and the kernel K(s, t) = E[φ(Ws + B)·φ(Wt + B)]. It takes up to 2,000
/// points. Rounding errors grow with the steps, to about 10⁻¹⁶ of the data for each. Several inputs need `relu` or
/// `leaky-relu`, and normal weights and biases.
///
/// Tables: `grid` and `points`, as for `train` but without `start`; `summary` (`status`, `steps` and `train_loss` as for `train`, the
/// `smallest` and `largest` eigenvalue of K, and `slowest_steps`, in which the smallest one's mode alone would fall from
/// the starting loss to `loss`); and `spectrum` (each `eigenvalue`, with the share of the starting `loss` in its mode).
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct InfiniteWidth {
    /// As for `train`.
    activation: Activation,
    /// As for `train`.
    init: Init,
    /// As for `train`.
    other_init: bool,
    /// c, the learning rate times the width.
    rate: Positive,
    /// The number of steps.
    steps: Count<0, 1_000_000_000_000>,
    /// Stop earlier, once the loss is below this.
    loss: Option<Positive>,
}

impl Default for InfiniteWidth {
    fn default() -> Self {
        Self {
            activation: Activation::Relu,
            init: Init::default(),
            other_init: false,
            rate: Positive(1.0),
            steps: Count(100_000),
            loss: None,
        }
    }
}

impl Stage for InfiniteWidth {
    const KIND: &'static str = "infinite-width";
    const PORTS: &'static [Port] = &[Port::one("data"), Prior::PORT];

    fn check(&self, ports: &[&str]) -> Result<(), Invalid> {
        Invalid::when(
            self.activation.leak().is_none() && !self.activation.is_smooth(),
            "activation",
            "the kernel is known for `relu`, `leaky-relu` and the smooth activations",
        )?;
        Prior::check(self.init, ports)
    }

    fn cost(&self) -> Cost {
        Cost {
            seconds: 0.05,
            bytes: 300 << 20,
        }
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let data = inputs.read("data", Examples::read)?;
        ensure!(
            data.y.len() <= MAX_POINTS,
            "the data has more points than the limit of {MAX_POINTS}"
        );
        let training = Training::of(&data);
        if data.x.inputs() == 1 {
            let (x, _) = inputs.read("data", Data::read)?.to_interpolate()?;
            let prior = Prior::read(self.init, inputs, &x)?;
            if !self.other_init {
                inputs.read("data", |files| prior.ensure_same(files, "line"))?;
            }
            let reach = all_of(&data.x).iter().fold(0.0, |far, x| x.abs().max(far));
            let against = |at: &[f64]| kernel(self.activation, &prior, [at, &x], reach, context);
            return self.descend(&data, &training, &against);
        }
        ensure!(
            data.outputs() == 1,
            "the data has {} classes, and this stage takes two at most",
            data.outputs()
        );
        ensure!(
            !inputs.has(Prior::PORT.name),
            "the input `zeta` is for data with one input, and this has {}",
            data.x.inputs()
        );
        let kernel = ArcCosine::new(self.activation, self.init, data.x.inputs())?;
        let grid = data.grid.as_ref().map_or(0, |grid| grid.y.len());
        context.reserve((8 * grid * training.y.len()) as u64)?;
        self.descend(&data, &training, &|at| Ok(kernel.between(at, &training.x)))
    }
}

/// The kernel between some points and the training points.
type Against<'a> = &'a dyn Fn(&[f64]) -> Result<Mat<f64>>;

/// The distinct training points. A repeat would make K singular, so it adds to its point's weight
/// in the loss instead.
struct Training {
    x: Vec<f64>,
    y: Vec<f64>,
    repeats: Vec<f64>,
}

impl Training {
    fn of(data: &Examples) -> Self {
        let mut points: Vec<(Vec<f64>, f64)> = Vec::new();
        let mut repeats = Vec::new();
        for index in data.indices(Role::Train) {
            let point = (data.x.to_numbers(index..index + 1), data.y[index]);
            match points.iter().position(|known| *known == point) {
                Some(place) => repeats[place] += 1.0,
                None => {
                    points.push(point);
                    repeats.push(1.0);
                }
            }
        }
        let (x, y): (Vec<_>, _) = points.into_iter().unzip();
        Self {
            x: x.concat(),
            y,
            repeats,
        }
    }
}

impl InfiniteWidth {
    /// With the repeats on the diagonal of R², this is descent with the kernel RKR on the targets Ry.
    fn descend(
        &self,
        data: &Examples,
        Training { x, y, repeats }: &Training,
        against_training: Against,
    ) -> Result<Outputs> {
        let roots = Col::from_iter(repeats.iter().map(|count| count.sqrt()));
        let r = roots.as_diagonal();
        let eigen = (r * against_training(x)? * r)
            .self_adjoint_eigen(Side::Lower)
            .map_err(|_| anyhow!("the eigenvalues did not converge"))?;
        let count: f64 = repeats.iter().sum();
        let modes = eigen.U().transpose() * Col::from_fn(y.len(), |i| roots[i] * y[i]);
        let (values, pull): (Vec<f64>, _) = (
            eigen
                .S()
                .column_vector()
                .iter()
                .map(|mu| mu.max(0.0))
                .collect(),
            2.0 * self.rate.0 / count,
        );

        let left = |i: usize, steps: u64| modes[i] * (1.0 - learnt(pull * values[i], steps));
        let loss = |steps: u64| (0..y.len()).map(|i| left(i, steps).powi(2)).sum::<f64>() / count;
        let diverged = |steps: u64| !(..=1e6 * loss(0).max(1e-24)).contains(&loss(steps));
        // The loss is a sum of exponentials, so it falls and then perhaps rises, and bisection finds where a run ends.
        let lowest = first(self.steps.0, |steps| {
            pull * values[y.len() - 1] > 2.0 && loss(steps + 1).total_cmp(&loss(steps)).is_ge()
        });
        let reached = |steps: u64| self.loss.is_some_and(|goal| loss(steps) < goal.0);
        let steps = if reached(lowest) {
            first(lowest, reached)
        } else {
            first(self.steps.0, diverged)
        };
        let status = if diverged(steps) {
            Status::Diverged
        } else if reached(steps) {
            Status::Converged
        } else {
            Status::MaxSteps
        };

        let gain = |i: usize| {
            if values[i] > 0.0 {
                learnt(pull * values[i], steps) / values[i]
            } else {
                pull * steps as f64
            }
        };
        let weights = r * (eigen.U() * Col::from_fn(y.len(), |i| gain(i) * modes[i]));
        let predict = |at: &Points| -> Result<Vec<f64>> {
            if diverged(steps) {
                return Ok(vec![f64::NAN; at.count()]);
            }
            let f = against_training(&all_of(at))? * &weights;
            Ok(f.iter().copied().collect())
        };
        let mut outputs = Outputs::new();
        if let Some(grid) = &data.grid {
            outputs = outputs.table("grid", &data.predictions(&grid.x, &predict(&grid.x)?))?;
        }
        let points = data.fitted_points(&predict(&data.x)?);
        let slowest = self
            .loss
            .map(|goal| (libm::log(loss(0) / goal.0) / (2.0 * pull * values[0])).max(0.0));
        let mut summary = Table::row([
            ("status", status.into()),
            ("steps", steps.into()),
            ("train_loss", (!diverged(steps)).then(|| loss(steps)).into()),
            ("smallest", values[0].into()),
            ("largest", values[y.len() - 1].into()),
            ("slowest_steps", slowest.into()),
        ]);
        if data.classes.is_some() {
            summary = summary.with(Classes::LOGITS, [false]);
        }
        let spectrum = Table::new()
            .with("eigenvalue", &values)
            .with("loss", modes.iter().map(|mode| mode * mode / count));
        outputs
            .table("points", &points)?
            .table("summary", &summary)?
            .table("spectrum", &spectrum)
    }
}

fn all_of(points: &Points) -> Vec<f64> {
    points.to_numbers(0..points.count())
}

/// 1 − (1 − r)ᵏ, accurate for tiny r too.
fn learnt(r: f64, steps: u64) -> f64 {
    if r < 0.5 {
        -libm::expm1(steps as f64 * libm::log1p(-r))
    } else {
        1.0 - libm::pow(1.0 - r, steps as f64)
    }
}

/// The first step at which `holds`, which must then stay true, or else `last`.
fn first(last: u64, holds: impl Fn(u64) -> bool) -> u64 {
    let (mut low, mut high) = (0, last);
    while low < high {
        let middle = low.midpoint(high);
        if holds(middle) {
            high = middle
        } else {
            low = middle + 1
        }
    }
    low
}
