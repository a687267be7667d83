//! A task with all that it needs to run, here or elsewhere.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use respline_stage::Cost;
use serde::{Deserialize, Serialize};

use crate::hash::Hash;
use crate::key::Ingredients;
use crate::load::Resources;
use crate::load::kinds::Kind;
use crate::monitor::Monitor;
use crate::plan::TaskId;
use crate::results::{Delivery, Prepared, Results, ask_version};
use crate::store::{Log, Output, Provenance, Record};

/// It names every file by its hash. So running it never reads the project, which the user may
/// edit meanwhile.
#[derive(Serialize, Deserialize)]
pub struct Action {
    pub key: Hash,
    pub ingredients: Ingredients,
    pub provenance: Provenance,
    kind: String,
    /// As JSON.
    pub parameters: String,
    /// A blob that lists the project's files that it reads.
    pub sources: Option<Output>,
    pub inputs: Vec<Delivery>,
    /// Whether large sources and inputs are lent, and not copied.
    pub read_only: bool,
    pub resources: Resources,
    pub cost: Cost,
    /// The CUDA device that it runs on.
    pub gpu: Option<usize>,
    /// Whether to run it even if the cache has its result.
    pub forced: bool,
    /// Where a command's `versions` run, and the variables that they see.
    folder: PathBuf,
    env: Vec<String>,
}

impl Action {
    pub fn new(results: &Results, task: TaskId, prepared: Prepared, forced: bool) -> Result<Self> {
        let spec = results.plan.spec_of(task);
        let env = spec.command.iter().flat_map(|command| command.env.keys());
        Ok(Self {
            key: prepared.key,
            ingredients: prepared.ingredients,
            provenance: results.provenance(task),
            kind: spec.kind.name.to_owned(),
            parameters: results.parameters(task, &prepared.job)?,
            sources: results.sources(task, &prepared.job)?.keep(results.store)?,
            inputs: results.deliveries(task),
            read_only: spec.has_read_only_inputs(),
            resources: Resources {
                gpus: results.plan.gpus(task),
                ..spec.resources
            },
            cost: prepared.job.cost(),
            gpu: prepared.gpu,
            forced,
            folder: std::path::absolute(Path::new(".").join(&spec.span.source.folder))?,
            env: env.cloned().collect(),
        })
    }

    pub fn kind(&self) -> Result<&'static Kind> {
        Kind::named(&self.kind).with_context(|| format!("the kind `{}` is unknown", self.kind))
    }

    /// Every output of the tasks upstream.
    pub fn input_files(&self) -> impl Iterator<Item = &Output> {
        let parts = self.inputs.iter().flat_map(|input| &input.parts);
        parts.flat_map(|(_, outputs)| outputs)
    }

    /// Fails if this machine has other tools than the key states. An executor calls it where
    /// the action runs, unless that is where it was made.
    pub fn check_versions(&self, monitor: &Monitor) -> Result<()> {
        let with_value = |name: &String| (name.clone(), std::env::var(name).ok());
        let env = self.env.iter().map(with_value).collect();
        for (script, expected) in self.ingredients.versions() {
            let printed = ask_version(script, &self.folder, &env, monitor)?;
            ensure!(
                printed == expected,
                "`{script}` prints `{printed}` on the node, but `{expected}` where respline was \
                 started"
            );
        }
        Ok(())
    }

    /// Its record, as yet without outputs, host or times.
    pub fn record(&self, log: Log) -> Record {
        Record {
            key: self.key,
            ingredients: self.ingredients.clone(),
            outputs: Vec::new(),
            sources: self.sources.clone(),
            log,
            provenance: self.provenance.clone(),
        }
    }
}
