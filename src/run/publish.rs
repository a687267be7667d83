//! Keeps the published folders in step with the results, and loses nothing that a person wrote there.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use fs_err as fs;
use rayon::prelude::*;

use super::Results;
use crate::audit::Lock;
use crate::cli::say;
use crate::problem::printable;
use crate::store::{Hash, Published, read_if_present, write_whole};

/// What is published, by path from the root file's folder.
pub type Ledger = BTreeMap<PathBuf, Published>;

/// The ledger once the known results are published. Other tasks keep their entries of `before`.
pub fn wanted(results: &Results, before: &Ledger) -> Result<Ledger> {
    let plan = results.plan;
    let folders: HashMap<PathBuf, usize> = (0..plan.tasks.len())
        .filter_map(|task| Some((plan.published(task)?, task)))
        .collect();
    let mut ledger = before.clone();
    ledger.retain(|_, entry| {
        folders
            .get(&entry.folder)
            .is_some_and(|&task| results.get(task).is_none())
    });
    for (folder, &task) in &folders {
        for output in results.get(task).iter().flat_map(|done| &done.outputs) {
            let path = folder.join(&output.name);
            if let Some(other) = ledger.insert(
                path.clone(),
                Published {
                    hash: output.hash,
                    folder: folder.clone(),
                },
            ) {
                bail!(
                    "{} and {} both publish `{}`",
                    plan.describe(task),
                    plan.describe(folders[&other.folder]),
                    path.display()
                );
            }
        }
    }
    Ok(ledger)
}

/// The files of known results that are missing or differ.
pub fn outdated<'a>(results: &Results, ledger: &'a Ledger) -> Result<Vec<(&'a Path, Hash)>> {
    let (plan, mut entries) = (results.plan, Vec::new());
    for (task, folder) in
        (0..plan.tasks.len()).filter_map(|task| Some((results.get(task)?, plan.published(task)?)))
    {
        entries.extend(
            task.outputs
                .iter()
                .filter_map(|output| ledger.get_key_value(&folder.join(&output.name))),
        );
    }
    let check = |(path, entry): (&'a PathBuf, &Published)| -> Result<_> {
        Ok(
            (hash_of(&plan.pipeline.root().join(path))? != Some(entry.hash))
                .then_some((path.as_path(), entry.hash)),
        )
    };
    entries
        .into_par_iter()
        .map(check)
        .filter_map(Result::transpose)
        .collect()
}

/// Goes from the ledger `before` to `after`.
pub fn publish(results: &Results, before: &Ledger, after: &Ledger) -> Result<()> {
    let (store, root) = (
        results.store,
        fs::canonicalize(Path::new(".").join(results.plan.pipeline.root()))?,
    );
    // A link on the way could lead out of the project.
    let inside = |path: &Path| {
        root.join(path)
            .ancestors()
            .skip(1)
            .find_map(|folder| folder.canonicalize().ok())
            .is_some_and(|folder| folder.starts_with(&root))
    };
    for (path, entry) in before
        .iter()
        .filter(|(path, _)| !after.contains_key(*path) && inside(path))
    {
        if hash_of(&root.join(path)).is_ok_and(|hash| hash == Some(entry.hash)) {
            fs::remove_file(root.join(path))?;
            // Removing a folder fails unless it is empty.
            path.ancestors()
                .skip(1)
                .take_while(|folder| folder.parent().is_some())
                .try_for_each(|folder| std::fs::remove_dir(root.join(folder)))
                .ok();
        }
    }
    let outdated = outdated(results, after)?;
    let lock = if outdated.is_empty() {
        None
    } else {
        Lock::read(&results.plan.pipeline)?
    };
    for (path, hash) in outdated {
        let replace = || {
            ensure!(inside(path), "it leads outside the project");
            let (bytes, target) = (store.read_blob(hash)?, root.join(path));
            if let Some(present) = read_if_present(&target)? {
                let found = Hash::of(&present);
                let recorded = before.get(path).map(|entry| entry.hash);
                if recorded == Some(found)
                    || lock
                        .as_ref()
                        .is_some_and(|lock| lock.hash_of(path) == Some(found))
                    || store.has_blob(found)
                {
                    // respline wrote it.
                } else if recorded.is_none()
                    && lock
                        .as_ref()
                        .is_some_and(|lock| lock.volatile.iter().any(|own| own == path))
                {
                    // It came with the project, and no hash can tell whether it was edited since.
                    write_whole(
                        &store.root.join("kept").join(kept_name(path, found)),
                        &present,
                    )?;
                } else {
                    let kept = kept_name(path, found);
                    write_whole(&root.join(&kept), &present)?;
                    say(&printable(&format!(
                        "warning: `{}` was edited, or is not respline's; it is kept as `{}`",
                        path.display(),
                        kept.display()
                    )));
                }
            }
            Ok(write_whole(&target, &bytes)?)
        };
        replace().with_context(|| format!("cannot publish `{}`", path.display()))?;
    }
    Ok(())
}

/// `figure.svg` becomes `figure.edited-1a2b3c4d.svg`.
fn kept_name(path: &Path, content: Hash) -> PathBuf {
    let extension = path.extension().map_or(String::new(), |extension| {
        format!(".{}", extension.display())
    });
    path.with_extension(format!("edited-{}{extension}", content.short()))
}

pub fn hash_of(path: &Path) -> Result<Option<Hash>> {
    Ok(read_if_present(path)?.map(|bytes| Hash::of(&bytes)))
}
