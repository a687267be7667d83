//! The stages that turn results into numbers.

mod claims;
mod columns;
mod compare;
mod counts;
mod errors;
mod filter;
mod read;
mod slope;
mod table;
mod verdict;

pub use claims::Claims;
pub use compare::Compare;
pub use errors::Errors;
pub use read::Read;
pub use slope::Slope;
pub use table::Reshape;
