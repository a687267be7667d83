//! Whether a file in a published folder is respline's to replace or remove.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;
use fs_err as fs;

use crate::disk::{Draft, pump};
use crate::hash::Hash;
use crate::load::Job;
use crate::plan::{Plan, Stage, StageId, TaskId, is_root};
use crate::results::{Repository, Results};
use crate::store::{Blob, Journal, Ledger, Lock, Origin, PublishedFile};

/// Every `path` here starts at the project's root.
pub struct Ownership<'a> {
    results: &'a Results<'a>,
    pub ledger: &'a Ledger,
    /// What runs that were killed had set out to write.
    pub pending: Vec<(PathBuf, PublishedFile)>,
    pending_contents: HashSet<(PathBuf, Hash)>,
    /// The canonical paths of the files and folders that stages name as sources, each with where
    /// the searches that found it start.
    sources: OnceLock<HashMap<PathBuf, Vec<PathBuf>>>,
    /// The lock, or both sides of its conflict.
    locks: OnceLock<Vec<Lock>>,
    written_before: OnceLock<HashSet<(PathBuf, Hash)>>,
    unmerged: OnceLock<HashSet<PathBuf>>,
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
            locks: OnceLock::new(),
            written_before: OnceLock::new(),
            unmerged: OnceLock::new(),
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

    /// Whether a stage takes this very file, which was published in `folder`. A pattern does only if
    /// it starts in that folder, and the folder has become the user's.
    pub fn is_named(&self, path: &Path, folder: &Path) -> bool {
        let plan = self.results.plan;
        let is_in_use = |stage: &Stage| stage.publish.as_deref() == Some(folder);
        let is_users = !is_root(folder) && !plan.stages.iter().any(is_in_use);
        let folder = self.real(folder).unwrap_or_default();
        self.is_found_from(path, |start, file| {
            start == file || (is_users && start.starts_with(&folder))
        })
    }

    /// Whether an entry takes the file at `path`, and the start of its search passes `test`.
    fn is_found_from(&self, path: &Path, test: impl Fn(&Path, &Path) -> bool) -> bool {
        let file = self.real(path).unwrap_or_default();
        let mut starts = self.sources().get(&file).into_iter().flatten();
        starts.any(|start| test(start, &file))
    }

    /// Whether nothing is lost with the file at `path`: we wrote it, or it came with the project
    /// as a result and now has a copy in the cache.
    pub fn secure(&self, path: &Path, content: Blob) -> bool {
        if self.origin(path, content.hash) == Origin::Written {
            return true;
        }
        let entry = self.ledger.get(path);
        if entry.is_some_and(|entry| entry.origin == Origin::Source) {
            return false;
        }
        let is_locked = self.is_locked(path, content.hash);
        // git may have put back what an earlier run wrote.
        let is_restored = || {
            self.written_before()
                .contains(&(path.to_owned(), content.hash))
        };
        if !is_locked && is_restored() && self.results.store.is_intact(content.hash) {
            return true;
        }
        if is_locked || is_restored() {
            return self.back_up(path, content).is_ok();
        }
        let kept = self.kept(path, content.hash);
        if !self.is_left_by_merge(path) {
            return kept.exists() && self.back_up(path, content).is_ok();
        }
        // Somebody may have resolved it by hand, and must know where that work is.
        let announce = |()| {
            self.results.store.monitor.note(&format!(
                "note: a merge left `{}`, which is not the result; it is kept as `{}`",
                path.display(),
                kept.display()
            ));
        };
        self.back_up(path, content).map(announce).is_ok()
    }

    pub fn is_locked(&self, path: &Path, content: Hash) -> bool {
        // Each run may write another volatile file, so only the ledger can tell that one was edited.
        let is_as_found = self.ledger.get(path).is_none_or(|it| it.hash == content);
        self.locks().iter().any(|lock| match lock.file(path) {
            Some(locked) => locked.hash == content || (is_as_found && locked.volatile),
            None => is_as_found && lock.has_only_the_name(path),
        })
    }

    /// Whether two branches have different results at `path`. git has then put markers in the file,
    /// or mixed their lines.
    fn is_left_by_merge(&self, path: &Path) -> bool {
        let locked = self.locks().iter().filter_map(|lock| lock.file(path));
        let contents = HashSet::<_>::from_iter(locked.map(|locked| locked.hash));
        let is_result = !contents.is_empty() || self.ledger.contains_key(path);
        let unmerged = self.unmerged.get_or_init(|| {
            let repository = Repository::around(self.results.plan.pipeline.root_file());
            repository.map(|it| it.unmerged()).unwrap_or_default()
        });
        contents.len() > 1 || (is_result && unmerged.contains(path))
    }

    fn locks(&self) -> &[Lock] {
        let root_file = self.results.plan.pipeline.root_file();
        self.locks.get_or_init(|| Lock::versions(root_file))
    }

    fn written_before(&self) -> &HashSet<(PathBuf, Hash)> {
        self.written_before.get_or_init(|| {
            let paths = self.results.store.history(&self.results.variant());
            let journals = paths.iter().filter_map(|path| Journal::read(path).ok()?);
            let entries = journals.flat_map(|journal| journal.published);
            let written = entries.filter(|(_, entry)| entry.origin == Origin::Written);
            written.map(|(path, entry)| (path, entry.hash)).collect()
        })
    }

    fn kept(&self, path: &Path, content: Hash) -> PathBuf {
        let folder = self.results.store.root.join("kept");
        folder.join(aside(path, content))
    }

    /// Copies a file that we did not write to `kept/` in the cache, which `gc` leaves alone. It
    /// becomes a blob too, which `verify` compares with what takes its place.
    fn back_up(&self, path: &Path, content: Blob) -> Result<()> {
        let store = self.results.store;
        let file = self.results.plan.pipeline.root().join(path);
        let mut draft = Draft::new(&self.kept(path, content.hash))?;
        pump(fs::File::open(&file)?, content.size, draft.file())?;
        draft.replace()?;
        store.put_copy(&file, &path.to_string_lossy()).map(drop)
    }

    /// Whether a stage names this file, or a folder around it. Folders and patterns leave out what
    /// the lock lists.
    fn is_source(&self, path: &Path) -> bool {
        if self.locks().iter().any(|lock| lock.file(path).is_some()) {
            return self.is_found_from(path, |start, file| start == file);
        }
        let file = self.real(path).unwrap_or_default();
        file.ancestors()
            .any(|place| self.sources().contains_key(place))
    }

    fn real(&self, path: &Path) -> Option<PathBuf> {
        let root = Path::new(".").join(self.results.plan.pipeline.root());
        root.join(path).canonicalize().ok()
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
