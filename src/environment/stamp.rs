//! Telling that an installation is unchanged, without reading its files.

use std::fs::DirEntry;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use fs_err as fs;

use super::contents::site_packages;
use crate::hash::Hash;

const BYTECODE: &str = "__pycache__";
/// What programs write as they run, and can do without. The second holds conda's list of fonts.
const CACHES: [&str; 2] = [BYTECODE, "var/cache"];

/// The stamp of a new installation.
pub fn first(prefix: &Path) -> Result<Hash> {
    // Making these later would count as a change.
    for folder in site_packages(prefix) {
        fs::create_dir_all(folder.join(BYTECODE))?;
    }
    Ok(of(prefix))
}

pub fn of(prefix: &Path) -> Hash {
    let mut hasher = blake3::Hasher::new();
    add_folder(prefix, &mut hasher);
    Hash::of(hasher.finalize().as_bytes())
}

fn add_folder(folder: &Path, hasher: &mut blake3::Hasher) {
    let mut entries = Vec::from_iter(folder.read_dir().into_iter().flatten().flatten());
    entries.sort_by_cached_key(DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        let is_cache = CACHES.iter().any(|cache| path.ends_with(cache));
        let Some(found) = entry.metadata().ok().filter(|_| !is_cache) else {
            continue;
        };
        // A folder's time moves when a cache is made in it. That of `site-packages` is what shows
        // a package that was added and then removed.
        if !found.is_dir() || path.ends_with("site-packages") {
            let numbers = [found.len() as i64, found.mtime(), found.mtime_nsec()];
            hasher.update(path.as_os_str().as_encoded_bytes());
            hasher.update(numbers.map(i64::to_le_bytes).as_flattened());
        }
        if found.is_dir() {
            add_folder(&path, hasher);
        }
    }
}
