//! `requirements.txt`. Even one with only `==` may leave its packages' own needs open, so each is
//! resolved. The resolved file gives the versions, and the user's file all else: options, hashes
//! and passwords.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fs_err as fs;

use super::activation::Activation;
use super::pins::{Package, Pin, Pins};
use super::requirement::{Origin, Requirement, is_archive, option_value};
use super::text::{decode, statements};
use super::tool::Tool;
use super::{Resolving, passwords, resolved, uv};
use crate::disk::read_if_present;
use crate::hash::Hash;
use crate::load::EnvironmentFile;
use crate::store::Store;

const PYTHON_MARK: &str = "# python: ";
const INCLUDES: [&str; 4] = ["--requirement", "--constraint", "-r", "-c"];
const FIND_LINKS: [&str; 2] = ["--find-links", "-f"];
const INDEXES: [&str; 3] = ["--index-url", "--extra-index-url", "-i"];
/// uv ignores these in a file, and obeys them as arguments.
const ARGUMENTS: [&str; 2] = ["--pre", "--trusted-host"];
/// Where a package states what it needs.
const MANIFESTS: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];
const MAX_INCLUDE_DEPTH: usize = 8;

/// What a requirements file and those that it includes ask for.
#[derive(Default)]
struct Wishes {
    /// All that decides the versions.
    summary: Vec<String>,
    requirements: Vec<String>,
    /// Such as indexes, and `--no-binary`. Their paths start from the first file's folder.
    options: Vec<String>,
    /// The text of the files and of their packages' manifests, with any passwords.
    text: String,
}

pub fn read(file: &EnvironmentFile, resolving: Resolving, store: &Store) -> Result<Pins> {
    let folder = file.folder();
    let wishes = Wishes::read(file)?;
    let settings = uv::version_settings(&folder)?;
    let text = resolved::get(
        file,
        &wishes.summary,
        &[&settings],
        resolving,
        store,
        |old| {
            let python = match uv::stated_python(&folder)?.or_else(|| python_of(old)) {
                Some(python) => python,
                None => uv::found_python(&folder, store)?,
            };
            resolve(file, &wishes, &python, old, store)
        },
    )?;

    let mut pins = Pins::new(Tool::Uv);
    pins.python = Some(python_of(&text).context("its resolved file names no Python")?);
    for line in wishes.with_hashes(&text) {
        add_pin(&Requirement::parse(&line), file, &mut pins, store)?;
    }
    // Their order decides which index a package comes from.
    pins.add_circumstance(&wishes.options.join("\n"));
    for line in &wishes.options {
        let place = option_value(line, &FIND_LINKS).or(option_value(line, &INDEXES));
        if let Some(Origin::Disk(index)) = place.map(Origin::at) {
            pins.add_archives_in(file, &index, store)?;
        }
    }
    Ok(pins)
}

fn add_pin(
    line: &Requirement,
    file: &EnvironmentFile,
    pins: &mut Pins,
    store: &Store,
) -> Result<()> {
    pins.add_circumstance(line.hashes);
    let (version, address) = match &line.origin {
        Origin::Index(version) => (version.trim_start_matches('='), None),
        Origin::Address(address) => ("", Some(*address)),
        Origin::Disk(path) if is_folder(path) => {
            ensure!(
                file.folder().join(path).is_dir(),
                "there is no folder `{}`; name that package by its path from this file",
                path.display()
            );
            return pins.add_local(None, file, path);
        }
        Origin::Disk(path) => {
            pins.add_circumstance(line.marker.unwrap_or_default());
            return pins.add_archive(file, path, store);
        }
    };
    let marker = line.marker.map(|marker| format!("; {marker}"));
    pins.packages.push(Pin {
        package: Package::python(&line.name, version),
        detail: Vec::from_iter(address.into_iter().chain(marker.as_deref())).join(" "),
        is_conditional: marker.is_some(),
    });
    Ok(())
}

/// uv keeps the `old` versions wherever they still fit.
fn resolve(
    file: &EnvironmentFile,
    wishes: &Wishes,
    python: &str,
    old: &str,
    store: &Store,
) -> Result<String> {
    let compile = || {
        let words = "pip compile --quiet --universal --no-header --no-annotate";
        let mut call = Tool::Uv.call(words, &file.folder(), &store.monitor);
        call.command.args(wishes.arguments(&ARGUMENTS));
        call.with("--python", python)
    };
    let folder = tempfile::tempdir()?;
    let output = folder.path().join("requirements.txt");
    fs::write(&output, requirement_lines(old).join("\n"))?;
    let name = PathBuf::from_iter(file.location.file_name());
    compile()
        .with("--output-file", &output)
        .with("--", name)
        .run()?;

    let mut text = format!("{PYTHON_MARK}{python}\n");
    for line in requirement_lines(&fs::read_to_string(output)?) {
        // A repository is pinned by its commit, but an archive's address can stand for any content.
        let origin = Requirement::parse(&line).origin;
        if matches!(origin, Origin::Address(address) if !address.starts_with("git+")) {
            let mut hashing = compile().reading(line);
            hashing
                .command
                .args(["--no-deps", "--generate-hashes", "-"]);
            text += &requirement_lines(&hashing.run()?).join("\n");
        } else {
            text += &line;
        }
        text.push('\n');
    }
    Ok(text)
}

