//! What a command can see. All of it is in the key, except `PATH`.

use std::collections::BTreeMap;
use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use anyhow::{Context as _, Result, ensure};
use respline_stage::{Context, Inputs, Outputs, Port, Stage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::process;
use crate::scratch::Scratch;

/// How much of its stderr a failed command's message shows.
const LAST_LINES: usize = 15;

/// The engine assembles this from a stage's `cmd`, `with`, axes and `env`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Command {
    cmd: String,
    variables: BTreeMap<String, String>,
    /// The variables to pass on, each with the [`disguise`] of the value that it must have.
    env: BTreeMap<String, Option<String>>,
}

/// What stands for the value of an environment variable, which may be a secret, in any file.
pub fn disguise(value: &str) -> String {
    blake3::hash(value.as_bytes()).to_string()
}

impl Stage for Command {
    const KIND: &'static str = "cmd";
    const PORTS: &'static [Port] = &[];
    const ANY_PORT: bool = true;

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let workplace = context.workplace().context("it was given no folder")?;
        let scratch = Scratch::new(workplace).with_context(|| {
            format!(
                "cannot make a folder in `{}`",
                workplace.scratch().display()
            )
        })?;
        workplace.place_files(scratch.work())?;
        let mut shell = process::shell(&self.cmd);
        shell
            .current_dir(scratch.work())
            .env("out", scratch.out())
            .env("HOME", scratch.home())
            .env("TMPDIR", scratch.home())
            .envs(self.passed_on()?)
            .envs(&self.variables);
        for port in inputs.ports() {
            let folder = scratch.add_input(port, inputs.get(port)?)?;
            shell.env(port.replace('-', "_"), folder);
        }
        workplace.seal();
        let (status, [stdout, stderr]) = process::run(shell, context)?;
        let ending = last_lines(&stderr);
        context.set_printed([stdout, stderr]);
        let status = status?;
        ensure!(status.success(), Failure { status, ending });
        scratch.into_outputs()
    }
}

impl Command {
    /// The values of `env`, from this process. On a cluster they may differ from the key's.
    fn passed_on(&self) -> Result<Vec<(&str, String)>> {
        let mut values = Vec::new();
        for (name, expected) in &self.env {
            let Some(expected) = expected else { continue };
            let value = std::env::var(name).unwrap_or_default();
            ensure!(
                disguise(&value) == *expected,
                "the variable `{name}` has another value here than where the run began"
            );
            values.push((name.as_str(), value));
        }
        Ok(values)
    }
}

/// Each on a new line.
fn last_lines(text: &str) -> String {
    let lines = Vec::from_iter(text.lines().rev().take(LAST_LINES));
    lines.iter().rev().map(|line| format!("\n{line}")).collect()
}

#[derive(Debug)]
struct Failure {
    status: ExitStatus,
    /// The last lines of its stderr.
    ending: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the command ended with {}{}", self.status, self.ending)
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
