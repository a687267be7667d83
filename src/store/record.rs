//! An action record: what a task's key led to.

use std::path::{Component, Path};

use indexmap::IndexMap;
use respline_stage::Cell;
use serde::{Deserialize, Serialize};

use super::{FORMAT, Hash};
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
#[derive(Serialize, Deserialize)]
pub struct Provenance {
    pub stage: String,
    pub axes: IndexMap<String, Cell>,
    pub host: String,
    /// Seconds since 1970.
    pub started: u64,
    pub seconds: f64,
    pub version: String,
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    checksum: Hash,
}

impl Record {
    /// Two lines of JSON: a header with the format and the checksum of the second line, then the record.
    pub(super) fn encode(&self) -> Vec<u8> {
        let body = serde_json::to_string(self).expect("a record has text keys") + "\n";
        let header = serde_json::json!(Header { format: FORMAT, checksum: Hash::of(body.as_bytes()) });
        format!("{header}\n{body}").into_bytes()
    }

    /// `None` unless `bytes` are an intact record of `key`.
    pub(super) fn decode(bytes: &[u8], key: Hash) -> Option<Self> {
        let (header, body) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n')? + 1);
        let header: Header = serde_json::from_slice(header).ok()?;
        if header.format != FORMAT || header.checksum != Hash::of(body) {
            return None;
        }
        let record: Self = serde_json::from_slice(body).ok()?;
        let stays_inside =
            |output: &Output| Path::new(&output.name).components().all(|part| matches!(part, Component::Normal(_)));
        (record.key == key && record.outputs.iter().all(stays_inside)).then_some(record)
    }
}

/// One hash for a task's outputs: their names, order and contents.
pub fn digest(outputs: &[Output]) -> Hash {
    Hash::of_pieces(outputs.iter().flat_map(|output| [output.name.as_bytes(), output.hash.as_bytes()]))
}
