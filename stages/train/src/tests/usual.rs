//! The usual settings, which a test changes where it needs to.

use respline_stage::Count;

use crate::descent::Descent;
use crate::schedule::{Pace, Plateau, Schedule};
use crate::setup::Setup;
use crate::stop::Stop;

impl<'a> Descent<'a> {
    /// Full-batch descent at a constant rate, with nothing recorded.
    pub fn new(setup: Setup<'a>, rate: f64, stop: Stop) -> Self {
        Self {
            setup,
            batching: None,
            pace: Pace::constant(rate),
            stop,
            harmless_loss: 0.0,
            max_halvings: 0,
            traced: Vec::new(),
            measure: None,
        }
    }
}

impl Pace {
    pub fn constant(rate: f64) -> Self {
        Self {
            rate,
            schedule: Schedule::Constant,
            every: 1,
            plateau: Plateau::default(),
        }
    }
}

impl Stop {
    pub fn after(steps: u64) -> Self {
        Self {
            max_steps: Count(steps),
            ..Self::default()
        }
    }
}
