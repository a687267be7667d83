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

/// Parameters as JSON with defaults filled in, and a placeholder where a file's hash belongs.
pub struct Template(String);

impl Template {
    pub(super) fn new(json: String) -> Self {
        Self(json)
    }

    /// What a parameter that names the file at `path` holds.
    pub(super) fn placeholder(path: &Path) -> String {
        let bytes = path.as_os_str().as_bytes().iter();
        MARK.clone() + &Vec::from_iter(bytes.map(u8::to_string)).join(",")
    }

    /// The files, in the order in which [`fill`](Self::fill) takes their hashes.
    pub fn files(&self) -> Vec<PathBuf> {
        let path = |(placeholder, _): (&str, &str)| {
            let bytes = placeholder.split(',').flat_map(str::parse::<u8>);
            PathBuf::from(OsString::from_vec(bytes.collect()))
        };
        self.pieces().map(path).collect()
    }

    pub fn fill(&self, hashes: impl Iterator<Item = Hash>) -> String {
        let start = self.0.split(&*MARK).next().unwrap_or_default();
        let mut json = start.to_owned();
        for ((_, rest), hash) in self.pieces().zip(hashes) {
            json += &format!("{hash}\"{rest}");
        }
        json
    }

    /// Each placeholder's path, and the JSON between its closing quote and the next one.
    fn pieces(&self) -> impl Iterator<Item = (&str, &str)> {
        let pieces = self.0.split(&*MARK).skip(1);
        pieces.filter_map(|piece| piece.split_once('"'))
    }
}
