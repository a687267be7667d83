//! How the learning rate changes during training.

use std::f64::consts::PI;

use respline_stage::{Count, Positive};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The cosine schedule falls to zero over this many steps, then rises again over as many.
const HALF_PERIOD: usize = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Schedule {
    #[default]
    Constant,
    Plateau,
    Cosine,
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

    /// Whether this look reaches the limit, in which case the count starts again.
    pub fn runs_out(&mut self, loss: f64) -> bool {
        if loss < self.best - self.min_delta {
            (self.best, self.waited) = (loss, 0);
            return false;
        }
        self.waited += 1;
        let out = self.waited == self.limit;
        if out {
            self.waited = 0;
        }
        out
    }
}

/// A schedule under way.
pub enum Rates {
    Constant(f64),
    Plateau(f64, Patience),
    Cosine(Vec<f64>),
}

impl Rates {
    pub fn new(schedule: Schedule, plateau: Plateau, rate: f64) -> Self {
        match schedule {
            Schedule::Constant => Self::Constant(rate),
            Schedule::Plateau => {
                Self::Plateau(rate, Patience::new(plateau.min_delta.0, plateau.patience.0))
            }
            Schedule::Cosine => {
                let at =
                    |t: usize| rate * (1.0 + libm::cos(PI * t as f64 / HALF_PERIOD as f64)) / 2.0;
                Self::Cosine((0..2 * HALF_PERIOD).map(at).collect())
            }
        }
    }

    /// The rate for the steps that start from `loss`, after `updates` earlier calls.
    pub fn next(&mut self, updates: u64, loss: f64) -> f64 {
        match self {
            Self::Constant(rate) => *rate,
            Self::Plateau(rate, patience) => {
                if patience.runs_out(loss) {
                    *rate /= 2.0;
                }
                *rate
            }
            Self::Cosine(period) => period[updates as usize % (2 * HALF_PERIOD)],
        }
    }
}
