//! A stage crate's fingerprint: a hash of all the code that can change its results.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use toml::{Table, Value};

/// Folders that no stage compiles in.
const SKIPPED: [&str; 3] = ["tests", "benches", "target"];

/// The fingerprint of each crate in `root/stages`, by its name in Rust paths.
///
/// It covers the crate's files, those of the workspace crates it depends on, the locked versions and requested
/// features of everything else it depends on, and the compiler. No absolute path enters it.
pub fn all(root: &Path, compiler: &str) -> Result<BTreeMap<String, String>> {
    let workspace = read_toml(&root.join("Cargo.toml"))?;
    let workspace = &workspace["workspace"];
    let lock = read_toml(&root.join("Cargo.lock"))?;
    let locked = lock["package"]
        .as_array()
        .context("Cargo.lock lists no packages")?;

    let mut members = BTreeMap::new();
    for entry in fs::read_dir(root.join("stages"))? {
        let folder = entry?.path();
        if folder.join("Cargo.toml").is_file() {
            let manifest = read_toml(&folder.join("Cargo.toml"))?;
            let mut files = BTreeSet::new();
            hash_files(&folder, "", &mut files)?;
            members.insert(
                text(&manifest["package"], "name").to_owned(),
                (manifest, files),
            );
        }
    }

    let mut fingerprints = BTreeMap::new();
    for name in members.keys() {
        let mut facts = BTreeSet::from([
            compiler.trim().to_owned(),
            format!("edition {}", workspace["package"]["edition"]),
        ]);
        let (mut pending, mut seen) = (vec![name.as_str()], BTreeSet::new());
        while let Some(reference) = pending.pop() {
            if !seen.insert(reference) {
                continue;
            }
            let package = find(locked, reference)?;
            let name = text(package, "name");
            let mut dependencies: Vec<&str> = package
                .get("dependencies")
                .and_then(Value::as_array)
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
                .collect();
            if let Some((manifest, files)) = members.get(name) {
                facts.extend(files.iter().map(|file| format!("{name}/{file}")));
                // The lock file lists a member's test dependencies with the others.
                let listed = |section: &str, name: &str| {
                    manifest
                        .get(section)
                        .is_some_and(|table| table.get(name).is_some())
                };
                dependencies.retain(|reference| {
                    listed("dependencies", package_name(reference))
                        || !listed("dev-dependencies", package_name(reference))
                });
                for name in dependencies.iter().copied().map(package_name) {
                    facts.extend(
                        workspace["dependencies"]
                            .get(name)
                            .map(|request| format!("{name} = {request}")),
                    );
                }
            } else {
                // A package from git has no checksum, and its source names the commit.
                let content = if package.get("checksum").is_some() {
                    "checksum"
                } else {
                    "source"
                };
                facts.insert(format!(
                    "{name} {} {}",
                    text(package, "version"),
                    text(package, content)
                ));
            }
            pending.extend(dependencies);
        }
        let facts: Vec<_> = facts.into_iter().collect();
        fingerprints.insert(
            name.replace('-', "_"),
            blake3::hash(facts.join("\0").as_bytes()).to_string(),
        );
    }
    Ok(fingerprints)
}

fn hash_files(folder: &Path, prefix: &str, files: &mut BTreeSet<String>) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        // Editors leave hidden files and backups behind.
        if name.starts_with('.') || name.ends_with('~') || SKIPPED.contains(&name.as_str()) {
            continue;
        }
        if entry.path().is_dir() {
            hash_files(&entry.path(), &format!("{prefix}{name}/"), files)?;
        } else {
            files.insert(format!(
                "{prefix}{name} {}",
                blake3::hash(&fs::read(entry.path())?)
            ));
        }
    }
    Ok(())
}

/// The locked package that `reference`, which is `name` or `name version`, stands for.
fn find<'a>(locked: &'a [Value], reference: &str) -> Result<&'a Value> {
    let version = reference.split(' ').nth(1);
    let matches = |package: &&Value| {
        text(package, "name") == package_name(reference)
            && version.is_none_or(|version| text(package, "version") == version)
    };
    locked
        .iter()
        .find(matches)
        .with_context(|| format!("Cargo.lock lacks {reference}"))
}

fn package_name(reference: &str) -> &str {
    reference
        .split_once(' ')
        .map_or(reference, |(name, _)| name)
}

fn text<'a>(table: &'a Value, key: &str) -> &'a str {
    table.get(key).and_then(Value::as_str).unwrap_or_default()
}

fn read_toml(path: &Path) -> Result<Table> {
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.parse()?)
}
