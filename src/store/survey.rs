//! Where things are in the cache, and lists of them for `verify` and `gc`.
//!
//! Only files with respline's own names are listed, and no link is followed.

use std::fs::FileType;
use std::path::{Path, PathBuf};

use super::{FORMAT, Store, TEMPORARY};
use crate::hash::Hash;

/// A folder of files that are named by a hash.
#[derive(Clone, Copy, PartialEq)]
pub enum Shelf {
    Blobs,
    Records,
    /// The logs of failed tasks, as records without outputs.
    Failures,
    /// Records from a remote, whose blobs may not be here.
    Borrowed,
    /// Records whose keys have had other outputs since.
    Replaced,
    /// An empty file for each blob that a lock was written to name.
    Rosters,
    /// The results of each family, a line for each.
    Families,
}

impl Shelf {
    /// The shelves that hold results.
    pub const RESULTS: [Self; 2] = [Self::Records, Self::Borrowed];

    /// A file's path from the root of any cache.
    pub fn name(self, hash: Hash) -> String {
        let name = hash.hex();
        format!("v{FORMAT}/{}/{}/{name}", self.folder(), &name[..2])
    }

    fn folder(self) -> &'static str {
        match self {
            Self::Blobs => "blobs",
            Self::Records => "records",
            Self::Failures => "failures",
            Self::Borrowed => "borrowed",
            Self::Replaced => "replaced",
            Self::Rosters => "rosters",
            Self::Families => "families",
        }
    }
}

impl Store {
    pub fn path(&self, shelf: Shelf, hash: Hash) -> PathBuf {
        self.root.join(shelf.name(hash))
    }

    pub fn list(&self, shelf: Shelf) -> Vec<Hash> {
        let folders = folders_in(&self.folder_of(shelf));
        let paths = folders.iter().flat_map(|folder| files_in(folder));
        let if_in_place =
            |path: PathBuf| hash_named(&path).filter(|&hash| self.path(shelf, hash) == path);
        paths.filter_map(if_in_place).collect()
    }

    /// Whether anything has ever been put there.
    pub fn has_used(&self, shelf: Shelf) -> bool {
        self.folder_of(shelf).exists()
    }

    fn folder_of(&self, shelf: Shelf) -> PathBuf {
        self.root.join(format!("v{FORMAT}/{}", shelf.folder()))
    }

    /// Where commands' environments are installed, each in a folder.
    pub fn environments(&self) -> PathBuf {
        self.root.join("environments")
    }

    /// The folders, from its root, in which commands find their checkpoints, large inputs and packages.
    pub fn folders_for_commands(&self) -> [String; 3] {
        [
            format!("v{FORMAT}"),
            "tmp".to_owned(),
            "environments".to_owned(),
        ]
    }

    pub fn installed_environments(&self) -> Vec<PathBuf> {
        let mut folders = folders_in(&self.environments());
        folders.retain(|folder| {
            let name = folder.file_name().unwrap_or_default();
            Hash::could_start_with(&name.to_string_lossy())
        });
        folders
    }

    /// Every project's index of its files.
    pub fn indexes(&self) -> Vec<PathBuf> {
        named_by_hash(&self.index_folder())
    }

    /// What killed runs and failed commands have left, and what has been set aside as damaged.
    pub fn litter(&self) -> Vec<PathBuf> {
        let mut paths = entries(&self.temporary_folder(), |kind| !kind.is_symlink());
        paths.retain(|path| {
            let name = path.file_name().unwrap_or_default();
            name.to_string_lossy().starts_with(TEMPORARY)
        });
        paths.extend(named_by_hash(&self.root.join("damaged")));
        paths.extend(self.failed_folders());
        paths
    }
}

pub(super) fn files_in(folder: &Path) -> Vec<PathBuf> {
    entries(folder, FileType::is_file)
}

pub(super) fn folders_in(folder: &Path) -> Vec<PathBuf> {
    entries(folder, FileType::is_dir)
}

/// Sorted. A folder that cannot be listed counts as empty.
pub(super) fn entries(folder: &Path, is_wanted: fn(&FileType) -> bool) -> Vec<PathBuf> {
    let listing = folder.read_dir().ok().filter(|_| !folder.is_symlink());
    let all = listing.into_iter().flatten().flatten();
    let wanted = all.filter(|entry| entry.file_type().is_ok_and(|kind| is_wanted(&kind)));
    let mut paths = Vec::from_iter(wanted.map(|entry| entry.path()));
    paths.sort();
    paths
}

pub(super) fn named_by_hash(folder: &Path) -> Vec<PathBuf> {
    let mut paths = files_in(folder);
    paths.retain(|path| hash_named(path).is_some());
    paths
}

pub(super) fn hash_named(path: &Path) -> Option<Hash> {
    path.file_name()?.to_str()?.parse().ok()
}
