//! Lending large blobs to commands as read-only hard links, in place of copies.
//!
//! A mode stops neither root nor `chmod`, so each loan is checked when its command has ended.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use tempfile::TempDir;

use super::{Blob, Output, Shelf, Store, TEMPORARY};
use crate::disk::{Stamp, is_executable, make_read_only, set_executable};
use crate::hash::Hash;

/// A smaller blob is copied, which takes less time than guarding a link.
const LARGE_BYTES: u64 = 1 << 20;
/// A smaller blob is hashed again after each loan, which takes less time than [`Loans::seal`].
const HUGE_BYTES: u64 = 32 << 20;

/// For each large blob that this process has hashed, its stamp at that time. While the stamp
/// stays the same, the blob need not be hashed again.
#[derive(Default)]
pub(super) struct Checked(Mutex<HashMap<Hash, Arc<Mutex<Option<Stamp>>>>>);

/// The links that one task has been given.
#[derive(Default)]
pub struct Loans(Mutex<Vec<Loan>>);

struct Loan {
    name: String,
    blob: Blob,
    link: PathBuf,
    stamp: Stamp,
}

impl Output {
    pub fn is_large(&self) -> bool {
        self.size >= LARGE_BYTES
    }

    /// All links to a file share one mode, and one blob may serve as a program and as data.
    pub fn can_be_lent(&self) -> bool {
        self.is_large() && !self.executable
    }
}

impl Loans {
    /// Links `output` at `path`. Returns whether the file system allowed that.
    pub fn lend(&self, store: &Store, output: &Output, path: &Path) -> Result<bool> {
        let Some(stamp) = store.link(output.blob(), path)? else {
            return Ok(false);
        };
        self.0.lock().expect("pushing cannot panic").push(Loan {
            name: output.name.clone(),
            blob: output.blob(),
            link: path.to_owned(),
            stamp,
        });
        Ok(true)
    }

    /// Waits until any write to a huge lent file is sure to change its stamp.
    pub fn seal(&self) {
        let loans = self.0.lock().expect("pushing cannot panic");
        let huge = loans.iter().filter(|loan| loan.blob.size >= HUGE_BYTES);
        if let Some(tick) = huge.map(|loan| loan.stamp.tick()).max() {
            std::thread::sleep(tick);
        }
    }

    /// Removes the links. Fails if a file was changed, and sets its blob aside if it is damaged.
    pub fn recall(&self, store: &Store) -> Result<()> {
        let loans = std::mem::take(&mut *self.0.lock().expect("pushing cannot panic"));
        let changed = loans.iter().filter(|loan| !store.take_back(loan));
        let names = Vec::from_iter(changed.map(|loan| format!("`{}`", loan.name)));
        if !names.is_empty() {
            bail!(
                "the read-only input {} was changed, by this command or by another that had it \
                 at the same time; a command that must change a large input copies it first",
                names.join(", ")
            );
        }
        Ok(())
    }
}

impl Store {
    /// Fails with [`Damaged`](super::Damaged) unless the blob is here, or in the remote, and
    /// intact.
    pub fn check_blob(&self, blob: Blob) -> Result<()> {
        if blob.size >= LARGE_BYTES && self.with_stamp(blob, |known| self.is_as(blob, *known)) {
            return Ok(());
        }
        self.read_through(blob)
    }

    /// A new folder in which links to blobs can be made. `gc` removes it if nobody else does.
    pub fn folder_for_links(&self) -> Result<TempDir> {
        let parent = std::path::absolute(self.temporary_folder())?;
        Ok(TempDir::with_prefix_in(TEMPORARY, parent)?)
    }

    /// Whether `folder` can hold hard links to blobs.
    pub fn can_link_into(&self, folder: &Path) -> bool {
        let Ok(file) = self.temporary_file() else {
            return false;
        };
        let link = |path: &Path| std::fs::hard_link(file.path(), path);
        let mut builder = tempfile::Builder::new();
        builder.prefix(TEMPORARY).make_in(folder, link).is_ok()
    }

