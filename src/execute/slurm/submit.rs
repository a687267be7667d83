//! Putting the waiting tasks into job arrays, and what to do when `sbatch` refuses one.

use std::time::Instant;

use anyhow::Result;
use respline_stage::Stopped;

use super::array::{Array, Build, Manifest};
use super::batch::{self, Needs};
use super::client::Refusal;
use super::driver::{Driver, Job, Standing, Task, Watched};

impl Driver<'_> {
    /// Submits what there is room for.
    pub fn submit(&mut self) -> Result<()> {
        if self.waiting.is_empty() || !self.may_submit() {
            return Ok(());
        }
        let max_jobs = self.slurm.site.max_jobs;
        let wanted = self.watched.iter().filter(|watched| watched.is_wanted());
        let room = max_jobs.saturating_sub(wanted.map(|watched| watched.jobs.len()).sum());
        let estimates = self.waiting.iter().map(|task| (task.needs, task.seconds()));
        let mut batches = batch::batches(estimates, room.max(1));
        // Waiting for more room keeps the calls few and the tasks spread.
        if batches.len() >= room && room < self.waiting.len().min(max_jobs.div_ceil(2)) {
            return Ok(());
        }
        batches.truncate(room);

        let mut unplaced = Vec::from_iter(self.waiting.drain(..).map(Some));
        let alike = batches.chunk_by(|a, b| a.0 == b.0);
        let size = self.array_size;
        for array in alike.flat_map(|batches| batches.chunks(size)) {
            if !self.may_submit() {
                break;
            }
            let tasks_of = |(_, batch): &(Needs, Vec<usize>)| {
                Vec::from_iter(batch.iter().filter_map(|&index| unplaced[index].take()))
            };
            self.submit_array(array[0].0, array.iter().map(tasks_of).collect())?;
        }
        self.waiting.extend(unplaced.into_iter().flatten());
        Ok(())
    }

    fn may_submit(&self) -> bool {
        let is_unconfirmed = |watched: &Watched| watched.standing == Standing::Unconfirmed;
        self.submit_pace.is_due()
            && !self.supervisor.is_halted()
            && !self.monitor.is_interrupted()
            && !self.watched.iter().any(is_unconfirmed)
    }

    fn submit_array(&mut self, needs: Needs, jobs: Vec<Vec<Task>>) -> Result<()> {
        let site = &self.slurm.site;
        let mut array = self.create_array(&jobs)?;
        let longest = jobs.iter().map(Vec::len).max().unwrap_or(1);
        let flags = site.flags_for(needs, longest);
        let submitted = array.submit(jobs.len(), flags, &self.slurm.program);
        self.last_submission = Instant::now();
        let error = match submitted {
            Ok(id) => {
                let tasks: usize = jobs.iter().map(Vec::len).sum();
                let count = jobs.len();
                self.monitor.note(&format!(
                    "submitted {tasks} tasks as Slurm job {id}, an array of {count}"
                ));
                self.array_size = self.array_limit.min(2 * self.array_size);
                self.submit_pace.reset();
                self.start_watching(array, Standing::Submitted, jobs);
                return Ok(());
            }
            Err(error) => error,
        };
        self.submit_pace.wait();
        let refusal = Refusal::of(&error);
        if refusal == Refusal::Unanswered {
            self.monitor
                .warn(&format!("{error:#}; checking whether it took the job"));
            self.start_watching(array, Standing::Unconfirmed, jobs);
            self.delay_listing();
            return Ok(());
        }
        array.remove();
        // Each job of an array counts against a limit, so a smaller array may fit.
        let smaller = jobs.len().div_ceil(2);
        let mut tasks = jobs.into_iter().flatten();
        if refusal == Refusal::Full {
            // With none of our jobs to make room, the wait may have no end.
            if self.told.insert(error.to_string()) || self.watched.is_empty() {
                self.monitor
                    .warn(&format!("{error:#}; waiting to submit again"));
            }
            self.array_size = smaller;
            self.waiting.extend(tasks);
        } else if let Some(first) = tasks.next() {
            // They all ask for the same, so one error serves them all.
            self.end(&first, Err(error));
            tasks.for_each(|task| self.end(&task, Err(Stopped::Interrupted.into())));
        }
        Ok(())
    }

    fn create_array(&self, jobs: &[Vec<Task>]) -> Result<Array> {
        let actions = jobs.iter().map(|job| job.iter().map(|task| &*task.action));
        let keys = actions
            .clone()
            .map(|job| job.map(|action| action.key).collect());
        let manifest = Manifest {
            build: Build::current(),
            keep_going: self.slurm.keep_going,
            scratch: self.slurm.scratch.clone(),
            keys: keys.collect(),
        };
        let actions = Vec::from_iter(actions.map(Vec::from_iter));
        let mut array = Array::create(&self.slurm.store, &manifest, &actions)?;
        array.set_cluster(self.slurm.site.cluster())?;
        Ok(array)
    }

    fn start_watching(&mut self, array: Array, standing: Standing, jobs: Vec<Vec<Task>>) {
        let job = |tasks| Job {
            tasks,
            ..Job::default()
        };
        let jobs = jobs.into_iter().map(job).enumerate().collect();
        self.watched.push(Watched {
            array,
            standing,
            jobs,
        });
    }
}

impl Task {
    /// What a command takes is unknown.
    fn seconds(&self) -> Option<f64> {
        let is_built_in = self.action.kind().is_ok_and(|kind| !kind.is_command());
        is_built_in.then_some(self.action.cost.seconds)
    }
}
