//! What is in the cache, for `verify` and `gc`. Only files with respline's own names count, and no link is followed.

use std::path::{Path, PathBuf};

use super::{FORMAT, Hash, Store, TEMPORARY};

/// A folder of files that are named by a hash.
#[derive(Clone, Copy)]
pub enum Shelf {
    Blobs,
    Records,
    /// The logs of failed tasks, as records without outputs.
    Failures,
    /// Records from a remote, whose blobs may not be here.
    Borrowed,
}

impl Shelf {
    /// The shelves that hold results.
    pub const RESULTS: [Self; 2] = [Self::Records, Self::Borrowed];

    /// A file's path from the root of any cache.
    pub fn name(self, hash: Hash) -> PathBuf {
        let name = hash.to_string();
        format!("v{FORMAT}/{}/{}/{name}", self.folder(), &name[..2]).into()
    }

    fn folder(self) -> &'static str {
        match self {
            Self::Blobs => "blobs",
            Self::Records => "records",
            Self::Failures => "failures",
            Self::Borrowed => "borrowed",
        }
    }
}

impl Store {
    pub fn path(&self, shelf: Shelf, hash: Hash) -> PathBuf {
        self.root.join(shelf.name(hash))
    }

    pub fn list(&self, shelf: Shelf) -> Vec<Hash> {
        let shelf_folder = self.root.join(format!("v{FORMAT}/{}", shelf.folder()));
        let paths = entries(&shelf_folder, true)
            .into_iter()
            .flat_map(|folder| entries(&folder, false));
        paths
            .filter_map(|path| hash_named(&path).filter(|&hash| self.path(shelf, hash) == path))
            .collect()
    }

    /// What killed runs have left, and what has been set aside as damaged.
    pub fn litter(&self) -> Vec<PathBuf> {
        let mut paths = entries(&self.root.join("tmp"), false);
        paths.retain(|path| {
            path.file_name()
                .is_some_and(|name| name.to_string_lossy().starts_with(TEMPORARY))
        });
        paths.extend(
            entries(&self.root.join("damaged"), false)
                .into_iter()
                .filter(|path| hash_named(path).is_some()),
        );
        paths
    }
}

/// The real folders, or else the real files, in `folder`, sorted.
pub(super) fn entries(folder: &Path, folders: bool) -> Vec<PathBuf> {
    let entries = (!folder.is_symlink())
        .then(|| std::fs::read_dir(folder))
        .into_iter()
        .flatten()
        .flatten()
        .flatten();
    let wanted = entries.filter(|entry| {
        entry.file_type().is_ok_and(|kind| {
            if folders {
                kind.is_dir()
            } else {
                kind.is_file()
            }
        })
    });
    let mut paths: Vec<_> = wanted.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn hash_named(path: &Path) -> Option<Hash> {
    path.file_name()?.to_str()?.parse().ok()
}
