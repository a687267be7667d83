//! The threads that take tasks from the queue.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use respline_stage::{Context, Cores, Stopped};

use super::execute::{compute, execute};
use super::progress::Progress;
use super::queue::{Entry, Queue, Room};
use super::results::{Done, Prepared, Results};
use super::slurm::{self, Needs, Parcel, Shipment};
use super::{Options, Outcome, memory_needed};
use crate::audit::{FileChange, compare_outputs};
use crate::store::{Damaged, Hash, Record};

/// What one pass over the missing tasks came to.
#[derive(Default)]
pub struct Pass {
    pub outcomes: Vec<(usize, Outcome)>,
    /// Whether a task met a damaged blob. Another pass then makes that blob again.
    pub found_damage: bool,
}

struct Workers<'a> {
    results: &'a Results<'a>,
    options: &'a Options,
    forced: &'a (dyn Fn(usize) -> bool + Sync),
    /// Whether each task goes to the cluster.
    shipped: &'a [bool],
    memory: u64,
    cores: Arc<Cores>,
    progress: Progress<'a>,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    queue: Queue,
    claims: HashMap<Hash, Claim>,
    pass: Pass,
    halted: bool,
}

/// Tasks with one key run once. The first claims the key, and the others share its fate.
enum Claim {
    Working { followers: Vec<usize> },
    Done { done: Arc<Done>, ran: bool },
    Failed(Arc<str>),
    Differs(Arc<[FileChange]>),
}

/// A rerun that gave other bytes.
#[derive(Debug)]
struct Differs(Arc<[FileChange]>);

impl std::fmt::Display for Differs {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("it gave other bytes than before")
    }
}

impl std::error::Error for Differs {}

pub fn run(
    results: &Results,
    missing: &[usize],
    shipped: &[bool],
    forced: &(dyn Fn(usize) -> bool + Sync),
    options: &Options,
    memory: u64,
) -> Result<Pass> {
    let plan = results.plan;
    let mut entries: Vec<Option<Entry>> = plan.tasks.iter().map(|_| None).collect();
    for &task in missing {
        let cost = plan.tasks[task].parameters.cost();
        let needs = Room {
            threads: plan.spec(plan.tasks[task].stage).resources.threads,
            bytes: memory_needed(plan, task, cost),
            gpus: plan.gpus(task),
        };
        let needs = if shipped[task] {
            Room::default()
        } else {
            needs
        };
        let parents = plan
            .parents(task)
            .filter(|&parent| results.get(parent).is_none())
            .collect();
        entries[task] = Some(Entry {
            parents,
            seconds: cost.seconds,
            needs,
        });
    }
    let threads = options.jobs.min(missing.len());
    let queue = Queue::new(
        entries,
        Room {
            threads: options.jobs,
            bytes: memory,
            gpus: options.gpu_slots,
        },
    );
    let cluster = options.slurm.as_ref().filter(|_| shipped.contains(&true));
    let workers = Workers {
        results,
        options,
        forced,
        shipped,
        memory,
        cores: Arc::new(Cores {
            count: options.jobs,
            ..Cores::default()
        }),
        progress: Progress::new(plan, missing, cluster.is_none().then_some(threads)),
        state: Mutex::new(State {
            queue,
            claims: HashMap::new(),
            pass: Pass::default(),
            halted: false,
        }),
        changed: Condvar::new(),
    };
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()?;
    let ((alive, ended), (to_cluster, arrivals)) = (channel::<()>(), channel());
    let driven = std::thread::scope(|scope| {
        let (workers, progress) = (&workers, &workers.progress);
        let driver = cluster.map(|site| {
            scope.spawn(move || {
                let driven = slurm::drive(site, results.store, options, arrivals, workers);
                // After an error or Ctrl-C, the workers would wait for its tasks for ever.
                workers.lock().halted = true;
                workers.changed.notify_all();
                driven
            })
        });
        scope.spawn(move || {
            while ended.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) {
                progress.tick();
            }
        });
        // A broadcast job cannot be stolen, so a task that waits for a library's threads never starts another task meanwhile.
        pool.broadcast(|_| workers.work(&to_cluster));
        drop(to_cluster);
        let driven = driver.map(|driver| driver.join().expect("the driver does not panic"));
        drop(alive);
        driven
    });
    workers.progress.finish();
    driven.transpose()?;
    Ok(std::mem::take(&mut workers.lock().pass))
}

