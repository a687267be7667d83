//! What a command was seen to read, for people.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::disk::path_from;
use crate::hash::Hash;
use crate::results::files_read;
use crate::store::{Output, Record, State, States, Store};

#[derive(Default, Serialize)]
pub struct Read {
    /// Why all its `files` count, if they do.
    pub not_watched: Option<String>,
    /// Those of its `files` that it looked at.
    pub files: Vec<String>,
    /// The project's files and listed folders that it reached by their real paths.
    pub project: Vec<String>,
    /// Where `PATH` led for each name.
    pub programs: BTreeMap<String, String>,
    /// The other files and listed folders. Only the cache in which it ran knows these, and the programs.
    pub elsewhere: Vec<String>,
    /// The key of the task that computed its outputs, before edits to files that it never read.
    pub computed_as: Option<Hash>,
}

impl Read {
    /// `None` unless `record` is a command's. `root` is the real path of the project's folder.
    pub fn of(record: &Record, store: &Store, root: &Path) -> Result<Option<Self>> {
        let Some(watched) = &record.watched else {
            return Ok(record.is_command().then(|| Self {
                not_watched: Some("it has `watch: false`, or is of an earlier release".to_owned()),
                ..Self::default()
            }));
        };
        let reads = store.reads_of(watched)?;
        let listing = record
            .sources
            .as_ref()
            .map(|it| store.read_list::<Vec<Output>>(it.blob()));
        let files = listing.transpose()?.flatten().unwrap_or_default();
        let program = |(name, state): (&String, &State)| match state {
            State::Program(path) => Some((name.clone(), path.clone())),
            _ => None,
        };
        let project = present(&reads.project);
        let mut elsewhere = present(&reads.local);
        elsewhere.retain(|path| {
            !reads
                .project
                .contains_key(&*path_from(root, path.as_ref()).to_string_lossy())
        });
        Ok(Some(Self {
            not_watched: watched.unseen.map(|why| why.to_string()),
            files: files_read(&reads.working, &files)
                .into_iter()
                .map(str::to_owned)
                .collect(),
            project,
            programs: reads.local.iter().filter_map(program).collect(),
            elsewhere,
            computed_as: watched.computed_as,
        }))
    }
}

/// Sorted. A folder's name ends in `/`.
fn present(states: &States) -> Vec<String> {
    let name = |(path, state): (&String, &State)| match state {
        State::Absent | State::Folder | State::Program(_) => None,
        State::Listed(_) if path.is_empty() => None,
        State::Listed(_) => Some(format!("{path}/")),
        _ => Some(path.clone()),
    };
    let mut names = Vec::from_iter(states.iter().filter_map(name));
    names.sort();
    names
}
