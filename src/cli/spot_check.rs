//! `verify --recompute` and `verify --sample`, which compute in an empty cache and publish nothing.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use super::terminal::duration;
use super::verify::{Check, describe};
use super::{Global, Targets, print};
use crate::audit::{Sample, Tolerance, Verdict, compare_outputs_with_lock, no_longer_published};
use crate::disk::ScratchFolder;
use crate::plan::{Plan, TaskId};
use crate::problem::Problem;
use crate::results::Results;
use crate::run::{self, Limits, Options};
use crate::store::{Lock, Store};

/// The lock's times are of another machine, so the clock is read after each such share of the budget.
const BATCH_SHARE: f64 = 0.1;
/// What a task costs the engine, which its own time leaves out.
const OVERHEAD_SECONDS: f64 = 0.002;

pub struct SpotCheck<'a> {
    plan: &'static Plan,
    targets: &'a Targets,
    lock: Lock,
    options: Options<'a>,
    tolerance: Tolerance,
    store: Arc<Store>,
    /// It holds `store`, and goes when the check ends.
    _folder: ScratchFolder,
}

impl<'a> SpotCheck<'a> {
    pub fn new(
        global: &Global,
        targets: &'a Targets,
        limits: Limits,
        tolerance: Tolerance,
    ) -> Result<Self> {
        if global.overrides().is_variant() {
            let message = "the lock file describes the pipeline as written, so this check takes \
                           no `--profile` or `--set`";
            return Err(Problem::new(message).into());
        }
        global.check_device()?;
        let scratch = limits.scratch.clone().unwrap_or_else(std::env::temp_dir);
        fs_err::create_dir_all(&scratch)?;
        let folder = ScratchFolder::within(&scratch)?;
        let store = Arc::new(Store::open(
            &folder.path().join("cache"),
            global.monitor.clone(),
        )?);
        let plan = global.plan_from(|| Ok(store.clone()))?;
        let Some(lock) = Lock::read(plan.pipeline.root_file())? else {
            let problem = Problem::new("there is no lock file to compare with");
            return Err(problem
                .hint("`respline lock` writes one, after a run")
                .into());
        };
        Ok(Self {
            plan,
            targets,
            lock,
            options: Options::local(limits),
            tolerance,
            store,
            _folder: folder,
        })
    }

    pub fn recompute(&self) -> Result<Check> {
        let findings = RefCell::new(Vec::new());
        self.compute(
            |plan| self.comparable_targets(plan),
            |results, _| {
                let mut found = compare_outputs_with_lock(results, &self.lock, self.tolerance)?;
                if self.targets.names.is_empty() {
                    found.extend(no_longer_published(results.plan, &self.lock));
                }
                findings.replace(found);
                Ok(())
            },
        )?;
        let findings = findings.into_inner();
        ensure!(
            !findings.is_empty(),
            "the targets publish no file, so nothing was compared"
        );
        let (worst, lines) = describe(&findings);
        Ok(Check {
            lines,
            json: json!({"verdict": worst, "files": findings}),
            failed: worst == Verdict::Differs,
        })
    }

    /// A named target must be compared itself, and not only what lies behind it.
    fn comparable_targets(&self, plan: &Plan) -> Result<Vec<TaskId>> {
        let tasks = self.targets.select(plan, &self.store)?;
        for &task in tasks.iter().filter(|_| !self.targets.names.is_empty()) {
            let stage = plan.stage_of(task);
            ensure!(
                stage.publish.is_some() && !stage.volatile,
                "`{}` is not published, or is volatile, so the lock has no file of it and nothing \
                 was compared; `--sample` checks runs",
                stage.name
            );
        }
        Ok(tasks)
    }

