//! `requirements.txt`. Even one with only `==` may leave its packages' own needs open, so each is
//! resolved.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fs_err as fs;

use super::pins::Pins;
use super::resolved::{self, decode, statements};
use super::tool::Tool;
use super::{Resolving, uv};
use crate::disk::read_if_present;
use crate::hash::Hash;
use crate::load::EnvironmentFile;
use crate::store::Store;

const PYTHON_MARK: &str = "# python: ";
const INCLUDES: [&str; 4] = ["--requirement", "--constraint", "-r", "-c"];
/// The options that say where packages are.
const PLACES: [&str; 6] = [
    "--index-url",
    "--extra-index-url",
    "--find-links",
    "--no-index",
    "-i",
    "-f",
];
/// Where a package states what it needs.
const MANIFESTS: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];
const MAX_INCLUDE_DEPTH: usize = 8;

pub fn read(file: &EnvironmentFile, resolving: Resolving, store: &Store) -> Result<Pins> {
    let folder = file.folder();
    let stated_python = uv::stated_python(&folder)?;
    let mut wishes = Vec::from_iter(stated_python.clone());
    add_wishes(&file.location, 0, &mut wishes)?;
    let text = resolved::get(file, &wishes, resolving, store, |old| {
        let python = match stated_python.or_else(|| python_of(old)) {
            Some(python) => python,
            None => uv::found_python(&folder, store)?,
        };
        resolve(file, &wishes, &python, old, store)
    })?;

    let mut pins = Pins::new(Tool::Uv);
    pins.python = Some(python_of(&text).context("its resolved file names no Python")?);
    let (places, lines): (Vec<_>, Vec<_>) = statements(&text)
        .into_iter()
        .partition(|line| is_place(line));
    // Their order decides which one a package comes from.
    pins.circumstances
        .extend((!places.is_empty()).then(|| places.join("\n")));
    for line in &lines {
        match local_path(line, &folder) {
            Some(path) if folder.join(path).is_dir() => pins.add_local(path, file, path),
            Some(path) => {
                let (blob, _) = store.hash_file(&folder.join(path), path)?;
                pins.add(path, &blob.hash.hex());
            }
            None => {
                let parts = line.split_once(" @ ").or_else(|| line.split_once("=="));
                let (name, version) = parts.unwrap_or((line, ""));
                pins.add(name, version);
            }
        }
    }
    Ok(pins)
}

/// Adds the statements of the file at `path` and of those that it includes.
fn add_wishes(path: &Path, depth: usize, wishes: &mut Vec<String>) -> Result<()> {
    ensure!(depth <= MAX_INCLUDE_DEPTH, "its files include each other");
    let folder = path.with_file_name("");
    for line in statements(&decode(&fs::read(path)?)) {
        let included = INCLUDES.iter().find_map(|flag| line.strip_prefix(flag));
        let included = included.map(|name| folder.join(name.trim_start_matches([' ', '='])));
        if let Some(included) = included.filter(|path| path.is_file()) {
            add_wishes(&included, depth + 1, wishes)?;
        }
        let package = local_path(&line, &folder).map(|path| folder.join(path));
        for package in package.iter().filter(|path| path.is_dir()) {
            for name in MANIFESTS {
                let manifest = read_if_present(&package.join(name))?.unwrap_or_default();
                let lines = statements(&decode(&manifest)).join("\n");
                wishes.push(Hash::of(lines.as_bytes()).to_string());
            }
        }
        wishes.push(line);
    }
    Ok(())
}

/// uv keeps the `old` versions wherever they still fit.
fn resolve(
    file: &EnvironmentFile,
    wishes: &[String],
    python: &str,
    old: &str,
    store: &Store,
) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let output = folder.path().join("requirements.txt");
    let earlier = statements(old).into_iter().filter(|line| !is_place(line));
    fs::write(&output, Vec::from_iter(earlier).join("\n"))?;
    let words = "pip compile --quiet --universal --no-header --no-annotate";
    let compile = Tool::Uv.call(words, &file.folder(), &store.monitor);
    let name = PathBuf::from_iter(file.location.file_name());
    let compile = compile
        .with("--python", python)
        .with("--output-file", &output);
    compile.with("--", name).run()?;
    // The user's own lines are copied. uv would write its mirror, and any password in its address.
    let places = wishes.iter().filter(|line| is_place(line));
    let places = String::from_iter(places.map(|line| format!("{line}\n")));
    Ok(format!(
        "{PYTHON_MARK}{python}\n{places}{}",
        fs::read_to_string(output)?
    ))
}

pub fn install(file: &EnvironmentFile, pins: &Pins, prefix: &Path, store: &Store) -> Result<()> {
    let folder = file.folder();
    let call = |words| Tool::Uv.call(words, &folder, &store.monitor);
    let python = pins.python.as_deref().unwrap_or_default();
    call("venv --no-project")
        .with("--python", python)
        .with("--", prefix)
        .run()?;
    let mut lines = statements(&decode(&fs::read(resolved::path(file))?));
    lines.retain(|line| local_path(line, &folder).is_none_or(|path| !folder.join(path).is_dir()));
    let install = call("pip install --no-deps --requirements -").with("--python", prefix);
    install.reading(lines.join("\n")).run().map(drop)
}

fn python_of(resolved: &str) -> Option<String> {
    let version = resolved
        .lines()
        .find_map(|line| line.strip_prefix(PYTHON_MARK))?;
    Some(version.trim().to_owned())
}

fn is_place(line: &str) -> bool {
    PLACES.iter().any(|option| line.starts_with(option))
}

/// The path of a requirement that is a file or a folder on this disk.
fn local_path<'a>(line: &'a str, folder: &Path) -> Option<&'a str> {
    let line = line
        .trim_start_matches("--editable ")
        .trim_start_matches("-e ");
    let place = line.split_once(" @ ").map_or(line, |(_, place)| place);
    let place = place
        .trim_start_matches("file://")
        .trim_start_matches("file:");
    let path = place.split([';', '[']).next()?.trim();
    let is_path = path.starts_with('.') || path.contains('/') || path.ends_with(".whl");
    (is_path && folder.join(path).exists()).then_some(path)
}
