//! A process's folder for temporary files. One that a kill has left is removed by the next process.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::io::{FdFlags, fcntl_dupfd_cloexec, fcntl_setfd};
use tempfile::TempDir;

use super::remove_tree;
use crate::hash::Hash;

/// Scripts choose low numbers for descriptors of their own.
const LOCK_DESCRIPTOR: i32 = 100;

pub struct ScratchFolder {
    path: PathBuf,
    /// Commands inherit it, so the folder of one that has outlived us stays while that runs.
    lock: Option<OwnedFd>,
}

impl ScratchFolder {
    /// If no folder can be made, `parent` stands in. Only a task that needs one then fails.
    pub fn within(parent: &Path) -> io::Result<Self> {
        let parent = std::path::absolute(parent)?;
        Ok(Self::make(&parent).unwrap_or(Self {
            path: parent,
            lock: None,
        }))
    }

    /// It gets the name that a sweep looks for only once it is locked.
    fn make(parent: &Path) -> io::Result<Self> {
        let folder = TempDir::with_prefix_in("", parent)?;
        // It may lie in a project, whose folders and patterns then leave it out.
        File::create(folder.path().join("CACHEDIR.TAG"))?;
        let handle = File::open(folder.path())?;
        // Where a folder cannot be locked, no sweep can lock it either.
        handle.try_lock().ok();
        let lock = fcntl_dupfd_cloexec(&handle, LOCK_DESCRIPTOR)?;
        fcntl_setfd(&lock, FdFlags::empty())?;
        let name = folder.path().file_name().unwrap_or_default();
        let path = parent.join(format!("{}{}", prefix(), name.display()));
        std::fs::rename(folder.path(), &path)?;
        Ok(Self {
            path,
            lock: Some(lock),
        })
    }

    /// An absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Removes the folders in `parent` that no process uses any more. The next sweep tries again where
    /// this fails.
    pub fn sweep(parent: &Path) {
        let prefix = prefix();
        let entries = parent.read_dir().into_iter().flatten().flatten();
        let folders = entries.filter(|entry| {
            entry.file_name().to_string_lossy().starts_with(&prefix)
                && entry.file_type().is_ok_and(|kind| kind.is_dir())
        });
        let is_unlocked = |path: &PathBuf| File::open(path).is_ok_and(|it| it.try_lock().is_ok());
        for folder in folders.map(|entry| entry.path()).filter(is_unlocked) {
            remove_tree(&folder).ok();
        }
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        if self.lock.is_some() {
            remove_tree(&self.path).ok();
            Self::sweep(&self.path.with_file_name(""));
        }
    }
}

/// It stands for the user and the machine, as a lock on a shared disk may not show on another.
fn prefix() -> String {
    let host = sysinfo::System::host_name().unwrap_or_default();
    let owner = format!("{host} {}", rustix::process::geteuid().as_raw());
    format!("respline-{:.6}-", Hash::of(owner.as_bytes()).short())
}
