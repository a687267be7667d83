//! Whether a file in a published folder is respline's to replace or remove.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;
use fs_err as fs;

use crate::disk::{Draft, pump};
use crate::hash::Hash;
use crate::load::Job;
use crate::plan::{Plan, StageId, TaskId};
use crate::results::Results;
use crate::store::{Blob, Journal, Ledger, Lock, Origin, Published};

/// Every `path` here starts at the project's root.
pub struct Ownership<'a> {
    results: &'a Results<'a>,
    pub ledger: &'a Ledger,
    /// What runs that were killed had set out to write.
    pub pending: Vec<(PathBuf, Published)>,
    pending_contents: HashSet<(PathBuf, Hash)>,
    /// The canonical paths of the files and folders that stages name as sources, each with where
    /// the searches that found it start.
    sources: OnceLock<HashMap<PathBuf, Vec<PathBuf>>>,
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

    /// How the file with this content came to be at `path`. It is never [`Origin::Unknown`].
    pub fn origin(&self, path: &Path, content: Hash) -> Origin {
        let entry = self.ledger.get(path).filter(|entry| entry.hash == content);
        match entry.map(|entry| entry.origin) {
            Some(known @ (Origin::Written | Origin::Source)) => known,
            _ if self.pending_contents.contains(&(path.to_owned(), content)) => Origin::Written,
            _ if self.is_source(path) => Origin::Source,
            Some(Origin::Unknown) => Origin::Written,
            Some(Origin::Found) | None => Origin::Found,
        }
    }

    /// Whether a stage takes this very file, which was published in `folder`. A pattern that only passes
    /// through that folder does not.
    pub fn is_named(&self, path: &Path, folder: &Path) -> bool {
        let starts = self.real(path).and_then(|file| self.sources().get(&file));
        let folder = self.real(folder).unwrap_or_default();
        starts.is_some_and(|starts| starts.iter().any(|start| start.starts_with(&folder)))
    }

    /// Whether `lock` shows that a file came with the project as a published result.
    pub fn came_published(&self, lock: &Lock, path: &Path, content: Hash) -> bool {
        let entry = self.ledger.get(path);
        if entry.is_some_and(|entry| entry.origin == Origin::Source) {
            return false;
        }
        // No hash in the lock can tell whether a volatile file was edited since it came.
        let is_as_found = entry.is_none_or(|entry| entry.hash == content);
        lock.hash_of(path) == Some(content) || (lock.is_volatile(path) && is_as_found)
    }

    /// Copies a file that we did not write to `kept/` in the cache, which `gc` leaves alone. It
    /// becomes a blob too, which `verify` compares with what takes its place.
    pub fn back_up(&self, path: &Path, content: Blob) -> Result<()> {
        let store = self.results.store;
        let file = self.results.plan.pipeline.root().join(path);
        let mut draft = Draft::new(&store.root.join("kept").join(aside(path, content.hash)))?;
        pump(fs::File::open(&file)?, content.size, draft.file())?;
        draft.replace()?;
        store.put_copy(&file, &path.to_string_lossy()).map(drop)
    }

    /// Whether a stage names this file, or a folder around it.
    fn is_source(&self, path: &Path) -> bool {
        let file = self.real(path).unwrap_or_default();
        file.ancestors()
            .any(|place| self.sources().contains_key(place))
    }

    fn real(&self, path: &Path) -> Option<PathBuf> {
        self.results
            .plan
            .pipeline
            .root()
            .join(path)
            .canonicalize()
            .ok()
    }

    fn sources(&self) -> &HashMap<PathBuf, Vec<PathBuf>> {
        self.sources.get_or_init(|| {
            let plan = self.results.plan;
            let real = |path: &Path| Path::new(".").join(path).canonicalize().ok();
            let mut sources = HashMap::<_, Vec<_>>::new();
            for (source, start) in plan.stages.ids().flat_map(|stage| named_by(plan, stage)) {
                if let Some(found) = real(&source) {
                    let start = real(&start.unwrap_or(source));
                    sources.entry(found).or_default().extend(start);
                }
            }
            sources
        })
    }
}

/// The files and folders that a stage names, whether or not it has run, each with the folder that
/// is searched for it.
fn named_by(plan: &Plan, stage: StageId) -> HashSet<(PathBuf, Option<PathBuf>)> {
    if let Some(command) = &plan.spec(stage).command {
        let own = plan.stages[stage]
            .tasks
            .iter()
            .flat_map(|task| &plan.tasks[task].files);
        let entries = command.files.entries.iter().chain(own);
        return entries
            .map(|entry| (entry.location(), entry.searched_folder()))
            .collect();
    }
    let files = |task: TaskId| match plan.tasks[task].parameters.job() {
        Some(Job::BuiltIn { parameters, .. }) => parameters.files(),
        _ => Vec::new(),
    };
    plan.stages[stage]
        .tasks
        .iter()
        .flat_map(files)
        .map(|file| (file, None))
        .collect()
}

/// `figure.svg` becomes `figure.edited-1a2b3c4d5e6f.svg`.
pub fn aside(path: &Path, content: Hash) -> PathBuf {
    let mut extension = format!("edited-{}", content.short());
    if let Some(own) = path.extension() {
        extension += &format!(".{}", own.display());
    }
    path.with_extension(extension)
}
