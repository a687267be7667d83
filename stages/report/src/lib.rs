//! The `report` stage: a template filled in from result tables.

mod graph;
mod numbers;
mod rows;
mod stage;
mod tex;

pub use stage::Report;
