//! Runs what the cache lacks, and publishes.

mod conclude;
mod memory;
mod ownership;
mod progress;
mod publish;
mod queue;
mod scheduler;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};

pub use self::conclude::{conclude, record_only};
pub use self::scheduler::Round;
use crate::environment::Resolving;
use crate::execute::{Executor, Gpus, Local, Machine, Report, Request, Supervisor};
use crate::plan::{PerTask, Plan, TaskId, TaskSet};
use crate::results::Results;
use crate::store::{Damaged, Store};

/// Rounds that may meet damaged blobs before a run gives up.
const MAX_DAMAGED_ROUNDS: usize = 3;

/// How much of this machine a run may use.
#[derive(Clone)]
pub struct Limits {
    pub jobs: usize,
    /// By default, most of what is free.
    pub memory: Option<u64>,
    /// How many GPUs the running tasks may ask for together. By default, as many as there are.
    pub gpu_slots: Option<usize>,
    /// The place among the visible GPUs of the only one to use.
    pub only_gpu: Option<usize>,
    pub scratch: Option<PathBuf>,
}

pub struct Options<'a> {
    pub limits: Limits,
    /// The executor that takes the tasks it chooses. The others run on this machine.
    pub cluster: Option<&'a dyn Executor>,
    pub dry_run: bool,
    /// Run the targets' tasks even if they are cached.
    pub force: bool,
    pub keep_going: bool,
}

#[derive(Clone, PartialEq)]
pub enum Outcome {
    Ran,
    /// Found in the cache, or identical to a task that ran.
    Cached,
    Failed(Arc<str>),
    /// Not tried: the run was dry or stopped, or an input failed.
    Skipped,
}

/// Each task's outcome, with `None` for those that the targets do not need.
pub type Outcomes = PerTask<Option<Outcome>>;

pub fn run(
    plan: &Plan,
    store: &Arc<Store>,
    targets: &[TaskId],
    options: &Options,
) -> Result<Outcomes> {
    let mut needed = plan.with_ancestors(targets.iter().copied());
    let mut forced = plan.set_of(targets.iter().copied().filter(|_| options.force));
    let mut outcomes = needed.map(|&needed| needed.then_some(Outcome::Skipped));

    // A damaged blob shows only when it is read. The next round then checks every blob that it
    // relies on, and computes again what is lost.
    let mut damaged_rounds = 0;
    while damaged_rounds < MAX_DAMAGED_ROUNDS {
        let losses = store.losses();
        let results = Results::look_up_except(plan, store, &needed, &forced, options.resolving())?;
        let mut found_damage = run_missing(&results, &needed, &forced, options, &mut outcomes)?;
        if options.dry_run {
            return Ok(outcomes);
        }
        if store.monitor.is_interrupted() {
            record_only(&results)?;
            return Ok(outcomes);
        }
        // A run leaves its targets' outputs in the cache, even those that it found in a remote.
        found_damage |= results.fetch(targets)? > 0;
        match conclude(&results) {
            Ok(()) if !found_damage => return Ok(outcomes),
            Err(error) if !error.is::<Damaged>() => return Err(error),
            _ => {}
        }
        // Each round may find other blobs that the remote lacks, and has warned of them.
        if store.losses() == losses {
            damaged_rounds += 1;
            store.monitor.warn(if store.has_borrowed() {
                "some outputs were never fetched from the remote, or are damaged; they are \
                 computed again"
            } else {
                "a blob in the cache was damaged; it is set aside and computed again"
            });
        }
        drop_settled(plan, &outcomes, options, &mut needed, &mut forced);
    }
    bail!("blobs in the cache keep turning out damaged; check the disk")
}

/// Runs the `needed` tasks that have no result. Returns whether one met a damaged blob.
fn run_missing(
    results: &Results,
    needed: &TaskSet,
    forced: &TaskSet,
    options: &Options,
    outcomes: &mut Outcomes,
) -> Result<bool> {
    let mut note = |task: TaskId, outcome: Outcome| {
        // What an earlier round ran, this one finds in the cache.
        if outcome != Outcome::Cached || outcomes[task] != Some(Outcome::Ran) {
            outcomes[task] = Some(outcome);
        }
    };
    results
        .known()
        .for_each(|(task, _)| note(task, Outcome::Cached));
    let missing = Vec::from_iter(needed.members().filter(|&task| results.get(task).is_none()));
    if missing.is_empty() {
        return Ok(false);
    }
    let round = Round::new(results, &missing, forced, options)?;
    if options.dry_run {
        return Ok(false);
    }
    results.store.prepare()?;
    let machine = options.limits.machine(results.store)?;
    let perform = |request: &Request, supervisor: &Supervisor| {
        let on_start = |context| supervisor.report(Report::Started(request.task, context));
        machine.perform(&request.action, request.memory, &on_start)
    };
    let local = Local {
        threads: options.limits.jobs.min(missing.len()),
        work: &perform,
    };
    let ending = round.run(&local, &machine.cores)?;
    for (task, outcome) in ending.outcomes {
        note(task, outcome);
    }
    Ok(ending.found_damage)
}

/// Prepares for another round. No task is forced twice or tried again after failing, and once a
/// failure has stopped the run, only what was lost is made again.
fn drop_settled(
    plan: &Plan,
    outcomes: &Outcomes,
    options: &Options,
    needed: &mut TaskSet,
    forced: &mut TaskSet,
) {
    let has_failed = |outcome: &Option<Outcome>| matches!(outcome, Some(Outcome::Failed(_)));
    let has_stopped = !options.keep_going && outcomes.iter().any(has_failed);
    for task in plan.tasks.ids() {
        forced[task] &= outcomes[task] != Some(Outcome::Ran);
        let is_given_up = has_stopped && outcomes[task] == Some(Outcome::Skipped);
        let lacks_input = plan.parents(task).any(|parent| !needed[parent]);
        needed[task] &= !(has_failed(&outcomes[task]) || is_given_up || lacks_input);
    }
}

impl Options<'_> {
    fn resolving(&self) -> Resolving {
        match self.dry_run {
            true => Resolving::Forbidden,
            false => Resolving::Allowed,
        }
    }
}

impl Limits {
    pub fn machine(&self, store: &Arc<Store>) -> Result<Machine> {
        Ok(Machine {
            gpus: Gpus::new(self.only_gpu),
            ..Machine::new(store.clone(), self.jobs, self.scratch.clone())?
        })
    }

    /// A GPU that we cannot find may be of another make, so there is always one slot.
    fn gpu_slots(&self) -> usize {
        let one_for_each = || Gpus::new(self.only_gpu).count().max(1);
        self.gpu_slots.unwrap_or_else(one_for_each)
    }
}
