//! The `cmd` stage: any program, in a scratch folder that holds only what it declares.

mod failure;
mod process;
mod scratch;
mod shell;
mod stage;
mod streams;
mod variables;

pub use failure::{Failure, was_killed};
pub use scratch::remove_spare_folders;
pub use stage::Command;
pub use variables::{GPUS, RESERVED, disguise};
