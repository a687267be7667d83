//! What a task returns.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexMap;

use crate::Files;

/// An output in this folder is what later stages get in place of the output of the same name, which
/// was changed so that it is safe to open in a spreadsheet. People never see the folder.
pub const UNGUARDED: &str = ".respline-unguarded/";

/// Named files, in order. The first table among them is the task's main table.
#[derive(Clone, Default)]
pub struct Outputs {
    in_memory: IndexMap<String, Vec<u8>>,
    on_disk: Option<(Arc<dyn AsRef<Path> + Send + Sync>, Vec<String>)>,
}

impl Outputs {
    pub fn new() -> Self {
        Self::default()
    }

    /// Files that a program wrote. Whoever gets them may move them out of `folder`, which is
    /// dropped with the outputs.
    pub fn in_folder(folder: impl AsRef<Path> + Send + Sync + 'static, names: Vec<String>) -> Self {
        Self {
            in_memory: IndexMap::new(),
            on_disk: Some((Arc::new(folder), names)),
        }
    }

    /// What was given to [`in_folder`](Self::in_folder).
    pub fn on_disk(&self) -> Option<(&Path, &[String])> {
        let (folder, names) = self.on_disk.as_ref()?;
        Some((folder.as_ref().as_ref(), names))
    }

    pub fn file(mut self, name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        self.in_memory.insert(name.into(), bytes.into());
        self
    }

    /// The files that are held in memory.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.in_memory
            .iter()
            .map(|(name, bytes)| (name.as_str(), bytes.as_slice()))
    }
}

impl Files for Outputs {
    fn names(&self) -> Vec<&str> {
        self.in_memory.keys().map(String::as_str).collect()
    }

    fn read(&self, name: &str) -> Result<Vec<u8>> {
        self.in_memory
            .get(name)
            .cloned()
            .ok_or_else(|| anyhow::anyhow!("there is no output `{name}`"))
    }
}
