//! Whole folders. No link in them is followed.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use fs_err as fs;

use super::unless_missing;
use crate::hash::Hash;

/// Moves a folder, to another file system too. In that case the original stays.
pub fn move_tree(from: &Path, to: &Path) -> io::Result<()> {
    std::fs::rename(from, to).or_else(|_| copy_tree(from, to))
}

/// Removes a folder, even if a command has made parts of it read-only. It need not exist.
pub fn remove_tree(folder: &Path) -> io::Result<()> {
    let removed = unless_missing(std::fs::remove_dir_all(folder));
    if removed.is_err() {
        open_up(folder)?;
        fs::remove_dir_all(folder)?;
    }
    Ok(())
}

/// Lets the owner list and change every folder in the tree.
fn open_up(folder: &Path) -> io::Result<()> {
    if fs::symlink_metadata(folder)?.is_dir() {
        // Another user's folder may be open to us already.
        std::fs::set_permissions(folder, Permissions::from_mode(0o700)).ok();
        for entry in fs::read_dir(folder)? {
            open_up(&entry?.path())?;
        }
    }
    Ok(())
}

/// Copies what is in `from` over what is in `to`.
pub fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let kind = entry.file_type()?;
        let target = to.join(entry.file_name());
        if kind.is_dir() {
            copy_tree(&entry.path(), &target)?;
            continue;
        }
        // What is there may be a link to a blob.
        unless_missing(fs::remove_file(&target))?;
        if kind.is_symlink() {
            fs::os::unix::fs::symlink(fs::read_link(entry.path())?, target)?;
        } else if kind.is_file() {
            fs::copy(entry.path(), target)?;
        }
    }
    Ok(())
}

/// It changes when a file under `folder` does.
pub fn tree_stamp(folder: &Path) -> Hash {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let describe = |entry: std::fs::DirEntry| match entry.metadata() {
        Ok(found) if found.is_dir() => tree_stamp(&entry.path()).to_string(),
        Ok(found) => format!("{} {} {}", found.len(), found.mtime(), found.mtime_nsec()),
        Err(_) => String::new(),
    };
    let mut stamps = Vec::from_iter(entries.map(describe));
    stamps.sort();
    Hash::of_pieces(stamps.iter().map(String::as_bytes))
}
