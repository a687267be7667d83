//! Runs what the cache lacks, and publishes.

mod conclude;
mod execute;
mod lineage;
mod progress;
mod publish;
mod queue;
mod results;
pub mod slurm;
mod workers;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Result, bail};
use indicatif::HumanBytes;
use respline_stage::Cost;
use rustix::process::{Resource, getrlimit};

pub use self::conclude::conclude;
pub use self::lineage::shared as shared_parameters;
pub use self::progress::duration;
pub use self::publish::hash_of;
pub use self::results::{Results, Stored};
use crate::audit::FileChange;
use crate::cli::say;
use crate::plan::{Plan, Target};
use crate::problem::Problem;
use crate::store::{Damaged, Store};

#[derive(Clone, Default)]
pub struct Options {
    pub jobs: usize,
    /// By default, most of what is free.
    pub memory: Option<u64>,
    /// Tasks that may use the GPU at once.
    pub gpu_slots: usize,
    /// The cluster that takes all but the trivial tasks.
    pub slurm: Option<slurm::Site>,
    pub dry_run: bool,
    /// Run the targets' tasks even if they are cached.
    pub force: bool,
    pub keep_going: bool,
    /// Compare what each task gives with its cached result, and store nothing.
    pub recheck: bool,
    pub interrupt: Arc<AtomicBool>,
}

impl Options {
    pub fn interrupted(&self) -> bool {
        self.interrupt.load(Relaxed)
    }
}

#[derive(Clone)]
pub enum Outcome {
    Ran,
    /// Found in the cache, or identical to a task that ran.
    Cached,
    Failed(Arc<str>),
    /// Not tried: the run was dry or stopped, or an input failed.
    Skipped,
    /// A recheck gave other outputs than the cached ones.
    Differs(Arc<[FileChange]>),
}

/// Returns each task's outcome, with `None` for those that the targets do not need.
pub fn run(
    plan: &Plan,
    store: &Store,
    targets: &[Target],
    options: &Options,
) -> Result<Vec<Option<Outcome>>> {
    let tasks = || {
        targets
            .iter()
            .flat_map(|target| target.tasks.iter().copied())
    };
    let needed = plan.with_ancestors(tasks());
    let mut forced = vec![false; needed.len()];
    tasks().for_each(|task| forced[task] = options.force);
    let mut outcomes: Vec<Option<Outcome>> = needed
        .iter()
        .map(|&needed| needed.then_some(Outcome::Skipped))
        .collect();

    // A damaged blob shows only when it is read. The next pass then checks every blob that it relies on.
    let mut tries = 0;
    while tries < 3 {
        let losses = store.losses();
        let ran: Vec<bool> = outcomes
            .iter()
            .map(|outcome| matches!(outcome, Some(Outcome::Ran)))
            .collect();
        let forced = |task: usize| forced[task] && !ran[task];
        let results = Results::look_up(plan, store, &needed, &forced)?;
        let (found, missing): (Vec<usize>, Vec<usize>) = (0..needed.len())
            .filter(|&task| needed[task])
            .partition(|&task| results.get(task).is_some());
        let mut pass = workers::Pass::default();
        if !missing.is_empty() {
            let memory = options.memory.unwrap_or_else(free_memory);
            let shipped = slurm::shipped(
                plan,
                if options.slurm.is_some() {
                    &missing
                } else {
                    &[]
                },
            );
            check_memory(
                plan,
                missing.iter().copied().filter(|&task| !shipped[task]),
                memory,
            )?;
            if !options.dry_run {
                store.prepare()?;
                pass = workers::run(&results, &missing, &shipped, &forced, options, memory)?;
            }
        }
        for (task, outcome) in found
            .into_iter()
            .map(|task| (task, Outcome::Cached))
            .chain(pass.outcomes)
        {
            if !(ran[task] && matches!(outcome, Outcome::Cached)) {
                outcomes[task] = Some(outcome);
            }
        }
        if options.dry_run {
            return Ok(outcomes);
        }
        // A run leaves its targets' outputs in the cache, even those that it found in a remote.
        pass.found_damage |= !options.interrupted() && results.fetch(&Vec::from_iter(tasks()))? > 0;
        match conclude(&results, !options.interrupted()) {
            Err(error) if !error.is::<Damaged>() => return Err(error),
            Ok(()) if !pass.found_damage || options.interrupted() => return Ok(outcomes),
            // Each pass may find other blobs that the remote lacks.
            _ if store.losses() > losses => continue,
            _ if store.has_borrowed() => say(
                "warning: some outputs were never fetched from the remote, or are damaged; they are computed again",
            ),
            _ => {
                say("warning: a blob in the cache was damaged; it is set aside and computed again")
            }
        }
        tries += 1;
    }
    bail!("blobs in the cache keep turning out damaged; check the disk")
}

/// Computes the cached `tasks` again. One that gives the same bytes counts as having run.
pub fn recheck(
    results: &Results,
    tasks: &[usize],
    options: &Options,
) -> Result<Vec<(usize, Outcome)>> {
    let mut outcomes: BTreeMap<_, _> = tasks.iter().map(|&task| (task, Outcome::Skipped)).collect();
    if !tasks.is_empty() {
        let options = Options {
            recheck: true,
            keep_going: true,
            ..options.clone()
        };
        let (shipped, memory) = (
            slurm::shipped(results.plan, &[]),
            options.memory.unwrap_or_else(free_memory),
        );
        outcomes
            .extend(workers::run(results, tasks, &shipped, &|_| true, &options, memory)?.outcomes);
    }
    Ok(outcomes.into_iter().collect())
}

fn free_memory() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let limit = system
        .cgroup_limits()
        .map_or(u64::MAX, |limits| limits.total_memory);
    // `ulimit -v` caps address space, of which the program and its threads' reserves take a share.
    let address_space = getrlimit(Resource::As)
        .current
        .map_or(u64::MAX, |cap| cap / 2);
    system.available_memory().min(limit).min(address_space) / 10 * 9
}

fn memory_needed(plan: &Plan, task: usize, cost: Cost) -> u64 {
    plan.spec(plan.tasks[task].stage)
        .resources
        .memory
        .unwrap_or(cost.bytes)
}

fn check_memory(
    plan: &Plan,
    tasks: impl Iterator<Item = usize>,
    memory: u64,
) -> Result<(), Problem> {
    for task in tasks {
        let needed = memory_needed(plan, task, plan.tasks[task].parameters.cost());
        if needed > memory {
            let problem = Problem::at(
                &plan.spec(plan.tasks[task].stage).span,
                format!("{} {}", plan.describe(task), shortage(needed, memory)),
            );
            return Err(problem.hint("`--memory` sets what a run may use"));
        }
    }
    Ok(())
}

fn shortage(needed: u64, memory: u64) -> String {
    format!(
        "needs about {} of memory, and this run has {}",
        HumanBytes(needed),
        HumanBytes(memory)
    )
}
