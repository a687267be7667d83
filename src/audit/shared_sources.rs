//! Which of the project's own files leave it, in an archive or a push.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use indexmap::IndexMap;
use serde::Serialize;

use super::Project;
use super::finder::Finder;
use super::snapshot::Moment;
use crate::environment::holds_password;
use crate::results::sources_of;
use crate::store::{Output, Record};

/// A larger file is data, and is not searched for passwords.
const MAX_SEARCHED_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum Omission {
    #[serde(rename = "git does not track it")]
    Untracked,
    #[serde(rename = "it holds an address with a password")]
    HoldsPassword,
    #[serde(rename = "it cannot be found")]
    NotFound,
}

#[derive(Serialize)]
pub struct LeftOut {
    pub path: PathBuf,
    pub reason: Omission,
}

#[derive(Default)]
pub struct SharedSources {
    /// Each with its path from the project's root. They are in the cache.
    pub taken: Vec<(PathBuf, Output)>,
    pub left_out: Vec<LeftOut>,
}

impl SharedSources {
    /// What the tasks of `records` read. With `only`, just what was at one of those paths.
    pub fn of<'a>(
        project: &Project,
        records: impl Iterator<Item = &'a Record>,
        only: Option<&HashSet<PathBuf>>,
    ) -> Result<Self> {
        let store = &project.store;
        let mut listings = HashSet::new();
        let mut sources = IndexMap::new();
        for record in records {
            if record
                .sources
                .as_ref()
                .is_none_or(|it| listings.insert(it.hash))
            {
                let own = sources_of(store, record)?.into_iter();
                sources.extend(own.map(|source| ((source.likely_path(), source.hash), source)));
            }
        }
        let finder = Finder::new(project);
        let mut shared = Self::default();
        for ((path, _), source) in sources {
            let is_allowed =
                only.is_none_or(|paths| source.path.is_some() && paths.contains(&path));
            let reason = match is_allowed.then(|| finder.source(&source)).transpose()? {
                None => Omission::Untracked,
                Some(None) => Omission::NotFound,
                Some(Some(file))
                    if file.size <= MAX_SEARCHED_BYTES
                        && holds_password(&store.read_blob(file.blob())?) =>
                {
                    Omission::HoldsPassword
                }
                Some(Some(file)) => {
                    shared.taken.push((path, file));
                    continue;
                }
            };
            shared.left_out.push(LeftOut { path, reason });
        }
        Ok(shared)
    }
}

impl Project {
    /// The files that git tracked at that moment, or else tracks now.
    pub(super) fn tracked(&self, moment: &Moment) -> HashSet<PathBuf> {
        match (moment, &self.repository) {
            (Moment::Commit(tree), _) => tree.paths().collect(),
            (_, Some(repository)) => repository.tracked(),
            (_, None) => HashSet::new(),
        }
    }
}
