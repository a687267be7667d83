//! Files outside the cache, which appear whole or not at all.

use std::fs::{File, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;
use tempfile::{NamedTempFile, PersistError, TempPath};

use crate::hash::Hash;

const SUFFIX: &str = ".respline-partial";

/// A file being written beside its `target`. Dropping it removes it.
#[derive(Debug)]
pub struct Draft {
    file: NamedTempFile,
    target: PathBuf,
}

/// Writes `bytes` to `path`, in place of any file there.
pub fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut draft = Draft::new(path)?;
    draft.file().write_all(bytes)?;
    draft.replace().map(drop)
}

impl Draft {
    /// A target's draft has a fixed name, so that the next try clears what a killed one left.
    /// A lock keeps two writers from sharing it, and the second takes a random name.
    pub fn new(target: &Path) -> io::Result<Self> {
        let target = Path::new(".").join(target);
        let folder = target.with_file_name("");
        fs_err::create_dir_all(&folder)?;
        let name = target.file_name().unwrap_or_default();
        let name = Hash::of(name.as_encoded_bytes()).short();
        let file = match create_locked(&folder.join(format!(".{name}{SUFFIX}"))) {
            Ok(file) => file,
            Err(_) => tempfile::Builder::new()
                .prefix(".")
                .suffix(SUFFIX)
                .permissions(Permissions::from_mode(0o666))
                .tempfile_in(folder)?,
        };
        Ok(Self { file, target })
    }

    pub fn file(&mut self) -> &mut File {
        self.file.as_file_mut()
    }

    /// Puts the draft in place of any file at the target.
    pub fn replace(self) -> io::Result<File> {
        let placed = self.file.persist(&self.target);
        placed.map_err(|failure| naming(&self.target, &failure.error))
    }

    /// Puts the draft at the target. If something is there, it fails with `AlreadyExists`.
    pub fn create(self) -> Result<File, (io::Error, Self)> {
        let target = self.target;
        let placed = self.file.persist_noclobber(&target);
        placed.map_err(|PersistError { error, file }| {
            (naming(&target, &error), Self { file, target })
        })
    }
}

fn naming(target: &Path, error: &io::Error) -> io::Error {
    let target = target.strip_prefix(".").unwrap_or(target);
    let message = format!("cannot write `{}`: {error}", target.display());
    io::Error::new(error.kind(), message)
}

/// A new, locked file at `path`. Fails if a live process has a draft there.
fn create_locked(path: &Path) -> io::Result<NamedTempFile> {
    let mut options = File::options();
    options.read(true).write(true);
    options.custom_flags(OFlags::NOFOLLOW.bits() as i32);
    if let Ok(leftover) = options.open(path) {
        lock(&leftover, path)?;
        std::fs::remove_file(path)?;
    }
    let file = options.create_new(true).open(path)?;
    match lock(&file, path) {
        // With no locks on this file system, nobody else can take the file for a leftover.
        Ok(()) | Err(TryLockError::Error(_)) => {}
        Err(TryLockError::WouldBlock) => return Err(io::ErrorKind::WouldBlock.into()),
    }
    Ok(NamedTempFile::from_parts(
        file,
        TempPath::try_from_path(path)?,
    ))
}

/// Locks `file`, provided that `path` still names it.
fn lock(file: &File, path: &Path) -> Result<(), TryLockError> {
    file.try_lock()?;
    match (file.metadata(), path.symlink_metadata()) {
        (Ok(held), Ok(named)) if held.ino() == named.ino() => Ok(()),
        _ => Err(TryLockError::WouldBlock),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(folder: &Path) -> Vec<String> {
        let entries = folder.read_dir().unwrap().map(Result::unwrap);
        Vec::from_iter(entries.map(|entry| entry.file_name().into_string().unwrap()))
    }

    #[test]
    fn two_drafts_of_one_target_stay_apart() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("f");
        let mut first = Draft::new(&target).unwrap();
        let mut second = Draft::new(&target).unwrap();
        first.file().write_all(b"first").unwrap();
        second.file().write_all(b"second").unwrap();
        first.create().unwrap();
        let refusal = second.create().unwrap_err().0;
        assert_eq!(refusal.kind(), io::ErrorKind::AlreadyExists);
        assert_eq!(std::fs::read(&target).unwrap(), b"first");
        assert_eq!(names(folder.path()), ["f"]);
    }

    #[test]
    fn the_next_write_clears_what_a_killed_one_left() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("f");
        let mut killed = Draft::new(&target).unwrap();
        killed.file().write_all(b"a long half").unwrap();
        killed.file.keep().unwrap();
        write_whole(&target, b"new").unwrap();
        assert_eq!(std::fs::read(&target).unwrap(), b"new");
        assert_eq!(names(folder.path()), ["f"]);
    }
}
