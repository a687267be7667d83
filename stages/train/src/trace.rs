//! What is recorded during training, and when.

use borsh::{BorshDeserialize, BorshSerialize};
use respline_stage::{Count, Invalid};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::stop::MOST_STEPS;

const MOST_MOMENTS: u64 = 1_000_000;
/// Of moments with predictions.
const MOST_SNAPSHOTS: u64 = 2_000;

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Trace {
    /// Record every this many steps.
    pub every: Option<Count<1, MOST_STEPS>>,
    /// Record at this many log-spaced steps from 1 to `max_steps`.
    pub log: Option<Count<2, MOST_MOMENTS>>,
    /// Whether to record the predictions on the grid, if the data has one, as well as the loss.
    #[serde(default = "yes")]
    pub predictions: bool,
}

fn yes() -> bool {
    true
}

/// One recorded moment.
#[derive(Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Moment {
    pub step: u64,
    pub loss: f64,
    /// The rate of the step that led here.
    pub rate: f64,
    /// What the run's `measure` gave.
    pub values: Vec<f64>,
}

impl Trace {
    pub fn check(&self, max_steps: u64) -> Result<(), Invalid> {
        Invalid::when(
            self.every.is_some() == self.log.is_some(),
            "trace",
            "give either `every` or `log`",
        )?;
        let count = self.count(max_steps);
        let most = if self.predictions {
            MOST_SNAPSHOTS
        } else {
            MOST_MOMENTS
        };
        let message = format!(
            "this records {count} moments; the limit is 2,000, or 1,000,000 with `predictions: false`"
        );
        Invalid::when(count > most, "trace", message)
    }

    pub fn count(&self, max_steps: u64) -> u64 {
        self.every
            .map(|every| max_steps / every.0)
            .or(self.log.map(|log| log.0))
            .unwrap_or(0)
    }

    /// The steps to record, increasing from 0. A run records its last step as well.
    pub fn steps(&self, max_steps: u64) -> Vec<u64> {
        let count = self.count(max_steps);
        let step = |i: u64| match self.every {
            Some(every) => i * every.0,
            None => libm::pow(max_steps as f64, (i - 1) as f64 / (count - 1) as f64).round() as u64,
        };
        let mut steps: Vec<u64> = [0].into_iter().chain((1..=count).map(step)).collect();
        steps.dedup();
        steps
    }
}
