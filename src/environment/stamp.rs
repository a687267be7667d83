//! Telling that an installation is unchanged, without reading its files.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use fs_err as fs;
use walkdir::{DirEntry, WalkDir};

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
    let is_cache = |entry: &DirEntry| CACHES.iter().any(|cache| entry.path().ends_with(cache));
    let walk = WalkDir::new(prefix).min_depth(1).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(|it| !is_cache(it)).flatten() {
        let path = entry.path();
        // A folder's time moves when a cache is made in it. That of `site-packages` is what shows
        // a package that was added and then removed.
        if let Ok(found) = entry.metadata()
            && (!found.is_dir() || path.ends_with("site-packages"))
        {
            let numbers = [found.len() as i64, found.mtime(), found.mtime_nsec()];
            hasher.update(path.as_os_str().as_encoded_bytes());
            hasher.update(numbers.map(i64::to_le_bytes).as_flattened());
        }
    }
    Hash::of(hasher.finalize().as_bytes())
}
