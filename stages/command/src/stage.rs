//! What a command can see. All of it is in the key, except `PATH`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use respline_stage::{Context, Cost, File, Inputs, Outputs, Port, Stage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use crate::process;
use crate::scratch::Scratch;

/// How much of its stderr a failed command's message shows.
const LAST_LINES: usize = 15;

/// The engine assembles this from a stage's `cmd`, `with`, axes, `files` and `env`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Command {
    cmd: String,
    variables: BTreeMap<String, String>,
    /// By relative path.
    files: BTreeMap<String, File>,
    executable: Vec<String>,
    env: BTreeMap<String, Option<Secret>>,
}

/// The value of an environment variable. Only its hash reaches a key or a record.
#[derive(Deserialize, JsonSchema)]
struct Secret(String);

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&blake3::hash(self.0.as_bytes()).to_hex())
    }
}

impl Stage for Command {
    const KIND: &'static str = "cmd";
    const PORTS: &'static [Port] = &[];
    const ANY_PORT: bool = true;

    fn cost(&self) -> Cost {
        Cost {
            seconds: 0.1,
            ..Cost::SMALL
        }
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let scratch = Scratch::new(self.files.keys())?;
        for (path, file) in &self.files {
            scratch.add_file(path, context.file(file), self.executable.contains(path))?;
        }
        let mut shell = process::shell(&self.cmd);
        shell
            .current_dir(scratch.work())
            .env("out", scratch.out())
            .env("HOME", scratch.home())
            .env("TMPDIR", scratch.home());
        shell
            .envs(
                self.env
                    .iter()
                    .filter_map(|(name, value)| Some((name, &value.as_ref()?.0))),
            )
            .envs(&self.variables);
        for port in inputs.ports() {
            shell.env(
                port.replace('-', "_"),
                scratch.add_input(port, inputs.get(port)?)?,
            );
        }
        let (status, [stdout, stderr]) = process::run(shell, context)?;
        let last_lines: Vec<_> = stderr.lines().rev().take(LAST_LINES).collect();
        let last_lines: String = last_lines
            .into_iter()
            .rev()
            .map(|line| format!("\n{line}"))
            .collect();
        context.set_printed([stdout, stderr]);
        let status = status?;
        ensure!(
            status.success(),
            "the command ended with {status}{last_lines}"
        );
        let outputs = scratch.outputs();
        scratch.release();
        outputs
    }
}
