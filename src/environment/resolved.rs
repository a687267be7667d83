//! The file in which respline keeps the versions that it chose for a `requirements.txt` or an
//! `environment.yml`. It is meant to be committed.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::Resolving;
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

/// The text of the resolved file. If it is missing, or was made for other `wishes`, `resolve` is
/// given its old text and returns the new.
pub fn get(
    file: &EnvironmentFile,
    wishes: &[String],
    resolving: Resolving,
    store: &Store,
    resolve: impl FnOnce(&str) -> Result<String>,
) -> Result<String> {
    let path = path(file);
    let wished = Hash::of_pieces(wishes.iter().map(String::as_bytes));
    let mark = format!("# for: {}", wished.short());
    let is_current = |text: &str| text.lines().any(|line| line.trim() == mark);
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
    let text = format!("{FIRST_LINE}\n{mark}\n{}", resolve(&old)?);
    write_whole(&path, text.as_bytes())?;
    let name = file
        .name
        .with_file_name(path.file_name().unwrap_or_default());
    monitor.note(&format!("wrote `{}`; commit it", name.display()));
    Ok(text)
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

/// PowerShell writes what `pip freeze` prints as UTF-16.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// The lines that say something, without comments and with continued ones joined.
pub fn statements(text: &str) -> Vec<String> {
    let text = text.replace("\r\n", "\n").replace("\\\n", " ");
    let statement = |line: &str| {
        let words = line
            .split_whitespace()
            .take_while(|word| !word.starts_with('#'));
        Vec::from_iter(words).join(" ")
    };
    text.lines()
        .map(statement)
        .filter(|line| !line.is_empty())
        .collect()
}
