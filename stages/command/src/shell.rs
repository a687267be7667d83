//! The shells that run a command's text.

use std::process::Command;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// bash 3, which macOS has, lacks `inherit_errexit`.
const STRICT: &str = "set -eu; shopt -s inherit_errexit 2>&- || :";
const WATCH_PIPES: &str = include_str!("pipes.bash");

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
                // Setting the trap takes longer than a short command does.
                let watch = if may_run_a_pipe(script) {
                    WATCH_PIPES
                } else {
                    "set -o pipefail"
                };
                // The watch sees the last pipe from an EXIT trap, which the script may remove.
                let end = if script.contains("trap") {
                    "\n\nexit"
                } else {
                    ""
                };
                // The script keeps its line numbers.
                let whole = format!("{STRICT}; eval \"$1\"; shift; {script}{end}");
                let mut shell = bash();
                shell.args(["-c", &whole, "cmd", watch]);
                shell
            }
        }
    }
}

fn may_run_a_pipe(script: &str) -> bool {
    let mut words = script.split(|c: char| c.is_whitespace() || ";&({".contains(c));
    script.contains('|') || words.any(|word| [".", "source", "eval"].contains(&word))
}

/// bash, without the user's settings.
pub fn bash() -> Command {
    // A search of PATH would cost each task a slower way of starting.
    let usual = std::path::Path::new("/bin/bash").exists();
    let mut shell = Command::new(if usual { "/bin/bash" } else { "bash" });
    shell.args(["--noprofile", "--norc"]);
    shell
}
