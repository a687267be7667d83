//! respline's engine: load → plan → run → store → audit, and the command line.
//!
//! The public interface is the pipeline language and the command line, both described in docs/.

mod audit;
mod cli;
mod disk;
mod hash;
mod key;
mod kinds;
mod load;
mod plan;
mod problem;
mod remote;
mod run;
mod store;

pub use cli::main;
