//! One round over the tasks that have to run: takes them from the queue, hands them to executors,
//! and notes how they end. All of this is on one thread.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::ScopedJoinHandle;
use std::time::Duration;

use anyhow::{Result, anyhow};
use respline_stage::{Cores, NeedsMemory, Stopped};

use super::progress::Progress;
use super::queue::{Entry, Queue, Room};
use super::stream::Streaming;
use super::{Options, Outcome, memory, optional};
use crate::execute::{Action, CRASHED, Executor, Finished, Report, Request, Supervisor};
use crate::hash::Hash;
use crate::plan::{TaskId, TaskSet};
use crate::problem::Problem;
use crate::results::{Expected, Prepared, Results};
use crate::store::{Damaged, Done, Shelf};

/// The longest wait for a report, after which progress and interrupts are looked at.
const TICK: Duration = Duration::from_millis(100);

pub struct Round<'a> {
    results: &'a Results<'a>,
    tasks: &'a [TaskId],
    forced: &'a TaskSet,
    options: &'a Options<'a>,
    /// The tasks that go to the cluster.
    elsewhere: TaskSet,
    /// Those whose inputs were there before the round, so that their results have been looked for.
    were_looked_up: TaskSet,
    budget: u64,
}

#[derive(Default)]
pub struct Ending {
    pub outcomes: Vec<(TaskId, Outcome)>,
    /// Whether a task met a damaged blob. Another round then makes that blob again.
    pub found_damage: bool,
}

/// Tasks with one key run once. The first takes the key, and the others share its fate.
enum KeyState {
    Working { followers: Vec<TaskId> },
    Done { done: Arc<Done>, ran: bool },
    Failed(Arc<str>),
}

/// An executor at work on a thread of its own.
struct Service<'scope> {
    requests: Sender<Request>,
    thread: ScopedJoinHandle<'scope, Result<()>>,
    /// The tasks that it has been sent and has not ended, with their keys.
    busy: HashMap<TaskId, Hash>,
}

struct Scheduler<'a> {
    round: &'a Round<'a>,
    supervisor: &'a Supervisor,
    cores: &'a Cores,
    /// The local one, and then the cluster's if any task goes there.
    services: Vec<Service<'a>>,
    queue: Queue,
    key_states: HashMap<Hash, KeyState>,
    /// For each key, the failures after which it was tried again.
    retried: HashMap<Hash, usize>,
    progress: Progress<'a>,
    streaming: Streaming<'a>,
    ending: Ending,
}

impl<'a> Round<'a> {
    /// Fails if one of `tasks` is known to need more memory than the run has.
    pub fn new(
        results: &'a Results,
        tasks: &'a [TaskId],
        forced: &'a TaskSet,
        options: &'a Options,
    ) -> Result<Self, Problem> {
        let plan = results.plan;
        let chosen = options.cluster.map(|cluster| cluster.choose(plan, tasks));
        let elsewhere = plan.set_of(chosen.unwrap_or_default());
        let budget = options.limits.memory.unwrap_or_else(memory::default_budget);
        for &task in tasks.iter().filter(|&&task| !elsewhere[task]) {
            let needed = memory::expected(results, task);
            if needed > budget {
                let message = format!(
                    "{} {}",
                    plan.describe(task),
                    memory::shortage(needed, budget)
                );
                let problem = Problem::at(&plan.spec_of(task).span, message);
                return Err(problem.hint(memory::REMEDY));
            }
        }
        Ok(Self {
            results,
            tasks,
            forced,
            options,
            elsewhere,
            were_looked_up: plan
                .set_of(tasks.iter().copied().filter(|&task| results.is_ready(task))),
            budget,
        })
    }

    /// `cores` is kept told how many threads the local tasks hold.
    pub fn run(&self, local: &dyn Executor, cores: &Cores) -> Result<Ending> {
        self.keep_sources();
        // It is asked now, before the user goes on editing.
        self.results.git();
        let cluster = self
            .options
            .cluster
            .filter(|_| self.elsewhere.contains(&true));
        let threads = cluster.is_none().then_some(self.options.limits.jobs);
        let expected = Expected::new(self.results.plan);
        let (sender, reports) = channel();
        let supervisor = &Supervisor::new(sender);
        std::thread::scope(|scope| {
            let executors = [local].into_iter().chain(cluster);
            let services = executors.map(|executor| {
                let (requests, receiver) = channel();
                Service {
                    requests,
                    thread: scope.spawn(move || executor.serve(receiver, supervisor)),
                    busy: HashMap::new(),
                }
            });
            let scheduler = Scheduler {
                round: self,
                supervisor,
                cores,
                services: services.collect(),
                queue: self.queue(&expected),
                key_states: HashMap::new(),
                retried: HashMap::new(),
                progress: Progress::new(self.results, self.tasks, threads, expected),
                streaming: Streaming::new(self.results),
                ending: Ending::default(),
            };
            scheduler.run(&reports)
        })
    }