    /// Calls `install` to put a freshly hashed copy in the blob's place, unless an intact one may
    /// be on loan. That one must stay where [`Loans::recall`] can find it.
    pub(super) fn unless_lent(
        &self,
        blob: Blob,
        install: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if blob.size < LARGE_BYTES {
            return install();
        }
        self.with_stamp(blob, |known| {
            let file = self.path(Shelf::Blobs, blob.hash).metadata();
            let may_be_lent = known.is_some() || file.is_ok_and(|file| file.nlink() > 1);
            if !may_be_lent || !self.vouch(blob, known) {
                install()?;
                *known = self.stamp(blob);
            }
            Ok(())
        })
    }

    /// Returns the stamp that the blob has once it is linked.
    fn link(&self, blob: Blob, link: &Path) -> Result<Option<Stamp>> {
        let path = self.path(Shelf::Blobs, blob.hash);
        if !self.with_stamp(blob, |known| self.vouch(blob, known)) {
            // It sets a damaged blob aside, and fetches a missing one or fails.
            self.read_through(blob)?;
        }
        Ok(self.with_stamp(blob, |known| {
            if !self.vouch(blob, known) {
                return None;
            }
            let linked = File::open(&path)
                .and_then(|file| set_executable(&file, false).and_then(|()| make_read_only(&file)))
                .and_then(|()| std::fs::hard_link(&path, link));
            *known = self.stamp(blob);
            known.filter(|_| linked.is_ok())
        }))
    }

    /// Removes a loan's link, and returns whether the file was left as it was.
    fn take_back(&self, loan: &Loan) -> bool {
        let at_link = loan.link.symlink_metadata().map(|file| Stamp::of(&file));
        let was_replaced = at_link.is_ok_and(|now| !now.is_same_file(&loan.stamp));
        self.with_stamp(loan.blob, |known| {
            let is_unharmed = self.is_unharmed(loan, known);
            if is_unharmed && !was_replaced && std::fs::remove_file(&loan.link).is_ok() {
                *known = known.and(self.stamp(loan.blob));
            }
            is_unharmed && !was_replaced
        })
    }

    /// Whether the file that was lent is unchanged. A damaged blob is set aside.
    fn is_unharmed(&self, loan: &Loan, known: &mut Option<Stamp>) -> bool {
        let blob = loan.blob;
        let path = self.path(Shelf::Blobs, blob.hash);
        let file = path.metadata().ok();
        let Some(file) = file.filter(|file| Stamp::of(file).is_same_file(&loan.stamp)) else {
            // Another task has found it damaged, so only the link can show how we had it.
            *known = None;
            let hashed = self.hash_file(&loan.link, &loan.name);
            return hashed.is_ok_and(|(found, _)| found == blob);
        };
        known.take_if(|_| blob.size < HUGE_BYTES);
        if !self.vouch(blob, known) {
            // An interrupted check proves nothing.
            if !self.monitor.is_interrupted() {
                self.suspicious.store(true, Relaxed);
                self.set_aside(&path, blob.hash).ok();
            }
            return false;
        }
        // Even if it was put right again, a command may have read it in between.
        !Stamp::of(&file).is_rewrite_of(&loan.stamp) && !is_executable(&file)
    }

    /// Whether the blob is intact. It is hashed unless it still has the `known` stamp.
    fn vouch(&self, blob: Blob, known: &mut Option<Stamp>) -> bool {
        if !self.is_as(blob, *known) {
            *known = self.stamp(blob).filter(|_| self.is_intact(blob.hash));
        }
        known.is_some()
    }

    fn is_as(&self, blob: Blob, known: Option<Stamp>) -> bool {
        known.is_some() && known == self.stamp(blob)
    }

    fn stamp(&self, blob: Blob) -> Option<Stamp> {
        let file = self.path(Shelf::Blobs, blob.hash).metadata();
        Some(Stamp::of(&file.ok()?))
    }

    /// Our own links change a stamp too, so one thread at a time works on a blob.
    fn with_stamp<T>(&self, blob: Blob, work: impl FnOnce(&mut Option<Stamp>) -> T) -> T {
        let mut all = self.checked.0.lock().expect("inserting cannot panic");
        let known = all.entry(blob.hash).or_default().clone();
        drop(all);
        work(&mut known.lock().expect("checking a blob does not panic"))
    }
}
