//! The results known so far, and what they make of the tasks downstream: inputs, parameters and keys.

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rayon::prelude::*;
use respline_stage::{Cell, Files, Input, Inputs, Part};

use super::lineage::Summaries;
use super::slurm::Delivery;
use crate::key::{Ingredients, Received};
use crate::kinds::{Job, tool_version};
use crate::load::Node;
use crate::plan::{Parameters, Plan, Port};
use crate::store::{self, Damaged, Hash, Output, Provenance, Record, Shelf, Store};

/// How long one of a command's `versions` may take.
const VERSION_TIME: Duration = Duration::from_secs(60);

pub struct Results<'a> {
    pub plan: &'a Plan,
    pub store: &'a Store,
    known: Vec<OnceLock<Arc<Done>>>,
    /// What each of the commands' `versions` printed, by its stage. They run when first needed.
    versions: Vec<OnceLock<Result<Versions, String>>>,
    summaries: Summaries,
}

type Versions = Vec<(String, String)>;

/// As much of a record as the tasks downstream need.
pub struct Done {
    pub key: Hash,
    pub outputs: Vec<Output>,
    digest: Hash,
    pub seconds: f64,
    host: String,
}

impl From<Record> for Done {
    fn from(
        Record {
            key,
            outputs,
            provenance,
            ..
        }: Record,
    ) -> Self {
        Self {
            key,
            digest: store::digest(&outputs),
            outputs,
            seconds: provenance.seconds,
            host: provenance.host,
        }
    }
}

/// A task whose inputs are all known.
pub struct Prepared {
    pub job: Arc<Job>,
    pub ingredients: Ingredients,
    pub key: Hash,
    /// The CUDA device that it runs on.
    pub gpu: Option<usize>,
}

impl<'a> Results<'a> {
    /// Finds in the cache as many of the `wanted` tasks as it can without running any. It skips those in `forced`.
    pub fn look_up(
        plan: &'a Plan,
        store: &'a Store,
        wanted: &[bool],
        forced: &dyn Fn(usize) -> bool,
    ) -> Result<Self> {
        let results = Self {
            plan,
            store,
            known: plan.tasks.iter().map(|_| OnceLock::new()).collect(),
            versions: plan.stages.iter().map(|_| OnceLock::new()).collect(),
            summaries: Summaries::default(),
        };
        for mut tasks in plan.generations() {
            tasks.retain(|&task| wanted[task] && !forced(task));
            tasks.into_par_iter().try_for_each(|task| -> Result<()> {
                // A task that cannot be prepared is left to fail when it runs, where that is reported.
                if results.is_ready(task)
                    && let Ok(prepared) = results.prepare(task)
                    && let Some(record) = store.lookup(prepared.key)?
                {
                    results.set(task, Arc::new(record.into()));
                }
                Ok(())
            })?;
        }
        Ok(results)
    }

    /// The results of `tasks`, which must all be in the cache.
    pub fn require(plan: &'a Plan, store: &'a Store, tasks: &[usize]) -> Result<Self> {
        let results = Self::look_up(
            plan,
            store,
            &plan.with_ancestors(tasks.iter().copied()),
            &|_| false,
        )?;
        let missing: Vec<_> = tasks
            .iter()
            .filter(|&&task| results.get(task).is_none())
            .collect();
        if let Some(&&first) = missing.first() {
            let others = if missing.len() > 1 {
                format!(", nor for {} more", missing.len() - 1)
            } else {
                String::new()
            };
            bail!(
                "there is no result yet for {}{others}; make it with `respline run {}`",
                plan.describe(first),
                plan.stage_of(first).name
            );
        }
        Ok(results)
    }

    pub fn get(&self, task: usize) -> Option<&Arc<Done>> {
        self.known[task].get()
    }

    pub fn set(&self, task: usize, done: Arc<Done>) {
        self.known[task].get_or_init(|| done);
    }

    pub fn is_ready(&self, task: usize) -> bool {
        self.plan
            .parents(task)
            .all(|parent| self.get(parent).is_some())
    }