    /// Once this has returned, the user may edit the project.
    fn keep_sources(&self) {
        for &task in self.tasks {
            // A file that cannot be kept fails its task, where that is reported.
            let sources = self.results.planned_sources(task);
            sources
                .and_then(|sources| sources.keep(self.results.store))
                .ok();
        }
    }

    fn queue(&self, expected: &Expected) -> Queue {
        let plan = self.results.plan;
        let mut entries = plan.tasks.map(|_| None);
        for &task in self.tasks {
            let needs = Room {
                threads: plan.spec_of(task).resources.threads(),
                bytes: memory::expected(self.results, task),
                gpus: plan.gpus(task),
            };
            let is_missing = |parent: &TaskId| self.results.get(*parent).is_none();
            entries[task] = Some(Entry {
                parents: plan.parents(task).filter(is_missing).collect(),
                seconds: expected
                    .seconds(task)
                    .unwrap_or_else(|| plan.tasks[task].parameters.cost().seconds),
                needs: if self.elsewhere[task] {
                    Room::default()
                } else {
                    needs
                },
            });
        }
        // Counting the GPUs can take a second.
        let needs_gpu = entries.iter().flatten().any(|entry| entry.needs.gpus > 0);
        let room = Room {
            threads: self.options.limits.jobs,
            bytes: self.budget,
            gpus: if needs_gpu {
                self.options.limits.gpu_slots()
            } else {
                0
            },
        };
        Queue::new(entries, room)
    }
}

impl<'a> Scheduler<'a> {
    fn run(mut self, reports: &Receiver<Report>) -> Result<Ending> {
        loop {
            while !self.is_stopping()
                && let Some(task) = self.queue.start()
            {
                self.start(task);
            }
            if self.queue.is_idle() {
                break;
            }
            let busy = self.cores.count - self.queue.free_threads();
            self.cores.busy.store(busy, Relaxed);
            match reports.recv_timeout(TICK) {
                Ok(report) => self.receive(report),
                Err(_) => self.check_services(reports),
            }
            self.progress.tick();
            self.streaming.tick();
        }
        self.progress.finish();
        // Dropping a service's sender lets its executor return.
        let threads = Vec::from_iter(self.services.into_iter().map(|service| service.thread));
        for thread in threads {
            thread
                .join()
                .map_err(|_| anyhow!("an executor: {CRASHED}"))??;
        }
        Ok(self.ending)
    }

