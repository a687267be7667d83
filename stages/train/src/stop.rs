//! When training ends.

use anyhow::Result;
use respline_stage::{Count, Invalid, Positive};
use respline_table::Status;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::checkpoint::Tape;
use crate::schedule::Patience;

pub const MOST_STEPS: u64 = 1_000_000_000_000;
/// The thesis's datasets converge in a few million steps.
const STEPS_TO_CONVERGE: u64 = 5_000_000;
/// A look at the loss costs half an epoch, so one for divergence alone waits for so many.
const EPOCHS_TO_LOOK: u64 = 16;
/// By default, a loss that has grown this many times has diverged.
const DIVERGENCE: f64 = 1e6;
/// A network that has died has diverged too, if on the way its loss grew this many times.
const FATAL_RISE: f64 = 2.0;
/// A start below this is a perfect fit, and rounding noise above it is no divergence.
const LEAST_START: f64 = 1e-24;

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Stop {
    /// Stop after this many steps, with status `max_steps`.
    pub max_steps: Count<0, MOST_STEPS>,
    /// Stop once the loss is below this, with status `converged`.
    pub loss: Option<Positive>,
    /// Stop, with status `stalled`, after `patience` checks in a row that gain less than this.
    pub min_delta: Option<Positive>,
    /// Steps between those checks, and with `batch_size` between those for `loss`.
    pub every: Count<1, MOST_STEPS>,
    /// How many of them may fail in a row.
    pub patience: Count<1, MOST_STEPS>,
    /// Stop, with status `diverged`, once the loss is this many times its start. By default 1e6, and more
    /// [where a healthy trial may rise](training.md#divergence).
    pub divergence: Option<Positive>,
}

impl Default for Stop {
    fn default() -> Self {
        Self {
            max_steps: Count(100_000),
            loss: None,
            min_delta: None,
            every: Count(1000),
            patience: Count(3),
            divergence: None,
        }
    }
}

impl Stop {
    pub fn check(&self) -> Result<(), Invalid> {
        let is_below_start = self.divergence.is_some_and(|factor| factor.0 < 1.0);
        Invalid::when(is_below_start, "stop", "`divergence` must be at least 1")
    }

    /// A guess at the last step of a run that has taken `steps`. With a rule on the loss, `max_steps`
    /// may be only a far limit.
    pub fn likely_end(&self, steps: u64) -> u64 {
        match self.loss.is_some() || self.min_delta.is_some() {
            true => self.max_steps.0.min(STEPS_TO_CONVERGE.max(2 * steps)),
            false => self.max_steps.0,
        }
    }
}

/// How far a leap may go, so that the caller misses nothing that it must see.
#[derive(Clone, Copy)]
pub struct Reach {
    pub steps: u64,
    /// The loss must not end below this.
    pub loss: f64,
}

/// The stop rules under way.
pub struct StopRules {
    stop: Stop,
    start: f64,
    /// A greater loss has diverged.
    limit: f64,
    /// The same for a network that dies, and the greatest loss so far.
    fatal_limit: f64,
    peak: f64,
    patience: Option<Patience>,
    next_check: u64,
}

impl StopRules {
    /// For `harmless_loss`, see [`Descent`](crate::descent::Descent).
    pub fn new(stop: Stop, start_loss: f64, harmless_loss: f64) -> Self {
        let patience = stop
            .min_delta
            .map(|min_delta| Patience::new(min_delta.0, stop.patience.0));
        let start = start_loss.max(LEAST_START);
        let limit = |usual: f64| match stop.divergence {
            Some(Positive(factor)) => factor * start,
            None => usual * start.max(harmless_loss),
        };
        Self {
            stop,
            start,
            limit: limit(DIVERGENCE),
            fatal_limit: limit(FATAL_RISE),
            peak: start,
            patience,
            next_check: 0,
        }
    }

    /// How far a leap may go from `steps`, if it is also to stop at the step `wanted`.
    pub fn reach(&self, steps: u64, wanted: Option<u64>) -> Reach {
        let check = self.patience.as_ref().map(|_| self.next_check);
        let stops = check.into_iter().chain(wanted);
        Reach {
            steps: stops.fold(self.stop.max_steps.0, u64::min) - steps,
            loss: self.stop.loss.map_or(0.0, |target| target.0),
        }
    }

    /// The first step after `steps` at which a rule needs the loss, where that is costly to find.
    /// An epoch has `in_epoch` steps.
    pub fn next_need(&self, steps: u64, in_epoch: u64) -> u64 {
        let every = self.stop.every.0;
        // A diverged run then wastes at most as many steps again as it had taken.
        let first_look = every.max(EPOCHS_TO_LOOK * in_epoch);
        let for_divergence = first_look * (steps / first_look + 1).next_power_of_two();
        let for_target = self.stop.loss.map(|_| match in_epoch {
            1 => steps + 1,
            _ => every * (steps / every + 1),
        });
        let needs = for_target.into_iter().chain([for_divergence]);
        needs.fold(steps + self.reach(steps, None).steps, u64::min)
    }

    pub fn keep(&mut self, tape: &mut Tape) -> Result<()> {
        tape.keep(&mut self.peak)?;
        tape.keep(&mut self.patience)?;
        tape.keep(&mut self.next_check)
    }

    /// Takes note of a loss that the run has had.
    pub fn has_diverged(&mut self, loss: f64) -> bool {
        self.peak = self.peak.max(loss);
        !loss.is_finite() || loss > self.limit
    }

    /// Whether the run has diverged if its network is dead. A blow-up can kill every unit, and so
    /// end, long before the loss reaches the usual limit.
    pub fn has_risen_fatally(&self) -> bool {
        self.peak > self.fatal_limit
    }

    /// Call it with the loss at the start, and then at least at each [`next_need`](Self::next_need).
    pub fn verdict(&mut self, steps: u64, loss: f64) -> Option<Status> {
        if self.has_diverged(loss) {
            return Some(Status::Diverged);
        }
        if self.stop.loss.is_some_and(|target| loss < target.0) {
            return Some(Status::Converged);
        }
        if steps == self.next_check {
            self.next_check += self.stop.every.0;
            if self
                .patience
                .as_mut()
                .is_some_and(|patience| patience.times_run_out(loss, 1) > 0)
            {
                return Some(Status::Stalled);
            }
        }
        (steps == self.stop.max_steps.0).then_some(Status::MaxSteps)
    }

    /// The share of the way to the nearest end. The loss falls about exponentially.
    pub fn progress(&self, steps: u64, loss: f64) -> f64 {
        let by_loss = self.stop.loss.map_or(0.0, |target| {
            (loss / self.start).ln() / (target.0 / self.start).ln()
        });
        (steps as f64 / self.stop.likely_end(steps) as f64)
            .max(by_loss)
            .min(1.0)
    }
}
