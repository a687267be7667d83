//! `pipeline.lock`: a receipt for a project's results, kept beside the pipeline.
//!
//! All that it says of a stage or of a published folder is in lines of their own, so git merges
//! branches that change different stages.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{Blob, Ledger, Origin, Output, PublishedFile, conflict};
use crate::disk::{read_if_present, write_whole};
use crate::hash::Hash;

/// Format 1 has no sizes, executable bits or rosters, and its checksums are of another kind.
const FORMAT: u64 = 2;

#[derive(Serialize, Deserialize)]
pub struct Lock {
    format: u64,
    /// The pipeline's files and those of its environments, from the project's root.
    #[serde(default)]
    pub pipeline: Vec<PathBuf>,
    /// The published files, by folder and then by name.
    pub results: BTreeMap<PathBuf, BTreeMap<String, Locked>>,
    /// Format 1 lists the volatile files here, by path alone.
    #[serde(default, skip_serializing)]
    volatile: Vec<PathBuf>,
    /// The stages that have results, by name.
    #[serde(default)]
    pub stages: BTreeMap<String, LockedStage>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Locked {
    pub hash: Hash,
    pub size: Option<u64>,
    /// The stage that published it, where its folder does not tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<String>,
    /// `None` if the lock does not say.
    #[serde(default, skip_serializing_if = "is_not_true")]
    pub executable: Option<bool>,
    /// Whether it depends on clocks or hosts, so that another run need not give the same.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub volatile: bool,
    /// The hash of the rest, if it has columns or keys that its stage's `volatile` names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steady: Option<Hash>,
    /// Of its numbers, if it has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checksum: Option<f64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct LockedStage {
    /// Tells whether a plan has the same tasks, in the same order.
    pub tasks: String,
    /// Tells whether the times are of the same work.
    pub parameters: String,
    /// Of an optional stage. Tells a machine that cannot run it whether its files are current.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keys: Option<String>,
    /// The same for a stage after an optional one, whose keys such a machine cannot work out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub premises: Option<String>,
    /// The mean over its tasks.
    pub seconds_each: f64,
    /// A [`LockedRun`] for each task, if the stage makes runs. It is text, to stay on one line.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub runs: String,
    /// Its tasks whose results were accepted after an edit, and not computed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub accepted: Vec<String>,
    /// Its `volatile`. The digests in `runs` and all checksums are without what that names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub volatile: Vec<String>,
    /// It comes last, since its closing brace keeps a change in this stage from touching a stage
    /// that another branch adds below.
    pub roster: Option<Blob>,
}

/// One word of a stage's `runs`, which is `digest:checksum:seconds`.
#[derive(Clone, Copy)]
pub struct LockedRun<'a> {
    /// The start of the hash of its outputs.
    pub digest: &'a str,
    pub checksum: Option<f64>,
    pub seconds: f64,
}

impl Lock {
    pub fn empty() -> Self {
        Self {
            format: FORMAT,
            pipeline: Vec::new(),
            results: BTreeMap::new(),
            volatile: Vec::new(),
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

    /// The lock, or both sides of it if a merge has left it in conflict. One that cannot be read
    /// is left out, so this is for work that can do without.
    pub fn versions(root_file: &Path) -> Vec<Self> {
        let bytes = read_if_present(&Self::path(root_file)).ok().flatten();
        let bytes = bytes.unwrap_or_default();
        let texts = conflict::sides(&bytes).map_or_else(|| vec![bytes.clone()], Vec::from);
        texts.iter().flat_map(|text| Self::parse(text)).collect()
    }

    /// Reads the lock of any release.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct AnyLock {
            format: u64,
        }
        if conflict::sides(bytes).is_some() {
            bail!("a merge has left a conflict in it; `respline lock --run` mends that");
        }
        let AnyLock { format } = serde_json::from_slice(bytes)?;
        ensure!(
            format <= FORMAT,
            "its format is newer than this respline reads"
        );
        let mut lock: Self = serde_json::from_slice(bytes)?;
        lock.volatile.sort();
        for file in lock.results.values_mut().flat_map(BTreeMap::values_mut) {
            file.executable = file.executable.or((format > 1).then_some(false));
        }
        Ok(lock)
    }

    pub fn write(&self, root_file: &Path) -> Result<()> {
        let text = serde_json::to_string_pretty(self)? + "\n";
        Ok(write_whole(&Self::path(root_file), text.as_bytes())?)
    }

    /// Whether it has the rosters by which its results are found.
    pub fn names_results(&self) -> bool {
        self.format > 1
    }

    /// What it says of the published file at `path`, from the project's root.
    pub fn file(&self, path: &Path) -> Option<&Locked> {
        path.ancestors().find_map(|folder| {
            let name = path.strip_prefix(folder).ok()?.to_str()?;
            self.results.get(folder)?.get(name)
        })
    }

    /// Whether it lists a file at `path`, and has no hash for it.
    pub fn has_only_the_name(&self, path: &Path) -> bool {
        let found = self
            .volatile
            .binary_search_by(|own| own.as_path().cmp(path));
        found.is_ok()
    }

    /// The published files whose hashes it has.
    pub fn ledger(&self) -> Ledger {
        let mut ledger = Ledger::new();
        for (folder, files) in &self.results {
            for (name, locked) in files {
                let entry = PublishedFile {
                    hash: locked.hash,
                    folder: folder.clone(),
                    stage: locked.stage.clone(),
                    origin: Origin::Found,
                };
                ledger.insert(folder.join(name), entry);
            }
        }
        ledger
    }

    /// The same, and those of format 1 that have no hash, which get that of no bytes.
    pub fn all_files(&self) -> Ledger {
        let unhashed = |path: &PathBuf| PublishedFile {
            hash: Hash::of(&[]),
            folder: path.with_file_name(""),
            stage: None,
            origin: Origin::Found,
        };
        let mut files = self.ledger();
        files.extend(self.volatile.iter().map(|it| (it.clone(), unhashed(it))));
        files
    }

    /// The blobs that it names: the published files and the rosters.
    pub fn hashes(&self) -> impl Iterator<Item = Hash> {
        let files = self.results.values().flat_map(BTreeMap::values);
        let rosters = self.stages.values().filter_map(|stage| stage.roster);
        let files = files.map(|locked| locked.hash);
        files.chain(rosters.map(|roster| roster.hash))
    }
}

impl From<&Output> for Locked {
    fn from(output: &Output) -> Self {
        Self {
            hash: output.hash,
            size: Some(output.size),
            stage: None,
            executable: Some(output.executable),
            volatile: false,
            steady: None,
            checksum: None,
        }
    }
}

impl LockedStage {
    /// In the order of the stage's tasks, with `None` for one that had no result.
    pub fn runs(&self) -> impl Iterator<Item = Option<LockedRun<'_>>> {
        let is_of_format_1 = self.roster.is_none();
        self.runs.split_whitespace().map(move |word| {
            let mut fields = word.split(':');
            Some(LockedRun {
                digest: fields.next().filter(|digest| !digest.is_empty())?,
                checksum: fields.next()?.parse().ok().filter(|_| !is_of_format_1),
                seconds: fields.next()?.parse().ok()?,
            })
        })
    }
}

impl LockedRun<'_> {
    pub fn word(run: Option<Self>) -> String {
        let Some(run) = run else {
            return "-".to_owned();
        };
        let checksum = run.checksum.map(|checksum| checksum.to_string());
        let checksum = checksum.unwrap_or_default();
        format!("{:.8}:{checksum}:{:.3}", run.digest, run.seconds)
    }
}

fn is_not_true(flag: &Option<bool>) -> bool {
    *flag != Some(true)
}
