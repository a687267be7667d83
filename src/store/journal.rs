//! What a project's tasks were after each run that changed something, and what it published.
//!
//! `why` and `diff` compare with a journal, `history` lists them, and `gc` keeps what they name.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::survey::{files_in, folders_in};
use super::{FORMAT, Git, Graph, Store, sealed};
use crate::clock;
use crate::disk::{read_if_present, unless_missing};
use crate::hash::Hash;
use crate::key::Device;
use crate::overrides::Overrides;

/// By stage, then by axis values, the key of a task's latest result.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Keys(pub BTreeMap<String, BTreeMap<String, Hash>>);

/// The published files, by their path from the root file's folder.
pub type Ledger = BTreeMap<PathBuf, PublishedFile>;

#[derive(Serialize, Deserialize)]
pub struct Journal {
    #[serde(rename = "user")]
    pub variant: Variant,
    pub keys: Keys,
    /// Once a GPU has been used, the latest keys on each device.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub by_device: BTreeMap<Device, Keys>,
    pub published: Ledger,
    /// When the run ended. For release 2df94f6, the file's own time stands in.
    #[serde(default)]
    pub time: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub git: Option<Git>,
    /// Where it was read from.
    #[serde(skip)]
    pub path: PathBuf,
}

#[derive(PartialEq)]
pub struct LastRun {
    journal: Option<PathBuf>,
    time: Option<SystemTime>,
}

/// One project with one choice of `--profile` and `--set`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    /// The root file. If it is under the cache's parent, the path starts there, so that the two
    /// can move together.
    pub project: PathBuf,
    pub overrides: Overrides,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct PublishedFile {
    pub hash: Hash,
    /// The folder of the task that it belongs to.
    pub folder: PathBuf,
    /// That task's stage, if it is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<String>,
    #[serde(default)]
    pub origin: Origin,
}

/// How a published file came to be there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Written,
    /// It was there already, with the right content. So it may be somebody's only original.
    Found,
    /// It was there already, and a stage read it. Not even a lock makes it ours.
    Source,
    /// Release 2df94f6 did not say.
    #[default]
    Unknown,
}

/// A time for people, with the commit that the project was at.
pub fn moment(time: u64, git: &Option<Git>) -> String {
    match git {
        Some(git) => format!("{}, commit {git}", clock::utc(time)),
        None => clock::utc(time),
    }
}

impl PublishedFile {
    pub fn may_be_of(&self, stage: &str) -> bool {
        self.stage.as_ref().is_none_or(|own| own == stage)
    }
}

impl Keys {
    /// `axes` is the task's axis values, as in its description.
    pub fn get(&self, stage: &str, axes: &str) -> Option<Hash> {
        self.0.get(stage)?.get(axes).copied()
    }

    /// Each task's stage, axis values and key.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str, Hash)> {
        self.0.iter().flat_map(|(stage, tasks)| {
            let tasks = tasks.iter();
            tasks.map(move |(axes, &key)| (stage.as_str(), axes.as_str(), key))
        })
    }
}

impl Journal {
    pub fn empty(variant: Variant) -> Self {
        Self {
            variant,
            keys: Keys::default(),
            by_device: BTreeMap::new(),
            published: Ledger::new(),
            time: 0,
            git: None,
            path: PathBuf::new(),
        }
    }

    pub fn has_same_results(&self, other: &Self) -> bool {
        // Earlier releases did not note a file's stage, and learning it is no change.
        fn files(journal: &Journal) -> impl Iterator<Item = (&PathBuf, Hash, &PathBuf, Origin)> {
            let entries = journal.published.iter();
            entries.map(|(path, it)| (path, it.hash, &it.folder, it.origin))
        }
        self.keys == other.keys && self.by_device == other.by_device && files(self).eq(files(other))
    }

    /// The files of the journal at `path`.
    pub fn files(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        let all = [path.to_owned(), graph_path(path)];
        all.into_iter().filter(|path| path.exists())
    }

    pub fn graph(&self, store: &Store) -> Result<Graph> {
        let bytes = read_if_present(&graph_path(&self.path))?.unwrap_or_default();
        let of_keys = || Graph::of_named(store, &Vec::from_iter(self.keys.iter()));
        sealed::decode(&bytes).map_or_else(of_keys, Ok)
    }

    /// `None` if it is missing or damaged.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let bytes = read_if_present(path)?.unwrap_or_default();
        let Some(mut journal) = sealed::decode::<Self>(&bytes) else {
            return Ok(None);
        };
        if journal.time == 0 {
            journal.time = clock::seconds(fs::metadata(path)?.modified()?);
        }
        journal.path = path.to_owned();
        Ok(Some(journal))
    }
}

impl Variant {
    pub fn id(&self) -> Hash {
        Hash::of(&sealed::encode(self))
    }
}

