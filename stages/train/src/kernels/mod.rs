//! Interchangeable ways to take the same training steps. Start at `table.rs`, which lists them.

mod candle;
mod deep;
mod grouped;
mod job;
mod leap;
mod matrix;
mod needs;
pub mod patterns;
mod pointwise;
mod sorted;
mod stepper;
mod table;
mod units;

pub use self::candle::open_gpu;
pub use self::job::{Job, POINTS_IN_PREDICTION};
pub use self::stepper::Stepper;
#[cfg(test)]
pub use self::table::KERNELS;
pub use self::table::Kernel;
pub use self::units::MOST_INPUTS;
