//! The trainer, which follows PyTorch's conventions, and the stages `train` and `train-2d`.
//!
//! A [`Descent`] takes a [`Network`] to an [`Outcome`]. Other crates' stages train through these too.
//! `run.rs` has the one loop, and `kernels/table.rs` chooses the kernel that takes its steps.

mod architecture;
mod batches;
mod checkpoint;
mod descent;
mod kernels;
mod layers;
mod life;
mod loss;
mod network;
mod optimizer;
mod predict;
mod rest;
mod run;
mod schedule;
mod setup;
mod simd;
mod stage;
mod stop;
#[cfg(test)]
mod tests;
mod trace;
mod weights;

pub use descent::{Descent, Outcome};
pub use kernels::open_gpu;
pub use network::{Form, Layer, Model, Network};
pub use optimizer::{Optimizer, Rule};
pub use predict::predict;
pub use schedule::Schedule;
pub use setup::{Precision, Setup};
pub use stage::Train;
pub use stop::Stop;
