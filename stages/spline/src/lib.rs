//! The curves that networks are measured against.

mod cubic;
mod plane;
mod smoothing;
mod spline;
#[cfg(test)]
mod tests;
mod variational;

pub use plane::{Adjust2d, Spline2d};
pub use spline::Spline;
pub use variational::Solution;
