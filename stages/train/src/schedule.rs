//! How the learning rate changes during training.

use std::f64::consts::PI;

use borsh::{BorshDeserialize, BorshSerialize};
use respline_stage::{Count, Positive};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The cosine schedule falls to zero over this many updates, then rises again over as many.
const HALF_PERIOD: usize = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Schedule {
    #[default]
    Constant,
    Plateau,
    Cosine,
    Linear,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Plateau {
    /// Halve the rate after this many steps without a gain.
    pub patience: Count<1, 1_000_000_000_000>,
    /// The fall in the loss that counts as a gain.
    pub min_delta: Positive,
}

impl Default for Plateau {
    fn default() -> Self {
        Self {
            patience: Count(100),
            min_delta: Positive(1e-4),
        }
    }
}

/// Counts looks at the loss that have not beaten the best one by `min_delta`.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Patience {
    min_delta: f64,
    limit: u64,
    best: f64,
    waited: u64,
}

impl Patience {
    pub fn new(min_delta: f64, limit: u64) -> Self {
        Self {
            min_delta,
            limit,
            best: f64::INFINITY,
            waited: 0,
        }
    }

    /// Takes so many `looks` at one loss. Returns how often the count reaches the limit, after
    /// which it starts again.
    pub fn times_run_out(&mut self, loss: f64, looks: u64) -> u64 {
        self.waited += looks;
        if loss < self.best - self.min_delta {
            self.best = loss;
            self.waited = looks - 1;
        }
        if self.waited < self.limit {
            return 0;
        }
        let times = self.waited / self.limit;
        self.waited %= self.limit;
        times
    }
}

/// The first learning rate, and how it changes.
#[derive(Clone, Copy)]
pub struct Pace {
    pub rate: f64,
    pub schedule: Schedule,
    /// The steps between a schedule's updates.
    pub every: u64,
    pub plateau: Plateau,
}

impl Pace {
    pub fn is_steady(self) -> bool {
        self.schedule == Schedule::Constant || self.every > 1
    }
}

/// A schedule under way.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Rates {
    first: f64,
    current: f64,
    every: u64,
    next_update: u64,
    course: Course,
}

#[derive(BorshSerialize, BorshDeserialize)]
enum Course {
    Constant,
    Plateau(Patience),
    /// 1 + cos, over one period.
    Cosine(Vec<f64>),
    Linear {
        max_steps: u64,
    },
}

impl Rates {
    pub fn new(pace: Pace, max_steps: u64) -> Self {
        let Plateau {
            min_delta,
            patience,
        } = pace.plateau;
        let raised_cosine = |t: usize| 1.0 + libm::cos(PI * t as f64 / HALF_PERIOD as f64);
        let course = match pace.schedule {
            Schedule::Constant => Course::Constant,
            Schedule::Plateau => Course::Plateau(Patience::new(min_delta.0, patience.0)),
            Schedule::Cosine => Course::Cosine((0..2 * HALF_PERIOD).map(raised_cosine).collect()),
            Schedule::Linear => Course::Linear { max_steps },
        };
        Self {
            first: pace.rate,
            current: pace.rate,
            every: pace.every,
            next_update: 0,
            course,
        }
    }

    pub fn first(&self) -> f64 {
        self.first
    }

    /// The last rate that was given.
    pub fn current(&self) -> f64 {
        self.current
    }

    /// The step from which the rate may be another than the last one given.
    pub fn next_update(&self) -> u64 {
        self.next_update
    }

    pub fn needs_loss(&self, steps: u64) -> bool {
        steps >= self.next_update && matches!(self.course, Course::Plateau(_))
    }

    /// The rate of the step that follows `steps` others. The `loss` has been as it is since the
    /// steps that the last call was for.
    #[inline]
    pub fn after(&mut self, steps: u64, loss: f64) -> f64 {
        if steps < self.next_update {
            return self.current;
        }
        let update = steps / self.every;
        self.current = match &mut self.course {
            Course::Constant => {
                self.next_update = u64::MAX;
                return self.current;
            }
            Course::Plateau(patience) => {
                let looks = 1 + (steps - self.next_update) / self.every;
                // No number is left after this many.
                let halvings = patience.times_run_out(loss, looks).min(2100);
                (0..halvings).fold(self.current, |rate, _| rate / 2.0)
            }
            Course::Cosine(period) => self.first * period[update as usize % period.len()] / 2.0,
            Course::Linear { max_steps } => {
                self.first * (1.0 - (update * self.every) as f64 / *max_steps as f64)
            }
        };
        self.next_update = (update + 1) * self.every;
        self.current
    }
}
