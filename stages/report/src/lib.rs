//! The `report` stage: a template filled in from result tables.

mod environment;
mod format;
mod graph;
mod numbers;
mod rows;
mod stage;
mod table;
mod tex;

pub use stage::Report;
