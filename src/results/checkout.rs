//! Which files belong to a project, so that every copy of it should have them.

use std::path::{Path, PathBuf};

use crate::disk::path_from;

/// Folders that tools fill, and that differ between the machines of one project.
const TOOLS_FOLDERS: [&str; 3] = ["node_modules", "site-packages", "renv"];
/// A folder with one of these is a tool's too.
const TOOLS_MARKS: [&str; 3] = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"];

/// Both its paths are real.
pub struct Checkout {
    /// The folder of the root file.
    pub root: PathBuf,
    /// That of its git repository, as a package may lie beside the pipeline's folder.
    pub top: PathBuf,
}

impl Checkout {
    pub fn around(root: &Path) -> Self {
        // Some people keep their settings in a repository that is their whole home.
        let home = std::env::home_dir();
        let is_top =
            |folder: &&Path| folder.join(".git").exists() && Some(*folder) != home.as_deref();
        Self {
            root: root.to_owned(),
            top: root.ancestors().find(is_top).unwrap_or(root).to_owned(),
        }
    }

    /// The path from the root of a file that belongs to it. Hidden files do not, as `.env` and `.git`
    /// are nobody else's.
    pub fn name_of(&self, real: &Path) -> Option<PathBuf> {
        let path = real.strip_prefix(&self.top).ok();
        let path = path.filter(|_| self.top.parent().is_some())?;
        let mut folder = self.top.clone();
        for part in path {
            folder.push(part);
            let name = part.to_string_lossy();
            let is_tools = name.starts_with('.')
                || name.ends_with(".egg-info")
                || TOOLS_FOLDERS.contains(&&*name)
                || TOOLS_MARKS.iter().any(|mark| folder.join(mark).exists());
            if is_tools && !self.root.starts_with(&folder) {
                return None;
            }
        }
        Some(path_from(&self.root, real))
    }
}
