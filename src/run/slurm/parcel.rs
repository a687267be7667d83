//! A task with all that it needs to run elsewhere. A worker never reads the project, so the user may edit it while
//! jobs wait.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use respline_stage::{Cell, Input, Inputs, Part};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::key::Ingredients;
use crate::kinds::{COMMAND, KINDS};
use crate::run::results::{Prepared, Results, Stored, ask_version};
use crate::store::{Hash, Output, Provenance, Store};

#[derive(Serialize, Deserialize)]
pub struct Parcel {
    pub ingredients: Ingredients,
    pub provenance: Provenance,
    pub time: Option<Duration>,
    pub forced: bool,
    parameters: String,
    /// The snapshots of the files that it names, which travel as blobs.
    files: Vec<Hash>,
    inputs: Vec<Delivery>,
    /// Where a command's `versions` run.
    folder: PathBuf,
}

/// What arrives at one port: each upstream task's labels and outputs.
#[derive(Serialize, Deserialize)]
pub struct Delivery {
    pub port: String,
    pub output: Option<String>,
    pub parts: Vec<(Labels, Vec<Output>)>,
}

type Labels = Vec<(String, Cell)>;

impl Parcel {
    pub fn pack(results: &Results, task: usize, prepared: Prepared, forced: bool) -> Result<Self> {
        let (store, spec) = (
            results.store,
            results.plan.spec(results.plan.tasks[task].stage),
        );
        let (inputs, mut files) = (results.deliveries(task), Vec::new());
        // Workers do not talk to the remote.
        for output in inputs
            .iter()
            .flat_map(|input| &input.parts)
            .flat_map(|(_, outputs)| outputs)
        {
            store.fetch(output.hash)?;
        }
        for (name, bytes) in &prepared.job.files {
            let hash: Hash = name.parse()?;
            files.push(if store.has_blob(hash) {
                hash
            } else {
                store.put_blob(name, bytes)?.hash
            });
        }
        Ok(Self {
            ingredients: prepared.ingredients,
            provenance: results.provenance(task),
            time: spec.resources.time,
            forced,
            parameters: prepared.job.parameters.clone(),
            files,
            inputs,
            folder: std::path::absolute(PathBuf::from(".").join(&spec.span.source.folder))?,
        })
    }

    /// Fails if this machine would give the task other parameters, variables or tools than its key states.
    pub fn unpack(&self, store: &Store) -> Result<Prepared> {
        let name = self.ingredients.0.get("kind").map(String::as_str);
        let kind = KINDS
            .iter()
            .chain([COMMAND])
            .find(|kind| Some(kind.name) == name)
            .context("its kind is unknown")?;
        let (mut parameters, mut env): (Value, _) =
            (serde_json::from_str(&self.parameters)?, Vec::new());
        // Only the hashes of a command's variables are written down. Slurm passes on their values.
        let variables = parameters
            .get_mut("env")
            .and_then(Value::as_object_mut)
            .filter(|_| kind.name == COMMAND.name);
        for (name, hash) in variables.into_iter().flatten() {
            let value = std::env::var(name).ok();
            let same = value
                .as_ref()
                .map(|value| Hash::of(value.as_bytes()).to_string())
                .as_deref()
                == hash.as_str();
            ensure!(same, "the variable `{name}` has another value on the node");
            *hash = value.clone().into();
            env.push((name.clone(), value));
        }
        for (script, printed) in self.ingredients.versions() {
            let here = ask_version(script, &self.folder, &env)?;
            ensure!(
                here == printed,
                "`{script}` prints `{here}` on the node, but `{printed}` where respline was started"
            );
        }
        let files = self
            .files
            .iter()
            .map(|&hash| Ok((hash.to_string(), store.read_blob(hash)?.into())));
        let job = (kind.restore)(parameters, files.collect::<Result<_>>()?)?;
        ensure!(
            job.parameters == self.parameters,
            "its parameters changed on the way, which is a fault in respline"
        );
        // Slurm numbers a job's devices from 0.
        let gpu = self.ingredients.0.contains_key("device").then_some(0);
        Ok(Prepared {
            job: Arc::new(job),
            key: self.ingredients.key(),
            ingredients: self.ingredients.clone(),
            gpu,
        })
    }

    pub fn inputs<'a>(&'a self, store: &'a Store) -> Inputs<'a> {
        self.inputs.iter().fold(
            Inputs::new(),
            |inputs,
             Delivery {
                 port,
                 output,
                 parts,
             }| {
                let parts = parts.iter().map(|(labels, outputs)| Part {
                    labels: labels.clone(),
                    files: Box::new(Stored { store, outputs }),
                });
                inputs.with(
                    port,
                    Input {
                        parts: parts.collect(),
                        output: output.clone(),
                    },
                )
            },
        )
    }
}