impl Store {
    /// `project` is a canonical path.
    pub fn variant(&self, project: &Path, overrides: &Overrides) -> Variant {
        let parent = self.parent();
        let relative = parent.and_then(|parent| project.strip_prefix(parent).ok());
        Variant {
            project: relative.unwrap_or(project).to_owned(),
            overrides: overrides.clone(),
        }
    }

    pub fn project_of(&self, variant: &Variant) -> PathBuf {
        self.parent().unwrap_or_default().join(&variant.project)
    }

    /// The journal that is `age` changes older than the variant's latest.
    pub fn journal(&self, variant: &Variant, age: usize) -> Result<Option<Journal>> {
        match history(&self.runs_of(variant)).get(age) {
            Some(path) => Journal::read(path),
            None => Ok(None),
        }
    }

    /// What the variant's latest journal has published. It skips the keys, and so is quicker.
    pub fn ledger(&self, variant: &Variant) -> Result<Ledger> {
        #[derive(Deserialize)]
        struct Brief {
            published: Ledger,
        }
        let latest = self.history(variant).into_iter().next();
        let bytes = latest.map(|path| read_if_present(&path)).transpose()?;
        let brief = sealed::decode::<Brief>(&bytes.flatten().unwrap_or_default());
        Ok(brief.map(|it| it.published).unwrap_or_default())
    }

    /// The variant's journals, latest first.
    pub fn history(&self, variant: &Variant) -> Vec<PathBuf> {
        history(&self.runs_of(variant))
    }

    /// How many later journals its variant has.
    pub fn age_of(&self, journal: &Journal) -> usize {
        let all = self.history(&journal.variant);
        all.iter().take_while(|path| **path != journal.path).count()
    }

    pub fn put_journal(&self, journal: &Journal, graph: &Graph) -> Result<()> {
        let folder = self.runs_of(&journal.variant);
        let latest = history(&folder).first().and_then(|path| number(path));
        let path = folder.join((latest.unwrap_or(0) + 1).to_string());
        self.write(&graph_path(&path), &sealed::encode(graph))?;
        self.write(&path, &sealed::encode(journal))
    }

    /// Every variant's journals, latest first.
    pub fn histories(&self) -> Vec<Vec<PathBuf>> {
        Vec::from_iter(
            folders_in(&self.runs())
                .iter()
                .map(|folder| history(folder)),
        )
    }

    /// It differs once another run of the variant has ended.
    pub fn last_run(&self, variant: &Variant) -> LastRun {
        let folder = self.runs_of(variant);
        LastRun {
            time: folder.metadata().and_then(|it| it.modified()).ok(),
            journal: history(&folder).into_iter().next(),
        }
    }

    /// Marks the end of a run that has no journal to add. A read-only cache goes without.
    pub fn note_run(&self, variant: &Variant) {
        let folder = std::fs::File::open(self.runs_of(variant));
        folder
            .and_then(|it| it.set_modified(SystemTime::now()))
            .ok();
    }

    /// The files that a run began to publish, and was killed before it could put in a journal.
    pub fn pending(&self, variant: &Variant) -> Result<Vec<(PathBuf, PublishedFile)>> {
        let bytes = read_if_present(&self.pending_path(variant))?;
        Ok(bytes
            .and_then(|bytes| sealed::decode(&bytes))
            .unwrap_or_default())
    }

    pub fn put_pending(&self, variant: &Variant, files: &[(PathBuf, PublishedFile)]) -> Result<()> {
        let path = self.pending_path(variant);
        if files.is_empty() {
            unless_missing(fs::remove_file(path))?;
            return Ok(());
        }
        self.write(&path, &sealed::encode(&files))
    }

    fn pending_path(&self, variant: &Variant) -> PathBuf {
        self.runs_of(variant).join("pending")
    }

    fn runs_of(&self, variant: &Variant) -> PathBuf {
        self.runs().join(variant.id().to_string())
    }

    fn runs(&self) -> PathBuf {
        self.root.join(format!("v{FORMAT}/runs"))
    }

    fn parent(&self) -> Option<PathBuf> {
        Some(self.root.canonicalize().ok()?.parent()?.to_owned())
    }
}

/// The journals in `folder`, latest first.
fn history(folder: &Path) -> Vec<PathBuf> {
    let mut paths = files_in(folder);
    paths.retain(|path| number(path).is_some());
    paths.sort_by_key(|path| Reverse(number(path)));
    paths
}

/// It has a file of its own, since every run reads the journal and only an audit the graph.
fn graph_path(journal: &Path) -> PathBuf {
    journal.with_extension("graph")
}

fn number(path: &Path) -> Option<u32> {
    path.file_name()?.to_str()?.parse().ok()
}
