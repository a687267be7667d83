//! Locks between processes. The system releases them when their holder dies, so none is ever stale.

use std::fs::{File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use respline_stage::Stopped;

use super::{CANNOT_WRITE, Store, TEMPORARY};
use crate::disk::unless_missing;
use crate::hash::Hash;

/// The right to make one thing.
pub struct Claim {
    path: PathBuf,
    pub(super) file: File,
    /// Whether the file stays, unlocked, for what it says.
    pub(super) stays: bool,
    /// Whether an earlier holder left something in the file.
    pub(super) has_content: bool,
}

impl Drop for Claim {
    fn drop(&mut self) {
        if !self.stays {
            // `gc` removes it if this fails.
            std::fs::remove_file(&self.path).ok();
        }
        // A copy of the handle may outlive this.
        self.file.unlock().ok();
    }
}

/// Whether a live process holds the claim at `path`.
pub(super) fn is_claimed(path: &Path) -> bool {
    let probed = File::open(path).map(|file| file.try_lock_shared());
    matches!(probed, Ok(Err(TryLockError::WouldBlock)))
}

impl Store {
    /// Waits until no other process is making `what`.
    pub fn claim(&self, what: Hash, interrupt: &AtomicBool) -> Result<Claim> {
        let name = format!("{TEMPORARY}{what}.lock");
        self.claim_at(self.temporary_folder().join(name), interrupt)
    }

    pub(super) fn claim_at(&self, path: PathBuf, interrupt: &AtomicBool) -> Result<Claim> {
        let mut options = fs_err::OpenOptions::new();
        options.read(true).write(true).create(true);
        loop {
            let file = options.open(&path).context(CANNOT_WRITE)?.into_file();
            while let Err(error) = file.try_lock() {
                match error {
                    TryLockError::WouldBlock if interrupt.load(Relaxed) => {
                        return Err(Stopped::Interrupted.into());
                    }
                    TryLockError::WouldBlock => std::thread::sleep(Duration::from_millis(5)),
                    TryLockError::Error(error) => {
                        return Err(error).context("cannot lock a file in the cache");
                    }
                }
            }
            // A holder removes the file as it lets go, and a lock on a removed file excludes
            // nobody.
            let found = file.metadata()?;
            if found.nlink() > 0 {
                return Ok(Claim {
                    path,
                    file,
                    stays: false,
                    has_content: found.len() > 0,
                });
            }
        }
    }

    /// Keeps `gc` out for as long as this process lives. If `gc` is at work, waits for it.
    pub(super) fn share(&self) -> Result<()> {
        if self.in_use.get().is_none()
            && let Some(file) = self.lock_file()?
        {
            file.lock_shared().context("cannot lock the cache")?;
            self.in_use.get_or_init(|| file);
        }
        Ok(())
    }

    /// Keeps everyone else out for as long as this process lives.
    pub fn monopolise(&self) -> Result<()> {
        let root = self.root.display();
        match self.in_use.get().map(File::try_lock) {
            None | Some(Ok(())) => Ok(()),
            Some(Err(TryLockError::WouldBlock)) => bail!(
                "another respline is using the cache `{root}`; nothing was removed, so try again \
                 when it has ended"
            ),
            Some(Err(TryLockError::Error(error))) => {
                Err(error).context(format!("cannot lock the cache `{root}`"))
            }
        }
    }

    fn lock_file(&self) -> Result<Option<File>> {
        let path = self.root.join("lock");
        // NFS gives an exclusive lock only on a file that is open for writing.
        let writable = File::options().read(true).write(true).open(&path);
        let file = writable.or_else(|_| fs_err::File::open(&path).map(File::from));
        Ok(unless_missing(file)?)
    }
}
