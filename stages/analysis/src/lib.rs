//! The stages that turn results into numbers.

mod claims;
mod errors;
mod slope;
mod statistics;
mod table;

pub use claims::Claims;
pub use errors::{Errors, Errors2d};
pub use slope::Slope;
pub use table::Reshape;
