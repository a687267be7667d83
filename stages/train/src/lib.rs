//! The trainer, which follows PyTorch's conventions, and the stage `train`.
//!
//! A `Descent` takes a `Network` to an `Outcome`.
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

pub use kernels::open_gpu;
pub use stage::Train;
