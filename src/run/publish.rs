//! Copies outputs from the store into ordinary folders.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fs_err as fs;

use super::Results;
use crate::store::{Hash, read_if_present, write_by_rename};

/// Publishes every known result whose stage asks for it.
pub fn publish(results: &Results) -> Result<()> {
    let plan = results.plan;
    let root = fs::canonicalize(Path::new(".").join(plan.pipeline.root()))?;
    for task in (0..plan.tasks.len()).filter(|&task| results.get(task).is_some()) {
        let Some(folder) = plan.published(task).map(|folder| root.join(folder)) else { continue };
        let copy = || {
            // A link on the way could lead out of the project.
            let existing = folder.ancestors().find_map(|ancestor| ancestor.canonicalize().ok());
            ensure!(
                existing.is_some_and(|existing| existing.starts_with(&root)),
                "`{}` leads outside the project",
                folder.display()
            );
            copy_outputs(results, task, &folder)
        };
        copy().with_context(|| format!("cannot publish {}", plan.describe(task)))?;
    }
    Ok(())
}

/// Writes the outputs of `task` into `folder`, and returns their paths. A file that is already right is left alone.
pub fn copy_outputs(results: &Results, task: usize, folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for output in results.get(task).iter().flat_map(|done| &done.outputs) {
        let path = folder.join(&output.name);
        if read_if_present(&path)?.is_none_or(|bytes| Hash::of(&bytes) != output.hash) {
            let (bytes, parent) = (results.store.read_blob(output.hash)?, Path::new(".").join(path.with_file_name("")));
            fs::create_dir_all(&parent)?;
            write_by_rename(&parent, &path, &bytes)?;
        }
        paths.push(path);
    }
    Ok(paths)
}
