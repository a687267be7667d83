//! Tables: their columns, how they are read, formulas over them and their statistics.
//!
//! No other crate uses polars. Import the [`prelude`] to read a task's inputs as tables, and to add
//! tables to its outputs.

mod columns;
mod counted;
mod files;
mod formula;
mod gather;
mod missing;
pub mod notation;
mod number;
mod read;
pub mod statistics;
mod status;

pub use columns::{Column, Direction, Groups, Matcher, Partners, Rows, Table};
pub use counted::Counted;
pub use formula::Formula;
pub use gather::labelled;
pub use missing::Missing;
pub use number::{Number, marks_missing};
pub use read::{Decimal, Layout, Reader, Reading};
pub use status::{Runs, Status};

/// The methods that this crate gives to the types of the stage interface.
pub mod prelude {
    pub use crate::files::{ReadFiles, WriteTables};
    pub use crate::gather::{ReadInput, ReadInputs};
}
