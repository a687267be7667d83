//! Keeps the published folders in step with the results, and loses nothing that a person put there.
//!
//! Every path here starts at the project's root, unless it is called a `file`.

use std::collections::HashMap;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use fs_err as fs;
use rayon::prelude::*;

use super::ownership::{Ownership, aside};
use crate::disk::{Draft, Stamp, set_executable, unless_missing};
use crate::hash::Hash;
use crate::plan::TaskId;
use crate::results::Results;
use crate::store::{Found, Journal, Ledger, Lock, Origin, Output, Published, Variant};

/// What it takes to publish the known results.
pub struct Publication<'a> {
    results: &'a Results<'a>,
    variant: &'a Variant,
    ownership: Ownership<'a>,
    /// The ledger once it is done.
    ledger: Ledger,
    /// The files that are missing or have other content.
    outdated: Vec<Wanted<'a>>,
    /// Those that are right but for their executable bit.
    wrong_mode: Vec<Wanted<'a>>,
}

struct Wanted<'a> {
    path: PathBuf,
    task: TaskId,
    output: &'a Output,
}

impl<'a> Publication<'a> {
    /// Looks at the files, and changes none.
    pub fn survey(results: &'a Results, journal: &'a Journal) -> Result<Self> {
        let (ledger, wanted) = wanted(results, &journal.published)?;
        let mut publication = Self {
            results,
            variant: &journal.variant,
            ownership: Ownership::new(results, journal)?,
            ledger,
            outdated: Vec::new(),
            wrong_mode: Vec::new(),
        };
        // A path that cannot be read counts as outdated, and is reported when it is written.
        let look_at = |wanted: &Wanted| {
            let file = publication.file(&wanted.path);
            let has_size = file
                .metadata()
                .is_ok_and(|file| file.len() == wanted.output.size);
            has_size
                .then(|| results.index.look_at(&file).ok())
                .flatten()
        };
        let found: Vec<_> = wanted.par_iter().map(look_at).collect();
        for (wanted, found) in wanted.into_iter().zip(found) {
            match found.filter(|found| found.blob == wanted.output.blob()) {
                Some(found) => publication.accept(wanted, found),
                None => publication.outdated.push(wanted),
            }
        }
        Ok(publication)
    }

    /// Notes a file that has the right content already.
    fn accept(&mut self, wanted: Wanted<'a>, found: Found) {
        let origin = self.ownership.origin(&wanted.path, found.blob.hash);
        if let Some(entry) = self.ledger.get_mut(&wanted.path) {
            entry.origin = origin;
        }
        if found.executable != wanted.output.executable && origin == Origin::Written {
            self.wrong_mode.push(wanted);
        }
    }

    /// Whether no file needs writing.
    pub fn is_complete(&self) -> bool {
        self.outdated.is_empty() && self.wrong_mode.is_empty() && self.ownership.pending.is_empty()
    }

    pub fn into_ledger(self) -> Ledger {
        self.ledger
    }

    pub fn carry_out(self) -> Result<Ledger> {
        let root = fs::canonicalize(Path::new(".").join(self.results.plan.pipeline.root()))?;
        let ownership = &self.ownership;
        let pending = ownership.pending.iter().map(|(path, entry)| (path, entry));
        let earlier = ownership.ledger.iter().chain(pending);
        let obsolete = Vec::from_iter(earlier.filter(|(path, _)| !self.ledger.contains_key(*path)));
        let needs_lock = !(obsolete.is_empty() && self.outdated.is_empty());
        let root_file = self.results.plan.pipeline.root_file();
        let lock = if needs_lock {
            Lock::read(root_file)?
        } else {
            None
        };

        for (path, entry) in obsolete {
            if is_inside(&root, path) {
                self.remove(path, entry.hash, lock.as_ref())?;
            }
        }
        self.announce();
        let meter = self
            .results
            .store
            .monitor
            .count("publishing", self.outdated.len());
        self.outdated.par_iter().try_for_each(|wanted| {
            let write = || {
                meter.advance(1)?;
                ensure!(
                    is_inside(&root, &wanted.path),
                    "it leads outside the project"
                );
                self.write(wanted, lock.as_ref())
            };
            write().with_context(|| format!("cannot publish `{}`", wanted.path.display()))
        })?;
        drop(meter);
        for wanted in &self.wrong_mode {
            // Some file systems have no such bit.
            let file = File::open(self.file(&wanted.path));
            file.and_then(|file| set_executable(&file, wanted.output.executable))
                .ok();
        }
        Ok(self.ledger)
    }

    /// Writes down what is about to be published, so that it is known as ours after a kill. If
    /// that fails, such files are only treated with more care than they need.
    fn announce(&self) {
        let entry = |wanted: &Wanted| (wanted.path.clone(), self.ledger[&wanted.path].clone());
        let mut pending = self.ownership.pending.clone();
        pending.extend(self.outdated.iter().map(entry));
        self.results.store.put_pending(self.variant, &pending).ok();
    }

