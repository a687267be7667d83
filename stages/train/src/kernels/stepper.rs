//! What the training loop asks of a kernel.

use anyhow::Result;

use crate::checkpoint::Tape;
use crate::network::Network;
use crate::stop::Reach;

/// What a kernel gives when it is started.
pub type Started<'a> = Result<Box<dyn Stepper + 'a>>;

/// A network in training. The batches, the schedule and the stop rules are the caller's.
pub trait Stepper {
    /// f at all the points, one point after another.
    fn outputs(&mut self) -> Result<Vec<f64>>;

    /// The loss over all the points. Asking never changes later steps.
    fn loss(&mut self) -> Result<f64>;

    /// The largest loss that a step is known to have started from, where the caller does not look
    /// after each. A batch counts with its share of the loss over all the points.
    fn worst_loss(&self) -> Result<f64>;

    /// Takes one step on the points of the `batch`, or on all of them.
    fn step(&mut self, batch: Option<&[usize]>, rate: f64) -> Result<()>;

    /// Takes many steps at once if it can, and returns how many.
    fn leap(&mut self, _rate: f64, _reach: Reach) -> Option<u64> {
        None
    }

    /// A copy of the parameters. Taking one never changes later steps.
    fn network(&self) -> Result<Network>;

    /// Saves or restores all that steps have changed since the start.
    fn keep(&mut self, tape: &mut Tape) -> Result<()>;

    /// Lets later steps use this many threads of the current rayon pool. That never changes a result.
    fn spread(&mut self, _threads: usize) {}
}
