//! `uv.lock`, and the choice of a Python.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::pins::Pins;
use super::resolved::{decode, statements};
use super::tool::Tool;
use crate::disk::read_if_present;
use crate::hash::Hash;
use crate::load::EnvironmentFile;
use crate::store::Store;

#[derive(Deserialize)]
struct Lock {
    package: Vec<Package>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Package {
    name: String,
    #[serde(default)]
    version: String,
    /// One entry, such as `registry`, `git` or `editable`, and at times a `subdirectory`.
    source: BTreeMap<String, String>,
    #[serde(default)]
    wheels: Vec<Archive>,
    sdist: Option<Archive>,
    dependencies: Option<toml::Value>,
    optional_dependencies: Option<toml::Value>,
    dev_dependencies: Option<toml::Value>,
}

#[derive(Deserialize)]
struct Archive {
    hash: Option<String>,
}

pub fn read(file: &EnvironmentFile, store: &Store) -> Result<Pins> {
    let text = decode(&fs_err::read(&file.location)?);
    let lock: Lock = toml::from_str(&text).context("it is no lock of uv's")?;
    let mut pins = Pins::new(Tool::Uv);
    let mut links = Vec::new();
    for package in &lock.package {
        let mut local = ["editable", "directory", "virtual"].iter();
        match local.find_map(|kind| package.source.get(*kind)) {
            Some(path) => pins.add_local(&package.name, file, path),
            None => pins.add(&package.name, &package.exact_version()),
        }
        let needs = [
            &package.dependencies,
            &package.optional_dependencies,
            &package.dev_dependencies,
        ];
        links.push(serde_json::to_vec(&(&package.name, needs))?);
    }
    pins.selection = Some(Hash::of_pieces(links.iter().map(Vec::as_slice)));
    pins.python = Some(match stated_python(&file.folder())? {
        Some(python) => python,
        None => found_python(&file.folder(), store)?,
    });
    Ok(pins)
}

impl Package {
    /// Outside a registry, a version can stand for any content.
    fn exact_version(&self) -> String {
        if self.source.contains_key("registry") {
            return self.version.clone();
        }
        let archives = self.wheels.iter().chain(&self.sdist);
        let hashes = archives.filter_map(|archive| archive.hash.as_deref());
        // A repository's address ends with its commit.
        let commit = self
            .source
            .get("git")
            .and_then(|url| url.rsplit('#').next());
        let words = [self.version.as_str()]
            .into_iter()
            .chain(hashes)
            .chain(commit);
        Vec::from_iter(words).join(" ")
    }
}

pub fn install(file: &EnvironmentFile, pins: &Pins, prefix: &Path, store: &Store) -> Result<()> {
    let sync = Tool::Uv.call(
        "sync --frozen --no-install-local",
        &file.folder(),
        &store.monitor,
    );
    let mut sync = sync.with("--python", pins.python.as_deref().unwrap_or_default());
    sync.command.env("UV_PROJECT_ENVIRONMENT", prefix);
    sync.run().map(drop)
}

/// What `.python-version` in `folder` says.
pub fn stated_python(folder: &Path) -> Result<Option<String>> {
    let bytes = read_if_present(&folder.join(".python-version"))?;
    Ok(statements(&decode(&bytes.unwrap_or_default()))
        .into_iter()
        .next())
}

/// The Python that uv would take in `folder`, as `3.12`.
pub fn found_python(folder: &Path, store: &Store) -> Result<String> {
    let find = Tool::Uv.call(
        "python find --system --show-version",
        folder,
        &store.monitor,
    );
    let version = find
        .run()
        .context("no `.python-version` beside it says which Python to use")?;
    Ok(Vec::from_iter(version.trim().split('.').take(2)).join("."))
}
