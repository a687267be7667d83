//! The `infinite-width` stage.

mod fluctuation;
pub(crate) mod kernel;
mod several;

use anyhow::{Result, ensure};
use faer::{Col, ColRef, Mat};
use respline_data::{
    Activation, Classes, Dataset, Fit, Init, Points, Prior, Samples, ensure_same_init,
};
use respline_stage::{Context, Cost, Count, Inputs, Invalid, Outputs, Port, Positive, Stage};
use respline_table::prelude::*;
use respline_table::{Status, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::fluctuation::Fluctuation;
use self::kernel::kernel;
use self::several::ArcCosine;
use crate::descent::KernelDescent;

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
    const PORTS: &'static [Port] = &[Dataset::PORT, Prior::PORT];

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
        let data = Dataset::read(inputs, context)?;
        ensure!(
            data.y.len() <= MAX_POINTS,
            "the data has more points than the limit of {MAX_POINTS}"
        );
        let (training, repeats) = data.distinct()?;
        let prior = Prior::read(self.init, inputs, &data)?;
        if !self.other_init {
            let label = prior.label();
            inputs.read("data", |files| ensure_same_init(&label, files, "line"))?;
        }
        if data.x.inputs() == 1 {
            let x = data.to_interpolate()?.x;
            let all = data.x.all_numbers();
            let reach = all.iter().fold(0.0, |far, x| x.abs().max(far));
            let against = |at: &[f64]| kernel(self.activation, &prior, [at, &x], reach, context);
            return self.descend(&data, &training, &repeats, &against);
        }
        let kernel = ArcCosine::new(self.activation, self.init, data.x.inputs())?;
        context.reserve((size_of::<f64>() * data.grid_size() * training.y.len()) as u64)?;
        let against = |at: &[f64]| Ok(kernel.between(at, &training.x));
        self.descend(&data, &training, &repeats, &against)
    }
}

/// The kernel between some points and the training points.
type Against<'a> = &'a dyn Fn(&[f64]) -> Result<Mat<f64>>;

impl InfiniteWidth {
    /// A repeated point would make K singular, so it adds to its weight in the loss instead.
    /// With the repeats on the diagonal of R², this is descent with the kernel RKR on the targets Ry.
    fn descend(
        &self,
        data: &Dataset,
        Samples { x, y, .. }: &Samples,
        repeats: &[f64],
        against_training: Against,
    ) -> Result<Outputs> {
        let roots = Col::from_iter(repeats.iter().map(|count| count.sqrt()));
        let r = roots.as_diagonal();
        let kernel = r * against_training(x)? * r;
        let targets = r * ColRef::from_slice(y);
        let count: f64 = repeats.iter().sum();
        let descent = KernelDescent::new(kernel.as_ref(), targets.as_ref(), self.rate.0, count)?;
        let (steps, status) = self.end_of(&descent);
        let has_diverged = status == Status::Diverged;

        let weights = r * descent.weights(steps);
        let fit = Fit::of(data, |at: &Points| {
            if has_diverged {
                return Ok(vec![f64::NAN; at.count()]);
            }
            let f = against_training(&at.all_numbers())? * &weights;
            Ok(f.iter().copied().collect())
        })?;
        let values = &descent.eigenvalues;
        let slowest = self.loss.map(|goal| {
            let fall = libm::log(descent.loss(0) / goal.0);
            (fall / (2.0 * descent.pull * values[0])).max(0.0)
        });
        let loss = (!has_diverged).then(|| descent.loss(steps));
        let mut summary = Table::row([
            ("status", status.into()),
            ("steps", steps.into()),
            ("train_loss", loss.into()),
            ("smallest", values[0].into()),
            ("largest", values[values.len() - 1].into()),
            ("slowest_steps", slowest.into()),
        ]);
        if data.classes.is_some() {
            summary = summary.with(Classes::LOGITS, [false]);
        }
        let losses = descent.modes.iter().map(|mode| mode * mode / count);
        let spectrum = Table::new().with("eigenvalue", values).with("loss", losses);
        fit.write(data, None, Outputs::new())?
            .table("summary", &summary)?
            .table("spectrum", &spectrum)
    }

    /// The loss is a sum of exponentials, so it falls and then perhaps rises, and bisection finds where a run ends.
    fn end_of(&self, descent: &KernelDescent) -> (u64, Status) {
        let largest = descent.eigenvalues[descent.eigenvalues.len() - 1];
        let is_unstable = descent.pull * largest > 2.0;
        let rises = |steps: u64| {
            let (now, next) = (descent.loss(steps), descent.loss(steps + 1));
            next.total_cmp(&now).is_ge()
        };
        let lowest = first(self.steps.0, |steps| is_unstable && rises(steps));
        let has_converged = |steps| self.loss.is_some_and(|goal| descent.loss(steps) < goal.0);
        if has_converged(lowest) {
            return (first(lowest, has_converged), Status::Converged);
        }
        let steps = first(self.steps.0, |steps| descent.has_diverged(steps));
        match descent.has_diverged(steps) {
            true => (steps, Status::Diverged),
            false => (steps, Status::MaxSteps),
        }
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
