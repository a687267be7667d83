//! `respline run`.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::{Args, ValueEnum};
use indexmap::IndexMap;
use indicatif::HumanBytes;
use respline_stage::Cell;
use respline_table::Table;
use serde::Serialize;

use super::terminal::duration;
use super::{FAILED, Global, Targets, print, say};
use crate::audit::Query;
use crate::execute::Executor;
use crate::execute::slurm::{self, SiteOptions, Slurm};
use crate::label::printable;
use crate::load::parse_size;
use crate::plan::Plan;
use crate::problem::Problem;
use crate::run::{self, Ended, Limits, Options, Outcome, Outcomes};
use crate::store::Traffic;

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    targets: Targets,
    #[command(flatten)]
    machine: MachineShare,
    /// Count what is not cached, and run nothing
    #[arg(long)]
    dry_run: bool,
    /// Run the targets' own tasks even if they are cached
    #[arg(long)]
    force: bool,
    /// After a failure, go on with the tasks that do not depend on it
    #[arg(long)]
    keep_going: bool,
    /// Show what the tasks print, as they print it
    #[arg(long)]
    stream: bool,
    /// Where tasks run
    #[arg(long, value_enum, default_value_t = Place::Local)]
    executor: Place,
    #[command(flatten)]
    site: SiteOptions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Place {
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
#[derive(Args, Default)]
pub struct MachineShare {
    /// Tasks to run at once [default: the number of cores]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Memory that the running tasks may use together, such as 4G [default: 90% of what is free]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<u64>,
    /// GPUs that the running tasks may ask for together. With more than there are, tasks share
    /// them [default: the number of GPUs]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    gpu_slots: Option<u16>,
    /// Where commands get their folders [default: $TMPDIR]. On the cache's file system, their
    /// outputs need no copying
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,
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
        let limits = self.machine.limits(global)?;
        let cluster: Option<Box<dyn Executor>> = match self.executor {
            Place::Local if self.site.any() => {
                return Err(Problem::new("the Slurm options need `--executor slurm`").into());
            }
            Place::Local => None,
            Place::Slurm => {
                let site = self.site.resolve(&global.file)?;
                let scratch = limits.scratch.clone();
                Some(Box::new(Slurm::new(
                    site,
                    store.clone(),
                    self.keep_going,
                    scratch,
                )?))
            }
        };
        // A cluster's GPUs are tried by its jobs, but no node can use a build without CUDA.
        if (cluster.is_none() || !cfg!(feature = "cuda")) && !self.dry_run {
            global.check_device()?;
        }
        let options = Options {
            limits,
            cluster: cluster.as_deref(),
            dry_run: self.dry_run,
            force: self.force,
            keep_going: self.keep_going,
            stream: self.stream,
        };
        let select = |plan: &Plan| self.targets.query().tasks(plan, &store);
        let Ended {
            plan,
            targets,
            outcomes,
        } = run::run(plan, &store, select, &options)?;

        let summary = Summary::new(plan, &outcomes);
        let Counts {
            ran,
            cached,
            failed,
            skipped,
        } = summary.total;
        if self.dry_run {
            say(&format!("{cached} cached, up to {skipped} to run"));
        } else {
            let time = duration(clock.elapsed().as_secs_f64());
            say(&format!(
                "{ran} ran, {cached} cached, {failed} failed, {skipped} skipped in {time}"
            ));
        }
        if let Traffic {
            blobs: blobs @ 1..,
            bytes,
        } = store.downloaded()
        {
            say(&format!("downloaded {blobs} blobs ({})", HumanBytes(bytes)));
        }
        if global.json {
            print::json(&summary)?;
        } else if self.dry_run {
            print::aligned(&summary.forecast())?;
        }
        global.monitor.proceed()?;
        if failed > 0 {
            return Ok(FAILED);
        }
        if let Some(folder) = plan.published_around(&targets).filter(|_| !self.dry_run) {
            say(&format!(
                "published in {}",
                printable(&folder.to_string_lossy())
            ));
        }
        Ok(0)
    }
}

impl Worker {
    pub fn run(self, global: &Global) -> Result<u8> {
        slurm::work(&self.folder, self.index, global.monitor.clone())?;
        Ok(0)
    }
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

impl MachineShare {
    /// Runs what `query` lacks and publishes, for a command that goes on to use the results.
    pub fn make(&self, global: &Global, query: &Query) -> Result<()> {
        let (plan, store) = (global.plan()?, global.store()?);
        global.check_device()?;
        let select = |plan: &Plan| query.tasks(plan, &store);
        let ended = run::run(plan, &store, select, &Options::local(self.limits(global)?))?;
        global.monitor.proceed()?;
        ended.insist()
    }

    pub fn limits(&self, global: &Global) -> Result<Limits> {
        Ok(Limits {
            jobs: self.jobs.map_or_else(cores, usize::from),
            memory: self.memory,
            gpu_slots: self.gpu_slots.map(usize::from),
            only_gpu: global.only_gpu(),
            scratch: self.scratch.as_ref().map(std::path::absolute).transpose()?,
        })
    }
}

impl Counts {
    fn add(&mut self, outcome: &Outcome) {
        match outcome {
            Outcome::Ran => self.ran += 1,
            Outcome::Cached => self.cached += 1,
            Outcome::Failed(_) => self.failed += 1,
            Outcome::Skipped | Outcome::Absent(_) => self.skipped += 1,
        }
    }
}

impl<'a> Summary<'a> {
    fn new(plan: &'a Plan, outcomes: &'a Outcomes) -> Self {
        let mut summary = Self::default();
        for task in outcomes.ids() {
            let Some(outcome) = &outcomes[task] else {
                continue;
            };
            let stage = plan.stage_of(task).name.as_str();
            summary.total.add(outcome);
            summary.stages.entry(stage).or_default().add(outcome);
            if let Outcome::Failed(error) = outcome {
                let axes = plan.axes(task);
                summary.failures.push(Failure { stage, axes, error });
            }
        }
        summary
    }

    /// What a dry run prints.
    fn forecast(&self) -> Table {
        Table::new()
            .with("stage", self.stages.keys().copied())
            .with("cached", self.stages.values().map(|counts| counts.cached))
            .with("to run", self.stages.values().map(|counts| counts.skipped))
    }
}
