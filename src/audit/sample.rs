//! Single runs in the lock: writing them down, and drawing some at random to compute again.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use rayon::prelude::*;

use super::numbers::{Numbers, is_picture};
use super::{Tolerance, Verdict};
use crate::hash::Hash;
use crate::plan::{Plan, StageId, TaskId, TaskSet};
use crate::results::{Expected, Results, parameters_hash, tasks_hash};
use crate::store::{Lock, LockedRun, LockedStage};

/// A column that is this small is rounding error, and hardly counts in a checksum.
const NEGLIGIBLE: f64 = 1e-6;

/// What the lock keeps of each stage that has a result.
pub(super) fn locked_stages(results: &Results) -> Result<BTreeMap<String, LockedStage>> {
    let plan = results.plan;
    let mut stages = BTreeMap::new();
    for id in plan.stages.ids() {
        let stage = &plan.stages[id];
        let tasks = Vec::from_iter(stage.tasks.iter());
        let times = tasks
            .iter()
            .filter_map(|&task| Some(results.get(task)?.seconds));
        let times = Vec::from_iter(times);
        if times.is_empty() {
            continue;
        }
        let checksum_of = |&task: &TaskId| {
            results
                .get(task)
                .map(|_| checksum(results, task))
                .transpose()
        };
        let checksums: Vec<_> = match plan.spec(id).kind.makes_runs && !stage.volatile {
            true => tasks.par_iter().map(checksum_of).collect::<Result<_>>()?,
            false => Vec::new(),
        };
        let digests = Vec::from_iter(
            tasks
                .iter()
                .map(|&task| Some(results.get(task)?.digest.short())),
        );
        let run = |index: usize| {
            Some(LockedRun {
                digest: digests[index].as_ref()?,
                checksum: checksums[index]?,
                seconds: results.get(tasks[index])?.seconds,
            })
        };
        let runs = Vec::from_iter((0..checksums.len()).map(run));
        let mean = times.iter().sum::<f64>() / times.len() as f64;
        let locked = LockedStage::new(tasks_hash(plan, id), parameters_hash(plan, id), mean, &runs);
        stages.insert(stage.name.clone(), locked);
    }
    Ok(stages)
}

/// One number for a run's outputs, which rounding error hardly moves. It moves by about δ if a
/// column grows by the share δ, and far if rows or columns change places, or any text changes.
fn checksum(results: &Results, task: TaskId) -> Result<f64> {
    let mut terms = Vec::new();
    for output in results.done(task).for_people() {
        let read = || results.store.read_blob(output.blob());
        match Numbers::read(&output.name, output.size, read)? {
            Some(numbers) => {
                terms.extend([numbers.rest, numbers.layout].map(as_fraction));
                terms.extend(numbers.series.values().map(|values| of_column(values)));
            }
            // A picture changes with the last digits of what it shows.
            None if is_picture(&output.name) => {}
            None => terms.push(as_fraction(output.hash)),
        }
    }
    Ok(weighted(&terms))
}

/// The logarithm of its mean size, and where in it that size lies, with its signs.
fn of_column(values: &[f64]) -> f64 {
    let finite = values.iter().filter(|value| value.is_finite());
    let shares = Vec::from_iter(finite.map(|value| value / values.len() as f64));
    let size = NEGLIGIBLE + shares.iter().map(|share| share.abs()).sum::<f64>();
    size.ln() + weighted(&shares) / size
}

/// A sum with weights from ½ to 1½, of which no two are alike.
fn weighted(terms: &[f64]) -> f64 {
    let weight = |place: usize| 0.5 + (place as f64 * std::f64::consts::GOLDEN_RATIO).fract();
    let places = terms.iter().enumerate();
    places.map(|(place, term)| weight(place) * term).sum()
}

fn as_fraction(hash: Hash) -> f64 {
    let [a, b, c, d, ..] = *hash.as_bytes();
    f64::from(u32::from_le_bytes([a, b, c, d])) / f64::from(u32::MAX)
}

/// The locked runs among some tasks, in a random order.
pub struct Sample<'a> {
    plan: &'a Plan,
    expected: Expected<'a>,
    /// Those not drawn yet. The next is last.
    left: Vec<Drawn<'a>>,
    /// The drawn runs, and all behind them.
    computed: HashSet<TaskId>,
}

impl<'a> Sample<'a> {
    pub fn new(plan: &'a Plan, lock: &'a Lock, among: &TaskSet, seed: u64) -> Self {
        let mut left = Vec::new();
        for stage in plan.stages.ids() {
            if let Some(locked) = Expected::locked(plan, lock, stage) {
                let runs = plan.stages[stage].tasks.iter().zip(locked.runs());
                let runs = runs.filter(|&(task, _)| among[task]);
                left.extend(runs.filter_map(|(task, run)| Some(Drawn { task, locked: run? })));
            }
        }
        left.sort_by_cached_key(|run| {
            let name = plan.describe(run.task);
            *Hash::of_pieces([&seed.to_le_bytes()[..], name.as_bytes()]).as_bytes()
        });
        Self {
            plan,
            expected: Expected::from_lock(plan, lock),
            left,
            computed: HashSet::new(),
        }
    }

    /// The stages of runs among those tasks that the lock has other tasks of.
    pub fn changed_stages(plan: &'a Plan, lock: &Lock, among: &TaskSet) -> Vec<&'a str> {
        let has_changed = |&id: &StageId| {
            let stage = &plan.stages[id];
            let locked = lock.stages.get(&stage.name);
            locked.is_some_and(|locked| locked.runs().next().is_some())
                && stage.tasks.iter().any(|task| among[task])
                && Expected::locked(plan, lock, id).is_none()
        };
        let changed = plan.stages.ids().filter(has_changed);
        changed.map(|id| plan.stages[id].name.as_str()).collect()
    }

    /// How many runs there are to draw from.
    pub fn size(&self) -> usize {
        self.left.len()
    }

    /// The next run that should take at most `seconds`, with what it needs, and that time. Those
    /// that it passes over are not drawn later.
    pub fn draw(&mut self, seconds: f64) -> Option<(Drawn<'a>, f64)> {
        while let Some(run) = self.left.pop() {
            let mut needed = HashSet::new();
            let mut pending = vec![run.task];
            while let Some(next) = pending.pop() {
                if !self.computed.contains(&next) && needed.insert(next) {
                    pending.extend(self.plan.parents(next));
                }
            }
            let times = needed
                .iter()
                .filter_map(|&task| self.expected.seconds(task));
            let time: f64 = times.sum();
            if time <= seconds {
                self.computed.extend(needed);
                return Some((run, time));
            }
        }
        None
    }
}

pub struct Drawn<'a> {
    pub task: TaskId,
    locked: LockedRun<'a>,
}

impl Drawn<'_> {
    /// `results` must have it.
    pub fn judge(&self, results: &Results, tolerance: Tolerance) -> Result<Verdict> {
        if results
            .done(self.task)
            .digest
            .hex()
            .starts_with(self.locked.digest)
        {
            return Ok(Verdict::Identical);
        }
        let found = checksum(results, self.task)?;
        // A run of pictures alone has the checksum 0 whatever they show, so a match says nothing.
        let has_numbers = found != 0.0;
        let is_near = (found - self.locked.checksum).abs() <= tolerance.relative;
        Ok(match has_numbers && is_near {
            true => Verdict::Plausible,
            false => Verdict::Differs,
        })
    }
}
