//! `uv.lock`, and the choice of a Python.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::activation::Activation;
use super::pins::{self, Pin, Pins};
use super::requirement::{Origin, Requirement, normal_name, normal_version};
use super::text::{decode, read_toml, statements};
use super::tool::{Call, Tool};
use crate::disk::read_if_present;
use crate::load::EnvironmentFile;
use crate::store::Store;

/// The settings by which a project overrules what its packages ask for.
const VERSION_SETTINGS: [&str; 3] = [
    "override-dependencies",
    "constraint-dependencies",
    "exclude-dependencies",
];
/// The places other than an index that a package may come from.
const SOURCES: [&str; 6] = ["git", "url", "path", "directory", "editable", "virtual"];

#[derive(Deserialize)]
struct Lock {
    #[serde(default)]
    package: Vec<Package>,
    #[serde(default)]
    manifest: Workspace,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Workspace {
    members: Vec<String>,
    /// Those of a root that is no project.
    dependency_groups: BTreeMap<String, Vec<Need>>,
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
    #[serde(default)]
    metadata: Stated,
}

/// What a package's `pyproject.toml` asked for when it was locked.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Stated {
    requires_dist: Vec<Need>,
    requires_dev: BTreeMap<String, Vec<Need>>,
}

#[derive(Deserialize)]
struct Need {
    name: String,
    #[serde(default, alias = "extras")]
    extra: Vec<String>,
    /// The versions that will do.
    specifier: Option<String>,
    /// The platforms and Pythons that it is for.
    marker: Option<String>,
    #[serde(flatten)]
    rest: toml::Table,
}

#[derive(Deserialize)]
struct Archive {
    hash: Option<String>,
}

pub fn read(file: &EnvironmentFile, store: &Store) -> Result<Pins> {
    let text = decode(&fs_err::read(&file.location)?);
    let lock: Lock = toml::from_str(&text).context("it is no lock of uv's")?;
    let groups = default_groups(&file.folder())?;
    let needs = lock.needs(&groups, |_| true);
    let certain = lock.needs(&groups, |need| need.marker.is_none());
    let is_in =
        |needs: &[&Need], package: &Package| needs.iter().any(|need| need.name == package.name);

    let mut pins = Pins::new(Tool::Uv);
    let mut registries = BTreeSet::new();
    let is_installed = |package: &&Package| lock.is_root(package) || is_in(&needs, package);
    for package in lock.package.iter().filter(is_installed) {
        if let Some(path) = package.local_path() {
            package.check_current(&file.folder().join(path))?;
            pins.add_local(Some(&package.name), file, Path::new(path))?;
            continue;
        }
        if let Some(path) = package.source.get("path") {
            pins.add_archive(file, Path::new(path), store)?;
        }
        registries.extend(package.source.get("registry"));
        pins.packages.push(Pin {
            package: pins::Package::python(&package.name, &package.version),
            detail: package.content(),
            is_conditional: !is_in(&certain, package),
        });
    }
    for registry in registries {
        pins.add_circumstance(registry);
        if let Origin::Disk(folder) = Origin::at(registry) {
            pins.add_archives_in(file, &folder, store)?;
        }
    }
    for need in needs {
        if let Some(marker) = &need.marker {
            pins.add_circumstance(&format!("{} {marker}", need.name));
        }
    }
    pins.python = Some(match stated_python(&file.folder())? {
        Some(python) => python,
        None => found_python(&file.folder(), store)?,
    });
    Ok(pins)
}

/// The groups that `uv sync` installs, as its lock spells them. `None` stands for all.
fn default_groups(folder: &Path) -> Result<Option<Vec<String>>> {
    let stated = setting(folder, "default-groups")?.unwrap_or_else(|| vec!["dev"].into());
    Ok(stated
        .is_array()
        .then(|| texts(&stated).map(normal_name).collect()))
}

/// The project's settings that decide versions, as one text.
pub fn version_settings(folder: &Path) -> Result<String> {
    let values = VERSION_SETTINGS.iter().map(|name| setting(folder, name));
    Ok(serde_json::to_string(&values.collect::<Result<Vec<_>>>()?)?)
}

fn setting(folder: &Path, name: &str) -> Result<Option<toml::Value>> {
    let own = read_toml(&folder.join("uv.toml"))?;
    let manifest = read_toml(&folder.join("pyproject.toml"))?;
    let in_manifest = || manifest.get("tool")?.get("uv")?.get(name);
    Ok(own.get(name).or_else(in_manifest).cloned())
}

/// The texts in a list.
fn texts(list: &toml::Value) -> impl Iterator<Item = &str> {
    let items = list.as_array().into_iter().flatten();
    items.filter_map(toml::Value::as_str)
}

