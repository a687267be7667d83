//! The stages that turn results into numbers.

mod claims;
mod counts;
mod errors;
mod read;
mod slope;
mod table;

pub use claims::Claims;
pub use errors::{Errors, Errors2d};
pub use read::Read;
pub use slope::Slope;
pub use table::Reshape;
