//! The file in which respline keeps the versions that it chose for a `requirements.txt` or an
//! `environment.yml`. It is meant to be committed.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::text::decode;
use super::{Resolving, passwords};
use crate::disk::{read_if_present, write_whole};
use crate::hash::Hash;
use crate::load::EnvironmentFile;
use crate::store::Store;

const FIRST_LINE: &str =
    "# respline chose these versions. Commit this file, or delete it to choose again.";

/// `requirements.txt` has `requirements.lock.txt`.
pub fn path(file: &EnvironmentFile) -> PathBuf {
    let ending = file.location.extension().unwrap_or_default();
    file.location
        .with_extension(format!("lock.{}", ending.display()))
}

/// Its path from the folder of the pipeline file.
pub fn name(file: &EnvironmentFile) -> String {
    let name = path(file).file_name().unwrap_or_default().to_owned();
    file.name.with_file_name(name).display().to_string()
}

/// The text of the resolved file. It must have been made for these `wishes`, under one of these
/// `settings`. Otherwise `resolve` is given its old text and returns the new, for the first setting.
pub fn get(
    file: &EnvironmentFile,
    wishes: &[String],
    settings: &[&str],
    resolving: Resolving,
    store: &Store,
    resolve: impl FnOnce(&str) -> Result<String>,
) -> Result<String> {
    let path = path(file);
    let mark_under = |setting: &&str| {
        let pieces = wishes.iter().map(String::as_str).chain([*setting]);
        mark(&Vec::from_iter(pieces.map(passwords::hide)))
    };
    let mut marks = Vec::from_iter(settings.iter().map(mark_under));
    // Committed files may have a mark of the wishes alone.
    marks.push(mark(wishes));
    let is_current = |text: &str| {
        text.lines()
            .any(|line| marks.iter().any(|mark| line.trim() == mark))
    };
    let text = read(&path)?;
    if is_current(&text) {
        return Ok(text);
    }
    if resolving == Resolving::Forbidden {
        bail!("its versions are not chosen yet, which `respline run` does");
    }
    // Two runs must not choose differently.
    store.prepare()?;
    let _turn = store.claim(
        Hash::of(path.as_os_str().as_encoded_bytes()),
        &store.monitor.interrupt,
    )?;
    let old = read(&path)?;
    if is_current(&old) {
        return Ok(old);
    }
    let monitor = &store.monitor;
    monitor.note(&format!("choosing versions for `{}`", file.name.display()));
    let text = format!(
        "{FIRST_LINE}\n{}\n{}",
        marks[0],
        passwords::hide(&resolve(&old)?)
    );
    write_whole(&path, text.as_bytes())?;
    monitor.note(&format!("wrote `{}`; commit it", name(file)));
    Ok(text)
}

fn mark(pieces: &[String]) -> String {
    let hash = Hash::of_pieces(pieces.iter().map(String::as_bytes));
    format!("# for: {}", hash.short())
}

/// Empty if there is no such file.
fn read(path: &Path) -> Result<String> {
    let text = decode(&read_if_present(path)?.unwrap_or_default());
    ensure!(
        text.trim().is_empty() || text.lines().any(|line| line.trim() == FIRST_LINE),
        "respline keeps its choice of versions in `{}`, but did not write the file that is there; \
         rename that file",
        path.display()
    );
    Ok(text)
}
