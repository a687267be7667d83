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
}

impl Store {
    pub fn path(&self, shelf: Shelf, hash: Hash) -> PathBuf {
        let name = hash.to_string();
        self.shelf(shelf).join(&name[..2]).join(name)
    }

    pub fn list(&self, shelf: Shelf) -> Vec<Hash> {
        let paths = entries(&self.shelf(shelf), true).into_iter().flat_map(|folder| entries(&folder, false));
        paths.filter_map(|path| hash_named(&path).filter(|&hash| self.path(shelf, hash) == path)).collect()
    }

    /// What killed runs have left, and what has been set aside as damaged.
    pub fn litter(&self) -> Vec<PathBuf> {
        let mut paths = entries(&self.root.join("tmp"), false);
        paths.retain(|path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(TEMPORARY)));
        paths.extend(entries(&self.root.join("damaged"), false).into_iter().filter(|path| hash_named(path).is_some()));
        paths
    }

    fn shelf(&self, shelf: Shelf) -> PathBuf {
        let name = match shelf {
            Shelf::Blobs => "blobs",
            Shelf::Records => "records",
            Shelf::Failures => "failures",
        };
        self.root.join(format!("v{FORMAT}/{name}"))
    }
}

/// The real folders, or else the real files, in `folder`, sorted.
pub(super) fn entries(folder: &Path, folders: bool) -> Vec<PathBuf> {
    let entries = (!folder.is_symlink()).then(|| std::fs::read_dir(folder)).into_iter().flatten().flatten().flatten();
    let wanted = entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| if folders { kind.is_dir() } else { kind.is_file() }));
    let mut paths: Vec<_> = wanted.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn hash_named(path: &Path) -> Option<Hash> {
    path.file_name()?.to_str()?.to_owned().try_into().ok()
}
