//! Sources: the project's own files that a task reads.
//!
//! A key needs only their hashes. Before a task runs they are copied into the store, and it reads
//! them from there, so an edit during a run cannot reach its result.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Result, anyhow, ensure};

use crate::load::CommandSpec;
use crate::store::{Blob, FileIndex, Output, Store};

#[derive(Default)]
pub struct Sources {
    pub files: Vec<Output>,
    /// Where each of `files` is.
    pub paths: Vec<PathBuf>,
    kept: OnceLock<Result<Output, String>>,
}

impl Sources {
    /// Sorted by name.
    pub(super) fn of_command(command: &CommandSpec, index: &FileIndex) -> Result<Self> {
        let mut named = BTreeMap::new();
        for entry in &command.files {
            named.extend(entry.expand()?);
        }
        let (names, paths): (Vec<_>, Vec<_>) = named.into_iter().unzip();
        let found = index.look_at_all(&paths)?.into_iter().zip(names);
        Ok(Self {
            files: found.map(|(file, name)| file.named(name)).collect(),
            paths,
            kept: OnceLock::new(),
        })
    }

    /// Makes sure that the store has the files, and returns a blob that lists them, if any.
    pub fn keep(&self, store: &Store) -> Result<Option<Output>> {
        if self.files.is_empty() {
            return Ok(None);
        }
        let keep = || self.copy_into(store).map_err(|error| format!("{error:#}"));
        let listing = self.kept.get_or_init(keep).clone();
        listing.map(Some).map_err(|message| anyhow!(message))
    }

    fn copy_into(&self, store: &Store) -> Result<Output> {
        let meter = store.monitor.count("storing", self.files.len());
        for (file, path) in self.files.iter().zip(&self.paths) {
            meter.advance(1)?;
            ensure!(
                store.is_usable(file.blob()) || store.put_copy(path, &file.name)? == file.blob(),
                "`{}` changed while it was being read; run again when nothing writes to it",
                path.display()
            );
        }
        let bytes = serde_json::to_vec(&self.files)?;
        let listing = Blob::of(&bytes);
        if !store.is_usable(listing) {
            store.put_bytes(&bytes)?;
        }
        Ok(Output::new("sources.json".into(), listing, false))
    }
}

/// The files that a blob from [`Sources::keep`] lists.
pub fn read_listing(store: &Store, listing: &Output) -> Result<Vec<Output>> {
    Ok(serde_json::from_slice(&store.read_blob(listing.blob())?)?)
}

/// The sources of built-in stages, by the paths in their parameters.
#[derive(Default)]
pub(super) struct ParameterFiles(Mutex<HashMap<Vec<PathBuf>, Arc<Sources>>>);

impl ParameterFiles {
    /// They are named from the project's `root`.
    pub fn of(&self, paths: Vec<PathBuf>, root: &Path, index: &FileIndex) -> Result<Arc<Sources>> {
        let mut known = self.0.lock().expect("hashing does not panic");
        if let Some(sources) = known.get(&paths) {
            return Ok(sources.clone());
        }
        let look_at = |path: &PathBuf| {
            let name = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
            Ok(index.look_at(path)?.named(name.into_owned()))
        };
        let sources = Arc::new(Sources {
            files: paths.iter().map(look_at).collect::<Result<_>>()?,
            paths: paths.clone(),
            kept: OnceLock::new(),
        });
        known.insert(paths, sources.clone());
        Ok(sources)
    }
}
