//! The loop that takes requests, submits them, and watches their jobs.
//!
//! A task's end is read from its worker's events. `squeue` is asked seldom, and only to learn of
//! jobs that cannot start or that have died.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::prelude::*;
use respline_stage::Stopped;

use super::Slurm;
use super::array::Array;
use super::batch::Needs;
use super::client::{self, Queue, TimeLimits};
use super::pace::Pace;
use crate::execute::{Action, Finished, Report, Request, Supervisor};
use crate::hash::Hash;
use crate::monitor::Monitor;
use crate::plan::TaskId;
use crate::store::Done;

/// Requests are collected until none has come for this long, or the first has waited that long.
const QUIET: Duration = Duration::from_millis(100);
const COLLECTING: Duration = Duration::from_secs(5);
/// The longest pauses between looks at the workers' events, at the queue, and between refusals.
const EVENTS_PAUSE: Duration = Duration::from_secs(5);
const QUEUE_PAUSE: Duration = Duration::from_secs(15);
const SUBMIT_PAUSE: Duration = Duration::from_secs(60);
/// How long `squeue` may fail before the run gives up. Its jobs go on, for the next run to find.
const OUTAGE: Duration = Duration::from_secs(600);

/// A task that has been asked for and has not ended.
pub struct Task {
    pub id: TaskId,
    pub action: Arc<Action>,
    pub needs: Needs,
    /// How many of its jobs have ended with nothing to show for it.
    pub losses: u64,
    /// How many have ended with a newer checkpoint.
    pub continuations: u64,
    /// The stamp of its checkpoint before its latest job.
    pub checkpoint: Hash,
}

/// An array with jobs that have not ended.
pub struct Watched {
    pub array: Array,
    pub standing: Standing,
    /// By index.
    pub jobs: BTreeMap<usize, Job>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Submitted,
    /// `sbatch` got no answer, so only `squeue` can tell whether the array exists.
    Unconfirmed,
    /// A driver that has died submitted it.
    Adopted,
}

#[derive(Default)]
pub struct Job {
    pub tasks: Vec<Task>,
    /// When `squeue` first showed it as complete.
    pub completed: Option<Instant>,
    /// Whether its worker has given up, so that its state is worth asking for soon.
    pub is_ending: bool,
}

pub struct Driver<'a> {
    pub slurm: &'a Slurm,
    pub supervisor: &'a Supervisor,
    pub monitor: &'a Monitor,
    /// The tasks that are in no job.
    pub waiting: Vec<Task>,
    pub watched: Vec<Watched>,
    /// The most jobs that Slurm allows in an array, and the most that it will take just now.
    pub array_limit: usize,
    pub array_size: usize,
    pub submit_pace: Pace,
    pub last_submission: Instant,
    /// The reasons for waiting that the user has been told.
    pub told: HashSet<String>,
    /// For each cluster, once they have been needed.
    pub time_limits: HashMap<Option<String>, TimeLimits>,
    /// For each task in an adopted array: the array's name and the job's index.
    orphans: HashMap<Hash, (String, usize)>,
    queue_pace: Pace,
    last_answer: Instant,
    last_reading: Instant,
    has_halted: bool,
}

/// Returns when `requests` has closed and each has ended. Only an interrupt cancels running jobs.
pub fn drive(slurm: &Slurm, requests: &Receiver<Request>, supervisor: &Supervisor) -> Result<()> {
    let mut driver = Driver::new(slurm, supervisor)?;
    let result = driver.run(requests);
    if driver.monitor.is_interrupted() {
        driver.cancel_all();
    }
    result
}

impl Watched {
    pub fn is_wanted(&self) -> bool {
        self.jobs.values().any(|job| !job.tasks.is_empty())
    }
}

impl<'a> Driver<'a> {
    fn new(slurm: &'a Slurm, supervisor: &'a Supervisor) -> Result<Self> {
        let array_limit = client::array_limit(slurm.site.cluster().as_deref())?;
        let mut driver = Self {
            slurm,
            supervisor,
            monitor: &slurm.store.monitor,
            waiting: Vec::new(),
            watched: Vec::new(),
            array_limit,
            array_size: array_limit,
            submit_pace: Pace::up_to(SUBMIT_PAUSE),
            last_submission: Instant::now(),
            told: HashSet::new(),
            time_limits: HashMap::new(),
            orphans: HashMap::new(),
            queue_pace: Pace::up_to(QUEUE_PAUSE),
            last_answer: Instant::now(),
            last_reading: Instant::now(),
            has_halted: false,
        };
        driver.queue_pace.wait();
        for (array, manifest) in Array::orphans(&slurm.store)? {
            let mut jobs = BTreeMap::new();
            for (index, keys) in manifest.keys.into_iter().enumerate() {
                let places = keys
                    .into_iter()
                    .map(|key| (key, (array.name.clone(), index)));
                driver.orphans.extend(places);
                jobs.insert(index, Job::default());
            }
            let standing = Standing::Adopted;
            driver.watched.push(Watched {
                array,
                standing,
                jobs,
            });
        }
        Ok(driver)
    }

