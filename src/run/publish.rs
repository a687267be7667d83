//! Keeps the published folders in step with the results, and loses nothing that a person put there.
//!
//! Every path here starts at the project's root, unless it is called a `file`.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use rayon::prelude::*;

use super::ownership::{Ownership, aside};
use super::wanted::{Wanted, wanted};
use crate::disk::{Draft, Stamp, set_executable, unless_missing};
use crate::hash::Hash;
use crate::results::Results;
use crate::store::{Found, Journal, Ledger, Origin, Variant};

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

/// The state of a path that is about to be written.
#[derive(PartialEq)]
enum Way {
    Free,
    /// The file there may go.
    Replace,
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
        let is_ours = || match origin {
            Origin::Found => self.ownership.is_locked(&wanted.path, found.blob.hash),
            origin => origin == Origin::Written,
        };
        if found.executable != wanted.output.executable && is_ours() {
            self.wrong_mode.push(wanted);
        }
    }

    /// Removes what no task publishes any more. Returns whether there was any such file.
    pub fn remove_obsolete(&self) -> Result<bool> {
        let ownership = &self.ownership;
        let pending = ownership.pending.iter().map(|(path, entry)| (path, entry));
        let earlier = ownership.ledger.iter().chain(pending);
        let obsolete = Vec::from_iter(earlier.filter(|(path, _)| !self.ledger.contains_key(*path)));
        if obsolete.is_empty() {
            return Ok(false);
        }
        let root = self.root()?;
        for (path, entry) in obsolete {
            if is_inside(&root, path) && !ownership.is_named(path, &entry.folder) {
                self.remove(path, entry.hash)?;
            }
        }
        Ok(true)
    }

    /// Writes what is outdated. One file that fails does not stop the others.
    pub fn carry_out(self) -> Result<Ledger> {
        if !self.outdated.is_empty() {
            self.write_outdated()?;
        }
        for wanted in &self.wrong_mode {
            // Some file systems have no such bit.
            let file = File::open(self.file(&wanted.path));
            file.and_then(|file| set_executable(&file, wanted.output.executable))
                .ok();
        }
        Ok(self.ledger)
    }

    fn write_outdated(&self) -> Result<()> {
        let root = self.root()?;
        let folders = self
            .outdated
            .iter()
            .flat_map(|wanted| wanted.path.ancestors().skip(1));
        for folder in BTreeSet::from_iter(folders) {
            let file = self.file(folder);
            if file.is_file() && is_inside(&root, folder) {
                self.move_aside(folder, self.results.index.look_at(&file)?.blob.hash)?;
            }
        }
        self.announce();
        let meter = self
            .results
            .store
            .monitor
            .count("publishing", self.outdated.len());
        let write = |wanted: &Wanted| {
            meter.advance(1)?;
            ensure!(
                is_inside(&root, &wanted.path),
                "it leads outside the project"
            );
            self.write(wanted)
        };
        let written = self.outdated.par_iter().map(|wanted| {
            write(wanted).with_context(|| format!("cannot publish `{}`", wanted.path.display()))
        });
        written.reduce(|| Ok(()), Result::and)
    }

    fn root(&self) -> Result<PathBuf> {
        Ok(fs::canonicalize(
            Path::new(".").join(self.results.plan.pipeline.root()),
        )?)
    }

    /// Writes down what is about to be published, so that it is known as ours after a kill. If
    /// that fails, such files are only treated with more care than they need.
    fn announce(&self) {
        let entry = |wanted: &Wanted| (wanted.path.clone(), self.ledger[&wanted.path].clone());
        let mut pending = self.ownership.pending.clone();
        pending.extend(self.outdated.iter().map(entry));
        self.results.store.put_pending(self.variant, &pending).ok();
    }

    /// Removes a file if it is as it was published and nothing is lost with it.
    fn remove(&self, path: &Path, published: Hash) -> Result<()> {
        let found = self.results.index.look_at(&self.file(path)).ok();
        let Some(found) = found.filter(|found| found.blob.hash == published) else {
            return Ok(());
        };
        if !self.ownership.secure(path, found.blob) {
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

    fn write(&self, wanted: &Wanted) -> Result<()> {
        let file = self.file(&wanted.path);
        let mut draft = Draft::new(&file)?;
        self.results.store.copy_out(wanted.output, draft.file())?;
        let is_backdated = Stamp::backdate(draft.file()).is_ok();
        let written = Stamp::of(&draft.file().metadata()?);
        // The old file is judged only now, so that an edit during a long copy is seen.
        let placed = loop {
            if self.make_way(wanted)? == Way::Replace {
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

    /// Moves aside whatever is at the wanted path and must not be replaced.
    fn make_way(&self, wanted: &Wanted) -> Result<Way> {
        let path = &wanted.path;
        let file = self.file(path);
        if !file.exists() {
            if let Ok(target) = file.read_link() {
                self.move_aside(path, Hash::of(target.as_os_str().as_encoded_bytes()))?;
            }
            return Ok(Way::Free);
        }
        let content = match self.results.index.look_at(&file) {
            Err(_) if !file.exists() => return Ok(Way::Free),
            found => found?.blob,
        };
        if content == wanted.output.blob() {
            return Ok(Way::Replace);
        }
        if self.ownership.secure(path, content) {
            return Ok(Way::Replace);
        }
        self.move_aside(path, content.hash)?;
        Ok(Way::Free)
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

/// A link on the way to `path` could lead out of the canonical `root`.
fn is_inside(root: &Path, path: &Path) -> bool {
    let file = root.join(path);
    let nearest = file
        .ancestors()
        .skip(1)
        .find_map(|folder| folder.canonicalize().ok());
    nearest.is_some_and(|folder| folder.starts_with(root))
}
