//! What a project's tasks were when it last ran. `why` and `diff` compare with it, and `gc` keeps what it names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::{FORMAT, Hash, Store, read_if_present, sealed};
use crate::load::Overrides;

/// Journals kept for each user of the cache.
const HISTORY: usize = 10;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Journal {
    pub user: User,
    /// By stage, then by axis values, the key of each task's latest result.
    pub keys: BTreeMap<String, BTreeMap<String, Hash>>,
    /// By path, the files that were published.
    pub published: BTreeMap<PathBuf, Published>,
}

/// One project with one choice of `--profile` and `--set`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct User {
    /// The root file. It is relative to the cache's parent if it is under that, so that the two can move together.
    pub project: PathBuf,
    pub overrides: Overrides,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Published {
    pub hash: Hash,
    /// The folder of the task that it belongs to.
    pub folder: PathBuf,
}

impl Journal {
    pub fn key(&self, stage: &str, place: &str) -> Option<Hash> {
        self.keys.get(stage)?.get(place).copied()
    }

    /// `None` if it is missing or damaged.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        Ok(read_if_present(path)?.and_then(|bytes| sealed::decode(&bytes)))
    }
}

impl User {
    pub fn id(&self) -> Hash {
        Hash::of(&sealed::encode(self))
    }
}

impl Store {
    /// `project` is a canonical path.
    pub fn user(&self, project: &Path, overrides: &Overrides) -> User {
        let relative = self
            .parent()
            .and_then(|parent| project.strip_prefix(parent).ok().map(Path::to_owned));
        User {
            project: relative.unwrap_or_else(|| project.to_owned()),
            overrides: overrides.clone(),
        }
    }

    pub fn project_of(&self, user: &User) -> PathBuf {
        self.parent().unwrap_or_default().join(&user.project)
    }

    /// The journal that is `age` changes older than the user's latest.
    pub fn journal(&self, user: &User, age: usize) -> Result<Option<Journal>> {
        self.history(&self.runs().join(user.id().to_string()))
            .get(age)
            .map_or(Ok(None), |path| Journal::read(path))
    }

    pub fn put_journal(&self, journal: &Journal) -> Result<()> {
        let folder = self.runs().join(journal.user.id().to_string());
        let history = self.history(&folder);
        self.place(
            &folder
                .join((history.first().and_then(|path| number(path)).unwrap_or(0) + 1).to_string()),
            &sealed::encode(journal),
        )?;
        Ok(history
            .iter()
            .skip(HISTORY - 1)
            .try_for_each(fs::remove_file)?)
    }

    /// Every user's journals, latest first.
    pub fn histories(&self) -> Vec<Vec<PathBuf>> {
        super::survey::entries(&self.runs(), true)
            .iter()
            .map(|folder| self.history(folder))
            .collect()
    }

    fn history(&self, folder: &Path) -> Vec<PathBuf> {
        let mut paths = super::survey::entries(folder, false);
        paths.retain(|path| number(path).is_some());
        paths.sort_by_key(|path| std::cmp::Reverse(number(path)));
        paths
    }

    fn runs(&self) -> PathBuf {
        self.root.join(format!("v{FORMAT}/runs"))
    }

    fn parent(&self) -> Option<PathBuf> {
        Some(self.root.canonicalize().ok()?.parent()?.to_owned())
    }
}

fn number(path: &Path) -> Option<u32> {
    path.file_name()?.to_str()?.parse().ok()
}
