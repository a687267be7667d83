//! Whether results are what they are said to be. Only what has been checked passes.

mod files;
mod integrity;
mod judge;
mod rerun;
mod sample;

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use respline_stage::Cell;
use serde::Serialize;

use self::files::{Evidence, FileCheck};
pub use self::integrity::Integrity;
use self::judge::Judge;
pub use self::judge::Tolerance;
use super::lock::refuse_variant;
use super::{FileChange, Project, Query};
use crate::disk::ScratchFolder;
use crate::plan::{Plan, TaskId};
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
    /// The same for some random runs.
    Sample {
        budget: Duration,
        seed: u64,
    },
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Verdict {
    #[serde(rename = "identical")]
    Identical,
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
    /// The results, against another try.
    Rerun,
    /// Some of `of` runs, against the lock.
    Sample { seed: u64, of: usize, seconds: f64 },
}

pub struct Check {
    pub topic: Topic,
    /// There is at least one.
    pub findings: Vec<Finding>,
}

pub struct Report {
    /// `None` if the cache was not used.
    pub integrity: Option<Integrity>,
    pub checks: Vec<Check>,
}

pub fn verify(
    project: &Project,
    query: &Query,
    method: Method,
    tolerance: Tolerance,
    limits: Limits,
) -> Result<Report> {
    let lock = Lock::read(&project.root_file)?.filter(|_| !project.overrides.is_variant());
    let judge = Judge::new(project, tolerance);
    if let Method::Cache | Method::Rerun = method {
        let limits = (method == Method::Rerun).then_some(limits);
        return check_cache(project, query, lock.as_ref(), &judge, limits);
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
    let check = match method {
        Method::Sample { budget, seed } => {
            sample::check(&bench, query, &lock, &judge, budget, seed)
        }
        _ => recompute(&bench, query, &lock, &judge),
    };
    Ok(Report {
        integrity: None,
        checks: vec![check?],
    })
}

/// With `rerun`, the tasks are computed again within those limits.
fn check_cache(
    project: &Project,
    query: &Query,
    lock: Option<&Lock>,
    judge: &Judge,
    rerun: Option<Limits>,
) -> Result<Report> {
    let (plan, store) = (project.plan()?, &project.store);
    let needed = plan.with_ancestors(query.tasks(plan, store)?);
    let integrity = integrity::check(store)?;
    // An audit trusts no stamp.
    std::fs::remove_file(store.index_of(plan.pipeline.identity())).ok();
    let results = Results::look_up(plan, store, &needed)?;
    results.mention_accepted();
    let files = FileCheck {
        results: &results,
        lock,
        judge,
        evidence: rerun.as_ref().map_or(Evidence::Cached, |_| Evidence::Rerun),
    };
    let mut checks = Vec::new();
    if let Some(limits) = rerun {
        checks.push(Check {
            topic: Topic::Rerun,
            findings: rerun::check(&results, &needed, limits)?,
        });
    }
    store.monitor.proceed()?;
    checks.push(Check {
        topic: lock.map_or(Topic::Published, |_| Topic::Lock),
        findings: files.run(&needed, query.is_everything())?,
    });
    checks.retain(|check| !check.findings.is_empty());
    Ok(Report {
        integrity: Some(integrity),
        checks,
    })
}

fn recompute(bench: &Bench, query: &Query, lock: &Lock, judge: &Judge) -> Result<Check> {
    // A named target must be compared itself, and not only what lies behind it.
    let select = |plan: &Plan| {
        let tasks = query.tasks(plan, &bench.store)?;
        for &task in tasks.iter().filter(|_| !query.is_everything()) {
            let stage = plan.stage_of(task);
            ensure!(
                stage.publish.is_some() && !stage.volatile,
                "`{}` is not published, or is volatile, so the lock has no file of it and nothing \
                 was compared; `--sample` checks runs",
                stage.name
            );
        }
        Ok(tasks)
    };
    let findings = bench.compute(bench.plan()?, select, |results, targets| {
        let files = FileCheck {
            results,
            lock: Some(lock),
            judge,
            evidence: Evidence::Recomputed,
        };
        let needed = results.plan.with_ancestors(targets.iter().copied());
        files.run(&needed, query.is_everything())
    })?;
    ensure!(
        !findings.is_empty(),
        "the targets publish no file, so nothing was compared"
    );
    Ok(Check {
        topic: Topic::Lock,
        findings,
    })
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
        let value = RefCell::default();
        let keep = |results: &Results, tasks: &[TaskId]| {
            value.replace(finish(results, tasks)?);
            Ok(())
        };
        let ended = run::compute(plan, &self.store, select, &self.options, keep)?;
        self.store.monitor.proceed()?;
        ended.insist()?;
        Ok(value.into_inner())
    }
}

impl Report {
    pub fn has_passed(&self) -> bool {
        let integrity = self.integrity.as_ref();
        let has_checked = !self.checks.is_empty() || integrity.is_some_and(|it| it.records > 0);
        has_checked
            && integrity.is_none_or(|it| it.damaged.is_empty())
            && self.checks.iter().all(|it| it.verdict() <= Verdict::Close)
    }
}

impl Check {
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
