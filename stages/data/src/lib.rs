//! The stages that make and prepare one-dimensional data.

mod adjust;
mod dataset;
mod file;
mod functions;
mod spacing;

pub use adjust::Adjust;
pub use dataset::Dataset;
