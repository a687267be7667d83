//! `respline run`.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use clap::{Args, ValueEnum};
use indexmap::IndexMap;
use respline_stage::{Cell, Table};
use serde::Serialize;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::{FAILED, Global, INTERRUPTED, Targets, print, say};
use crate::load::parse_size;
use crate::plan::Plan;
use crate::problem::{Problem, printable};
use crate::run::slurm::{self, SiteOptions};
use crate::run::{self, Options, Outcome, duration};

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    targets: Targets,
    #[command(flatten)]
    machine: Machine,
    /// Count what is not cached, and run nothing
    #[arg(long)]
    dry_run: bool,
    /// Run the targets' own tasks even if they are cached
    #[arg(long)]
    force: bool,
    /// After a failure, go on with the tasks that do not depend on it
    #[arg(long)]
    keep_going: bool,
    /// Where tasks run
    #[arg(long, value_enum, default_value_t = Executor::Local)]
    executor: Executor,
    #[command(flatten)]
    site: SiteOptions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Executor {
    /// On this machine
    Local,
    /// As job arrays, all but the trivial ones. The nodes must share the cache's folder
    Slurm,
}

#[derive(Args)]
pub struct Worker {
    folder: PathBuf,
    #[arg(long)]
    index: usize,
}

/// How much of the machine to use.
#[derive(Args)]
pub struct Machine {
    /// Tasks to run at once [default: the number of cores]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Memory that the running tasks may use together, such as 4G [default: 90% of what is free]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<u64>,
    /// Tasks that may use the GPU at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    gpu_slots: u16,
}

#[derive(Default, Serialize)]
struct Counts {
    ran: usize,
    cached: usize,
    failed: usize,
    skipped: usize,
}

#[derive(Default, Serialize)]
struct Summary<'a> {
    #[serde(flatten)]
    total: Counts,
    stages: IndexMap<&'a str, Counts>,
    failures: Vec<Failure<'a>>,
}

#[derive(Serialize)]
struct Failure<'a> {
    stage: &'a str,
    axes: IndexMap<String, Cell>,
    error: &'a str,
}

impl Run {
    pub fn run(self, global: &Global) -> Result<u8> {
        let clock = Instant::now();
        let (plan, store) = (global.plan()?, global.store()?);
        let targets = self.targets.select(&plan, &store)?;
        if self.executor == Executor::Local {
            if self.site.any() {
                return Err(Problem::new("the Slurm options need `--executor slurm`").into());
            } else if !self.dry_run {
                global.check_device()?;
            }
        }
        let options = Options {
            slurm: (self.executor == Executor::Slurm)
                .then(|| self.site.resolve(&global.file))
                .transpose()?,
            dry_run: self.dry_run,
            force: self.force,
            keep_going: self.keep_going,
            ..self.machine.options()?
        };
        let outcomes = run::run(&plan, &store, &targets, &options)?;
        let summary = Summary::new(&plan, &outcomes);
        let Counts {
            ran,
            cached,
            failed,
            skipped,
        } = summary.total;
        if self.dry_run {
            say(&format!("{cached} cached, up to {skipped} to run"));
        } else {
            say(&format!(
                "{ran} ran, {cached} cached, {failed} failed, {skipped} skipped in {}",
                duration(clock.elapsed().as_secs_f64())
            ));
        }
        if let [blobs @ 1..=u64::MAX, bytes] = store.downloaded() {
            say(&format!(
                "downloaded {blobs} blobs ({})",
                indicatif::HumanBytes(bytes)
            ));
        }
        if global.json {
            print::json(&summary)?;
        } else if self.dry_run {
            let counts = || summary.stages.values();
            let table = Table::new()
                .with("stage", summary.stages.keys().copied())
                .with("cached", counts().map(|counts| counts.cached));
            print::aligned(&table.with("to run", counts().map(|counts| counts.skipped)))?;
        }
        if options.interrupted() {
            say("interrupted; finished work stays cached");
            return Ok(INTERRUPTED);
        }
        let published: Vec<_> = targets
            .iter()
            .filter_map(|target| plan.stages[target.stage].publish.as_ref())
            .collect();
        if !self.dry_run && failed == 0 && !published.is_empty() {
            let common = published[0]
                .ancestors()
                .find(|folder| published.iter().all(|other| other.starts_with(folder)));
            let folder = plan.pipeline.root().join(common.unwrap_or(published[0]));
            say(&format!(
                "published in {}",
                printable(&if folder == Path::new("") {
                    ".".into()
                } else {
                    folder.to_string_lossy()
                })
            ));
        }
        Ok(if failed > 0 { FAILED } else { 0 })
    }
}

impl Worker {
    pub fn run(self) -> Result<u8> {
        slurm::work(&self.folder, self.index, &interruptible()?).map(|()| 0)
    }
}

/// From now on, a first signal asks the tasks to stop, and a second ends the process at once.
fn interruptible() -> Result<Options> {
    let options = Options::default();
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(
            signal,
            INTERRUPTED.into(),
            options.interrupt.clone(),
        )?;
        signal_hook::flag::register(signal, options.interrupt.clone())?;
    }
    Ok(options)
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

impl Machine {
    pub fn options(&self) -> Result<Options> {
        let jobs = self.jobs.map_or_else(cores, usize::from);
        Ok(Options {
            jobs,
            memory: self.memory,
            gpu_slots: self.gpu_slots.into(),
            ..interruptible()?
        })
    }
}

impl<'a> Summary<'a> {
    fn new(plan: &'a Plan, outcomes: &'a [Option<Outcome>]) -> Self {
        let mut summary = Self::default();
        for (task, outcome) in outcomes
            .iter()
            .enumerate()
            .filter_map(|(task, outcome)| Some((task, outcome.as_ref()?)))
        {
            let stage = plan.stage_of(task).name.as_str();
            for counts in [&mut summary.total, summary.stages.entry(stage).or_default()] {
                *match outcome {
                    Outcome::Ran => &mut counts.ran,
                    Outcome::Cached => &mut counts.cached,
                    Outcome::Failed(_) | Outcome::Differs(_) => &mut counts.failed,
                    Outcome::Skipped => &mut counts.skipped,
                } += 1;
            }
            if let Outcome::Failed(error) = outcome {
                summary.failures.push(Failure {
                    stage,
                    axes: plan.axes(task),
                    error,
                });
            }
        }
        summary
    }
}
