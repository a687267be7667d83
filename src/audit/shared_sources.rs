//! What of the project's own files and records leaves it, in an archive or a push.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use serde::Serialize;

use super::Project;
use super::finder::Finder;
use super::snapshot::Moment;
use crate::environment::holds_password;
use crate::hash::Hash;
use crate::results::{SourceFile, sources_of};
use crate::store::{Log, Output, Record, Store};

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
    #[serde(rename = "it is not the lock of these results")]
    OtherResults,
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
    /// The contents of those that are left out on purpose.
    private: HashSet<Hash>,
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
            if record.source_lists().is_none_or(|it| listings.insert(it)) {
                let own = sources_of(store, record)?.into_iter();
                sources.extend(own.map(|source| ((source.likely_path(), source.hash), source)));
            }
        }
        let finder = Finder::new(project);
        let mut shared = Self::default();
        let tracked = LazyCell::new(|| project.tracked(&Moment::Today));
        for ((path, _), source) in sources {
            // Nobody has chosen to share a `.env` that a folder took along, or a file that a script found.
            let is_hidden = path
                .file_name()
                .is_some_and(|it| it.to_string_lossy().starts_with('.'));
            let only = only.or_else(|| (is_hidden || source.is_undeclared).then(|| &*tracked));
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
            let is_private = reason != Omission::NotFound;
            shared.private.extend(is_private.then_some(source.hash));
            shared.left_out.push(LeftOut { path, reason });
        }
        Ok(shared)
    }

    /// `record` as it may leave with these sources. A task may have printed any file that it read.
    pub fn record_to_share(&self, store: &Store, record: Record) -> Result<Record> {
        let mut record = record.without_local_reads();
        let is_private = |source: &SourceFile| self.private.contains(&source.hash);
        // An accepted result has the log of a task that may have read other files.
        let may_show_source = !self.private.is_empty()
            && (record.accepted.is_some() || sources_of(store, &record)?.iter().any(is_private));
        if may_show_source {
            record.log = record.log.withheld("it may show a source that is");
        } else if shows_password(store, &record.log)? {
            record.log = record.log.withheld("it holds an address with a password");
        }
        // The rest gives its key, and cannot be changed.
        ensure!(
            !holds_password(&record.encode()),
            "the command or the parameters of a task of `{}` hold an address with a password, which \
             its record {} would give away; put it in a variable that `pass_env` names, and run again",
            record.provenance.stage,
            record.key.short()
        );
        Ok(record)
    }
}

fn shows_password(store: &Store, log: &Log) -> Result<bool> {
    for file in log.whole.iter().filter(|it| store.has_blob(it.blob())) {
        for line in BufReader::new(store.open_blob(file.blob())?).split(b'\n') {
            if holds_password(String::from_utf8_lossy(&line?).as_bytes()) {
                return Ok(true);
            }
        }
    }
    Ok(holds_password(&serde_json::to_vec(log)?))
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
