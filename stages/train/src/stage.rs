//! The `train` stage's parameters and outputs.

use anyhow::{Result, ensure};
use pulp::Arch;
use respline_stage::{
    Context, Cost, Count, Inputs, Invalid, Outputs, Port, Positive, Seed, Stage, Table,
};
use respline_status::Status;
use respline_univariate::{Activation, Data, Fit, Init, Prior};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::backend::{Kernel, MAX_LEAP_POINTS, Setup, memory_for_points};
use crate::descent::{Descent, Outcome};
use crate::draw::{Architecture, InnerScale, Model};
use crate::loss::Loss;
use crate::network::Network;
use crate::optimizer::Optimizer;
use crate::predict::predict;
use crate::rate::Rate;
use crate::schedule::{Plateau, Schedule};
use crate::stop::Stop;
use crate::trace::Trace;
use crate::weights::to_safetensors;

const MAX_HALVINGS: u64 = 20;
pub(crate) const DEFAULT_TOLERANCE: f64 = 1e-6;
/// A run of leaps takes about as long as this many steps, if the network is wide.
const LEAPS_AS_STEPS: f64 = 2e4;

/// Trains a network on the training points by full-batch descent, in f64.
///
/// Tables: `summary` (`status`, `steps`, `train_loss`, `start_loss`, `rate`, `halvings`, `parameters`,
/// `kernel`, `init`); `grid` and `points` (`x`, the prediction `y` at the end and `start` before training, and at the
/// points the data's y as `target`); with a trace, `trace` (`step`, `loss`, `rate`) and `snapshots` (`step`, `x`,
/// `y`). `weights.safetensors` has `w`, `b`, `a` and `w_twin`, `b_twin`, `a_twin`, or for `deep`
/// `<layer>.weight` and `<layer>.bias`.
///
/// `status` is `converged`, `stalled`, `max_steps` or `diverged`. Each is a result and not a failure. A diverged
/// run has empty cells for its loss and predictions.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Train {
    /// The number of hidden units, n.
    width: Count<1, 1_000_000_000>,
    /// `shallow` is Σ aᵢφ(wᵢx + bᵢ). `asi` subtracts a twin that starts equal, and divides by √2, so it starts
    /// at zero. `deep` has `layers` hidden layers that share the n units, and an output bias.
    #[serde(default)]
    model: Model,
    /// With `width`, `init` and the architecture, it alone decides the starting weights.
    #[serde(default = "Seed::of::<0>")]
    seed: Seed,
    /// How the weights start. An input `zeta` takes the place of `w` and `b`.
    #[serde(default)]
    init: Init,
    /// Hidden layers of `deep`.
    #[serde(default = "Count::<1, 100>::of::<2>")]
    layers: Count<1, 100>,
    /// `fan-in` divides the weights of `deep`'s inner layers by the root of their number of inputs.
    #[serde(default)]
    inner_scale: InnerScale,
    /// `leaky-relu` has slope 0.2, and `gelu` is the exact one, with erf.
    #[serde(default)]
    activation: Activation,
    /// `mse` is the mean of (f − y)², with no ½.
    #[serde(default)]
    loss: Loss,
    /// Where `huber` turns from quadratic to linear.
    #[serde(default = "one")]
    delta: Positive,
    /// `momentum` uses 0.9, and `adam` 0.9, 0.999 and 1e-8.
    #[serde(default)]
    optimizer: Optimizer,
    /// A number, or `c/n`. A wide default network is stable below about 1.48/n.
    #[serde(default = "Rate::one_over_width")]
    lr: Rate,
    /// `cosine` is η(1 + cos(πt/100))/2.
    #[serde(default)]
    schedule: Schedule,
    /// The steps between a schedule's updates, by default 1. `cosine` and `plateau.patience` then count updates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    schedule_every: Option<Count<1, 1_000_000_000_000>>,
    /// Settings of the `plateau` schedule.
    #[serde(default)]
    plateau: Plateau,
    /// Training ends at the first rule that applies.
    #[serde(default)]
    stop: Stop,
    /// A run has diverged when its loss is not finite or passes `stop.divergence`. `halve` restarts it at half
    /// the rate, at most 20 times.
    #[serde(default)]
    on_divergence: OnDivergence,
    /// Moments to record, besides the first and the last.
    trace: Option<Trace>,
    /// `grouped` needs a shallow model, (leaky) ReLU, and `gd` or `momentum`. `auto` picks the fastest that applies,
    /// and with `--device cuda` it picks `candle` for all that `grouped` cannot take. It never picks
    /// [`leap`](training.md#leaps), which is an approximation.
    #[serde(default)]
    backend: Choice,
    /// For `leap`: how far a leap's predictions may be from those of two leaps of half its length. By default 1e-6.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tolerance: Option<Positive>,
    /// Whether to write the final weights. By default they are written up to width 10,000.
    weights: Option<bool>,
}

