//! The error of a command that ended badly.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use crate::ledger::{Fault, Ledger};

/// How much of each stream a message shows.
const LAST_LINES: usize = 15;
const MOST_NAMED: usize = 3;

#[derive(Debug)]
pub struct Failure {
    cause: Cause,
    pub stdout: String,
    pub stderr: String,
    /// What the user can do next.
    pub hints: Vec<String>,
}

#[derive(Debug)]
pub enum Cause {
    /// With the place in the script, if that is known.
    Status(ExitStatus, Option<Fault>),
    /// A job that starts on this line has ended, and nobody has seen how.
    UnheededJob(usize),
    /// These programs went on after the script's end.
    Leftovers(Vec<String>),
    /// It wrote these files, and none in `$out`.
    OnlyStrays(Vec<String>),
    /// This entry of `outputs` names no file that it wrote.
    MissingOutput(String),
    /// It wrote this both in its working folder and in `$out`.
    OutputTwice(String),
    Leak {
        output: String,
        variable: String,
    },
}

impl Cause {
    /// `None` if the script has succeeded so far.
    pub fn of(status: ExitStatus, ledger: &Ledger) -> Option<Self> {
        match ledger.overlooked {
            Some(fault) => Some(Self::Status(exited_with(fault.status), Some(fault))),
            None => (!status.success()).then_some(Self::Status(status, ledger.ending)),
        }
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Status(_, fault) => return fault.as_ref().map(Fault::hint),
            Self::UnheededJob(_) => "add `wait` in the same shell as its `&`",
            Self::Leftovers(_) => {
                "it may still have been writing; have the script wait for it or kill it, or give it \
                 longer to end with `resources.grace`"
            }
            Self::OnlyStrays(_) => "list its results in `outputs`, or write them to `$out`",
            Self::MissingOutput(_) | Self::OutputTwice(_) => return None,
            Self::Leak { .. } => "outputs are shared; if it is no secret, name it in `env` instead",
        };
        Some(hint.to_owned())
    }
}

fn exited_with(code: i32) -> ExitStatus {
    ExitStatus::from_raw(code << 8)
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Status(status, _) => write!(f, "the command ended with {status}"),
            Self::UnheededJob(line) => write!(
                f,
                "the background job on line {line} of `cmd` may have failed, as nothing waited for it"
            ),
            Self::Leftovers(names) if names.is_empty() => f.write_str("it left a process running"),
            Self::Leftovers(names) => write!(f, "it left {} running", some_of(names)),
            Self::OnlyStrays(names) => {
                write!(f, "it wrote {}, and nothing in `$out`", some_of(names))
            }
            Self::MissingOutput(entry) => {
                write!(f, "it did not write `{entry}`, which is in its `outputs`")
            }
            Self::OutputTwice(name) => write!(
                f,
                "it wrote `{name}` both as one of its `outputs` and in `$out`"
            ),
            Self::Leak { output, variable } => write!(
                f,
                "its output `{output}` holds the value of `{variable}`, from `pass_env`"
            ),
        }
    }
}

/// The first few of `names`, and a count of the rest.
pub fn some_of(names: &[String]) -> String {
    let named = names.iter().take(MOST_NAMED);
    let text = Vec::from_iter(named.map(|name| format!("`{name}`"))).join(", ");
    match names.len().saturating_sub(MOST_NAMED) {
        0 => text,
        rest => format!("{text} and {rest} more"),
    }
}

impl Failure {
    pub(crate) fn lacks_an_output(&self) -> bool {
        matches!(self.cause, Cause::MissingOutput(_))
    }

    pub(crate) fn new(cause: Cause, stdout: String, stderr: String) -> Self {
        Self {
            hints: Vec::from_iter(cause.hint()),
            cause,
            stdout,
            stderr,
        }
    }
}

impl From<Cause> for Failure {
    fn from(cause: Cause) -> Self {
        Self::new(cause, String::new(), String::new())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.cause.fmt(f)?;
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
    let Some(Cause::Status(status, _)) = error.downcast_ref().map(|it: &Failure| &it.cause) else {
        return false;
    };
    // A shell reports a child's signal as 128 more.
    status.signal() == Some(SIGKILL) || status.code() == Some(128 + SIGKILL)
}

/// The program that a command has failed for want of, as bash, sh or `env` has named it.
pub fn missing_program(error: &anyhow::Error) -> Option<&str> {
    const NOT_FOUND: i32 = 127;
    let failure: &Failure = error.downcast_ref()?;
    if !matches!(failure.cause, Cause::Status(status, _) if status.code() == Some(NOT_FOUND)) {
        return None;
    }
    failure.stderr.lines().rev().find_map(|line| {
        let (start, complaint) = line.rsplit_once(": ")?;
        let (speaker, name) = start.rsplit_once(": ")?;
        let is_about_a_program = ["command not found", "not found"].contains(&complaint)
            || (speaker.ends_with("env") && complaint == "No such file or directory");
        // A path is not looked for on `PATH`, and has more likely been left out of `files`.
        (is_about_a_program && !name.contains('/')).then(|| name.trim_matches(['\'', '‘', '’']))
    })
}
