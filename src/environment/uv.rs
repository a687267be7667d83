//! `uv.lock`, and the choice of a Python.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::pins::Pins;
use super::resolved::{decode, statements};
use super::tool::Tool;
use crate::disk::read_if_present;
use crate::load::EnvironmentFile;
use crate::store::Store;

/// These would have uv install other packages than the key states.
const SELECTING: [&str; 6] = [
    "UV_DEV",
    "UV_NO_DEV",
    "UV_NO_GROUP",
    "UV_NO_DEFAULT_GROUPS",
    "UV_PROJECT",
    "UV_WORKING_DIR",
];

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
    #[serde(default)]
    dependencies: Vec<Need>,
    #[serde(default)]
    optional_dependencies: BTreeMap<String, Vec<Need>>,
    /// By group.
    #[serde(default)]
    dev_dependencies: BTreeMap<String, Vec<Need>>,
}

#[derive(Deserialize)]
struct Need {
    name: String,
    #[serde(default)]
    extra: Vec<String>,
    /// The platforms and Pythons that it is for.
    marker: Option<String>,
}

#[derive(Deserialize)]
struct Archive {
    hash: Option<String>,
}

pub fn read(file: &EnvironmentFile, store: &Store) -> Result<Pins> {
    let text = decode(&fs_err::read(&file.location)?);
    let lock: Lock = toml::from_str(&text).context("it is no lock of uv's")?;
    let mut pins = Pins::new(Tool::Uv);
    let needs = lock.needs(&default_groups(&file.folder())?);
    let mut names: BTreeSet<_> = needs.iter().map(|need| &need.name).collect();
    names.extend(lock.roots().map(|package| &package.name));
    for package in lock
        .package
        .iter()
        .filter(|package| names.contains(&package.name))
    {
        match package.local_path() {
            Some(path) => pins.add_local(&package.name, file, path),
            None => {
                pins.add(&package.name, &package.exact_version());
                pins.circumstances
                    .extend(package.source.get("registry").cloned());
            }
        }
    }
    let limited = needs
        .iter()
        .filter_map(|need| Some(format!("{} {}", need.name, need.marker.as_ref()?)));
    pins.circumstances.extend(limited);
    pins.python = Some(match stated_python(&file.folder())? {
        Some(python) => python,
        None => found_python(&file.folder(), store)?,
    });
    Ok(pins)
}

/// The groups that `uv sync` installs: a list of names, or "all".
fn default_groups(folder: &Path) -> Result<toml::Value> {
    let bytes = read_if_present(&folder.join("pyproject.toml"))?.unwrap_or_default();
    let manifest: toml::Value =
        toml::from_str(&decode(&bytes)).context("cannot read `pyproject.toml`")?;
    let stated = ["tool", "uv", "default-groups"]
        .iter()
        .try_fold(&manifest, |table, key| table.get(key));
    Ok(stated.cloned().unwrap_or_else(|| vec!["dev"].into()))
}

impl Lock {
    /// The project itself. A workspace that has none installs all its members.
    fn roots(&self) -> impl Iterator<Item = &Package> {
        let has_project = self
            .package
            .iter()
            .any(|package| package.local_path() == Some("."));
        let is_root = move |package: &&Package| !has_project || package.local_path() == Some(".");
        self.package.iter().filter(is_root)
    }

    /// All that the project and its `groups` need, directly or not, on any platform.
    fn needs(&self, groups: &toml::Value) -> Vec<&Need> {
        let is_default = |group: &str| {
            groups
                .as_array()
                .is_none_or(|all| all.contains(&group.into()))
        };
        let mut needs = Vec::new();
        for root in self.roots() {
            let groups = root
                .dev_dependencies
                .iter()
                .filter(|(group, _)| is_default(group));
            needs.extend(
                root.dependencies
                    .iter()
                    .chain(groups.flat_map(|(_, needs)| needs)),
            );
        }
        let mut followed = BTreeSet::new();
        let mut next = 0;
        while let Some(&need) = needs.get(next) {
            next += 1;
            if !followed.insert((&need.name, &need.extra)) {
                continue;
            }
            for package in self
                .package
                .iter()
                .filter(|package| package.name == need.name)
            {
                let extras = need
                    .extra
                    .iter()
                    .filter_map(|extra| package.optional_dependencies.get(extra));
                needs.extend(package.dependencies.iter().chain(extras.flatten()));
            }
        }
        needs
    }
}

impl Package {
    fn local_path(&self) -> Option<&str> {
        let mut kinds = ["editable", "directory", "virtual"].into_iter();
        kinds
            .find_map(|kind| self.source.get(kind))
            .map(String::as_str)
    }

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
    for name in SELECTING {
        sync.command.env_remove(name);
    }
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