impl Lock {
    /// Whether it is the project itself. A workspace that has none installs all its members.
    fn is_root(&self, package: &Package) -> bool {
        let is_project = |package: &Package| package.local_path() == Some(".");
        let is_member = self.manifest.members.contains(&package.name);
        is_project(package) || is_member && !self.package.iter().any(is_project)
    }

    /// All that the project and its `groups` need, directly or not, through needs that `count`.
    fn needs(&self, groups: &Option<Vec<String>>, counts: fn(&Need) -> bool) -> Vec<&Need> {
        let is_default = |group| groups.as_ref().is_none_or(|all| all.contains(group));
        let roots = || self.package.iter().filter(|package| self.is_root(package));
        let groups = roots().flat_map(|root| &root.dev_dependencies);
        let groups = groups.chain(&self.manifest.dependency_groups);
        let groups = groups.filter(|(group, _)| is_default(*group));
        let mut needs = Vec::from_iter(roots().flat_map(|root| &root.dependencies));
        needs.extend(groups.flat_map(|(_, needs)| needs));
        let mut followed = BTreeSet::new();
        let mut next = 0;
        while let Some(&need) = needs.get(next) {
            next += 1;
            if !counts(need) || !followed.insert((&need.name, &need.extra)) {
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
        needs.retain(|need| counts(need));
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

    /// Fails if the `pyproject.toml` in `folder` asks for something that was not locked.
    /// `uv sync --locked` would need uv, and refuses a lock that was made with another mirror.
    fn check_current(&self, folder: &Path) -> Result<()> {
        let manifest = read_toml(&folder.join("pyproject.toml"))?;
        let dependencies = manifest
            .get("project")
            .and_then(|it| it.get("dependencies"));
        let groups = manifest
            .get("dependency-groups")
            .and_then(toml::Value::as_table);
        let lists = dependencies
            .into_iter()
            .chain(groups.into_iter().flat_map(toml::Table::values));
        let Stated {
            requires_dist,
            requires_dev,
        } = &self.metadata;
        for line in lists.flat_map(texts) {
            let wanted = Requirement::parse(line);
            let is_locked = |need: &Need| match (&wanted.origin, &need.specifier) {
                (Origin::Index(now), Some(then)) => bounds(now) == bounds(then),
                // A source in `[tool.uv.sources]` takes the place of the versions.
                (Origin::Index(now), None) => now.is_empty() || need.has_source(),
                _ => need.has_source(),
            };
            let locked = requires_dist.iter().chain(requires_dev.values().flatten());
            ensure!(
                locked
                    .filter(|need| need.name == wanted.name)
                    .any(is_locked),
                "it was locked before `pyproject.toml` asked for `{line}`; run `uv lock`"
            );
        }
        Ok(())
    }

    /// Its hashes or its commit. Outside a registry, a version can stand for any content.
    fn content(&self) -> String {
        if self.source.contains_key("registry") {
            return String::new();
        }
        let archives = self.wheels.iter().chain(&self.sdist);
        let hashes = archives.filter_map(|archive| archive.hash.as_deref());
        // A repository's address ends with its commit.
        let commit = self
            .source
            .get("git")
            .and_then(|url| url.rsplit('#').next());
        Vec::from_iter(hashes.chain(commit)).join(" ")
    }
}

impl Need {
    fn has_source(&self) -> bool {
        SOURCES.iter().any(|kind| self.rest.contains_key(*kind))
    }
}

/// The bounds in a text such as `>= 1.0, <2`, however they are spelt and ordered.
fn bounds(specifier: &str) -> BTreeSet<(String, String)> {
    let bound = |text: &str| {
        let signs = text.matches(['<', '>', '=', '!', '~', '*']).collect();
        (signs, normal_version(text))
    };
    let parts = specifier.split(',').filter(|part| !part.trim().is_empty());
    parts.map(bound).collect()
}

pub fn install(
    file: &EnvironmentFile,
    pins: &Pins,
    prefix: &Path,
    store: &Store,
) -> Result<Activation> {
    let sync = Tool::Uv.call("sync --frozen", &file.folder(), &store.monitor);
    let mut sync = sync.with("--python", pins.python.as_deref().unwrap_or_default());
    sync.command.env("UV_PROJECT_ENVIRONMENT", prefix);
    for name in pins.local.keys() {
        sync = sync.with("--no-install-package", name);
    }
    refreshing(sync, pins).run()?;
    Ok(Activation::of_virtual_environment(prefix))
}

/// uv's cache knows a wheel from a folder by its name, and would give the old one after a rebuild.
pub fn refreshing<'a>(mut install: Call<'a>, pins: &Pins) -> Call<'a> {
    for Pin { package, .. } in &pins.packages {
        if pins.archives.keys().any(|path| package.is_in_archive(path)) {
            install = install.with("--refresh-package", &package.name);
        }
    }
    install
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
