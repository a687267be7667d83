//! The stages that turn results into numbers.

mod errors;
mod slope;
mod statistics;
mod table;

pub use errors::Errors;
pub use slope::Slope;
pub use table::Reshape;
