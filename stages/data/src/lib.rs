//! The stages that make and prepare data.

mod adjust;
mod dataset;
mod file;
mod functions;
mod plane;
mod spacing;
mod zeta;

pub use adjust::Adjust;
pub use dataset::Dataset;
pub use plane::Dataset2d;
pub use zeta::Zeta;
