//! Whether results are what they are said to be. Only what has been checked passes.

mod files;
mod integrity;
mod judge;
mod matches;
mod rerun;
mod sample;
mod tasks;

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use indexmap::IndexMap;
use respline_stage::Cell;
use serde::Serialize;

pub use self::integrity::Integrity;
use self::judge::Judge;
pub use self::judge::Tolerance;
pub use self::matches::VolatileMatches;
use super::lock::refuse_variant;
use super::{FileChange, Project, Query};
use crate::disk::ScratchFolder;
use crate::plan::{PerTask, Plan, TaskId};
use crate::problem::Problem;
use crate::results::Results;
use crate::run::{self, Limits, Options};
use crate::store::{Lock, Store};

/// Where the results to check come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Cache,
    /// The cache, each of whose tasks is also computed again.
    Rerun,
    /// A run in an empty cache.
    Recompute,
    /// The same for some random trials.
    Sample {
        budget: Duration,
        seed: u64,
    },
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Verdict {
    /// All of it is `volatile`. It is no fault, and checks nothing.
    #[serde(rename = "left out")]
    LeftOut,
    #[serde(rename = "identical")]
    Identical,
    /// Only what `volatile` names may differ.
    #[serde(rename = "same but for volatile")]
    Steady,
    /// Every number is, and all the rest is identical.
    #[serde(rename = "within tolerance")]
    Close,
    /// The pipeline as it stands has no result to compare.
    #[serde(rename = "not made")]
    NotMade,
    #[serde(rename = "cannot tell")]
    Unknown,
    #[serde(rename = "differs")]
    Differs,
}

#[derive(Serialize)]
pub struct Finding {
    #[serde(flatten)]
    pub subject: Subject,
    pub verdict: Verdict,
    pub detail: Option<String>,
    /// How a task that ran again has changed its outputs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<FileChange>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Subject {
    File {
        path: PathBuf,
    },
    Task {
        stage: String,
        axes: IndexMap<String, Cell>,
    },
}

/// What a check's findings are about.
#[derive(Clone, Copy)]
pub enum Topic {
    /// The results and the published files, against the lock.
    Lock,
    /// With no lock, the published files against the results.
    Published,
    /// The targets that have no published file to compare, against the lock.
    Unpublished,
    /// The results, against another try.
    Rerun,
    /// Some of `of` trials, against the lock.
    Sample { seed: u64, of: usize, seconds: f64 },
}

pub struct Check {
    pub topic: Topic,
    /// There is at least one.
    pub findings: Vec<Finding>,
}

pub struct Verification {
    /// `None` if the cache was not used.
    pub integrity: Option<Integrity>,
    pub checks: Vec<Check>,
    pub left_out: VolatileMatches,
}

pub fn verify(
    project: &Project,
    query: &Query,
    method: Method,
    tolerance: Tolerance,
    limits: Limits,
) -> Result<Verification> {
    let lock = Lock::read(&project.root_file)?.filter(|_| !project.overrides.is_variant());
    let lock = lock.as_ref();
    let judge = &Judge::new(project, tolerance, lock);
    let left_out = RefCell::<VolatileMatches>::default();
    let report = |integrity, checks| Verification {
        integrity,
        checks,
        left_out: left_out.take(),
    };
    let compare = |results: &Results, targets: &[TaskId]| {
        left_out.borrow_mut().add(results)?;
        let comparison = Comparison {
            results,
            lock,
            judge,
            method,
            is_everything: query.is_everything(),
            unproven: unproven(results, method),
        };
        let topic = lock.map_or(Topic::Published, |_| Topic::Lock);
        let unpublished = Check::of(Topic::Unpublished, comparison.tasks(targets)?);
        let published = Check::of(topic, comparison.files(targets)?);
        Ok(Vec::from_iter(unpublished.into_iter().chain(published)))
    };
    if let Method::Cache | Method::Rerun = method {
        let (plan, store) = (project.plan()?, &project.store);
        let targets = query.tasks(plan, store)?;
        let needed = plan.with_ancestors(targets.iter().copied());
        let integrity = Some(integrity::check(store)?);
        // An audit trusts no stamp.
        std::fs::remove_file(store.index_of(plan.pipeline.identity())).ok();
        let results = Results::look_up(plan, store, &needed)?;
        results.mention_accepted();
        let mut checks = Vec::new();
        if method == Method::Rerun {
            let findings = rerun::check(&results, &needed, judge, limits)?;
            checks.extend(Check::of(Topic::Rerun, findings));
        }
        store.monitor.proceed()?;
        checks.extend(compare(&results, &targets)?);
        return Ok(report(integrity, checks));
    }
    refuse_variant(project, "this check")?;
    let Some(lock) = lock else {
        // A pipeline that is not there is the better explanation.
        project.plan()?;
        let problem = Problem::new("there is no lock file to compare with");
        return Err(problem
            .hint("`respline lock` writes one, after a run")
            .into());
    };
    let bench = Bench::new(project, limits)?;
    let select = |plan: &Plan| query.tasks(plan, &bench.store);
    let checks = match method {
        Method::Sample { budget, seed } => {
            vec![sample::check(
                &bench, query, lock, judge, &left_out, budget, seed,
            )?]
        }
        _ => bench.compute(bench.plan()?, select, compare)?,
    };
    Ok(report(None, checks))
}

