//! Whether a file in a published folder is respline's to replace or remove.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use crate::disk::{Draft, pump};
use crate::hash::Hash;
use crate::plan::TaskId;
use crate::results::{Results, Sources};
use crate::store::{Blob, Journal, Ledger, Lock, Origin, Published};

pub struct Ownership<'a> {
    results: &'a Results<'a>,
    pub ledger: &'a Ledger,
    /// What runs that were killed had set out to write.
    pub pending: Vec<(PathBuf, Published)>,
    pending_contents: HashSet<(PathBuf, Hash)>,
    /// The paths of the known tasks' sources, by their content.
    sources: OnceLock<HashMap<Hash, Vec<PathBuf>>>,
}

impl<'a> Ownership<'a> {
    pub fn new(results: &'a Results, journal: &'a Journal) -> Result<Self> {
        let pending = results.store.pending(&journal.variant)?;
        let contents = pending
            .iter()
            .map(|(path, entry)| (path.clone(), entry.hash));
        Ok(Self {
            results,
            ledger: &journal.published,
            pending_contents: contents.collect(),
            pending,
            sources: OnceLock::new(),
        })
    }

    /// How the file with this content came to be at `path`, which starts at the project's root.
    pub fn origin(&self, path: &Path, content: Hash) -> Origin {
        let entry = self.ledger.get(path).filter(|entry| entry.hash == content);
        match entry.map(|entry| entry.origin) {
            Some(Origin::Written) => Origin::Written,
            Some(Origin::Unknown) if !self.is_source(path, content) => Origin::Unknown,
            _ if self.pending_contents.contains(&(path.to_owned(), content)) => Origin::Written,
            _ => Origin::Found,
        }
    }

    /// Whether `task`, or a task behind it, read this very file.
    pub fn is_input_of(&self, task: TaskId, path: &Path, content: Hash) -> bool {
        if !self.is_source(path, content) {
            return false;
        }
        let behind = self.results.plan.with_ancestors([task]);
        let sources = self.sources_of(behind.members());
        self.is_among(&sources, path, content)
    }

    /// Whether the lock shows that a file came with the project as a published result. If so it
    /// is copied into the cache, where `verify` can compare it with what takes its place.
    pub fn keep_if_locked(&self, lock: Option<&Lock>, path: &Path, content: Blob) -> bool {
        let Some(lock) = lock else { return false };
        let store = self.results.store;
        let file = self.results.plan.pipeline.root().join(path);
        if lock.hash_of(path) == Some(content.hash) {
            let copied = store.put_copy(&file, &path.to_string_lossy());
            return copied.is_ok_and(|copy| copy == content);
        }
        // No hash can tell whether a volatile file was edited since it came.
        let is_as_found = self
            .ledger
            .get(path)
            .is_none_or(|entry| entry.hash == content.hash);
        let copy = || {
            let mut draft = Draft::new(&store.root.join("kept").join(aside(path, content.hash)))?;
            pump(std::fs::File::open(&file)?, content.size, draft.file())?;
            draft.replace()
        };
        lock.is_volatile(path) && is_as_found && copy().is_ok()
    }

    /// Whether a task with a result read this very file.
    pub fn is_source(&self, path: &Path, content: Hash) -> bool {
        let known = self.results.known().map(|(task, _)| task);
        self.is_among(
            self.sources.get_or_init(|| self.sources_of(known)),
            path,
            content,
        )
    }

    fn is_among(&self, sources: &HashMap<Hash, Vec<PathBuf>>, path: &Path, content: Hash) -> bool {
        let real = |path: &Path| path.canonicalize().ok();
        sources.get(&content).is_some_and(|paths| {
            let file = real(&self.results.plan.pipeline.root().join(path));
            paths.iter().any(|source| real(source) == file)
        })
    }

    fn sources_of(&self, tasks: impl Iterator<Item = TaskId>) -> HashMap<Hash, Vec<PathBuf>> {
        let all = tasks.filter_map(|task| self.results.planned_sources(task).ok());
        // Many tasks share one list.
        let distinct: HashMap<*const Sources, _> =
            all.map(|one| (Arc::as_ptr(&one), one)).collect();
        let mut by_content = HashMap::<_, Vec<_>>::new();
        for sources in distinct.values() {
            for (file, path) in sources.files.iter().zip(&sources.paths) {
                by_content.entry(file.hash).or_default().push(path.clone());
            }
        }
        by_content
    }
}

/// `figure.svg` becomes `figure.edited-1a2b3c4d5e6f.svg`.
pub fn aside(path: &Path, content: Hash) -> PathBuf {
    let mut extension = format!("edited-{}", content.short());
    if let Some(own) = path.extension() {
        extension += &format!(".{}", own.display());
    }
    path.with_extension(extension)
}