    /// The outputs of a task that is done.
    pub fn files(&self, task: usize) -> Stored<'_> {
        Stored {
            store: self.store,
            outputs: &self.done(task).outputs,
        }
    }

    /// `task` must be ready.
    pub fn prepare(&self, task: usize) -> Result<Prepared> {
        let spec = self.plan.spec(self.plan.tasks[task].stage);
        let job = match &self.plan.tasks[task].parameters {
            Parameters::Known(job) => job.clone(),
            Parameters::Deferred(node, _) => {
                let node = node.substitute(&mut |name, span| {
                    self.cell(task, name)
                        .map(|cell| Some(Node::scalar(cell, span)))
                })?;
                Arc::new(
                    spec.configure(&node)
                        .map_err(|error| anyhow!("with a value from an input, {error}"))?,
                )
            }
        };
        let received = self
            .ports(task)
            .filter(|(port, _)| port.delivered)
            .map(|(port, group)| Received {
                port: &port.name,
                output: port.output.as_deref(),
                parts: self
                    .rows(port, group)
                    .map(|(task, labels)| (labels, self.done(task).digest))
                    .collect(),
            });
        let gpu = self.gpu(&job);
        let ingredients = Ingredients::list(
            spec.kind,
            &job,
            gpu.is_some(),
            self.versions(task)?,
            &received.collect::<Vec<_>>(),
        );
        Ok(Prepared {
            job,
            key: ingredients.key(),
            ingredients,
            gpu,
        })
    }

    fn gpu(&self, job: &Job) -> Option<usize> {
        self.plan.gpu.filter(|_| job.can_use_gpu)
    }

    /// The ingredients that do not come from inputs, unless its parameters do.
    pub fn own_ingredients(&self, task: usize) -> Result<Option<Ingredients>> {
        let Parameters::Known(job) = &self.plan.tasks[task].parameters else {
            return Ok(None);
        };
        Ok(Some(Ingredients::list(
            self.plan.spec(self.plan.tasks[task].stage).kind,
            job,
            self.gpu(job).is_some(),
            self.versions(task)?,
            &[],
        )))
    }

    /// All of it but the host and the times.
    pub fn provenance(&self, task: usize) -> Provenance {
        let rows = self
            .ports(task)
            .filter(|(port, _)| port.delivered)
            .flat_map(|(port, group)| &port.groups[group]);
        Provenance {
            stage: self.plan.stage_of(task).name.clone(),
            axes: self.plan.axes(task),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            compiler: Some(env!("RESPLINE_COMPILER").to_owned()),
            parents: rows.map(|row| self.done(row.task).key).collect(),
            ..Provenance::default()
        }
    }

    /// Brings the outputs of those `tasks` that are done into the cache. Returns how many of them still lack some.
    pub fn fetch(&self, tasks: &[usize]) -> Result<usize> {
        let outputs = |task: &usize| {
            self.get(*task)
                .into_iter()
                .flat_map(|done| &done.outputs)
                .map(|output| output.hash)
        };
        let hashes: HashSet<Hash> = tasks
            .iter()
            .filter(|_| self.store.has_borrowed())
            .flat_map(outputs)
            .collect();
        let lacking = hashes
            .into_par_iter()
            .filter_map(|hash| match self.store.fetch(hash) {
                Err(error) if error.is::<Damaged>() => Some(Ok(hash)),
                fetched => fetched.err().map(Err),
            });
        let lacking: HashSet<Hash> = lacking.collect::<Result<_>>()?;
        Ok(tasks
            .iter()
            .filter(|task| !lacking.is_empty() && outputs(task).any(|hash| lacking.contains(&hash)))
            .count())
    }

    /// The whole record of a task that is done.
    pub fn record(&self, task: usize) -> Result<Record> {
        // A record that has lost its blobs may stand beside a borrowed one with other outputs.
        let done = self.done(task);
        let records = Shelf::RESULTS
            .into_iter()
            .filter_map(|shelf| self.store.record(shelf, done.key).transpose());
        let mut records: Vec<Record> = records.collect::<Result<_>>()?;
        records.sort_by_key(|record| store::digest(&record.outputs) != done.digest);
        records
            .into_iter()
            .next()
            .with_context(|| format!("the record of {} has gone", self.plan.describe(task)))
    }

    fn versions(&self, task: usize) -> Result<&[(String, String)]> {
        let stage = self.plan.tasks[task].stage;
        let Some(command) = &self.plan.spec(stage).command else {
            return Ok(&[]);
        };
        let ask = |script: &String| {
            let printed = ask_version(script, &command.span.source.folder, &command.env);
            Ok((
                script.clone(),
                printed.map_err(|error| format!("{error:#}"))?,
            ))
        };
        self.versions[stage]
            .get_or_init(|| command.versions.iter().map(ask).collect())
            .as_deref()
            .map_err(|message| anyhow!("{message}"))
    }

    pub fn inputs(&self, task: usize) -> Inputs<'_> {
        let delivered = self.ports(task).filter(|(port, _)| port.delivered);
        delivered.fold(Inputs::new(), |inputs, (port, group)| {
            inputs.with(&port.name, self.input(port, group))
        })
    }

    /// The same inputs, by their hashes.
    pub fn deliveries(&self, task: usize) -> Vec<Delivery> {
        let delivery = |(port, group): (&Port, usize)| Delivery {
            port: port.name.clone(),
            output: port.output.clone(),
            parts: self
                .rows(port, group)
                .map(|(task, labels)| (labels, self.done(task).outputs.clone()))
                .collect(),
        };
        self.ports(task)
            .filter(|(port, _)| port.delivered)
            .map(delivery)
            .collect()
    }

    /// Several tasks' outputs, each with its labels.
    pub fn gather(
        &self,
        rows: impl Iterator<Item = (usize, Vec<(String, Cell)>)>,
        output: Option<String>,
    ) -> Input<'_> {
        Input {
            parts: rows
                .map(|(task, labels)| Part {
                    labels,
                    files: Box::new(self.files(task)),
                })
                .collect(),
            output,
        }
    }

    fn input(&self, port: &Port, group: usize) -> Input<'_> {
        self.gather(self.rows(port, group), port.output.clone())
    }

    fn done(&self, task: usize) -> &Done {
        self.get(task)
            .expect("a task's inputs are done before it is prepared")
    }

    fn ports(&self, task: usize) -> impl Iterator<Item = (&'a Port, usize)> {
        self.plan
            .stage_of(task)
            .ports
            .iter()
            .zip(self.plan.tasks[task].groups.iter().copied())
    }

    /// The upstream tasks of a group, with the labels that the receiver sees. Both its key and its inputs come from here.
    fn rows(
        &self,
        port: &Port,
        group: usize,
    ) -> impl Iterator<Item = (usize, Vec<(String, Cell)>)> {
        port.groups[group].iter().map(move |row| {
            let axes = port.axes.iter().zip(&row.labels).filter(|_| port.labelled);
            let mut labels: Vec<_> = axes
                .map(|(axis, label)| (axis.name.clone(), label.clone()))
                .collect();
            if port.provenance {
                let done = self.done(row.task);
                labels.extend([
                    ("run.seconds".to_owned(), done.seconds.into()),
                    ("run.host".to_owned(), done.host.as_str().into()),
                ]);
            }
            if port.lineage {
                let (stage, spec) = (
                    self.plan.stage_of(row.task),
                    self.plan.spec(self.plan.tasks[row.task].stage),
                );
                let folder = spec
                    .publish
                    .as_ref()
                    .map(|(folder, _)| self.plan.subfolder(folder, row.task));
                labels.extend([
                    ("stage.name".to_owned(), stage.name.as_str().into()),
                    ("stage.title".to_owned(), spec.title.as_deref().into()),
                    (
                        "stage.publish".to_owned(),
                        folder.as_deref().and_then(|folder| folder.to_str()).into(),
                    ),
                    (
                        "run.lineage".to_owned(),
                        self.summaries.of(self, row.task).into(),
                    ),
                ]);
            }
            (row.task, labels)
        })
    }

    /// The value of `$port.column`.
    fn cell(&self, task: usize, reference: &str) -> Result<Cell> {
        let (name, column) = reference
            .split_once('.')
            .expect("planning resolves every other reference");
        let (port, group) = self
            .ports(task)
            .find(|(port, _)| port.name == name)
            .expect("planning checks the port");
        let cell = || {
            let table = self.input(port, group).table()?;
            let [cell] = table.column(column)? else {
                bail!("input `{name}` has {} rows, not one", table.len())
            };
            ensure!(
                !cell.is_null() && cell.number().is_none_or(f64::is_finite),
                "that cell is empty or not finite"
            );
            Ok(cell.clone())
        };
        cell().with_context(|| format!("cannot read `${reference}`"))
    }
}

pub fn ask_version(
    script: &str,
    folder: &Path,
    env: &[(String, Option<String>)],
) -> Result<String> {
    let context = respline_stage::Context::new(
        Default::default(),
        Default::default(),
        Some(Instant::now() + VERSION_TIME),
    );
    tool_version(script, folder, env, &context)
        .with_context(|| format!("`{script}`, in its `versions`"))
}

/// A task's outputs in the store.
pub struct Stored<'a> {
    pub store: &'a Store,
    pub outputs: &'a [Output],
}

impl Files for Stored<'_> {
    fn names(&self) -> Vec<&str> {
        self.outputs
            .iter()
            .map(|output| output.name.as_str())
            .collect()
    }

    fn read(&self, name: &str) -> Result<Vec<u8>> {
        let output = self
            .outputs
            .iter()
            .find(|output| output.name == name)
            .with_context(|| format!("there is no output `{name}`"))?;
        self.store.read_blob(output.hash)
    }
}