    fn service_of(&mut self, task: TaskId) -> &mut Service<'a> {
        let index = if self.round.elsewhere[task] { 1 } else { 0 };
        &mut self.services[index]
    }

    fn is_stopping(&self) -> bool {
        self.supervisor.is_halted() || self.round.results.store.monitor.is_interrupted()
    }

    fn start(&mut self, task: TaskId) {
        let started = catch_unwind(AssertUnwindSafe(|| self.prepare_and_send(task)));
        if let Err(error) = started.unwrap_or_else(|_| Err(anyhow!(CRASHED))) {
            self.end(task, None, Err(error));
        }
    }

    fn prepare_and_send(&mut self, task: TaskId) -> Result<()> {
        let prepared = self.round.results.prepare(task)?;
        let forced = self.round.forced[task];
        match self.key_states.get_mut(&prepared.key) {
            Some(KeyState::Working { followers }) => {
                followers.push(task);
                self.queue.stop(task);
            }
            Some(KeyState::Done { done, ran }) if *ran || !forced => {
                let finished = Finished::cached(done.clone());
                self.end(task, None, Ok(finished));
            }
            Some(KeyState::Failed(message)) => return Err(anyhow!(message.clone())),
            _ => self.send(task, prepared)?,
        }
        Ok(())
    }

    fn send(&mut self, task: TaskId, prepared: Prepared) -> Result<()> {
        let round = self.round;
        let key = prepared.key;
        let results = round.results;
        if results.plan.spec_of(task).is_watched()
            && !round.forced[task]
            && !round.were_looked_up[task]
            && let Some(done) = results.cached(task, &prepared)?
        {
            self.end(task, None, Ok(Finished::cached(done)));
            return Ok(());
        }
        let mut action = Action::new(round.results, task, prepared, round.forced[task])?;
        let used = self.retried.get(&key).copied().unwrap_or(0);
        action.resources.retries = action.resources.retries.saturating_sub(used);
        // A task that declares its memory is taken at its word.
        let is_limited = !round.elsewhere[task] && action.resources.memory.is_none();
        let memory = is_limited.then(|| self.allowance(task));
        if round.options.stream {
            self.streaming.start(task, key);
        }
        let service = self.service_of(task);
        let request = Request {
            task,
            action: Arc::new(action),
            memory,
        };
        service
            .requests
            .send(request)
            .map_err(|_| Stopped::Interrupted)?;
        service.busy.insert(task, key);
        self.key_states.insert(
            key,
            KeyState::Working {
                followers: Vec::new(),
            },
        );
        Ok(())
    }

    /// A task may go a little past what it holds in the queue, so that few have to start again.
    fn allowance(&self, task: TaskId) -> u64 {
        let leeway = self.round.budget / (4 * self.round.options.limits.jobs as u64);
        self.round.budget.min(self.queue.bytes_of(task) + leeway)
    }

    fn receive(&mut self, report: Report) {
        match report {
            Report::Started(task, context) => self.progress.start(task, context),
            Report::Ended(task, result) => {
                let service = self.service_of(task);
                let key = service.busy.remove(&task);
                self.end(task, key, result);
            }
        }
    }

    /// Ends the run if an executor has returned early. Its error comes out when it is joined.
    fn check_services(&mut self, reports: &Receiver<Report>) {
        for index in 0..self.services.len() {
            if self.services[index].thread.is_finished() {
                self.supervisor.halt();
                reports.try_iter().for_each(|report| self.receive(report));
                for (task, key) in std::mem::take(&mut self.services[index].busy) {
                    self.end(task, Some(key), Err(Stopped::Interrupted.into()));
                }
            }
        }
    }

    /// `held_key` is the task's key if it was the one to run it.
    fn end(&mut self, task: TaskId, held_key: Option<Hash>, result: Result<Finished>) {
        self.queue.stop(task);
        let shelf = if result.is_ok() {
            Shelf::Records
        } else {
            Shelf::Failures
        };
        self.streaming.end(task, shelf).ok();
        let (outcome, state) = match result {
            Ok(finished) => self.succeed(task, finished),
            Err(error) => match error.downcast_ref() {
                Some(&NeedsMemory(bytes)) if bytes <= self.round.budget => {
                    // It stopped at the first reservation that failed, and may need more.
                    self.queue
                        .retry_with(task, self.round.budget.min(2 * bytes));
                    return self.release(held_key, None);
                }
                Some(&NeedsMemory(bytes)) => self.fail(format!(
                    "it {}; {}",
                    memory::shortage(bytes, self.round.budget),
                    memory::REMEDY
                )),
                None if self.is_no_fault(&error) => (Outcome::Skipped, None),
                None => match optional::excuse(self.round.results.plan, task, &error) {
                    Some(absent) => {
                        // A task with the same key need not be optional.
                        self.release(held_key, None);
                        (absent, None)
                    }
                    None if self.retry(task, held_key, &error) => return,
                    None => self.fail(format!("{error:#}")),
                },
            },
        };
        // A skipped task keeps its key, so that its followers wait for the next round with it.
        if state.is_some() {
            self.release(held_key, state);
        }
        self.progress.end(task, &outcome);
        self.ending.outcomes.push((task, outcome));
    }

    /// Queues a task that has run and failed again, if it has a try left. On a cluster that is a new
    /// job.
    fn retry(&mut self, task: TaskId, held_key: Option<Hash>, error: &anyhow::Error) -> bool {
        let Results { plan, store, .. } = self.round.results;
        let Some(key) = held_key.filter(|_| !self.is_stopping()) else {
            return false;
        };
        let retries = plan.spec_of(task).resources.retries;
        let used = self.retried.entry(key).or_default();
        if *used >= retries {
            return false;
        }
        *used += 1;
        let message = format!("{error:#}");
        let cause = message.lines().next().unwrap_or_default();
        let (name, tries) = (plan.describe(task), retries + 1);
        store.monitor.note(&format!(
            "{name}: try {used} of {tries} failed, and it runs again: {cause}"
        ));
        self.queue.offer(task);
        self.release(held_key, None);
        true
    }

    fn succeed(&mut self, task: TaskId, finished: Finished) -> (Outcome, Option<KeyState>) {
        let Finished { done, ran } = finished;
        if ran && done.watched.is_some() {
            self.round.results.store.note_just_made(done.key);
        }
        self.round.results.set(task, done.clone());
        self.queue.succeed(task);
        let outcome = if ran { Outcome::Ran } else { Outcome::Cached };
        (outcome, Some(KeyState::Done { done, ran }))
    }

    fn fail(&mut self, message: String) -> (Outcome, Option<KeyState>) {
        if !self.round.options.keep_going {
            self.supervisor.halt();
        }
        let message = Arc::<str>::from(message);
        (
            Outcome::Failed(message.clone()),
            Some(KeyState::Failed(message)),
        )
    }

    /// Whether an error comes from an interrupt or a damaged blob, and not from its task.
    fn is_no_fault(&mut self, error: &anyhow::Error) -> bool {
        self.ending.found_damage |= error.is::<Damaged>();
        error.is::<Damaged>()
            || error.downcast_ref() == Some(&Stopped::Interrupted)
            || self.round.results.store.monitor.is_interrupted()
    }

    /// Replaces the state of a key, and lets those that followed it start again.
    fn release(&mut self, key: Option<Hash>, state: Option<KeyState>) {
        let Some(key) = key else { return };
        if let Some(KeyState::Working { followers }) = self.key_states.remove(&key) {
            followers
                .into_iter()
                .for_each(|task| self.queue.offer(task));
        }
        self.key_states.extend(state.map(|state| (key, state)));
    }
}
