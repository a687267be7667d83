//! What the two kinds of neurons have in common.

use respline_data::Random;
use respline_stage::Cell;
use respline_table::Table;

/// A run whose error reaches this has diverged.
pub const DIVERGED: f64 = 1e100;

/// The neurons under SGD, with their limit.
pub trait Neurons {
    /// Learns from one fresh sample.
    fn step(&mut self, samples: &mut Random, epsilon: f64);

    /// Compares them with the limit at this time, which must not go back. It gives nothing after a divergence.
    fn measure(&mut self, time: f64) -> Option<Moment>;
}

/// One time's part of the tables `trace` and `density`.
pub struct Moment {
    pub cells: Vec<(&'static str, Cell)>,
    pub density: Table,
}
