//! Whole folders. No link in them is followed.

use std::fs::{Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use fs_err as fs;
use walkdir::WalkDir;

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

/// Lets the owner list and change every folder in the tree. Each is opened up before it is listed,
/// which a walker would do the other way round.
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
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let (path, kind) = (entry.path(), entry.file_type());
        let target = to.join(path.strip_prefix(from).map_err(io::Error::other)?);
        if kind.is_dir() || entry.depth() == 0 {
            fs::create_dir_all(target)?;
            continue;
        }
        // What is there may be a link to a blob.
        unless_missing(fs::remove_file(&target))?;
        if kind.is_symlink() {
            fs::os::unix::fs::symlink(fs::read_link(path)?, target)?;
        } else if kind.is_file() {
            fs::copy(path, target)?;
        }
    }
    Ok(())
}

/// It changes when a file under `folder` does.
pub fn tree_stamp(folder: &Path) -> Hash {
    let stamp = |file: Metadata| format!("{} {} {}", file.len(), file.mtime(), file.mtime_nsec());
    let stamps = Vec::from_iter(files_under(folder).map(stamp));
    Hash::of_pieces(stamps.iter().map(String::as_bytes))
}

/// The file at `path`, or those in that folder, in order. What cannot be read is left out.
pub fn files_under(path: &Path) -> impl Iterator<Item = Metadata> + use<> {
    let walk = WalkDir::new(path).follow_root_links(false);
    let entries = walk.sort_by_file_name().into_iter().flatten();
    let found = entries.flat_map(|entry| entry.metadata());
    found.filter(|found| !found.is_dir())
}
