//! One task's parameters, checked. The files that they name have not been read.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use respline_stage::Cost;

use super::Settings;
use crate::hash::Hash;

/// Starts each placeholder. It is random, so no text of a user's can pass for one.
static MARK: LazyLock<String> =
    LazyLock::new(|| format!("file-{:x}:", RandomState::new().hash_one(())));

pub enum Job {
    BuiltIn {
        parameters: Template,
        cost: Cost,
        can_use_gpu: bool,
    },
    /// The rest of a command is the same for all its tasks, and is in its stage's spec.
    Command {
        variables: BTreeMap<String, String>,
        settings: Settings,
    },
}

impl Job {
    pub fn cost(&self) -> Cost {
        match self {
            Self::BuiltIn { cost, .. } => *cost,
            Self::Command { .. } => Cost {
                seconds: 0.1,
                ..Cost::SMALL
            },
        }
    }

    /// Whether it is built in, and has a file among its parameters.
    pub fn names_files(&self) -> bool {
        matches!(self, Self::BuiltIn { parameters, .. } if !parameters.gaps.is_empty())
    }

    pub fn can_use_gpu(&self) -> bool {
        matches!(
            self,
            Self::BuiltIn {
                can_use_gpu: true,
                ..
            }
        )
    }
}

/// Parameters as JSON with defaults filled in, and a gap where a file's hash belongs.
pub struct Template {
    start: String,
    /// Each file, and the JSON from the end of its hash to the start of the next one.
    gaps: Vec<(PathBuf, String)>,
}

impl Template {
    /// `json` has a [placeholder](Self::placeholder) for each file.
    pub(super) fn new(json: String) -> Self {
        let gap = |piece: &str| {
            let (placeholder, rest) = piece.split_once('"')?;
            let bytes = placeholder.split(',').flat_map(str::parse::<u8>);
            Some((
                OsString::from_vec(bytes.collect()).into(),
                format!("\"{rest}"),
            ))
        };
        let mut pieces = json.split(&*MARK);
        Self {
            start: pieces.next().unwrap_or_default().to_owned(),
            gaps: pieces.filter_map(gap).collect(),
        }
    }

    /// What a parameter that names the file at `path` holds.
    pub(super) fn placeholder(path: &Path) -> String {
        let bytes = path.as_os_str().as_bytes().iter();
        MARK.clone() + &Vec::from_iter(bytes.map(u8::to_string)).join(",")
    }

    /// The files, in the order in which [`fill`](Self::fill) takes their hashes.
    pub fn files(&self) -> Vec<PathBuf> {
        self.gaps.iter().map(|(path, _)| path.clone()).collect()
    }

    pub fn fill(&self, hashes: impl Iterator<Item = Hash>) -> String {
        let mut json = self.start.clone();
        for ((_, rest), hash) in self.gaps.iter().zip(hashes) {
            json += &format!("{hash}{rest}");
        }
        json
    }
}
