//! The files that a pipeline names. Loading checks them, and reads only its own.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::problem::{Problem, Span};

/// A built-in stage holds such a file in memory.
const MAX_PARAMETER_FILE_BYTES: u64 = 4 << 30;
const MAX_CONFIG_BYTES: u64 = 16 << 20;

/// Checks a file that is a parameter of a built-in stage. Its absence shows when a task needs it.
pub fn check_parameter_file(path: &Path) -> Result<(), String> {
    if path.exists() && check_ordinary(path)? > MAX_PARAMETER_FILE_BYTES {
        return Err(too_large(path, MAX_PARAMETER_FILE_BYTES));
    }
    Ok(())
}

/// Fails unless the file that is named at `span` can be read.
pub fn check_source(path: &Path, span: &Span) -> Result<(), Problem> {
    let is_absent = path.try_exists().is_ok_and(|exists| !exists);
    match check_ordinary(path) {
        Ok(_) => Ok(()),
        Err(why) if is_absent => Err(Problem::at(span, why).of_absence()),
        Err(why) => Err(Problem::at(span, why)),
    }
}

/// The size of the file at `path`, which must be no pipe, device or folder.
fn check_ordinary(path: &Path) -> Result<u64, String> {
    let file = path.metadata().map_err(|error| unreadable(path, &error))?;
    if !file.is_file() {
        return Err(format!("`{}` is not an ordinary file", path.display()));
    }
    Ok(file.len())
}

pub fn read_at_most(path: &Path, limit: u64) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    // `take` refuses an endless file too.
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| unreadable(path, &error))?;
    if bytes.len() as u64 > limit {
        return Err(too_large(path, limit));
    }
    Ok(bytes)
}

/// A configuration file, without any byte-order mark.
pub fn read_text(path: &Path) -> Result<String, String> {
    let text = String::from_utf8(read_at_most(path, MAX_CONFIG_BYTES)?);
    let text = text.map_err(|_| format!("`{}` is not UTF-8 text", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn unreadable(path: &Path, error: &io::Error) -> String {
    format!("cannot read `{}`: {error}", path.display())
}

fn too_large(path: &Path, limit: u64) -> String {
    let name = path.display();
    format!("`{name}` is larger than the limit of {} MiB", limit >> 20)
}
