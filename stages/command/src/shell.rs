//! The shells that run a command's text.

use std::process::Command;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const STRICT: &str = include_str!("strict.bash");

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Shell {
    /// `sh -e`, in which only a pipe's last command can fail it.
    Sh,
    /// bash, in which any command of a pipe can, and so can an unset variable.
    Bash,
}

impl Shell {
    pub(crate) fn running(self, script: &str) -> Command {
        match self {
            Self::Sh => {
                let mut shell = Command::new("/bin/sh");
                shell.args(["-ec", "--", script]);
                shell
            }
            Self::Bash => {
                // The script keeps its line numbers, and `exit` lets the trap see its last pipe.
                let whole = format!("eval \"$1\"; shift; {script}\n\nexit");
                let mut shell = bash();
                shell.args(["-c", &whole, "cmd", STRICT]);
                shell
            }
        }
    }
}

/// bash, without the user's settings.
pub fn bash() -> Command {
    // A search of PATH would cost each task a slower way of starting.
    let usual = std::path::Path::new("/bin/bash").exists();
    let mut shell = Command::new(if usual { "/bin/bash" } else { "bash" });
    shell.args(["--noprofile", "--norc"]);
    shell
}
