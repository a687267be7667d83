//! Draws trials at random, computes them again, and holds them to the lock.

use std::cell::RefCell;
use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::tasks::Originals;
use super::{Bench, Check, Judge, Judgement, Topic, Verdict, VolatileMatches};
use crate::audit::Query;
use crate::hash::Hash;
use crate::plan::{Plan, TaskId, TaskSet};
use crate::results::{Expected, Results};
use crate::run::lists_behind;
use crate::store::{Lock, LockedRun};

/// The lock's times are of another machine, so the clock is read after each such share of the budget.
const BATCH_SHARE: f64 = 0.1;
/// What a task costs the engine, which its own time leaves out.
const OVERHEAD_SECONDS: f64 = 0.002;

pub(super) fn check(
    bench: &Bench,
    query: &Query,
    lock: &Lock,
    judge: &Judge,
    left_out: &RefCell<VolatileMatches>,
    budget: Duration,
    seed: u64,
) -> Result<Check> {
    let clock = Instant::now();
    let plan = settled_plan(bench, query)?;
    let among = plan.with_ancestors(query.tasks(plan, &bench.store)?);
    let mut urn = Urn::new(plan, lock, &among, seed)?;
    let of = urn.left.len();
    let originals = Originals::new(lock, judge);
    let jobs = bench.options.limits.jobs as f64;
    let mut findings = Vec::new();
    while let Some(left) = budget.checked_sub(clock.elapsed()) {
        let left = left.as_secs_f64();
        let mut batch = Vec::new();
        let mut planned = 0.0;
        while planned < left.min(BATCH_SHARE * budget.as_secs_f64())
            && let Some((run, seconds)) = urn.draw(left - planned)
        {
            planned += (seconds + OVERHEAD_SECONDS) / jobs;
            batch.push(run);
        }
        if batch.is_empty() {
            break;
        }
        let select = |_: &Plan| Ok(batch.iter().map(|run| run.task).collect());
        let judge_all = |results: &Results, _: &[TaskId]| {
            left_out.borrow_mut().add(results)?;
            let finding = |run: &Run| {
                let judgement = match results.get(run.task) {
                    Some(_) => originals.judge(results, run.task, Some(run.locked))?,
                    None => Judgement(Verdict::NotMade, None),
                };
                Ok(judgement.on_task(plan, run.task))
            };
            batch.iter().map(finding).collect::<Result<Vec<_>>>()
        };
        findings.extend(bench.compute(plan, select, judge_all)?);
    }
    ensure!(
        !findings.is_empty(),
        "no trial is expected to end within that time, so nothing was compared"
    );
    let seconds = clock.elapsed().as_secs_f64();
    Ok(Check {
        topic: Topic::Sample { seed, of, seconds },
        findings,
    })
}

/// Makes the lists that decide which tasks the targets have.
fn settled_plan(bench: &Bench, query: &Query) -> Result<&'static Plan> {
    let mut plan = bench.plan()?;
    // Each round settles at least one stage, unless its list can give no tasks.
    for _ in plan.stages.ids() {
        let lists = lists_behind(plan, &query.tasks(plan, &bench.store)?);
        if lists.is_empty() {
            break;
        }
        bench.compute(plan, |_| Ok(lists.clone()), |_, _| Ok(()))?;
        plan = bench.plan()?;
    }
    Ok(plan)
}

struct Run<'a> {
    task: TaskId,
    locked: LockedRun<'a>,
}

/// The locked runs among some tasks, in a random order.
struct Urn<'a> {
    plan: &'a Plan,
    expected: Expected<'a>,
    /// Those not drawn yet. The next is last.
    left: Vec<Run<'a>>,
    /// The drawn runs, and all behind them.
    computed: HashSet<TaskId>,
}

impl<'a> Urn<'a> {
    fn new(plan: &'a Plan, lock: &'a Lock, among: &TaskSet, seed: u64) -> Result<Self> {
        let mut left = Vec::new();
        for id in plan.stages.ids() {
            let stage = &plan.stages[id];
            let Some(locked) = lock.stages.get(&stage.name) else {
                continue;
            };
            let is_wanted = !locked.runs.is_empty() && stage.tasks.iter().any(|task| among[task]);
            ensure!(
                !is_wanted || Expected::locked(plan, lock, id).is_some(),
                "the lock file has other tasks of `{}`, so nothing was compared; `respline lock \
                 --run` renews it",
                stage.name
            );
            let runs = stage.tasks.iter().zip(locked.runs());
            let runs = runs.filter(|&(task, _)| among[task]);
            left.extend(runs.filter_map(|(task, run)| Some(Run { task, locked: run? })));
        }
        ensure!(
            !left.is_empty(),
            "the lock file lists no trial behind the targets; use `--recompute`"
        );
        left.sort_by_cached_key(|run| {
            let name = plan.describe(run.task);
            *Hash::of_pieces([&seed.to_le_bytes()[..], name.as_bytes()]).as_bytes()
        });
        Ok(Self {
            plan,
            expected: Expected::from_lock(plan, lock),
            left,
            computed: HashSet::new(),
        })
    }

    /// The next run that should take at most `seconds`, with what it needs, and that time. Those
    /// that it passes over are not drawn later.
    fn draw(&mut self, seconds: f64) -> Option<(Run<'a>, f64)> {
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