pub fn install(
    file: &EnvironmentFile,
    pins: &Pins,
    prefix: &Path,
    store: &Store,
) -> Result<Activation> {
    let call = |words| Tool::Uv.call(words, &file.folder(), &store.monitor);
    let python = pins.python.as_deref().unwrap_or_default();
    call("venv --no-project")
        .with("--python", python)
        .with("--", prefix)
        .run()?;
    let wishes = Wishes::read(file)?;
    let mut lines = wishes.with_hashes(&decode(&fs::read(resolved::path(file))?));
    lines.retain(
        |line| !matches!(Requirement::parse(line).origin, Origin::Disk(path) if is_folder(&path)),
    );
    let lines = passwords::restore(&lines.join("\n"), &wishes.text);
    // Unlike `pip install`, it applies no overrides.
    let mut sync = call("pip sync --allow-empty-requirements -").with("--python", prefix);
    sync.command.args(wishes.arguments(&["--trusted-host"]));
    uv::refreshing(sync, pins)
        .reading(format!("{}\n{lines}", wishes.options.join("\n")))
        .run()?;
    Ok(Activation::of_virtual_environment(prefix))
}

impl Wishes {
    fn read(file: &EnvironmentFile) -> Result<Self> {
        let mut wishes = Self::default();
        wishes.summary.extend(uv::stated_python(&file.folder())?);
        let name = PathBuf::from_iter(file.location.file_name());
        wishes.add_file(&file.folder(), &name, 0)?;
        Ok(wishes)
    }

    /// `name` starts from `root`.
    fn add_file(&mut self, root: &Path, name: &Path, depth: usize) -> Result<()> {
        ensure!(depth <= MAX_INCLUDE_DEPTH, "its files include each other");
        let folder = name.with_file_name("");
        for line in statements(&decode(&fs::read(root.join(name))?)) {
            self.text += &format!("{line}\n");
            let links = option_value(&line, &FIND_LINKS).map(|links| folder.join(links));
            if let Some(included) = option_value(&line, &INCLUDES) {
                let included = folder.join(included);
                if root.join(&included).is_file() {
                    self.add_file(root, &included, depth + 1)?;
                }
            } else if let Some(links) = links.filter(|links| root.join(links).exists()) {
                self.options
                    .push(format!("--find-links {}", links.display()));
            } else if is_option(&line) {
                self.options.push(line.clone());
            } else {
                if let Origin::Disk(package) = Requirement::parse(&line).origin {
                    self.add_manifests(&root.join(&folder).join(package))?;
                }
                self.requirements.push(line.clone());
            }
            self.summary.push(line);
        }
        Ok(())
    }

    fn add_manifests(&mut self, package: &Path) -> Result<()> {
        for name in MANIFESTS.iter().filter(|_| package.is_dir()) {
            let manifest = read_if_present(&package.join(name))?.unwrap_or_default();
            let lines = statements(&decode(&manifest)).join("\n");
            self.summary.push(Hash::of(lines.as_bytes()).to_string());
            self.text += &format!("{lines}\n");
        }
        Ok(())
    }

    /// The words of the options that have one of these `flags`.
    fn arguments(&self, flags: &[&str]) -> Vec<&str> {
        let has_flag = |line: &&String| {
            line.split([' ', '='])
                .next()
                .is_some_and(|flag| flags.contains(&flag))
        };
        let lines = self.options.iter().filter(has_flag);
        lines.flat_map(|line| line.split(' ')).collect()
    }

    /// The requirements of a `resolved` file, each with the hashes that the user gave it, if any.
    fn with_hashes(&self, resolved: &str) -> Vec<String> {
        let wished = Vec::from_iter(self.requirements.iter().map(|line| passwords::hide(line)));
        let wished = Vec::from_iter(wished.iter().map(|line| Requirement::parse(line)));
        let with_hashes = |line: String| {
            let pinned = Requirement::parse(&line);
            let same = wished.iter().filter(|it| it.is_for_same_package(&pinned));
            let hashes = String::from_iter(same.map(|it| it.hashes));
            if hashes.is_empty() {
                line
            } else {
                format!("{}{hashes}", pinned.text)
            }
        };
        requirement_lines(resolved)
            .into_iter()
            .map(with_hashes)
            .collect()
    }
}

fn python_of(resolved: &str) -> Option<String> {
    let version = resolved
        .lines()
        .find_map(|line| line.strip_prefix(PYTHON_MARK))?;
    Some(version.trim().to_owned())
}

fn requirement_lines(text: &str) -> Vec<String> {
    let mut lines = statements(text);
    lines.retain(|line| !is_option(line));
    lines
}

fn is_option(line: &str) -> bool {
    line.starts_with('-') && option_value(line, &["--editable", "-e"]).is_none()
}

/// Whether a requirement's `path` is that of a package's source.
fn is_folder(path: &Path) -> bool {
    !is_archive(&path.to_string_lossy())
}
