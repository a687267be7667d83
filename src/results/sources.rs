//! Sources: the project's own files that a task reads.
//!
//! A key needs only their hashes. Before a task runs they are copied into the store, and it reads
//! them from there, so an edit during a run cannot reach its result.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Result, anyhow, ensure};

use crate::load::{FileEntry, FileList};
use crate::store::{Blob, FileIndex, Output, Store};

#[derive(Default)]
pub struct Sources {
    pub files: Vec<Output>,
    /// Where each of `files` is.
    pub paths: Vec<PathBuf>,
    kept: OnceLock<Result<Output, String>>,
}

impl Sources {
    /// The files that `entries` name, less those that `list` leaves out, sorted by name.
    pub(super) fn of_command(
        list: &FileList,
        entries: &[FileEntry],
        index: &FileIndex,
    ) -> Result<Self> {
        let mut named = BTreeMap::new();
        for entry in entries {
            named.extend(list.expand(entry)?);
        }
        let (names, paths): (Vec<_>, Vec<_>) = named.into_iter().unzip();
        let found = index.look_at_all(&paths)?.into_iter().zip(names);
        Ok(Self {
            files: found.map(|(file, name)| file.named(name)).collect(),
            paths,
            kept: OnceLock::new(),
        })
    }

    /// Both together, sorted by name.
    pub(super) fn with(&self, other: &Self) -> Self {
        let both = [self, other].into_iter();
        let pairs = both.flat_map(|sources| sources.files.iter().zip(&sources.paths));
        let named = BTreeMap::from_iter(pairs.map(|(file, path)| (&file.name, (file, path))));
        let owned = named
            .into_values()
            .map(|(file, path)| (file.clone(), path.clone()));
        let (files, paths) = owned.unzip();
        Self {
            files,
            paths,
            kept: OnceLock::new(),
        }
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

/// The sources that differ among a stage's tasks, by the paths that those name. Each is hashed
/// once, so a task's key and its copy agree whatever is edited in between.
#[derive(Default)]
pub(super) struct OwnSources(Mutex<HashMap<Vec<PathBuf>, Arc<Sources>>>);

impl OwnSources {
    /// Those in a built-in stage's parameters. They are named from the project's `root`.
    pub fn of_parameters(
        &self,
        paths: Vec<PathBuf>,
        root: &Path,
        index: &FileIndex,
    ) -> Result<Arc<Sources>> {
        let look_at = |path: &PathBuf| {
            let name = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
            Ok(index.look_at(path)?.named(name.into_owned()))
        };
        self.get_or_find(paths.clone(), || {
            Ok(Sources {
                files: paths.iter().map(look_at).collect::<Result<_>>()?,
                paths: paths.clone(),
                kept: OnceLock::new(),
            })
        })
    }

    pub fn of_command(
        &self,
        list: &FileList,
        entries: &[FileEntry],
        index: &FileIndex,
    ) -> Result<Arc<Sources>> {
        let paths = entries.iter().map(FileEntry::location).collect();
        self.get_or_find(paths, || Sources::of_command(list, entries, index))
    }

    fn get_or_find(
        &self,
        paths: Vec<PathBuf>,
        find: impl FnOnce() -> Result<Sources>,
    ) -> Result<Arc<Sources>> {
        let known = || self.0.lock().expect("inserting cannot panic");
        if let Some(sources) = known().get(&paths) {
            return Ok(sources.clone());
        }
        let found = Arc::new(find()?);
        Ok(known().entry(paths).or_insert(found).clone())
    }
}
