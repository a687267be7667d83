//! A record: what a task's key led to.

use std::fmt;
use std::path::{Component, Path};

use borsh::{BorshDeserialize, BorshSerialize};
use indexmap::IndexMap;
use respline_stage::Cell;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::log::warnings_in;
use super::{Blob, Log, Watched, sealed};
use crate::hash::Hash;
use crate::key::Ingredients;
use crate::label::{describe_axes, describe_task};

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub key: Hash,
    pub ingredients: Ingredients,
    pub outputs: Vec<Output>,
    /// A blob that lists the project's files as the task read them, in the form of `outputs`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sources: Option<Output>,
    pub log: Log,
    pub provenance: Provenance,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<Accepted>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub watched: Option<Watched>,
}

/// The mark of a record whose outputs were not computed from its ingredients. A person has said
/// that they would be the same.
#[derive(Clone, Serialize, Deserialize)]
pub struct Accepted {
    /// The key of the task that did compute them.
    pub from: Hash,
    pub time: u64,
    /// From that task to this one.
    pub changes: Vec<String>,
    pub reason: Option<String>,
}

/// A blob with a name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
pub struct Output {
    pub name: String,
    pub hash: Hash,
    pub size: u64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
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
    /// The keys of those that gave it only a parameter or an axis.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub consulted: Vec<Hash>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub git: Option<Git>,
}

/// The state of the repository that the project is in.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Git {
    pub commit: String,
    /// Whether anything outside the published folders differed from that commit.
    pub dirty: bool,
}

impl fmt::Display for Git {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{:.10}{}",
            self.commit,
            if self.dirty { "-dirty" } else { "" }
        )
    }
}

/// As much of a record as the tasks downstream need.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Done {
    pub key: Hash,
    pub outputs: Vec<Output>,
    /// One hash for the outputs: their names, order, contents and executable bits.
    pub digest: Hash,
    pub seconds: f64,
    pub host: String,
    pub is_accepted: bool,
    pub warnings: Vec<String>,
    /// Only commands have it, and no memo holds those.
    #[borsh(skip)]
    pub watched: Option<Box<Watched>>,
}

impl Record {
    pub fn encode(&self) -> Vec<u8> {
        sealed::encode(self)
    }

    /// `None` unless it is an intact record of `key`, whose outputs cannot lead out of a folder.
    pub(super) fn decode(bytes: &[u8], key: Hash) -> Option<Self> {
        let record: Self = sealed::decode(bytes)?;
        (record.key == key && stay_inside(&record.outputs)).then_some(record)
    }
}

impl Done {
    /// Like [`Record::decode`], but it skips the ingredients and what was printed, and so is quicker.
    pub(super) fn decode(bytes: &[u8], key: Hash) -> Option<Self> {
        #[derive(Deserialize)]
        struct Brief {
            key: Hash,
            outputs: Vec<Output>,
            provenance: Circumstances,
            accepted: Option<IgnoredAny>,
            log: Remarks,
            watched: Option<Box<Watched>>,
        }
        #[derive(Deserialize)]
        struct Remarks {
            #[serde(default)]
            remarks: String,
        }
        #[derive(Deserialize)]
        struct Circumstances {
            seconds: f64,
            host: String,
        }
        let brief: Brief = sealed::decode(bytes)?;
        let is_sound = brief.key == key && stay_inside(&brief.outputs);
        is_sound.then(|| Self {
            key,
            digest: Output::digest(&brief.outputs),
            outputs: brief.outputs,
            seconds: brief.provenance.seconds,
            host: brief.provenance.host,
            is_accepted: brief.accepted.is_some(),
            warnings: warnings_in(&brief.log.remarks),
            watched: brief.watched,
        })
    }
}

impl From<Record> for Done {
    fn from(record: Record) -> Self {
        Self {
            key: record.key,
            digest: Output::digest(&record.outputs),
            outputs: record.outputs,
            seconds: record.provenance.seconds,
            host: record.provenance.host,
            is_accepted: record.accepted.is_some(),
            warnings: record.log.warnings(),
            watched: record.watched.map(Box::new),
        }
    }
}

impl Record {
    /// Without what it read on the machine that made it.
    pub fn without_local_reads(mut self) -> Self {
        self.watched.iter_mut().for_each(|it| it.local.clear());
        self
    }

    /// What tells its sources from those of another record. `None` if it has no list of them.
    pub fn source_lists(&self) -> Option<(Hash, Option<Hash>)> {
        let read = self.watched.as_ref().and_then(|it| it.project.as_ref());
        Some((self.sources.as_ref()?.hash, read.map(|list| list.hash)))
    }

    pub fn is_command(&self) -> bool {
        self.ingredients
            .0
            .get("kind")
            .is_some_and(|kind| kind == "cmd")
    }
}

impl Provenance {
    /// The task, as `stage (axis=value, …)`.
    pub fn describe(&self) -> String {
        let axes = self.axes.iter().map(|(axis, value)| (axis.as_str(), value));
        describe_task(&self.stage, &describe_axes(axes))
    }
}

impl Output {
    /// Whether it is published and exported. If not, it is a twin that only stages read.
    pub fn is_for_people(&self) -> bool {
        !self.name.starts_with(respline_stage::UNGUARDED)
    }

    pub fn new(name: String, blob: Blob, executable: bool) -> Self {
        Self {
            name,
            hash: blob.hash,
            size: blob.size,
            executable,
        }
    }

    pub fn blob(&self) -> Blob {
        Blob {
            hash: self.hash,
            size: self.size,
        }
    }

    /// One hash for some files: their names, order, contents and executable bits.
    pub fn digest(outputs: &[Self]) -> Hash {
        Hash::of_pieces(outputs.iter().flat_map(|output| {
            // No name is empty, so an empty piece can only be this mark.
            let mark = output.executable.then_some(&[][..]);
            [output.name.as_bytes(), output.hash.as_bytes()]
                .into_iter()
                .chain(mark)
        }))
    }
}

fn stay_inside(outputs: &[Output]) -> bool {
    let is_plain = |part: Component| matches!(part, Component::Normal(_));
    outputs
        .iter()
        .all(|output| !output.name.is_empty() && Path::new(&output.name).components().all(is_plain))
}

impl Done {
    /// The outputs that are published and exported.
    pub fn for_people(&self) -> impl Iterator<Item = &Output> {
        self.outputs.iter().filter(|output| output.is_for_people())
    }
}