impl Workers<'_> {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no stage runs under this lock")
    }

    fn work(&self, cluster: &Sender<Shipment>) {
        while let Some(task) = self.next() {
            match self.results.prepare(task) {
                Ok(prepared) => self.claim(task, prepared, cluster),
                Err(error) => self.settle(task, None, Err(error)),
            }
            self.changed.notify_all();
        }
    }

    /// Waits for a task, or returns `None` when there will be no more.
    fn next(&self) -> Option<usize> {
        let mut state = self.lock();
        while !state.halted && !self.options.interrupt.load(Relaxed) {
            match state.queue.start() {
                None if !state.queue.is_idle() => {
                    state = self
                        .changed
                        .wait(state)
                        .expect("no stage runs under this lock")
                }
                task => {
                    self.count_busy(&state);
                    return task;
                }
            }
        }
        None
    }

    fn count_busy(&self, state: &State) {
        self.cores
            .busy
            .store(self.cores.count - state.queue.free_threads(), Relaxed);
    }

    fn claim(&self, task: usize, prepared: Prepared, cluster: &Sender<Shipment>) {
        let (key, forced) = (prepared.key, (self.forced)(task));
        let mut state = self.lock();
        let shared = match state.claims.get_mut(&key) {
            Some(Claim::Working { followers }) => {
                followers.push(task);
                return state.queue.stop(task, false);
            }
            Some(Claim::Done { done, ran }) if *ran || !forced => Some(Ok((done.clone(), false))),
            Some(Claim::Failed(message)) => Some(Err(anyhow::anyhow!(message.clone()))),
            Some(Claim::Differs(changes)) => Some(Err(Differs(changes.clone()).into())),
            _ => None,
        };
        if shared.is_none() {
            state.claims.insert(
                key,
                Claim::Working {
                    followers: Vec::new(),
                },
            );
        }
        drop(state);
        match shared {
            Some(result) => self.settle(task, None, result),
            None if self.shipped[task] => {
                if let Some(result) = self.ship(task, prepared, forced, cluster).transpose() {
                    self.settle(task, Some(key), result.map(|done| (done, false)));
                }
            }
            None => self.settle(task, Some(key), self.obtain(task, prepared, forced)),
        }
    }

    /// Hands the task to the cluster, unless the cache has its result by now.
    fn ship(
        &self,
        task: usize,
        prepared: Prepared,
        forced: bool,
        cluster: &Sender<Shipment>,
    ) -> Result<Option<Arc<Done>>> {
        let (plan, key, cost) = (self.results.plan, prepared.key, prepared.job.cost);
        if !forced && let Some(record) = self.results.store.lookup(key)? {
            return Ok(Some(Arc::new(record.into())));
        }
        let seconds = plan
            .spec(plan.tasks[task].stage)
            .command
            .is_none()
            .then_some(cost.seconds);
        let parcel = Parcel::pack(self.results, task, prepared, forced)?;
        let shipment = Shipment {
            task,
            key,
            parcel,
            needs: Needs::of(plan, task, cost),
            seconds,
            losses: 0,
        };
        Ok(cluster
            .send(shipment)
            .map(|()| None)
            .map_err(|_| Stopped::Interrupted)?)
    }

    /// The task's result, and whether it had to run.
    fn obtain(&self, task: usize, prepared: Prepared, forced: bool) -> Result<(Arc<Done>, bool)> {
        // Another process may be running the same task. Its result is there by the time the claim is ours.
        let _claim = (!self.options.recheck)
            .then(|| {
                self.results
                    .store
                    .claim(prepared.key, &self.options.interrupt)
            })
            .transpose()?;
        if !forced && let Some(record) = self.results.store.lookup(prepared.key)? {
            return Ok((Arc::new(record.into()), false));
        }
        let plan = self.results.plan;
        let needed = memory_needed(plan, task, prepared.job.cost);
        ensure!(
            needed <= self.memory,
            "it {}",
            super::shortage(needed, self.memory)
        );
        let resources = plan.spec(plan.tasks[task].stage).resources;
        let context = Arc::new(
            Context::new(
                prepared.job.files.clone(),
                self.options.interrupt.clone(),
                resources.time.map(|limit| Instant::now() + limit),
            )
            .on(self.cores.clone(), resources.threads, prepared.gpu),
        );
        let inputs = self.results.inputs(task);
        self.progress.start(task, context.clone());
        if let Some(done) = self.results.get(task).filter(|_| self.options.recheck) {
            let changes = compare_outputs(
                &self.results.files(task),
                &compute(&prepared, &inputs, &context)?,
            )?;
            return if changes.is_empty() {
                Ok((done.clone(), true))
            } else {
                Err(Differs(changes.into()).into())
            };
        }
        let record = execute(
            self.results.store,
            prepared,
            &inputs,
            self.results.provenance(task),
            &context,
        );
        for warning in context.warnings() {
            self.progress.warn(task, &warning);
        }
        Ok((Arc::new(record?.into()), true))
    }

    /// Records how `task` ended. `claimed` is its key if it holds the claim.
    fn settle(&self, task: usize, claimed: Option<Hash>, result: Result<(Arc<Done>, bool)>) {
        let mut state = self.lock();
        let mut seconds = 0.0;
        let (outcome, claim) = match result {
            Ok((done, ran)) => {
                self.results.set(task, done.clone());
                seconds = done.seconds;
                (
                    if ran { Outcome::Ran } else { Outcome::Cached },
                    Some(Claim::Done { done, ran }),
                )
            }
            Err(error) if error.is::<Damaged>() => {
                state.pass.found_damage = true;
                (Outcome::Skipped, None)
            }
            Err(error) if error.downcast_ref() == Some(&Stopped::Interrupted) => {
                (Outcome::Skipped, None)
            }
            Err(error) => match error.downcast() {
                Ok(Differs(changes)) => (
                    Outcome::Differs(changes.clone()),
                    Some(Claim::Differs(changes)),
                ),
                Err(error) => {
                    state.halted |= !self.options.keep_going;
                    let message: Arc<str> = format!("{error:#}").into();
                    (
                        Outcome::Failed(message.clone()),
                        Some(Claim::Failed(message)),
                    )
                }
            },
        };
        // A task that is to be tried again leaves its claim open, and its followers wait for the next pass with it.
        if let Some((key, claim)) = claimed.zip(claim)
            && let Some(Claim::Working { followers }) = state.claims.insert(key, claim)
        {
            followers
                .into_iter()
                .for_each(|follower| state.queue.offer(follower));
        }
        state
            .queue
            .stop(task, matches!(outcome, Outcome::Ran | Outcome::Cached));
        self.count_busy(&state);
        state.pass.outcomes.push((task, outcome.clone()));
        drop(state);
        self.progress.end(task, &outcome, seconds);
    }
}

impl slurm::Sender for Workers<'_> {
    fn settle(&self, shipment: &Shipment, result: Result<(Record, bool, Vec<String>)>) {
        for warning in result.iter().flat_map(|(.., warnings)| warnings) {
            self.progress.warn(shipment.task, warning);
        }
        let result = result.map(|(record, ran, _)| (Arc::new(record.into()), ran));
        Workers::settle(self, shipment.task, Some(shipment.key), result);
        self.changed.notify_all();
    }

    fn halted(&self) -> bool {
        self.lock().halted
    }

    fn say(&self, line: &str) {
        self.progress.print(&crate::problem::printable(line));
    }
}
