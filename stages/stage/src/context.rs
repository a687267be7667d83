//! What a running task may ask of, and tell, whoever runs it.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use crate::{Allowance, File, NeedsMemory, Workplace};

/// The files that a task's parameters name, by what stands for them in a [`File`].
pub type Snapshots = HashMap<String, Snapshot>;

pub struct Snapshot {
    pub name: String,
    pub bytes: Vec<u8>,
}

/// A running task's files, share of the machine, cancellation, progress and log.
#[derive(Default)]
pub struct Context {
    files: Snapshots,
    cores: Arc<Cores>,
    held: usize,
    gpu: Option<usize>,
    memory: Arc<Allowance>,
    workplace: Option<Arc<dyn Workplace>>,
    interrupt: Arc<AtomicBool>,
    deadline: Option<Instant>,
    progress: AtomicU64,
    log: Mutex<Vec<String>>,
}

/// The cores of a run, which its tasks share.
#[derive(Default)]
pub struct Cores {
    pub count: usize,
    /// How many of them the running tasks hold.
    pub busy: AtomicUsize,
}

impl Context {
    pub fn new(files: Snapshots, interrupt: Arc<AtomicBool>, deadline: Option<Instant>) -> Self {
        Self {
            files,
            interrupt,
            deadline,
            ..Self::default()
        }
    }

    /// For a task that holds `held` of the `cores`.
    pub fn on(self, cores: Arc<Cores>, held: usize, gpu: Option<usize>) -> Self {
        Self {
            cores,
            held,
            gpu,
            ..self
        }
    }

    pub fn within(self, memory: Arc<Allowance>) -> Self {
        Self { memory, ..self }
    }

    pub fn at(self, workplace: Arc<dyn Workplace>) -> Self {
        Self {
            workplace: Some(workplace),
            ..self
        }
    }

    pub fn workplace(&self) -> Option<&dyn Workplace> {
        self.workplace.as_deref()
    }

    /// A folder that outlasts a failure or an interrupt, and is removed once the task succeeds.
    /// Going on from what it holds must give the same result as starting afresh.
    pub fn checkpoint(&self) -> anyhow::Result<Option<PathBuf>> {
        self.workplace().map_or(Ok(None), Workplace::checkpoint)
    }

    /// Call it before taking about `bytes` of memory that [`cost`](crate::Stage::cost) could not
    /// foresee.
    pub fn reserve(&self, bytes: u64) -> Result<(), NeedsMemory> {
        self.memory.reserve(bytes)
    }

    /// The most threads that the task can ever be given.
    pub fn cores(&self) -> usize {
        self.cores.count.max(1)
    }

    /// The threads that it may use just now: its own, and its share of the idle ones. No result may
    /// depend on this.
    pub fn threads(&self) -> usize {
        (self.held * self.cores.count / self.cores.busy.load(Relaxed).max(1)).clamp(1, self.cores())
    }

    /// The number of the CUDA device to use. Only a stage that [can use
    /// one](crate::Stage::can_use_gpu) gets it.
    pub fn gpu(&self) -> Option<usize> {
        self.gpu
    }

    pub fn file(&self, file: &File) -> &[u8] {
        &self.files[&file.0].bytes
    }

    /// Says, for a message, that something is in the parameter `file`. A file's name is in no key,
    /// so no output may hold it.
    pub fn in_file(&self, file: &File) -> String {
        format!("in its `file`, {}", self.files[&file.0].name)
    }

    /// Fails when the task should give up. Long tasks call it every few milliseconds.
    pub fn proceed(&self) -> Result<(), Stopped> {
        if self.interrupt.load(Relaxed) {
            Err(Stopped::Interrupted)
        } else if self
            .deadline
            .is_some_and(|deadline| Instant::now() > deadline)
        {
            Err(Stopped::OutOfTime)
        } else {
            Ok(())
        }
    }

    /// Reports the share of the work that is done, from 0 to 1.
    pub fn set_progress(&self, share: f64) {
        self.progress.store(share.to_bits(), Relaxed);
    }

    pub fn progress(&self) -> f64 {
        f64::from_bits(self.progress.load(Relaxed))
    }

    /// Tells the user of something that does not fail the task.
    pub fn warn(&self, message: impl Into<String>) {
        self.log
            .lock()
            .expect("pushing cannot panic")
            .push(message.into());
    }

    pub fn warnings(&self) -> Vec<String> {
        self.log.lock().expect("pushing cannot panic").clone()
    }
}

/// Why a task was told to give up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stopped {
    Interrupted,
    OutOfTime,
}

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Interrupted => "interrupted",
            Self::OutOfTime => "ran past the time limit in its `resources`",
        })
    }
}

impl std::error::Error for Stopped {}
