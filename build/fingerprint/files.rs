//! Which files of a crate can change its results.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use toml::Value;

use super::packages::Package;
use super::tokens::{Code, Messages};
use super::{texts, without_paths};

/// Cargo gives these names a meaning beside a manifest. Deeper down they are ordinary modules.
const NOT_COMPILED_IN: [&str; 6] = [
    "tests",
    "benches",
    "examples",
    "target",
    "Cargo.toml",
    "Cargo.lock",
];

/// A line for each such file, with a hash of what counts in it. Adds what it reads to `read`.
pub fn facts(package: &Package, read: &mut BTreeSet<PathBuf>) -> Result<Vec<String>> {
    let messages = match package.is_stage {
        true => Messages::Dropped,
        false => Messages::Kept,
    };
    let mut skipped: BTreeSet<PathBuf> = (NOT_COMPILED_IN.iter().chain(&message_files(package)))
        .map(|name| package.folder.join(name))
        .collect();
    read.insert(package.folder.clone());

    let mut hashes = BTreeMap::new();
    let mut included = Vec::new();
    let mut folders = vec![package.folder.clone()];
    let mut hash_file = |path: &Path, included: &mut Vec<PathBuf>| -> Result<Vec<PathBuf>> {
        let bytes = fs::read(path)?;
        let is_rust = path.extension().is_some_and(|extension| extension == "rs");
        let source = str::from_utf8(&bytes).ok().filter(|_| is_rust);
        let code = source.and_then(|source| Code::parse(source, messages));
        let content = code
            .as_ref()
            .map_or(&bytes[..], |code| code.text.as_bytes());
        hashes.insert(path.to_owned(), blake3::hash(content));
        let Some(code) = code else {
            return Ok(Vec::new());
        };
        included.extend(
            code.included
                .iter()
                .map(|it| path.with_file_name("").join(it)),
        );
        let modules = code.test_modules.iter();
        Ok(modules.flat_map(|name| module_paths(path, name)).collect())
    };
    let mut test_modules = Vec::new();
    while let Some(folder) = folders.pop() {
        let (subfolders, files): (Vec<_>, Vec<_>) = entries(&folder)?
            .into_iter()
            .partition(|path| path.is_dir());
        for file in files.iter().filter(|file| !skipped.contains(*file)) {
            test_modules.extend(hash_file(file, &mut included)?);
        }
        skipped.extend(test_modules.iter().cloned());
        folders.extend(subfolders.into_iter().filter(|it| !skipped.contains(it)));
    }

    // `include_str!` and `#[path]` can name any file, even a hidden one or one outside the crate.
    let mut named = BTreeSet::new();
    while let Some(path) = included.pop() {
        if path.is_file() && read_once(&mut named, &path)? {
            hash_file(&path, &mut included)?;
            read.insert(path);
        }
    }
    hashes.retain(|path, _| !test_modules.contains(path));

    let mut facts = vec![format!("{} {}", package.name, build_settings(package))];
    for (path, hash) in hashes {
        let name = path.strip_prefix(&package.folder).unwrap_or(&path);
        facts.push(format!("{}/{} {hash}", package.name, name.display()));
    }
    Ok(facts)
}

/// Whether `path` is new to `seen`, under any spelling.
fn read_once(seen: &mut BTreeSet<PathBuf>, path: &Path) -> Result<bool> {
    Ok(seen.insert(path.canonicalize()?))
}

/// What is in `folder`, less the hidden files and backups that editors leave.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with(['.', '#']) && !name.ends_with('~') {
            paths.push(entry.path());
        }
    }
    Ok(paths)
}

/// The file and the folder of the module `name` that `parent` declares.
fn module_paths(parent: &Path, name: &str) -> [PathBuf; 2] {
    let owns_folder = ["lib.rs", "mod.rs"].iter().any(|it| parent.ends_with(it));
    let folder = match owns_folder {
        true => parent.with_file_name(name),
        false => parent.with_extension("").join(name),
    };
    [folder.with_extension("rs"), folder]
}

/// The files that only word messages, as `package.metadata.respline.messages` lists them.
fn message_files(package: &Package) -> Vec<&str> {
    let metadata = package.manifest["package"].get("metadata");
    texts(metadata.and_then(|metadata| metadata.get("respline")?.get("messages")))
}

/// The manifest, less what only describes or tests the crate.
fn build_settings(package: &Package) -> Value {
    let mut manifest = package.manifest.clone();
    for section in ["dev-dependencies", "lints", "test", "bench", "example"] {
        manifest.remove(section);
    }
    if let Some(Value::Table(about)) = manifest.get_mut("package") {
        about.retain(|key, _| ["edition", "build"].contains(&key));
    }
    if let Some(Value::Table(dependencies)) = manifest.get_mut("dependencies") {
        for (_, request) in dependencies.iter_mut() {
            *request = without_paths(request);
        }
    }
    Value::Table(manifest)
}
