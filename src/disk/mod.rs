//! Careful work with single files. Nothing here knows of a cache.

mod case;
mod draft;
mod scratch;
mod stamp;
mod streams;
mod tree;

use std::fs::{File, Metadata, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

pub use self::case::check_apart;
pub use self::draft::{Draft, write_whole};
pub use self::scratch::ScratchFolder;
pub use self::stamp::Stamp;
pub use self::streams::{Hashing, pump};
pub use self::tree::{copy_tree, files_under, move_tree, remove_tree, tree_stamp};

/// For files that fit in memory.
pub fn read_if_present(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let Some(file) = unless_missing(fs_err::File::open(path))? else {
        return Ok(None);
    };
    // Through `take`, no call is spent on asking for the size. A run reads a record for each task.
    const USUAL_BYTES: usize = 8 << 10;
    let mut bytes = Vec::with_capacity(USUAL_BYTES);
    if (&file).take(USUAL_BYTES as u64).read_to_end(&mut bytes)? == USUAL_BYTES {
        file.file().read_to_end(&mut bytes)?;
    }
    Ok(Some(bytes))
}

/// Turns "not found" into `None`.
pub fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// `path` made so that it cannot lead out of a folder. A `..` becomes `parent-folder`.
pub fn inside(path: impl AsRef<Path>) -> PathBuf {
    let kept = path.as_ref().components().filter_map(|part| match part {
        Component::Normal(name) => Some(name),
        Component::ParentDir => Some("parent-folder".as_ref()),
        _ => None,
    });
    kept.collect()
}

/// The way from the folder `start` to `path`, by their names alone.
pub fn path_from(start: &Path, path: &Path) -> PathBuf {
    let [start, path] = [start, path].map(|path| {
        let whole = std::path::absolute(Path::new(".").join(path)).unwrap_or_default();
        let mut plain = PathBuf::new();
        for part in whole.components() {
            match part {
                Component::ParentDir => drop(plain.pop()),
                _ => plain.push(part),
            }
        }
        plain
    });
    let shared = start.iter().zip(&path).take_while(|(a, b)| a == b).count();
    let up = start.iter().skip(shared).map(|_| "..".as_ref());
    up.chain(path.iter().skip(shared)).collect()
}

pub fn is_executable(file: &Metadata) -> bool {
    file.permissions().mode() & 0o100 != 0
}

/// Whether the disk that holds `file` can tell executable files from others. FAT cannot.
pub fn keeps_executable_bit(file: &Path) -> bool {
    let Ok(probe) = tempfile::tempfile_in(Path::new(".").join(file.with_file_name(""))) else {
        return true;
    };
    [true, false].into_iter().all(|bit| {
        let found = set_executable(&probe, bit).and_then(|()| probe.metadata());
        found.is_ok_and(|found| is_executable(&found) == bit)
    })
}

/// Lets whoever may read `file` run it, or nobody.
pub fn set_executable(file: &File, executable: bool) -> io::Result<()> {
    let plain = file.metadata()?.permissions().mode() & !0o111;
    let runners = if executable { (plain & 0o444) >> 2 } else { 0 };
    file.set_permissions(Permissions::from_mode(plain | runners))
}

pub fn make_read_only(file: &File) -> io::Result<()> {
    let mode = file.metadata()?.permissions().mode();
    if mode & 0o222 == 0 {
        return Ok(());
    }
    file.set_permissions(Permissions::from_mode(mode & !0o222))
}
