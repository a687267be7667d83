//! The executor that runs actions on this machine's threads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::mpsc::Receiver;

use anyhow::{Result, anyhow};

use super::{Executor, Finished, Report, Request, Supervisor};
use crate::plan::{Plan, TaskId};

pub struct Local<'a> {
    pub threads: usize,
    /// What a thread does with a request.
    pub work: &'a (dyn Fn(&Request, &Supervisor) -> Result<Finished> + Sync),
}

impl Executor for Local<'_> {
    fn choose(&self, _: &Plan, tasks: &[TaskId]) -> Vec<TaskId> {
        tasks.to_vec()
    }

    fn serve(&self, requests: Receiver<Request>, supervisor: &Supervisor) -> Result<()> {
        let requests = Mutex::new(requests);
        let next = || requests.lock().expect("receiving cannot panic").recv();
        let serve_one_by_one = || {
            while let Ok(request) = next() {
                let ended = catch_unwind(AssertUnwindSafe(|| (self.work)(&request, supervisor)));
                let ended = ended.unwrap_or_else(|_| Err(anyhow!(super::CRASHED)));
                supervisor.report(Report::Ended(request.task, ended));
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..self.threads {
                scope.spawn(serve_one_by_one);
            }
            serve_one_by_one();
        });
        Ok(())
    }
}