fn one() -> Positive {
    Positive(1.0)
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum OnDivergence {
    #[default]
    Record,
    Halve,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Choice {
    #[default]
    Auto,
    Grouped,
    Dense,
    Candle,
    Leap,
}

impl Stage for Train {
    const KIND: &'static str = "train";
    const PORTS: &'static [Port] = &[Port::one("data"), Prior::PORT];

    fn check(&self, ports: &[&str]) -> Result<(), Invalid> {
        Prior::check(self.init, ports)?;
        self.stop.check()?;
        Invalid::when(
            self.model == Model::Deep && ports.contains(&"zeta"),
            "model",
            "`deep` does not take the input `zeta`",
        )?;
        let message =
            "`grouped` needs `asi` or `shallow`, `relu` or `leaky-relu`, and `gd` or `momentum`";
        Invalid::when(
            self.backend == Choice::Grouped && !self.can_group(),
            "backend",
            message,
        )?;
        Invalid::when(
            self.backend == Choice::Leap && !self.can_leap(),
            "backend",
            "`leap` needs `asi` or `shallow`, a smooth activation, `gd`, `mse` and a constant rate",
        )?;
        Invalid::when(
            self.tolerance.is_some() && self.backend != Choice::Leap,
            "tolerance",
            "this applies to `backend: leap` only",
        )?;
        let too_narrow = self.model == Model::Deep && self.width.0 < self.layers.0;
        Invalid::when(
            too_narrow,
            "width",
            format!("{} layers need at least as many units", self.layers.0),
        )?;
        self.trace
            .map_or(Ok(()), |trace| trace.check(self.stop.max_steps.0))
    }

    fn cost(&self) -> Cost {
        let size = self.architecture().size();
        let early = self.stop.loss.is_some() || self.stop.min_delta.is_some();
        // The thesis's datasets converge in a few million steps.
        let steps = (self.stop.max_steps.0 as f64).min(if early { 5e6 } else { f64::INFINITY });
        let steps = if self.backend == Choice::Leap {
            steps.min(LEAPS_AS_STEPS)
        } else {
            steps
        };
        let snapshots = self
            .trace
            .filter(|trace| trace.predictions)
            .map_or(0, |trace| trace.count(self.stop.max_steps.0));
        // The start, the working copy and the result, and a backend's intermediate values.
        let copies = (4
            + self.optimizer.slots()
            + match self.kernel() {
                Kernel::Candle => 12,
                Kernel::Leap(_) => 6,
                Kernel::Grouped | Kernel::Dense => 0,
            }) as f64;
        let scratch = (size * 4e3).min(if self.kernel() == Kernel::Grouped {
            0.0
        } else {
            3e8
        });
        Cost {
            seconds: 0.01 + size * 5e-8 + steps * self.seconds_per_step() + snapshots as f64 * 2e-3,
            bytes: (Cost::SMALL.bytes + snapshots * 200_000)
                .saturating_add((8.0 * copies * size + scratch) as u64),
        }
    }

    fn can_use_gpu(&self) -> bool {
        self.backend == Choice::Candle || (self.backend == Choice::Auto && !self.can_group())
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let data = inputs.read("data", Data::read)?;
        let (x, y) = data.training();
        ensure!(
            self.backend != Choice::Leap || x.len() <= MAX_LEAP_POINTS,
            "`backend: leap` takes up to {MAX_LEAP_POINTS} training points, and there are {}",
            x.len()
        );
        let prior = Prior::read(self.init, inputs, &x)?;
        inputs.read("data", |files| prior.compare(files, "line", context))?;
        let (kernel, gpu) = (
            if context.gpu().is_some() {
                Kernel::Candle
            } else {
                self.kernel()
            },
            context.gpu(),
        );
        let descent = Descent {
            kernel,
            setup: Setup {
                x: &x,
                activation: self.activation,
                optimizer: self.optimizer,
                arch: Arch::new(),
                gpu,
            },
            y: &y,
            loss: self.loss,
            delta: self.delta.0,
            schedule: self.schedule,
            schedule_every: self.schedule_every.map_or(1, |every| every.0),
            plateau: self.plateau,
            stop: self.stop,
            trace: self.trace,
            grid: &data.grid.x,
            poll_every: (1e-2
                / (self.seconds_per_step() * x.len() as f64 + 1e-10 * self.width.0 as f64))
                .ceil() as u64,
        };
        let start = self.architecture().draw(&prior, self.init, self.seed.0);
        context.reserve(memory_for_points(kernel, &start, &descent.setup))?;
        let (mut rate, mut halvings) = (self.lr.at(self.width.get()), 0);
        let outcome = loop {
            let outcome = descent.run(&start, rate, context)?;
            if outcome.status != Status::Diverged
                || self.on_divergence == OnDivergence::Record
                || halvings == MAX_HALVINGS
            {
                break outcome;
            }
            (rate, halvings) = (rate / 2.0, halvings + 1);
        };
        let summary = Table::row([
            ("status", outcome.status.into()),
            ("steps", outcome.steps.into()),
            (
                "train_loss",
                (outcome.status != Status::Diverged)
                    .then_some(outcome.loss)
                    .into(),
            ),
            (
                "start_loss",
                outcome
                    .start_loss
                    .is_finite()
                    .then_some(outcome.start_loss)
                    .into(),
            ),
            ("rate", rate.into()),
            ("halvings", halvings.into()),
            ("parameters", start.parameters().into()),
            ("kernel", kernel.name().into()),
            ("init", prior.label().into()),
        ]);
        self.add_results(
            Outputs::new().table("summary", &summary)?,
            &data,
            &start,
            &outcome,
            context,
        )
    }
}

impl Train {
    fn architecture(&self) -> Architecture {
        Architecture {
            model: self.model,
            width: self.width.get(),
            layers: self.layers.get(),
            inner_scale: self.inner_scale,
        }
    }

    fn can_group(&self) -> bool {
        self.model != Model::Deep
            && self.activation.leak().is_some()
            && self.optimizer != Optimizer::Adam
    }

    fn can_leap(&self) -> bool {
        self.model != Model::Deep
            && self.activation.leak().is_none()
            && self.optimizer == Optimizer::Gd
            && self.loss == Loss::Mse
            && self.schedule == Schedule::Constant
    }

    fn kernel(&self) -> Kernel {
        match self.backend {
            // Up to about 64 units, stepping them all costs less than keeping groups.
            Choice::Auto if self.can_group() && self.architecture().size() > 3.0 * 64.0 => {
                Kernel::Grouped
            }
            Choice::Grouped => Kernel::Grouped,
            Choice::Auto | Choice::Dense => Kernel::Dense,
            Choice::Candle => Kernel::Candle,
            Choice::Leap => Kernel::Leap(self.tolerance.map_or(DEFAULT_TOLERANCE, |own| own.0)),
        }
    }

    /// With ten points.
    fn seconds_per_step(&self) -> f64 {
        let size = self.architecture().size();
        let smooth = self.activation.leak().is_none() && self.model != Model::Deep;
        match self.kernel() {
            Kernel::Grouped => 3e-7,
            Kernel::Dense
                if self.model == Model::Deep
                    && self.layers.0 == 2
                    && self.activation.leak().is_some() =>
            {
                5e-7 + size * 3e-10
            }
            Kernel::Dense | Kernel::Leap(_) => 1e-7 + size * if smooth { 2.5e-9 } else { 8e-10 },
            Kernel::Candle => 1e-4 + size * 1e-7,
        }
    }

    fn add_results(
        &self,
        outputs: Outputs,
        data: &Data,
        start: &Network,
        outcome: &Outcome,
        context: &Context,
    ) -> Result<Outputs> {
        let fit = |network| Fit::of(data, |x| predict(network, self.activation, x, context));
        let diverged = outcome.status == Status::Diverged;
        let (before, after) = (
            fit(start)?,
            if diverged {
                Fit::missing(data)
            } else {
                fit(&outcome.network)?
            },
        );
        let (grid, points) = after.tables(data);
        let mut outputs = outputs
            .table("grid", &grid.with("start", before.grid))?
            .table("points", &points.with("start", before.points))?;
        if let Some(trace) = self.trace {
            let moments = || outcome.moments.iter();
            let table = Table::new()
                .with("step", moments().map(|moment| moment.step))
                .with("loss", moments().map(|moment| moment.loss))
                .with("rate", moments().map(|moment| moment.rate));
            outputs = outputs.table("trace", &table)?;
            if trace.predictions {
                let table = Table::new()
                    .with(
                        "step",
                        moments().flat_map(|moment| moment.grid.iter().map(|_| moment.step)),
                    )
                    .with("x", moments().flat_map(|_| &data.grid.x))
                    .with("y", moments().flat_map(|moment| &moment.grid));
                outputs = outputs.table("snapshots", &table)?;
            }
        }
        // A diverged network holds NaNs, whose bits differ between CPUs.
        if self.weights.unwrap_or(self.width.0 <= 10_000) && !diverged {
            outputs = outputs.file("weights.safetensors", to_safetensors(&outcome.network)?);
        }
        Ok(outputs)
    }
}
