//! Running tasks. An [`Action`] is one task with everything resolved, [`Machine::perform`] runs
//! it, and an [`Executor`] decides where and when that happens.

mod action;
mod apart;
mod gpus;
mod local;
mod machine;
mod orphan;
mod outputs;
mod shell;
pub mod slurm;
mod tools;
mod watch;
mod watching;
mod workplace;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, Sender};

use anyhow::Result;
use respline_stage::Context;

pub use self::action::Action;
pub use self::gpus::Gpus;
pub use self::local::Local;
pub use self::machine::{Machine, Terms};
pub use self::workplace::memory_to_decode;
use crate::plan::{Plan, TaskId};
use crate::store::Done;

/// The message of a task whose code panicked.
pub const CRASHED: &str = "it crashed, which is a fault in respline";

pub trait Executor: Sync {
    /// Which of the tasks that have to run it will take.
    fn choose(&self, plan: &Plan, tasks: &[TaskId]) -> Vec<TaskId>;

    /// Runs what is asked for until `requests` closes, and reports the end of each request once.
    /// It may instead return early, on an error or an interrupt, which ends the run.
    fn serve(&self, requests: Receiver<Request>, supervisor: &Supervisor) -> Result<()>;
}

pub struct Request {
    pub task: TaskId,
    pub action: Arc<Action>,
    /// What it may take of this machine's memory. `None` sets no limit.
    pub memory: Option<u64>,
}

/// A task that has a result.
pub struct Finished {
    pub done: Arc<Done>,
    /// False if the cache had it after all.
    pub ran: bool,
}

impl Finished {
    pub fn cached(done: impl Into<Arc<Done>>) -> Self {
        Self {
            done: done.into(),
            ran: false,
        }
    }
}

pub enum Report {
    /// Its context tells how far it has got.
    Started(TaskId, Arc<Context>),
    Ended(TaskId, Result<Finished>),
}

/// An executor's line to whoever sends the requests.
pub struct Supervisor {
    reports: Sender<Report>,
    halted: AtomicBool,
}

impl Supervisor {
    pub fn new(reports: Sender<Report>) -> Self {
        Self {
            reports,
            halted: AtomicBool::new(false),
        }
    }

    pub fn report(&self, report: Report) {
        // Nobody listens once the run has been given up.
        self.reports.send(report).ok();
    }

    pub fn halt(&self) {
        self.halted.store(true, Relaxed);
    }

    /// Whether a failure has ended the run. What is running may finish, but nothing more starts.
    pub fn is_halted(&self) -> bool {
        self.halted.load(Relaxed)
    }
}
