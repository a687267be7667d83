//! Finds the crates whose source is in a folder, and so has no checksum in the lock file.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use toml::{Table, Value};

use super::{read_toml, text};

pub struct Package {
    pub name: String,
    pub folder: PathBuf,
    pub manifest: Table,
    /// Whether it is one of the crates in `stages/`.
    pub is_stage: bool,
}

impl Package {
    pub fn only_tests_use(&self, dependency: &str) -> bool {
        let lists = |table: &Table, section: &str| {
            table
                .get(section)
                .is_some_and(|it| it.get(dependency).is_some())
        };
        let targets = self.manifest.get("target").and_then(Value::as_table);
        let platforms = targets
            .iter()
            .flat_map(|it| it.values())
            .filter_map(Value::as_table);
        let mut tables = platforms.chain([&self.manifest]);
        lists(&self.manifest, "dev-dependencies")
            && !tables.any(|it| lists(it, "dependencies") || lists(it, "build-dependencies"))
    }
}

/// The crates in `stages/`, and all that a path leads to in a manifest or in cargo's settings.
pub fn on_disk(root: &Path) -> Result<Vec<Package>> {
    let root = root.canonicalize()?;
    let stages = root.join("stages");
    let mut pending = vec![root.clone()];
    for entry in fs::read_dir(&stages)? {
        pending.push(entry?.path());
    }
    for folder in root.ancestors() {
        follow_paths(&folder.join(".cargo/config.toml"), folder, &mut pending);
    }

    let mut packages = Vec::new();
    let mut seen = BTreeSet::new();
    while let Some(folder) = pending.pop() {
        if !folder.join("Cargo.toml").is_file() {
            continue;
        }
        let folder = folder.canonicalize()?;
        if !seen.insert(folder.clone()) {
            continue;
        }
        // A crate may inherit a path from the workspace above it.
        for above in folder.ancestors() {
            follow_paths(&above.join("Cargo.toml"), above, &mut pending);
        }
        let manifest = read_toml(&folder.join("Cargo.toml"))?;
        if let Some(package) = manifest.get("package") {
            packages.push(Package {
                name: text(package, "name").to_owned(),
                is_stage: folder.parent() == Some(&stages),
                folder,
                manifest,
            });
        }
    }
    Ok(packages)
}

/// Adds the values of each `path` and `paths` in `file`, if that exists. They start from `base`.
fn follow_paths(file: &Path, base: &Path, found: &mut Vec<PathBuf>) {
    let mut tables = Vec::from_iter(read_toml(file).ok());
    while let Some(table) = tables.pop() {
        found.extend(
            super::texts(table.get("paths"))
                .iter()
                .map(|path| base.join(path)),
        );
        for (key, value) in table {
            match value {
                Value::String(path) if key == "path" => found.push(base.join(path)),
                Value::Table(inner) => tables.push(inner),
                _ => {}
            }
        }
    }
}
