//! What a stage that runs a program needs in order to lay out its folders.

use std::path::Path;

use anyhow::Result;

pub trait Workplace: Send + Sync {
    /// Where the task may make folders.
    fn scratch(&self) -> &Path;

    /// The folder under which the project's files must be placed, if not in `scratch`.
    fn folder_for_files(&self) -> Option<&Path>;

    /// The folder under which the inputs must be placed, if not in `scratch`.
    fn folder_for_inputs(&self) -> Option<&Path>;

    /// The relative paths of the project's files that the task declared.
    fn file_names(&self) -> Vec<&str>;

    /// Puts those files at their paths from `folder`.
    fn place_files(&self, folder: &Path) -> Result<()>;

    /// Call it when everything is placed, before the program starts.
    fn seal(&self);
}
