//! What a running task is given besides its inputs: folders, a share of the machine and a log.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::Result;

pub trait Workplace: Send + Sync {
    /// Where the task may make folders.
    fn scratch(&self) -> &Path;

    /// The folder under which the project's files must be placed, if not in `scratch`.
    fn folder_for_files(&self) -> Option<&Path> {
        None
    }

    /// The folder under which the inputs must be placed, if not in `scratch`.
    fn folder_for_inputs(&self) -> Option<&Path> {
        None
    }

    /// The relative paths of the project's files that the task declared.
    fn file_names(&self) -> Vec<&str>;

    /// Where in the working folder an input's files belong, if they do.
    fn place_of(&self, _port: &str) -> Option<&str> {
        None
    }

    /// Puts those files at their paths from `folder`, but for any whose place an input has taken.
    fn place_files(&self, folder: &Path) -> Result<()>;

    fn setting(&self) -> &Setting;

    /// A folder with whatever the task's earlier tries left in it.
    fn checkpoint(&self) -> Result<Option<PathBuf>> {
        Ok(None)
    }

    /// Starts the program, which must get a process group of its own.
    fn start(&self, mut program: Command) -> Result<Child> {
        Ok(program.spawn()?)
    }

    /// Call it when everything is placed, before the program starts.
    fn seal(&self) {}

    /// Takes what the program has just printed.
    fn print(&self, stream: Stream, bytes: &[u8]) -> Result<()>;

    /// Whether the file at `path` is no longer the project's file `name`, as that was placed.
    fn has_changed(&self, _name: &str, _path: &Path) -> Result<bool> {
        Ok(false)
    }

    /// Offers the folders of a program that has failed, which may be moved away.
    fn failed(&self, _work: &Path, _out: &Path) {}

    /// Asks to keep the working folder of a program that has succeeded, and to warn of any `files` in
    /// it. An output may be a link into it, so it is moved only once the outputs are stored.
    fn left_behind(&self, _work: &Path, _files: Option<String>) {}
}

/// What a program is told of the machine that it runs on.
#[derive(Clone, Default)]
pub struct Setting {
    pub threads: Option<usize>,
    /// The devices that it may use, as `CUDA_VISIBLE_DEVICES` lists them.
    pub gpus: Option<String>,
    /// The time between SIGTERM and SIGKILL.
    pub grace: Duration,
    pub packages: Option<Packages>,
}

/// An installed set of packages.
#[derive(Clone, Default)]
pub struct Packages {
    /// The folder with their programs.
    pub programs: PathBuf,
    pub variables: BTreeMap<String, String>,
    /// The project's own Python packages, from the working folder.
    pub local: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stream {
    Stdout,
    Stderr,
}

impl Stream {
    pub const BOTH: [Self; 2] = [Self::Stdout, Self::Stderr];

    pub fn name(self) -> &'static str {
        match self {
            Self::Stdout => "stdout",
            Self::Stderr => "stderr",
        }
    }
}