    /// Makes the lists that decide which tasks there are, and plans again.
    fn settle(&mut self, global: &Global) -> Result<()> {
        // Each round settles at least one stage, unless its list can give no tasks.
        for _ in self.plan.stages.ids() {
            let lists = run::lists_behind(self.plan, &self.targets.select(self.plan, &self.store)?);
            if lists.is_empty() {
                break;
            }
            self.compute(|_| Ok(lists.clone()), |_, _| Ok(()))?;
            self.plan = global.plan_from(|| Ok(self.store.clone()))?;
        }
        Ok(())
    }

    pub fn sample(mut self, global: &Global, budget: Duration, seed: Option<u64>) -> Result<Check> {
        let clock = Instant::now();
        let seed = seed.unwrap_or_else(crate::clock::now);
        self.settle(global)?;
        let plan = self.plan;
        let among = self.targets.needed(plan, &self.store)?;
        let changed = Sample::changed_stages(plan, &self.lock, &among);
        ensure!(
            changed.is_empty(),
            "the lock file has other tasks of `{}`, so nothing was compared; `respline run` and \
             `respline lock` renew it",
            changed.join("`, `")
        );
        let mut sample = Sample::new(plan, &self.lock, &among, seed);
        let size = sample.size();
        ensure!(
            size > 0,
            "the lock file lists no run behind the targets, as none of release 2df94f6 does; \
             use `--recompute`"
        );

        let jobs = self.options.limits.jobs as f64;
        let mut verdicts = Vec::new();
        while let Some(left) = budget.checked_sub(clock.elapsed()) {
            let mut batch = Vec::new();
            let mut planned = 0.0;
            while planned < (BATCH_SHARE * budget.as_secs_f64()).min(left.as_secs_f64())
                && let Some((run, seconds)) = sample.draw(left.as_secs_f64() - planned)
            {
                planned += (seconds + OVERHEAD_SECONDS) / jobs;
                batch.push(run);
            }
            if batch.is_empty() {
                break;
            }
            let tasks = Vec::from_iter(batch.iter().map(|run| run.task));
            self.compute(|_| Ok(tasks.clone()), |_, _| Ok(()))?;
            let results = Results::require(plan, &self.store, &tasks)?;
            for run in batch {
                verdicts.push((run.task, run.judge(&results, self.tolerance)?));
            }
        }
        ensure!(
            !verdicts.is_empty(),
            "no run is expected to end within that time, so nothing was compared"
        );
        Ok(self.describe_sample(&verdicts, size, seed, clock.elapsed()))
    }

    fn compute(
        &self,
        select: impl Fn(&Plan) -> Result<Vec<TaskId>>,
        finish: impl Fn(&Results, &[TaskId]) -> Result<()>,
    ) -> Result<()> {
        let ended = run::compute(self.plan, &self.store, select, &self.options, finish)?;
        self.store.monitor.proceed()?;
        ended.insist()
    }

    fn describe_sample(
        &self,
        verdicts: &[(TaskId, Verdict)],
        size: usize,
        seed: u64,
        time: Duration,
    ) -> Check {
        let plan = self.plan;
        let count = |wanted| verdicts.iter().filter(|(_, it)| *it == wanted).count();
        let [same, near, other] =
            [Verdict::Identical, Verdict::Plausible, Verdict::Differs].map(count);
        let changed = || verdicts.iter().filter(|(_, it)| *it != Verdict::Identical);
        let line =
            |&(task, verdict): &_| format!("{}: {}", print::word(verdict), plan.describe(task));
        let mut lines = Vec::from_iter(changed().map(line));
        lines.push(format!(
            "sample: {} of {size} runs in {}, with seed {seed}: {same} identical, {near} whose \
             summaries agree, {other} different",
            verdicts.len(),
            duration(time.as_secs_f64())
        ));
        let entry = |&(task, verdict): &(TaskId, Verdict)| json!({"stage": plan.stage_of(task).name, "axes": plan.axes(task), "verdict": verdict});
        Check {
            lines,
            json: json!({"seed": seed, "of": size, "runs": Vec::from_iter(verdicts.iter().map(entry))}),
            failed: other > 0,
        }
    }
}
