//! Locks between processes. The system releases them when their holder dies, so none is ever stale.

use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use respline_stage::Stopped;

use super::{Hash, Store, TEMPORARY};

/// The right to make one thing.
pub struct Claim {
    path: PathBuf,
    _file: File,
}

impl Drop for Claim {
    fn drop(&mut self) {
        // `gc` removes it if this fails.
        std::fs::remove_file(&self.path).ok();
    }
}

impl Store {
    /// Waits until no other process is making `what`.
    pub fn claim(&self, what: Hash, interrupt: &AtomicBool) -> Result<Claim> {
        let path = self.root.join(format!("tmp/{TEMPORARY}{what}.lock"));
        loop {
            let file = fs_err::File::create(&path)
                .context("cannot write to the cache")?
                .into_file();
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
            // A holder removes the file as it lets go, and a lock on a removed file excludes nobody.
            if std::os::unix::fs::MetadataExt::nlink(&file.metadata()?) > 0 {
                return Ok(Claim { path, _file: file });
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
        if self
            .in_use
            .get()
            .is_some_and(|file| file.try_lock().is_err())
        {
            bail!(
                "another respline is using the cache `{}`; nothing was removed, so try again when it has ended",
                self.root.display()
            );
        }
        Ok(())
    }

    fn lock_file(&self) -> Result<Option<File>> {
        match fs_err::File::open(self.root.join("lock")) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            file => Ok(Some(file?.into_file())),
        }
    }
}
