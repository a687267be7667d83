//! The folders of commands that failed or left files behind, kept for `respline shell`.
//!
//! They are filed by task and not only by key, so that one goes when the mended task succeeds.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;

use super::survey::{folders_in, hash_named};
use super::{FORMAT, Shelf, Store};
use crate::disk::{copy_tree, move_tree, remove_tree};
use crate::hash::Hash;

/// It stands for a project, its params, a stage and that stage's axes, whatever else is edited.
pub type TaskName = Hash;

impl Store {
    /// Takes over a command's working folder, and its `$out` if it failed, in place of those of an
    /// earlier try. Returns where the working folder is now.
    pub fn keep_folders(
        &self,
        task: TaskName,
        key: Hash,
        work: &Path,
        out: Option<&Path>,
    ) -> Result<PathBuf> {
        self.forget_folders(task);
        let folder = self.failed_folder(task, key);
        fs::create_dir_all(folder.join("out"))?;
        let moved = move_tree(work, &folder.join("work"))
            .and_then(|()| out.map_or(Ok(()), |out| move_tree(out, &folder.join("out"))));
        moved.inspect_err(|_| self.forget_folders(task))?;
        Ok(folder.join("work"))
    }

    /// Copies them back. Returns whether there were any.
    pub fn restore_folders(
        &self,
        task: TaskName,
        key: Hash,
        work: &Path,
        out: &Path,
    ) -> Result<bool> {
        let folder = self.failed_folder(task, key);
        if !folder.exists() {
            return Ok(false);
        }
        copy_tree(&folder.join("work"), work)?;
        copy_tree(&folder.join("out"), out)?;
        Ok(true)
    }

    pub fn forget_folders(&self, task: TaskName) {
        // `gc` removes it if this fails.
        remove_tree(&self.all_failed().join(task.to_string())).ok();
    }

    /// Whether `path` is such a folder, of a task that succeeded.
    pub fn is_left_by_a_result(&self, path: &Path) -> bool {
        let has_record = |folder: &PathBuf| {
            hash_named(folder).is_some_and(|key| self.path(Shelf::Records, key).exists())
        };
        path.starts_with(self.all_failed()) && folders_in(path).iter().any(has_record)
    }

    pub(super) fn failed_folders(&self) -> Vec<PathBuf> {
        folders_in(&self.all_failed())
    }

    fn failed_folder(&self, task: TaskName, key: Hash) -> PathBuf {
        self.all_failed().join(format!("{task}/{key}"))
    }

    fn all_failed(&self) -> PathBuf {
        self.root.join(format!("v{FORMAT}/failed"))
    }
}