/// Holds some results to the lock.
struct Comparison<'a> {
    results: &'a Results<'a>,
    /// Without it, the published files are held to the results.
    lock: Option<&'a Lock>,
    judge: &'a Judge<'a>,
    method: Method,
    /// Whether the targets must account for the whole lock.
    is_everything: bool,
    unproven: PerTask<Option<Judgement>>,
}

/// For each task that rests on a result which nothing has computed, the best that can be said of it.
fn unproven(results: &Results, method: Method) -> PerTask<Option<Judgement>> {
    let plan = results.plan;
    let mut unproven = plan.tasks.map(|_| None);
    for (task, done) in results.known().filter(|_| method == Method::Cache) {
        let own = done.is_accepted.then(|| {
            Verdict::Unknown.because(format!(
                "it rests on {}, which was accepted and not computed; `--rerun` checks that",
                plan.describe(task)
            ))
        });
        let behind = plan.parents(task).find_map(|it| unproven[it].clone());
        unproven[task] = behind.or(own);
    }
    unproven
}

/// An empty cache to compute in. Nothing is published from it, and it goes when this is dropped.
struct Bench<'a> {
    project: &'a Project,
    store: Arc<Store>,
    options: Options<'a>,
    _folder: ScratchFolder,
}

impl<'a> Bench<'a> {
    fn new(project: &'a Project, limits: Limits) -> Result<Self> {
        let scratch = limits.scratch.clone().unwrap_or_else(std::env::temp_dir);
        fs_err::create_dir_all(&scratch)?;
        let folder = ScratchFolder::within(&scratch)?;
        let monitor = project.store.monitor.clone();
        Ok(Self {
            project,
            store: Arc::new(Store::open(&folder.path().join("cache"), monitor)?),
            options: Options::local(limits),
            _folder: folder,
        })
    }

    fn plan(&self) -> Result<&'static Plan> {
        self.project.plan_with(&self.store)
    }

    /// Makes the tasks that `select` gives, none of which may fail, and hands them to `finish`.
    fn compute<T: Default>(
        &self,
        plan: &'static Plan,
        select: impl Fn(&Plan) -> Result<Vec<TaskId>>,
        finish: impl Fn(&Results, &[TaskId]) -> Result<T>,
    ) -> Result<T> {
        let (ended, value) = run::compute(plan, &self.store, select, &self.options, finish)?;
        self.store.monitor.proceed()?;
        ended.insist()?;
        Ok(value.unwrap_or_default())
    }
}

impl Verification {
    pub fn has_passed(&self) -> bool {
        let integrity = self.integrity.as_ref();
        let has_checked = match self.checks.iter().map(Check::verdict).max() {
            Some(worst) => worst != Verdict::LeftOut,
            None => integrity.is_some_and(|it| it.records > 0),
        };
        has_checked
            && integrity.is_none_or(|it| it.damaged.is_empty())
            && self.checks.iter().all(|it| it.verdict() <= Verdict::Close)
    }
}

impl Check {
    fn of(topic: Topic, findings: Vec<Finding>) -> Option<Self> {
        (!findings.is_empty()).then_some(Self { topic, findings })
    }

    /// The worst of its findings.
    pub fn verdict(&self) -> Verdict {
        let verdicts = self.findings.iter().map(|finding| finding.verdict);
        verdicts.max().unwrap_or(Verdict::Unknown)
    }
}

/// A verdict with its reason, which an identical file needs none of.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Judgement(Verdict, Option<String>);

impl Judgement {
    const IDENTICAL: Self = Self(Verdict::Identical, None);

    /// One that would pass gives way to a `doubt`.
    fn unless(self, doubt: &Option<Self>) -> Self {
        let doubt = doubt.clone().filter(|_| self.0 <= Verdict::Close);
        doubt.unwrap_or(self)
    }

    fn on_file(self, path: PathBuf) -> Finding {
        self.on(Subject::File { path })
    }

    fn on_task(self, plan: &Plan, task: TaskId) -> Finding {
        self.on(Subject::Task {
            stage: plan.stage_of(task).name.clone(),
            axes: plan.axes(task),
        })
    }

    fn on(self, subject: Subject) -> Finding {
        Finding {
            subject,
            verdict: self.0,
            detail: self.1,
            outputs: Vec::new(),
        }
    }
}

impl Verdict {
    fn because(self, reason: impl Into<String>) -> Judgement {
        Judgement(self, Some(reason.into()))
    }
}
