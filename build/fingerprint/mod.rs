//! A stage crate's fingerprint: a hash of all the code that can change its results.

mod files;
mod packages;
mod tokens;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use toml::{Table, Value};

use self::packages::Package;

pub struct Fingerprints {
    /// For each crate in `stages/`, by its name in Rust paths.
    pub by_crate: BTreeMap<String, String>,
    /// The folders and files that they were computed from.
    pub read: BTreeSet<PathBuf>,
}

/// A fingerprint covers the crate's code, that of every crate on this disk that it depends on, and
/// the locked versions and requested features of the rest. No absolute path enters it, and neither
/// does the compiler, since Rust defines arithmetic exactly.
pub fn all(root: &Path) -> Result<Fingerprints> {
    let mut workspace = Workspace {
        settings: read_toml(&root.join("Cargo.toml"))?["workspace"].clone(),
        lock: read_toml(&root.join("Cargo.lock"))?,
        local: packages::on_disk(root)?,
        read: BTreeSet::new(),
    };
    let stages = workspace.local.iter().filter(|package| package.is_stage);
    let names: Vec<String> = stages.map(|package| package.name.clone()).collect();

    let mut by_crate = BTreeMap::new();
    for name in names {
        let facts = Vec::from_iter(workspace.facts(&name)?);
        let fingerprint = blake3::hash(facts.join("\0").as_bytes()).to_string();
        by_crate.insert(name.replace('-', "_"), fingerprint);
    }
    Ok(Fingerprints {
        by_crate,
        read: workspace.read,
    })
}

struct Workspace {
    /// The table `workspace` of the root manifest.
    settings: Value,
    lock: Table,
    local: Vec<Package>,
    read: BTreeSet<PathBuf>,
}

impl Workspace {
    /// One line for each thing that the results of the crate `start` depend on.
    fn facts(&mut self, start: &str) -> Result<BTreeSet<String>> {
        let edition = &self.settings["package"]["edition"];
        let mut facts = BTreeSet::from([format!("edition {edition}")]);
        let mut pending = vec![start];
        let mut seen = BTreeSet::new();
        while let Some(reference) = pending.pop() {
            if !seen.insert(reference) {
                continue;
            }
            let locked = find_locked(&self.lock, reference)?;
            let name = text(locked, "name");
            let mut dependencies = texts(locked.get("dependencies"));
            let local: Vec<_> = self.local.iter().filter(|it| it.name == name).collect();
            // A package from git has no checksum, and its source names the commit.
            match locked.get("checksum").or(locked.get("source")) {
                Some(content) => {
                    facts.insert(format!("{name} {} {content}", text(locked, "version")));
                }
                None => ensure!(
                    !local.is_empty(),
                    "cannot find the folder of `{name}`, so a change to it would go unnoticed; \
                     give its path in a Cargo.toml"
                ),
            }
            for package in local {
                facts.extend(files::facts(package, &mut self.read)?);
                // The lock file lists a member's test dependencies with the others.
                dependencies.retain(|it| !package.only_tests_use(package_name(it)));
                for dependency in dependencies.iter().copied().map(package_name) {
                    if let Some(request) = self.settings["dependencies"].get(dependency) {
                        facts.insert(format!("{dependency} = {}", without_paths(request)));
                    }
                }
            }
            pending.extend(dependencies);
        }
        Ok(facts)
    }
}

/// The locked package that `reference`, which is `name` or `name version`, stands for.
fn find_locked<'a>(lock: &'a Table, reference: &str) -> Result<&'a Value> {
    let packages = lock["package"].as_array().context("Cargo.lock is empty")?;
    let version = reference.split(' ').nth(1);
    let matches = |package: &&Value| {
        text(package, "name") == package_name(reference)
            && version.is_none_or(|version| text(package, "version") == version)
    };
    let found = packages.iter().find(matches);
    found.with_context(|| format!("Cargo.lock lacks {reference}"))
}

fn package_name(reference: &str) -> &str {
    reference.split(' ').next().unwrap_or(reference)
}

/// A dependency's content counts, and where it is kept does not.
fn without_paths(request: &Value) -> Value {
    let mut request = request.clone();
    if let Some(table) = request.as_table_mut() {
        table.remove("path");
    }
    request
}

fn text<'a>(table: &'a Value, key: &str) -> &'a str {
    table.get(key).and_then(Value::as_str).unwrap_or_default()
}

fn texts(list: Option<&Value>) -> Vec<&str> {
    let items = list
        .and_then(Value::as_array)
        .map_or(&[][..], Vec::as_slice);
    items.iter().filter_map(Value::as_str).collect()
}

fn read_toml(path: &Path) -> Result<Table> {
    let text = fs::read_to_string(path);
    let text = text.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.parse()?)
}
