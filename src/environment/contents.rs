//! The packages that an installation holds, and the check that they are the pinned ones.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fs_err as fs;

use super::pins::{Kind, Package, Pins};
use super::requirement::normal_version;

pub struct Installed {
    pub package: Package,
    /// It is part of a conda package or comes from an archive on disk, whose pin covers it.
    pub is_covered: bool,
}

/// The tools obey settings that respline does not read, so what they did is checked.
pub fn check(prefix: &Path, pins: &Pins) -> Result<()> {
    let installed = list(prefix)?;
    let mut faults = Vec::new();
    for pin in pins.packages.iter().filter(|pin| !pin.is_conditional) {
        if !installed
            .iter()
            .any(|found| fits(&found.package, &pin.package))
        {
            let Package { name, version, .. } = &pin.package;
            faults.push(format!("`{name}` {version} is pinned, but not installed"));
        }
    }
    for found in installed.iter().filter(|found| !found.is_covered) {
        if !pins
            .packages
            .iter()
            .any(|pin| fits(&found.package, &pin.package))
        {
            let Package { name, version, .. } = &found.package;
            faults.push(format!("`{name}` {version} is installed, but not pinned"));
        }
    }
    ensure!(
        faults.is_empty(),
        "`{}` did not install what is pinned; look for a setting or variable of that tool which \
         selects packages, or lock them anew\n{}",
        pins.tool.name(),
        faults.join("\n")
    );
    Ok(())
}

fn fits(found: &Package, pinned: &Package) -> bool {
    let has_version = || match found.kind {
        Kind::Conda => found.version == pinned.version,
        Kind::Python => normal_version(&found.version) == normal_version(&pinned.version),
    };
    (found.kind, &found.name) == (pinned.kind, &pinned.name)
        && (pinned.version.is_empty() || has_version())
}

pub fn list(prefix: &Path) -> Result<Vec<Installed>> {
    let mut installed = Vec::new();
    // Each record lists its package's files.
    let mut conda_records = String::new();
    for (stem, path) in named_with(".json", &prefix.join("conda-meta")) {
        conda_records += &fs::read_to_string(path)?;
        installed.extend(Package::conda(&stem).map(|package| Installed {
            package,
            is_covered: false,
        }));
    }
    for folder in site_packages(prefix) {
        for (stem, path) in named_with(".dist-info", &folder) {
            let origin = fs::read_to_string(path.join("direct_url.json")).unwrap_or_default();
            let is_archive = origin.contains("\"file:") && origin.contains("archive_info");
            let is_condas = conda_records.contains(&format!("site-packages/{stem}.dist-info/"));
            let (name, version) = stem.rsplit_once('-').unwrap_or((&stem, ""));
            installed.push(Installed {
                package: Package::python(name, version),
                is_covered: is_archive || is_condas,
            });
        }
    }
    Ok(installed)
}

/// Where Python's packages are.
pub fn site_packages(prefix: &Path) -> Vec<PathBuf> {
    let libraries = named_with("", &prefix.join("lib")).into_iter();
    let real = libraries.filter(|(_, path)| !path.is_symlink());
    let folders = real.map(|(_, path)| path.join("site-packages"));
    folders.filter(|path| path.is_dir()).collect()
}

/// The entries of `folder` whose names have this ending, in order, each with the rest of its name.
pub fn named_with(ending: &str, folder: &Path) -> Vec<(String, PathBuf)> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut found = Vec::from_iter(entries.filter_map(|entry| {
        let stem = entry.file_name().to_str()?.strip_suffix(ending)?.to_owned();
        Some((stem, entry.path()))
    }));
    found.sort();
    found
}
