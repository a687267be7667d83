//! An action record: what a task's key led to.

use std::path::{Component, Path};

use indexmap::IndexMap;
use respline_stage::Cell;
use serde::{Deserialize, Serialize};

use super::{Hash, sealed};
use crate::key::Ingredients;

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub key: Hash,
    pub ingredients: Ingredients,
    pub outputs: Vec<Output>,
    pub log: Log,
    pub provenance: Provenance,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Output {
    pub name: String,
    pub hash: Hash,
    pub size: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Log {
    pub stdout: String,
    pub stderr: String,
}

/// The circumstances of a run. None of this is in its key.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Provenance {
    pub stage: String,
    pub axes: IndexMap<String, Cell>,
    pub host: String,
    /// Seconds since 1970.
    pub started: u64,
    pub seconds: f64,
    pub version: String,
    /// What built that respline. Release 2df94f6 did not record it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compiler: Option<String>,
    /// The keys of the tasks that gave its inputs, in the order of its ingredients.
    pub parents: Vec<Hash>,
}

impl Record {
    pub fn encode(&self) -> Vec<u8> {
        sealed::encode(self)
    }

    /// `None` unless it is an intact record of `key`, whose outputs cannot lead out of a folder.
    pub(super) fn decode(bytes: &[u8], key: Hash) -> Option<Self> {
        sealed::decode::<Self>(bytes)
            .filter(|record| record.key == key && record.outputs.iter().all(Output::stays_inside))
    }
}

impl Provenance {
    /// The task, as `stage (axis=value, …)`.
    pub fn describe(&self) -> String {
        crate::plan::describe_task(
            &self.stage,
            self.axes.iter().map(|(axis, value)| (axis.as_str(), value)),
        )
    }
}

impl Output {
    pub fn of(name: &str, bytes: &[u8]) -> Self {
        Self {
            name: name.to_owned(),
            hash: Hash::of(bytes),
            size: bytes.len() as u64,
        }
    }

    fn stays_inside(&self) -> bool {
        !self.name.is_empty()
            && Path::new(&self.name)
                .components()
                .all(|part| matches!(part, Component::Normal(_)))
    }
}

/// One hash for a task's outputs: their names, order and contents.
pub fn digest(outputs: &[Output]) -> Hash {
    Hash::of_pieces(
        outputs
            .iter()
            .flat_map(|output| [output.name.as_bytes(), &output.hash.as_bytes()[..]]),
    )
}