    /// Removes a file that no task publishes any more, if it is ours and as we left it.
    fn remove(&self, path: &Path, published: Hash, lock: Option<&Lock>) -> Result<()> {
        let found = self.results.index.look_at(&self.file(path)).ok();
        let Some(found) = found.filter(|found| found.blob.hash == published) else {
            return Ok(());
        };
        if self.ownership.origin(path, published) == Origin::Found
            && (self.ownership.is_source(path, published)
                || !self.ownership.keep_if_locked(lock, path, found.blob))
        {
            return Ok(());
        }
        unless_missing(fs::remove_file(self.file(path)))?;
        let folders = path
            .ancestors()
            .skip(1)
            .filter(|folder| folder.parent().is_some());
        for folder in folders {
            // It fails unless the folder is empty.
            if std::fs::remove_dir(self.file(folder)).is_err() {
                break;
            }
        }
        Ok(())
    }

    fn write(&self, wanted: &Wanted, lock: Option<&Lock>) -> Result<()> {
        let file = self.file(&wanted.path);
        let mut draft = Draft::new(&file)?;
        self.results.store.copy_out(wanted.output, draft.file())?;
        let is_backdated = Stamp::backdate(draft.file()).is_ok();
        let written = Stamp::of(&draft.file().metadata()?);
        // The old file is judged only now, so that an edit during a long copy is seen.
        let placed = loop {
            if self.make_way(wanted, lock)? {
                break draft.replace()?;
            }
            match draft.create() {
                Ok(placed) => break placed,
                // Somebody else has just put a file there.
                Err((error, unplaced)) if error.kind() == ErrorKind::AlreadyExists => {
                    draft = unplaced;
                }
                Err((error, _)) => return Err(error.into()),
            }
        };
        let placed = placed.metadata()?;
        if is_backdated && !Stamp::of(&placed).is_rewrite_of(&written) {
            self.results.index.note(&file, &placed, wanted.output.hash);
        }
        Ok(())
    }

    /// Returns true if the file at the wanted path may be replaced. Otherwise that path is free.
    fn make_way(&self, wanted: &Wanted, lock: Option<&Lock>) -> Result<bool> {
        let path = &wanted.path;
        let file = self.file(path);
        if !file.exists() {
            if let Ok(target) = file.read_link() {
                self.move_aside(path, Hash::of(target.as_os_str().as_encoded_bytes()))?;
            }
            return Ok(false);
        }
        let content = match self.results.index.look_at(&file) {
            Err(_) if !file.exists() => return Ok(false),
            found => found?.blob,
        };
        let is_ours = self.ownership.origin(path, content.hash) != Origin::Found;
        if is_ours || content == wanted.output.blob() {
            return Ok(true);
        }
        if self.ownership.is_input_of(wanted.task, path, content.hash) {
            bail!(
                "{} is computed from that file, which is left as it was; publish to another folder",
                self.results.plan.describe(wanted.task)
            );
        }
        if self.ownership.keep_if_locked(lock, path, content) {
            return Ok(true);
        }
        self.move_aside(path, content.hash)?;
        Ok(false)
    }

    fn move_aside(&self, path: &Path, content: Hash) -> Result<()> {
        let mut kept = aside(path, content);
        let is_same = |file: &Path| {
            let found = self.results.index.look_at(file);
            found.is_ok_and(|found| found.blob.hash == content)
        };
        // The user may have gone on to edit what was kept last time.
        while self.file(&kept).symlink_metadata().is_ok() && !is_same(&self.file(&kept)) {
            kept = aside(&kept, content);
        }
        if unless_missing(fs::rename(self.file(path), self.file(&kept)))?.is_some() {
            self.results.store.monitor.warn(&format!(
                "`{}` was edited, or is not respline's; it is kept as `{}`",
                path.display(),
                kept.display()
            ));
        }
        Ok(())
    }

    fn file(&self, path: &Path) -> PathBuf {
        self.results.plan.pipeline.root().join(path)
    }
}

/// The files of the known results, and the ledger once all are written. A task without a result
/// keeps its entries of `before`.
fn wanted<'a>(results: &'a Results, before: &Ledger) -> Result<(Ledger, Vec<Wanted<'a>>)> {
    let plan = results.plan;
    let published = || {
        plan.tasks
            .ids()
            .filter_map(|task| Some((plan.published(task)?, task)))
    };
    let folders: HashMap<PathBuf, TaskId> = published().collect();
    let is_unknown = |entry: &Published| {
        let task = folders.get(&entry.folder);
        task.is_some_and(|&task| results.get(task).is_none())
    };
    let kept = before.iter().filter(|(_, entry)| is_unknown(entry));
    let mut ledger: Ledger = kept
        .map(|(path, entry)| (path.clone(), entry.clone()))
        .collect();
    let mut wanted = Vec::new();
    for (folder, task) in published() {
        for output in results.get(task).into_iter().flat_map(|done| &done.outputs) {
            let path = folder.join(&output.name);
            let entry = Published {
                hash: output.hash,
                folder: folder.clone(),
                origin: Origin::Written,
            };
            if let Some(other) = ledger.insert(path.clone(), entry) {
                let [one, other] = [task, folders[&other.folder]].map(|task| plan.describe(task));
                bail!("{one} and {other} both publish `{}`", path.display());
            }
            wanted.push(Wanted { path, task, output });
        }
    }
    Ok((ledger, wanted))
}

/// A link on the way to `path` could lead out of the canonical `root`.
fn is_inside(root: &Path, path: &Path) -> bool {
    let file = root.join(path);
    let nearest = file
        .ancestors()
        .skip(1)
        .find_map(|folder| folder.canonicalize().ok());
    nearest.is_some_and(|folder| folder.starts_with(root))
}
