//! The stages `adjust`, `spline` and `variational`.

mod adjust;
mod spline;
mod variational;

pub use adjust::Adjust;
pub use spline::Spline;
pub use variational::Solution;
