//! What an environment holds, exactly.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use super::tool::Tool;
use crate::hash::Hash;
use crate::key::Ingredients;
use crate::load::EnvironmentFile;

pub struct Pins {
    pub tool: Tool,
    /// As uv is asked for it. For the other tools, Python is a package.
    pub python: Option<String>,
    packages: BTreeMap<String, String>,
    /// By name, the project's own packages. They are not installed, as their code is in no lock. A
    /// command imports them from its `files`.
    pub local: BTreeMap<String, PathBuf>,
    /// All else that decides what is installed, such as where the packages come from. Only its hash
    /// is kept, since an address may hold a password.
    pub circumstances: BTreeSet<String>,
}

impl Pins {
    pub fn new(tool: Tool) -> Self {
        Self {
            tool,
            python: None,
            packages: BTreeMap::new(),
            local: BTreeMap::new(),
            circumstances: BTreeSet::new(),
        }
    }

    /// A package may have several versions, each for other platforms.
    pub fn add(&mut self, name: &str, version: &str) {
        let versions = self.packages.entry(name.trim().to_owned()).or_default();
        if !versions.is_empty() {
            *versions += " | ";
        }
        *versions += version.trim();
    }

    /// `path` starts from the folder of `file`.
    pub fn add_local(&mut self, name: &str, file: &EnvironmentFile, path: &str) {
        let path = file.name.with_file_name("").join(path);
        let parts = path.components().filter(|part| *part != Component::CurDir);
        self.local.insert(name.to_owned(), parts.collect());
    }

    pub fn ingredients(&self) -> Ingredients {
        let mut list = Ingredients::default();
        list.add_pin("tool", self.tool.name());
        if let Some(python) = &self.python {
            list.add_pin("python", python);
        }
        for (name, version) in &self.packages {
            list.add_pin(&format!("packages.{name}"), version);
        }
        for (name, path) in &self.local {
            list.add_pin(
                &format!("local.{name}"),
                &Path::new(".").join(path).to_string_lossy(),
            );
        }
        if !self.circumstances.is_empty() {
            let hash = Hash::of_pieces(self.circumstances.iter().map(String::as_bytes));
            list.add_pin("sources", &hash.hex());
        }
        list
    }
}
