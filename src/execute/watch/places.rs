//! Whose a path is.

use std::path::{Component, Path, PathBuf};

use crate::results::{Checkout, is_the_systems, is_under};

/// Its paths are real: absolute, and through no link.
pub struct Places {
    pub project: Checkout,
    /// The commands' folders, and those of the cache. Whatever a command finds there is in its key.
    pub ours: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Ours,
    System,
    /// The project is here too.
    Elsewhere,
}

impl Places {
    pub fn of(&self, real: &Path) -> Place {
        if self.ours.iter().any(|folder| is_under(real, folder)) {
            Place::Ours
        } else if is_the_systems(real) && !is_under(real, &self.project.top) {
            Place::System
        } else {
            Place::Elsewhere
        }
    }

    /// Whether it can be told without following links. Those of `/proc` and `/dev/fd` lead anywhere.
    pub fn is_plainly_the_systems(&self, path: &Path) -> bool {
        self.of(path) == Place::System
            && !(path.starts_with("/proc") || path.starts_with("/dev/fd"))
            && path.components().all(|part| part != Component::ParentDir)
    }

    /// Whether it is a folder around one of ours, which a shell looks at to check its `PWD`.
    pub fn leads_to_ours(&self, real: &Path) -> bool {
        self.ours.iter().any(|folder| folder.starts_with(real))
    }
}
