//! The `cmd` stage: any program, in a scratch folder that holds only what it declares.

mod process;
mod scratch;
mod stage;
mod streams;

pub use process::{RESERVED, tool_version};
pub use scratch::remove_spare_folders;
pub use stage::{Command, disguise, was_killed};
