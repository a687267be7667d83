//! The locks that a project's git tags hold.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::store::Lock;

/// Each tag that `is_wanted`, with a lock that it holds. A lock that several hold is given once.
///
/// The project may have moved within its repository, so a lock is known by its name alone.
pub fn tagged_locks(
    root_file: &Path,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<(String, Lock)>> {
    let mut folders = root_file.ancestors().skip(1);
    let Some(repository) = folders.find(|folder| folder.join(".git").exists()) else {
        return Ok(Vec::new());
    };
    let lock_path = Lock::path(root_file);
    let lock_name = lock_path.file_name().unwrap_or_default().as_bytes();
    // An annotated tag has two types: its own, and that of what it points to.
    let format = "--format=%(objectname) %(objecttype)%(*objecttype) %(refname:strip=2)";
    let tags = git(repository, &["for-each-ref", format, "refs/tags"])?;
    let mut seen = HashSet::new();
    let mut locks = Vec::new();
    for line in String::from_utf8_lossy(&tags).lines() {
        let [object, types, tag] = Vec::from_iter(line.splitn(3, ' '))[..] else {
            continue;
        };
        if types.ends_with("blob") || !is_wanted(tag) {
            continue;
        }
        let listing = git(repository, &["ls-tree", "-r", "-z", object])?;
        for (blob, path) in files_in(&listing) {
            let name = path.rsplit(|&byte| byte == b'/').next();
            if name == Some(lock_name) && seen.insert(blob.to_owned()) {
                let lock = Lock::parse(&git(repository, &["cat-file", "blob", blob])?);
                let path = String::from_utf8_lossy(path);
                let lock = lock.with_context(|| format!("cannot read `{path}` of the tag `{tag}`"));
                locks.push((tag.to_owned(), lock?));
            }
        }
    }
    Ok(locks)
}

/// The id and the path of each file that `git ls-tree -z` lists, as `MODE TYPE ID\tPATH`.
fn files_in(listing: &[u8]) -> impl Iterator<Item = (&str, &[u8])> {
    listing.split(|&byte| byte == 0).filter_map(|entry| {
        let tab = entry.iter().position(|&byte| byte == b'\t')?;
        let (_, blob) = str::from_utf8(&entry[..tab]).ok()?.split_once(" blob ")?;
        Some((blob, &entry[tab + 1..]))
    })
}

fn git(repository: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let mut git = Command::new("git");
    let output = git.args(arguments).current_dir(repository).output();
    let output = output.context("cannot start `git`")?;
    ensure!(
        output.status.success(),
        "git failed in `{}`: {}",
        repository.display(),
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(output.stdout)
}
