//! What a project's git tags hold of its results.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::hash::Hash;
use crate::results::{Repository, Tree};
use crate::store::{Blob, Journal, Lock, Locked, Output, PublishedFile};

pub struct Tag {
    pub name: String,
    pub commit: String,
    /// Those that it holds, and one for its published files if they are not the locked ones.
    pub locks: Vec<Lock>,
}

/// For each path and content that runs have published, their entry.
pub type EverPublished<'a> = HashMap<&'a Path, HashMap<Hash, &'a PublishedFile>>;

pub fn ever_published<'a>(runs: &[&'a Journal]) -> EverPublished<'a> {
    let mut published = EverPublished::new();
    for (path, entry) in runs.iter().flat_map(|run| &run.published) {
        let versions = published.entry(path).or_default();
        versions.insert(entry.hash, entry);
    }
    published
}

/// Keeping too much does no harm, so a file counts in whatever folder of the repository it is.
pub fn tags(
    root_file: &Path,
    published: &EverPublished,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Tag>> {
    // The project's own folder may have gone.
    let Some(repository) = root_file.ancestors().find_map(Repository::around) else {
        return Ok(Vec::new());
    };
    let root_name = Path::new(root_file.file_name().unwrap_or_default());
    let mut tags = Vec::new();
    for (name, commit) in repository.tags()? {
        if !is_wanted(&name) {
            continue;
        }
        let tree = repository.tree(&commit, root_name)?;
        let paths = Vec::from_iter(tree.paths());
        let mut locks = Vec::new();
        for path in paths
            .iter()
            .filter(|it| it.ends_with(Lock::path(root_name)))
        {
            let lock = Lock::parse(&tree.read(path)?.unwrap_or_default());
            let failure = || format!("cannot read `{}` of the tag `{name}`", path.display());
            locks.push(lock.with_context(failure)?);
        }
        let locked = HashSet::<_>::from_iter(locks.iter().flat_map(Lock::hashes));
        let own = lock_of_files(&tree, &paths, published)?;
        if own.hashes().any(|hash| !locked.contains(&hash)) {
            locks.push(own);
        }
        tags.push(Tag {
            name,
            commit,
            locks,
        });
    }
    Ok(tags)
}

/// A lock of those of `paths` that some run has published.
fn lock_of_files(tree: &Tree, paths: &[PathBuf], published: &EverPublished) -> Result<Lock> {
    let published_as = |path: &Path| {
        let endings = path.ancestors().flat_map(|it| path.strip_prefix(it));
        endings.filter_map(|it| published.get_key_value(it)).last()
    };
    let files = paths.iter().map(PathBuf::as_path);
    let mut lock = Lock::empty();
    for (path, hashes) in tree.hashes(files.filter(|path| published_as(path).is_some()))? {
        let (own_path, versions) = published_as(path).expect("the others were left out");
        for (&hash, &entry) in hashes.iter().filter_map(|it| versions.get_key_value(it)) {
            let name = own_path
                .strip_prefix(&entry.folder)?
                .to_string_lossy()
                .into_owned();
            let file = Output::new(name.clone(), Blob { hash, size: 0 }, false);
            let locked = Locked {
                stage: entry.stage.clone(),
                ..Locked::from(&file)
            };
            let files = lock.results.entry(entry.folder.clone()).or_default();
            files.insert(name, locked);
        }
    }
    Ok(lock)
}
