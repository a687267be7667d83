//! The `cmd` stage: any program, in a scratch folder that holds only what it declares.

mod declared;
mod failure;
mod ledger;
mod leftovers;
mod process;
mod scratch;
mod script;
mod secrets;
mod shell;
mod stage;
mod strays;
mod streams;
mod variables;

pub use declared::{AS_IN_A_SHELL, has_wildcard};
pub use failure::{Failure, missing_program, was_killed};
pub use scratch::{path_in, working_folder};
pub use stage::Command;
pub use variables::{GPUS, RESERVED, WORKING_FOLDER, disguise};

/// It stands for respline's code in every command's key, so that an upgrade reruns none.
///
/// Raise it only if a command that succeeded could now give other outputs. tests/e2e/contract.rs
/// holds all that a command sees to this number.
pub const CONTRACT: &str = "contract 1";
