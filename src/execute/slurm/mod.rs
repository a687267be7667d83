//! The executor that runs actions as Slurm job arrays. Results come back through the cache, which
//! the nodes must share.

mod array;
mod batch;
mod client;
mod driver;
mod ending;
mod flags;
mod pace;
mod program;
mod site;
mod submit;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use anyhow::Result;

use self::program::Program;
pub use self::site::{Site, SiteOptions};
pub use self::worker::work;
use super::{Executor, Request, Supervisor};
use crate::plan::{Plan, TaskId};
use crate::store::Store;

pub struct Slurm {
    site: Site,
    store: Arc<Store>,
    /// Whether a job goes on to its next task after one has failed.
    keep_going: bool,
    /// Where commands get their folders on the nodes, if not in each node's temporary folder.
    scratch: Option<PathBuf>,
    program: Program,
}

impl Slurm {
    pub fn new(
        site: Site,
        store: Arc<Store>,
        keep_going: bool,
        scratch: Option<PathBuf>,
    ) -> Result<Self> {
        Ok(Self {
            site,
            store,
            keep_going,
            scratch,
            program: Program::running()?,
        })
    }
}

impl Executor for Slurm {
    fn choose(&self, plan: &Plan, tasks: &[TaskId]) -> Vec<TaskId> {
        batch::worth_a_job(plan, tasks)
    }

    fn serve(&self, requests: Receiver<Request>, supervisor: &Supervisor) -> Result<()> {
        driver::drive(self, &requests, supervisor)
    }
}
