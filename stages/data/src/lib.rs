//! The stages that make and prepare one-dimensional data.

mod adjust;
mod dataset;
mod functions;

pub use adjust::Adjust;
pub use dataset::Dataset;
