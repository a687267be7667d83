//! `pipeline.lock`: a receipt for the published results, kept beside the pipeline.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::disk::{read_if_present, write_whole};
use crate::hash::Hash;

const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
pub struct Lock {
    format: u64,
    /// By folder, then by file.
    pub results: BTreeMap<PathBuf, BTreeMap<String, Locked>>,
    /// Files that respline publishes but that depend on clocks or hosts, in order.
    pub volatile: Vec<PathBuf>,
    /// The tasks behind them whose results were accepted after an edit, and not computed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub accepted: Vec<String>,
    /// The stages behind them, by name. Release 2df94f6 wrote none.
    #[serde(default)]
    pub stages: BTreeMap<String, LockedStage>,
}

#[derive(Serialize, Deserialize)]
pub struct LockedStage {
    /// Tells whether a plan has the same tasks, in the same order.
    pub tasks: String,
    /// Tells whether the times are of the same work.
    pub parameters: String,
    /// The mean over its tasks.
    pub seconds_each: f64,
    /// For a stage of runs, a word for each, as text to keep them on one line.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    runs: String,
}

/// One word of a stage's `runs`, which is `digest:checksum:seconds`.
#[derive(Clone, Copy)]
pub struct LockedRun<'a> {
    /// The start of the hash of its outputs.
    pub digest: &'a str,
    pub checksum: f64,
    pub seconds: f64,
}

impl LockedStage {
    /// `runs` has `None` for a run that is behind no published result.
    pub fn new(
        tasks: String,
        parameters: String,
        seconds_each: f64,
        runs: &[Option<LockedRun>],
    ) -> Self {
        let word = |run: &Option<LockedRun>| match run {
            Some(run) => format!("{:.8}:{:.8}:{:.3}", run.digest, run.checksum, run.seconds),
            None => "-".to_owned(),
        };
        Self {
            tasks,
            parameters,
            seconds_each: (seconds_each * 1e4).round() / 1e4,
            runs: Vec::from_iter(runs.iter().map(word)).join(" "),
        }
    }

    fn is_same_work(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|stage| stage.runs().map(|run| Some(run?.digest)));
        self.tasks == other.tasks && self.parameters == other.parameters && own.eq(others)
    }

    /// In the order of the stage's tasks. There are none unless it is a stage of runs.
    pub fn runs(&self) -> impl Iterator<Item = Option<LockedRun<'_>>> {
        self.runs.split_whitespace().map(|word| {
            let mut fields = word.split(':');
            Some(LockedRun {
                digest: fields.next().filter(|digest| !digest.is_empty())?,
                checksum: fields.next()?.parse().ok()?,
                seconds: fields.next()?.parse().ok()?,
            })
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct Locked {
    pub hash: Hash,
    /// For a file of numbers: the hash of all the rest of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shape: Option<Hash>,
    /// A few numbers that sum up each column, as text to keep them on one line.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub numbers: BTreeMap<String, String>,
}

impl Lock {
    pub fn empty() -> Self {
        Self {
            format: FORMAT,
            results: BTreeMap::new(),
            volatile: Vec::new(),
            accepted: Vec::new(),
            stages: BTreeMap::new(),
        }
    }

    /// Where the pipeline with this root file has its lock.
    pub fn path(root_file: &Path) -> PathBuf {
        root_file.with_extension("lock")
    }

    pub fn read(root_file: &Path) -> Result<Option<Self>> {
        let path = Self::path(root_file);
        let lock = read_if_present(&path)?.map(|bytes| Self::parse(&bytes));
        lock.transpose()
            .with_context(|| format!("cannot read `{}`", path.display()))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct AnyLock {
            format: u64,
        }
        let AnyLock { format } = serde_json::from_slice(bytes)?;
        ensure!(
            format <= FORMAT,
            "its format is newer than this respline reads"
        );
        let mut lock: Self = serde_json::from_slice(bytes)?;
        lock.volatile.sort();
        Ok(lock)
    }

    pub fn write(&self, root_file: &Path) -> Result<()> {
        let text = serde_json::to_string_pretty(self)? + "\n";
        Ok(write_whole(&Self::path(root_file), text.as_bytes())?)
    }

    /// Keeps the times of each stage that is as it was, so that the same results give the same file.
    pub fn keep_times_of(&mut self, old: Self) {
        for (name, old) in old.stages {
            if let Some(new) = self
                .stages
                .get_mut(&name)
                .filter(|new| new.is_same_work(&old))
            {
                *new = old;
            }
        }
    }

    pub fn hash_of(&self, path: &Path) -> Option<Hash> {
        path.ancestors().find_map(|folder| {
            let name = path.strip_prefix(folder).ok()?.to_str()?;
            Some(self.results.get(folder)?.get(name)?.hash)
        })
    }

    pub fn is_volatile(&self, path: &Path) -> bool {
        let found = self
            .volatile
            .binary_search_by(|own| own.as_path().cmp(path));
        found.is_ok()
    }

    /// Every published file, from the project's root.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        let folders = self.results.iter();
        let locked = folders.flat_map(|(folder, files)| files.keys().map(|name| folder.join(name)));
        locked.chain(self.volatile.iter().cloned())
    }

    pub fn hashes(&self) -> impl Iterator<Item = Hash> {
        let files = self.results.values().flat_map(BTreeMap::values);
        files.map(|locked| locked.hash)
    }
}
