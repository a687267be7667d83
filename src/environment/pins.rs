//! What an environment holds, exactly.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};

use super::passwords;
use super::requirement::normal_name;
use super::text::read_toml;
use super::tool::Tool;
use crate::hash::Hash;
use crate::key::Ingredients;
use crate::load::EnvironmentFile;
use crate::store::Store;

pub struct Pins {
    pub tool: Tool,
    /// As uv is asked for it. For the other tools, Python is a package.
    pub python: Option<String>,
    pub packages: Vec<Pin>,
    /// Packages on this disk, by their paths from the folder of the environment's file.
    pub archives: BTreeMap<PathBuf, Hash>,
    /// By name, the project's own packages. They are not installed, as their code is in no lock. A
    /// command imports them from its `files`.
    pub local: BTreeMap<String, PathBuf>,
    /// By name, the programs that those packages declare, each as `module:function`.
    pub scripts: BTreeMap<String, String>,
    /// All else that decides what a command gets, such as where the packages come from. Only its
    /// hash is kept.
    circumstances: BTreeSet<String>,
}

pub struct Pin {
    pub package: Package,
    /// What the key needs beside the version, such as a commit.
    pub detail: String,
    /// Whether only some platforms or Pythons have it.
    pub is_conditional: bool,
}

pub struct Package {
    pub kind: Kind,
    pub name: String,
    /// conda's is `version=build`. It is empty where an address decides it.
    pub version: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Conda,
    Python,
}

impl Package {
    pub fn python(name: &str, version: &str) -> Self {
        Self {
            kind: Kind::Python,
            name: normal_name(name),
            version: version.to_owned(),
        }
    }

    /// Judged by the file's name.
    pub fn is_in_archive(&self, path: &Path) -> bool {
        let name = normal_name(&path.file_name().unwrap_or_default().to_string_lossy());
        let beginning = format!("{}-{}", self.name, self.version.replace('=', "-"));
        name.starts_with(&(normal_name(&beginning) + "-"))
    }

    /// `stem` is `name-version-build`.
    pub fn conda(stem: &str) -> Option<Self> {
        let (rest, build) = stem.rsplit_once('-')?;
        let (name, version) = rest.rsplit_once('-')?;
        Some(Self {
            kind: Kind::Conda,
            name: name.to_owned(),
            version: format!("{version}={build}"),
        })
    }
}

impl From<Package> for Pin {
    fn from(package: Package) -> Self {
        Self {
            package,
            detail: String::new(),
            is_conditional: false,
        }
    }
}

impl Pins {
    pub fn new(tool: Tool) -> Self {
        Self {
            tool,
            python: None,
            packages: Vec::new(),
            archives: BTreeMap::new(),
            local: BTreeMap::new(),
            scripts: BTreeMap::new(),
            circumstances: BTreeSet::new(),
        }
    }

    pub fn add_circumstance(&mut self, text: &str) {
        self.circumstances.insert(passwords::hide(text));
    }

    /// Here and below, `path` starts from the folder of `file`.
    pub fn add_local(
        &mut self,
        name: Option<&str>,
        file: &EnvironmentFile,
        path: &Path,
    ) -> Result<()> {
        let path = from_folder(file, path);
        let shown = path.display();
        ensure!(
            path.is_relative(),
            "an edit to `{shown}` would rerun nothing; name that package by a relative path, and \
             list it in `files`"
        );
        let manifest = read_toml(&file.folder().join(&path).join("pyproject.toml"))?;
        let scripts = manifest.get("project").and_then(|it| it.get("scripts"));
        if let Some(scripts) = scripts {
            self.scripts.append(&mut scripts.clone().try_into()?);
        }
        let name = name.map_or_else(|| format!("./{shown}"), str::to_owned);
        let from_pipeline = without_dots(&file.name.with_file_name("").join(path));
        self.local.insert(name, from_pipeline);
        Ok(())
    }

    pub fn add_archive(
        &mut self,
        file: &EnvironmentFile,
        path: &Path,
        store: &Store,
    ) -> Result<()> {
        let (blob, _) = store.hash_file(&file.folder().join(path), &path.to_string_lossy())?;
        self.archives.insert(from_folder(file, path), blob.hash);
        Ok(())
    }

    /// Adds the pinned packages' archives in an index or channel on this disk. Unlike a public
    /// one, it may get new content under an old version.
    pub fn add_archives_in(
        &mut self,
        file: &EnvironmentFile,
        path: &Path,
        store: &Store,
    ) -> Result<()> {
        let entries = |folder: PathBuf| {
            let listing = file.folder().join(&folder).read_dir().into_iter().flatten();
            listing
                .flatten()
                .map(move |entry| folder.join(entry.file_name()))
        };
        // An index has a folder for each package, and a channel one for each platform.
        let nested = entries(path.to_owned()).flat_map(entries);
        for found in entries(path.to_owned()).chain(nested) {
            let is_pinned = self
                .packages
                .iter()
                .any(|pin| pin.package.is_in_archive(&found));
            if is_pinned && file.folder().join(&found).is_file() {
                self.add_archive(file, &found, store)?;
            }
        }
        Ok(())
    }

    pub fn ingredients(&self) -> Ingredients {
        let mut list = Ingredients::default();
        list.add_pin("tool", self.tool.name());
        if let Some(python) = &self.python {
            list.add_pin("python", python);
        }
        // A package may have several versions, each for other platforms.
        let mut versions = BTreeMap::<_, Vec<_>>::new();
        for Pin {
            package, detail, ..
        } in &self.packages
        {
            let version = passwords::hide(format!("{} {detail}", package.version).trim());
            versions
                .entry(package.name.clone())
                .or_default()
                .push(version);
        }
        for (path, hash) in &self.archives {
            let name = path.file_name().unwrap_or_default().display().to_string();
            versions.entry(name).or_default().push(hash.to_string());
        }
        for (name, versions) in versions {
            list.add_pin(&format!("packages.{name}"), &versions.join(" | "));
        }
        for (name, path) in &self.local {
            let path = Path::new(".").join(path);
            list.add_pin(&format!("local.{name}"), &path.to_string_lossy());
        }
        for (name, function) in &self.scripts {
            list.add_pin(&format!("scripts.{name}"), function);
        }
        if !self.circumstances.is_empty() {
            let hash = Hash::of_pieces(self.circumstances.iter().map(String::as_bytes));
            list.add_pin("sources", &hash.hex());
        }
        list
    }
}

/// Makes `path` relative, if it lies in the folder of `file`.
fn from_folder(file: &EnvironmentFile, path: &Path) -> PathBuf {
    without_dots(path.strip_prefix(file.folder()).unwrap_or(path))
}

fn without_dots(path: &Path) -> PathBuf {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    parts.collect()
}
