//! A task with all that it needs to run, here or elsewhere.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use respline_stage::Cost;
use serde::{Deserialize, Serialize};

use crate::environment::Environment;
use crate::hash::Hash;
use crate::key::{Device, Ingredients};
use crate::load::Resources;
use crate::load::kinds::Kind;
use crate::plan::TaskId;
use crate::results::{Delivery, Prepared, Results};
use crate::store::{Done, Log, Output, Owner, Provenance, Record, Store, Watched};

static THIS_CALL: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(()));

/// It names every file by its hash. So running it never reads the project, which the user may
/// edit meanwhile.
#[derive(Serialize, Deserialize)]
pub struct Action {
    pub key: Hash,
    pub owner: Owner,
    pub ingredients: Ingredients,
    pub provenance: Provenance,
    kind: String,
    /// As JSON.
    pub parameters: String,
    /// A blob that lists the project's files that it reads.
    pub sources: Option<Output>,
    pub inputs: Vec<Delivery>,
    pub environment: Option<Environment>,
    pub resources: Resources,
    pub cost: Cost,
    pub device: Device,
    /// Whether a command that asks for no GPU is kept from those of the others.
    pub hides_gpus: bool,
    /// Whether to run it even if the cache has its result.
    pub forced: bool,
    /// The real path of the project's folder, if it is a command to be watched.
    pub watch_in: Option<PathBuf>,
    /// The real paths of the configuration files whose copies have values from `set`.
    pub overridden_files: Vec<PathBuf>,
    /// What the cache's result read, if that result is out of date.
    outdated: Option<Box<Watched>>,
    /// Tells this call of respline from others. On a cluster, one call may take several tries.
    pub call: u64,
}

impl Action {
    pub fn new(results: &Results, task: TaskId, prepared: Prepared, forced: bool) -> Result<Self> {
        let spec = results.plan.spec_of(task);
        let names_gpus = spec.command.iter().any(|command| command.names_gpus);
        let configs = spec.command.iter().flat_map(|command| &command.configs);
        let overridden = configs.filter(|config| !config.set.is_empty());
        Ok(Self {
            key: prepared.key,
            owner: results.owner(task),
            ingredients: prepared.ingredients,
            provenance: results.provenance(task),
            kind: spec.kind.name.to_owned(),
            parameters: results.parameters(task, &prepared.job)?,
            sources: results.sources(task, &prepared.job)?.keep(results.store)?,
            inputs: results.deliveries(task)?,
            environment: results.environment(task),
            resources: Resources {
                gpus: results.plan.gpus(task),
                ..spec.resources
            },
            cost: prepared.job.cost(),
            device: prepared.device,
            hides_gpus: !names_gpus,
            forced,
            watch_in: spec.is_watched().then(|| results.real_root().to_owned()),
            overridden_files: overridden
                .flat_map(|it| it.entry.location().canonicalize())
                .collect(),
            outdated: match spec.is_watched() {
                true => results.outdated_here(prepared.key)?,
                false => None,
            },
            call: *THIS_CALL,
        })
    }

    /// The result that the cache has got by now, as from another process.
    pub fn cached(&self, store: &Store) -> Result<Option<Done>> {
        Ok(match (self.forced, &self.watch_in) {
            (true, _) => None,
            (false, None) => store.lookup(self.key)?,
            // Only the scheduler can tell whether a remote's result is up to date, and it has looked.
            (false, Some(_)) => (store.lookup_whole(self.key)?)
                .filter(|done| done.watched.is_none() || done.watched != self.outdated),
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

    /// Its record, as yet without outputs, host or times.
    pub fn record(&self, log: Log) -> Record {
        Record {
            key: self.key,
            ingredients: self.ingredients.clone(),
            outputs: Vec::new(),
            sources: self.sources.clone(),
            log,
            provenance: self.provenance.clone(),
            accepted: None,
            watched: None,
        }
    }
}
