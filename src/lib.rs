//! respline's engine and its command line. docs/explanation/architecture.md describes the layers.
//!
//! The public interface is the pipeline language and the command line, both described in docs/.

// Each layer uses only those after it. tests/e2e/layers.rs holds it to that.
mod cli;

mod audit;

mod run;

mod execute;

mod results;

mod environment;

mod plan;

mod load;

mod store;

mod transport;

// Small things that any layer may use, in the same order.
mod key;

mod problem;

mod disk;

mod clock;
mod hash;
mod label;
mod monitor;
mod overrides;

pub use cli::main;
