//! Full-batch training of networks with one or two inputs, following PyTorch's conventions.

mod backend;
mod descent;
mod draw;
mod loss;
mod network;
mod optimizer;
mod plane;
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

pub use backend::open_gpu;
pub use plane::Train2d;
pub use stage::Train;
