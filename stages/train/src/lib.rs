//! The `train` stage: full-batch training of networks with one input, following PyTorch's conventions.

mod backend;
mod descent;
mod draw;
mod loss;
mod network;
mod optimizer;
mod predict;
mod rate;
mod schedule;
mod simd;
mod stage;
mod stop;
#[cfg(test)]
mod tests;
mod trace;
mod weights;

pub use stage::Train;