    fn run(&mut self, requests: &Receiver<Request>) -> Result<()> {
        while !self.monitor.is_interrupted() {
            let is_open = self.collect(requests);
            if self.supervisor.is_halted() {
                self.halt();
            }
            if self.has_halted {
                for task in std::mem::take(&mut self.waiting) {
                    self.end(&task, Err(Stopped::Interrupted.into()));
                }
            }
            self.submit()?;
            let is_over =
                !is_open && self.waiting.is_empty() && !self.watched.iter().any(Watched::is_wanted);
            if is_over {
                // One last look clears away adopted arrays that have ended.
                self.queue_pace.hurry();
            }
            self.watch()?;
            if is_over {
                break;
            }
        }
        Ok(())
    }

    pub fn end(&self, task: &Task, result: Result<Finished>) {
        self.supervisor.report(Report::Ended(task.id, result));
    }

    /// Takes in new requests, or waits a little. Returns whether more may come.
    fn collect(&mut self, requests: &Receiver<Request>) -> bool {
        let start = Instant::now();
        let mut arrivals = Vec::new();
        let mut is_open = true;
        while is_open && start.elapsed() < COLLECTING {
            match requests.recv_timeout(QUIET) {
                Ok(request) => arrivals.push(request),
                Err(RecvTimeoutError::Timeout) => break,
                Err(RecvTimeoutError::Disconnected) => is_open = false,
            }
        }
        let slurm = self.slurm;
        let look_up = |request: &Request| slurm.look_up_or_fetch(&request.action);
        let found: Vec<_> = arrivals.par_iter().map(look_up).collect();
        for (request, found) in arrivals.into_iter().zip(found) {
            let task = Task {
                id: request.task,
                needs: Needs::of(request.action.resources, request.action.cost),
                checkpoint: slurm.store.checkpoint_stamp(request.action.key),
                action: request.action,
                losses: 0,
                continuations: 0,
            };
            match found.transpose() {
                Some(found) => self.end(&task, found.map(Finished::cached)),
                None => self.take(task),
            }
        }
        is_open
    }

    /// Leaves a task to the adopted job that has it, or else has it wait for a job.
    fn take(&mut self, task: Task) {
        if let Some((name, index)) = self.orphans.remove(&task.action.key)
            && !task.action.forced
            && let Some(watched) = self.watched.iter_mut().find(|one| one.array.name == name)
            && let Some(job) = watched.jobs.get_mut(&index)
        {
            let note = format!("waiting for the Slurm jobs named {name}, from an earlier run");
            if self.told.insert(note.clone()) {
                self.monitor.note(&note);
            }
            job.tasks.push(task);
        } else {
            self.waiting.push(task);
        }
    }

    /// Cancels the jobs that have not started, the first time.
    fn halt(&mut self) {
        if std::mem::replace(&mut self.has_halted, true) {
            return;
        }
        for Watched {
            array, standing, ..
        } in &self.watched
        {
            if *standing != Standing::Adopted
                && let Err(error) = client::cancel_pending(array.cluster.as_deref(), &array.name)
            {
                self.monitor.warn(&format!("{error:#}"));
            }
        }
        self.queue_pace.reset();
    }

    fn watch(&mut self) -> Result<()> {
        let pause = EVENTS_PAUSE.min(self.last_submission.elapsed() / 20);
        if self.last_reading.elapsed() >= pause {
            self.last_reading = Instant::now();
            self.read_events()?;
            self.remove_ended();
        }
        if self.watched.is_empty() {
            self.last_answer = Instant::now();
        } else if self.queue_pace.is_due() {
            match self.list() {
                Ok(queue) => {
                    self.last_answer = Instant::now();
                    self.read_queue(&queue)?;
                    self.remove_ended();
                }
                Err(error) if self.last_answer.elapsed() > OUTAGE => return Err(error),
                Err(error) => self.monitor.warn(&format!("{error:#}")),
            }
            self.queue_pace.wait();
        }
        Ok(())
    }

    pub fn hasten_listing(&mut self) {
        self.queue_pace.reset();
        self.queue_pace.wait();
    }

    /// Puts off the next `squeue`, so that the controller has caught up with an `sbatch` by then.
    pub fn delay_listing(&mut self) {
        self.queue_pace.wait();
    }

    fn list(&self) -> Result<Queue> {
        let mut by_cluster = BTreeMap::<_, Vec<&str>>::new();
        for Watched { array, .. } in &self.watched {
            let names = by_cluster.entry(array.cluster.as_deref()).or_default();
            names.push(&array.name);
        }
        let mut queue = Queue::new();
        for (cluster, names) in by_cluster {
            queue.extend(client::list(cluster, &names)?);
        }
        Ok(queue)
    }

    fn remove_ended(&mut self) {
        for watched in self
            .watched
            .extract_if(.., |watched| watched.jobs.is_empty())
        {
            watched.array.remove();
        }
    }

    fn cancel_all(self) {
        for Watched { array, .. } in self.watched.into_iter().filter(Watched::is_wanted) {
            match client::cancel(array.cluster.as_deref(), &array.name) {
                Ok(()) => array.remove(),
                Err(error) => self.monitor.warn(&format!(
                    "the jobs named {} may still run: {error:#}",
                    array.name
                )),
            }
        }
    }
}

impl Slurm {
    /// The action's result if the cache has it by now. Otherwise its inputs are fetched and its
    /// environment is installed, since a node may have no network.
    fn look_up_or_fetch(&self, action: &Action) -> Result<Option<Done>> {
        if let Some(done) = action.cached(&self.store)? {
            return Ok(Some(done));
        }
        for input in action.input_files() {
            self.store.fetch(input.blob())?;
        }
        if let Some(environment) = &action.environment {
            environment.provide(&self.store)?;
        }
        Ok(None)
    }
}
