//! Running uv, pixi and micromamba. They get the user's own variables and settings, such as
//! mirrors and proxies.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::load::not_on_path;
use crate::monitor::Monitor;
use crate::problem::{Broken, Problem};

/// Tells conda's tools which version of CUDA the driver supports. Empty says that there is none.
pub const CUDA_OVERRIDE: &str = "CONDA_OVERRIDE_CUDA";
/// Of what a tool that failed has printed.
const LAST_LINES: usize = 60;
/// The user's variables that would have a tool look at another environment, or select other
/// packages than the key states.
const REMOVED: [&str; 11] = [
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "CONDA_SHLVL",
    "PYTHONPATH",
    "UV_DEV",
    "UV_NO_DEV",
    "UV_NO_GROUP",
    "UV_NO_DEFAULT_GROUPS",
    "UV_NO_VERIFY_HASHES",
    "UV_PROJECT",
    "UV_WORKING_DIR",
];
const SET: [(&str, &str); 5] = [
    ("NO_COLOR", "1"),
    // pip must neither count on the user's own packages, nor install among them.
    ("PYTHONNOUSERSITE", "1"),
    ("PIP_USER", "0"),
    // Through a hard link, a command that writes to a package would spoil the tool's cache, and so
    // every later installation.
    ("UV_LINK_MODE", "copy"),
    ("PIXI_NO_HARD_LINKS", "true"),
];

#[derive(Clone, Copy)]
pub enum Tool {
    Uv,
    Pixi,
    Micromamba,
}

pub struct Call<'a> {
    tool: Tool,
    pub command: Command,
    input: String,
    monitor: &'a Monitor,
}

impl Tool {
    pub fn name(self) -> &'static str {
        match self {
            Self::Uv => "uv",
            Self::Pixi => "pixi",
            Self::Micromamba => "micromamba",
        }
    }

    fn how_to_get(self) -> &'static str {
        match self {
            Self::Uv => "get it with `pip install uv`, or from https://docs.astral.sh/uv/",
            Self::Pixi => {
                "get it with `conda install -c conda-forge pixi`, or from https://pixi.sh"
            }
            Self::Micromamba => {
                "get it with `conda install -c conda-forge micromamba`, or from https://mamba.readthedocs.io"
            }
        }
    }

    pub fn check_present(self) -> Result<(), Broken> {
        let (name, advice) = (self.name(), self.how_to_get());
        let path = std::env::var_os("PATH").unwrap_or_default();
        if std::env::split_paths(&path).any(|folder| folder.join(name).is_file()) {
            return Ok(());
        }
        let message = format!("{}; {advice}", not_on_path(name));
        Err(Broken(Problem::new(message).of_absence()))
    }

    /// `words` are the first arguments, with spaces between.
    pub fn call<'a>(self, words: &str, folder: &Path, monitor: &'a Monitor) -> Call<'a> {
        let mut command = Command::new(self.name());
        command.args(words.split(' ')).current_dir(folder);
        command.envs(SET);
        for name in REMOVED {
            command.env_remove(name);
        }
        Call {
            tool: self,
            command,
            input: String::new(),
            monitor,
        }
    }
}

impl Call<'_> {
    pub fn with(mut self, flag: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        self.command.arg(flag).arg(value);
        self
    }

    pub fn reading(self, input: String) -> Self {
        Self { input, ..self }
    }

    /// Returns its stdout.
    pub fn run(mut self) -> Result<String> {
        let name = self.tool.name();
        let mut input = tempfile::tempfile()?;
        input.write_all(self.input.as_bytes())?;
        input.rewind()?;
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        self.command.stdin(input);
        self.command
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?);
        self.tool.check_present()?;
        let spawned = self.command.spawn();
        let mut child = spawned.with_context(|| format!("cannot start `{name}`"))?;
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if self.monitor.is_interrupted() {
                child.kill()?;
            }
            std::thread::sleep(Duration::from_millis(5));
        };
        self.monitor.proceed()?;
        if !status.success() {
            let printed = match text_of(stderr)? {
                complaints if complaints.trim().is_empty() => text_of(stdout)?,
                complaints => complaints,
            };
            let lines = Vec::from_iter(printed.lines());
            let ending = lines[lines.len().saturating_sub(LAST_LINES)..].join("\n");
            bail!("`{name}` ended with {status}\n{ending}");
        }
        text_of(stdout)
    }
}

fn text_of(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
