//! Installs an environment once, in the cache, where a cluster's nodes find it too.

use std::collections::BTreeMap;
use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use fs_err as fs;
use respline_stage::Packages;
use serde::{Deserialize, Serialize};

use super::pins::Pins;
use super::{Environment, Resolving, conda, pixi, read_pins, requirements, uv};
use crate::disk::{read_if_present, unless_missing, write_whole};
use crate::hash::Hash;
use crate::key::Ingredients;
use crate::load::EnvironmentFormat;
use crate::store::Store;

/// It is written last, so a folder without it is half made.
const RECEIPT: &str = "installed.json";
/// Prints the variables that conda's packages set for themselves, as activating would.
const ACTIVATE: &str = r#"for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
  [ ! -e "$script" ] || . "$script" >&2
done
env -0"#;

#[derive(Serialize, Deserialize)]
struct Receipt {
    /// Installed programs hold their own paths, so a cache that has moved needs them anew.
    folder: PathBuf,
    prefix: PathBuf,
    variables: BTreeMap<String, String>,
}

/// Where the environment of a task with these ingredients is installed, if it has one.
pub fn folder_for(ingredients: &Ingredients, store: &Store) -> Option<PathBuf> {
    let mut pins = Ingredients::default();
    for (name, value) in ingredients.pins() {
        pins.add_pin(name, value);
    }
    (!pins.0.is_empty()).then(|| folder(pins.key(), store))
}

fn folder(id: Hash, store: &Store) -> PathBuf {
    // The name is short, since a script's first line holds its interpreter's path.
    let name = Hash::of(format!("{id} {OS} {ARCH}").as_bytes()).short();
    store.environments().join(name)
}

impl Environment {
    pub fn folder(&self, store: &Store) -> PathBuf {
        folder(self.id, store)
    }

    /// Installs it, unless that has been done.
    pub fn provide(&self, store: &Store) -> Result<Packages> {
        let installed = self.installed.get_or_init(|| {
            let name = self.file.name.display();
            let installed = self.find_or_install(store);
            installed
                .map_err(|error| format!("cannot install its environment, `{name}`: {error:#}"))
        });
        store.monitor.proceed()?;
        installed.clone().map_err(|message| anyhow!(message))
    }

    /// For a machine that must not install it, since others are using it.
    pub fn require(&self, store: &Store) -> Result<Packages> {
        self.find(store)?.context(
            "its environment does not work on this machine, which needs the same kind of processor \
             as where respline was started, and the same Python at the same path",
        )
    }

    fn find_or_install(&self, store: &Store) -> Result<Packages> {
        if let Some(packages) = self.find(store)? {
            return Ok(packages);
        }
        store.prepare()?;
        let _turn = store.claim(self.id, &store.monitor.interrupt)?;
        if let Some(packages) = self.find(store)? {
            return Ok(packages);
        }
        store
            .monitor
            .note(&format!("installing `{}`", self.file.name.display()));
        let folder = folder(self.id, store);
        unless_missing(fs::remove_dir_all(&folder))?;
        fs::create_dir_all(&folder)?;
        let folder = fs::canonicalize(folder)?;
        let receipt = self.install(&folder, store);
        let receipt = receipt.inspect_err(|_| drop(std::fs::remove_dir_all(&folder)))?;
        write_whole(&folder.join(RECEIPT), &serde_json::to_vec(&receipt)?)?;
        Ok(self.packages(receipt))
    }

    fn find(&self, store: &Store) -> Result<Option<Packages>> {
        let folder = folder(self.id, store);
        let bytes = read_if_present(&folder.join(RECEIPT))?.unwrap_or_default();
        let works = |receipt: &Receipt| {
            let python = receipt.prefix.join("bin/python");
            let has_lost_python = python.is_symlink() && !python.exists();
            folder.canonicalize().is_ok_and(|now| now == receipt.folder) && !has_lost_python
        };
        let receipt = serde_json::from_slice(&bytes).ok().filter(works);
        Ok(receipt.map(|receipt| self.packages(receipt)))
    }

    fn install(&self, folder: &Path, store: &Store) -> Result<Receipt> {
        let file = &self.file;
        let pins = self.pins_unchanged(store)?;
        let mut prefix = folder.join("prefix");
        match file.format {
            EnvironmentFormat::Requirements => requirements::install(file, &pins, &prefix, store)?,
            EnvironmentFormat::UvLock => uv::install(file, &pins, &prefix, store)?,
            EnvironmentFormat::Conda => conda::install(file, &prefix, store)?,
            EnvironmentFormat::PixiLock => prefix = pixi::install(file, &pins, folder, store)?,
        }
        self.pins_unchanged(store)?;
        let mut variables = match pins.python {
            Some(_) => [("VIRTUAL_ENV".to_owned(), prefix.display().to_string())].into(),
            None => activation(&prefix)?,
        };
        // With `pass_env: [HOME]`, Python would otherwise find the user's own packages.
        variables.insert("PYTHONNOUSERSITE".to_owned(), "1".to_owned());
        Ok(Receipt {
            folder: folder.to_owned(),
            prefix,
            variables,
        })
    }

    /// The tools read the project's file, which must still say what the key does.
    fn pins_unchanged(&self, store: &Store) -> Result<Pins> {
        let pins = read_pins(&self.file, Resolving::Forbidden, store)?;
        ensure!(
            pins.ingredients().key() == self.id,
            "it has changed since this run began; run again"
        );
        Ok(pins)
    }

    fn packages(&self, receipt: Receipt) -> Packages {
        Packages {
            programs: receipt.prefix.join("bin"),
            variables: receipt.variables,
            local: self.local.clone(),
        }
    }
}

fn activation(prefix: &Path) -> Result<BTreeMap<String, String>> {
    let path = std::env::join_paths([
        &prefix.join("bin"),
        Path::new("/usr/bin"),
        Path::new("/bin"),
    ])?;
    let mut shell = Command::new("bash");
    shell
        .args(["--noprofile", "--norc", "-c", ACTIVATE])
        .env_clear();
    let output = shell
        .env("CONDA_PREFIX", prefix)
        .env("PATH", path)
        .output()?;
    ensure!(
        output.status.success(),
        "its packages' activation scripts failed"
    );
    let listing = String::from_utf8(output.stdout)?;
    let is_the_shells = |name: &str| ["PATH", "PWD", "OLDPWD", "SHLVL", "_"].contains(&name);
    let pairs = listing.split('\0').filter_map(|pair| pair.split_once('='));
    let pairs = pairs.filter(|(name, _)| !is_the_shells(name));
    Ok(pairs
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect())
}
