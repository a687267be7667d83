//! The error of a command that ended badly.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// How much of each stream a message shows.
const LAST_LINES: usize = 15;

#[derive(Debug)]
pub struct Failure {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    /// What the user can do next.
    pub hints: Vec<String>,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the command ended with {}", self.status)?;
        let has_both = !self.stdout.is_empty() && !self.stderr.is_empty();
        for (name, text) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            if has_both {
                write!(f, "\n--- {name}")?;
            }
            let lines = Vec::from_iter(text.lines());
            for line in &lines[lines.len().saturating_sub(LAST_LINES)..] {
                write!(f, "\n{line}")?;
            }
        }
        for hint in &self.hints {
            write!(f, "\nhint: {hint}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Failure {}

/// Whether `error` is that of a command that got SIGKILL, as one does that takes too much memory.
pub fn was_killed(error: &anyhow::Error) -> bool {
    const SIGKILL: i32 = 9;
    error.downcast_ref().is_some_and(|Failure { status, .. }| {
        // A shell reports a child's signal as 128 more.
        status.signal() == Some(SIGKILL) || status.code() == Some(128 + SIGKILL)
    })
}
