//! A command's `outputs`: files that it writes in its working folder, and not in `$out`.

use std::collections::{BTreeSet, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context as _, Result};
use fs_err as fs;
use glob::{MatchOptions, Pattern};
use respline_stage::list_files;

use crate::failure::{Cause, Failure};

/// As in a shell, `*` matches neither a `/` nor the dot that starts a hidden name.
pub const AS_IN_A_SHELL: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};
/// Longer than a tick of any file system's clock.
const TICK: Duration = Duration::from_secs(3);

pub struct Declared<'a> {
    entries: &'a [String],
    work: &'a Path,
    /// The files that they name and that the command was given, each with its mtime.
    given: HashMap<String, SystemTime>,
}

impl<'a> Declared<'a> {
    /// Call it once the working folder is filled. It makes the folders that the outputs go in.
    pub fn prepare(entries: &'a [String], work: &'a Path) -> Result<Self> {
        let mut given = HashMap::new();
        for entry in entries {
            // A `/` at the end says that the entry is itself a folder.
            let folders = entry.split('/').take(entry.matches('/').count());
            let plain = folders.take_while(|part| !has_wildcard(part));
            fs::create_dir_all(work.join(PathBuf::from_iter(plain)))?;
            for name in files_of(entry, work)? {
                let file = fs::File::open(work.join(&name))?;
                // Any write must move the mtime. A file with other links is on loan, and not ours to touch.
                if file.metadata()?.nlink() == 1 {
                    file.file().set_modified(SystemTime::now() - TICK)?;
                }
                given.insert(name, file.metadata()?.modified()?);
            }
        }
        Ok(Self {
            entries,
            work,
            given,
        })
    }

    /// Moves the files that the command has written to the same paths in `out`.
    pub fn move_to(&self, out: &Path) -> Result<()> {
        let names = self.written()?;
        if let Some(name) = names
            .iter()
            .find(|name| out.join(name).symlink_metadata().is_ok())
        {
            return Err(Failure::from(Cause::OutputTwice(name.clone())).into());
        }
        let real_work = fs::canonicalize(self.work)?;
        let is_linked =
            |name: &String| real_work.join(name).canonicalize().ok() != Some(real_work.join(name));
        // A link may lead to another output, which must then stay where it is.
        let can_move = !names.iter().any(is_linked);
        for name in &names {
            let (from, to) = (self.work.join(name), out.join(name));
            fs::create_dir_all(to.with_file_name(""))?;
            if !can_move || fs::rename(&from, &to).is_err() {
                fs::os::unix::fs::symlink(from, to)?;
            }
        }
        Ok(())
    }

    fn written(&self) -> Result<BTreeSet<String>> {
        let is_written = |name: &String| {
            let now = self
                .work
                .join(name)
                .metadata()
                .and_then(|file| file.modified());
            self.given
                .get(name)
                .is_none_or(|&before| now.ok() != Some(before))
        };
        let mut names = BTreeSet::new();
        for entry in self.entries {
            let mut files = files_of(entry, self.work)?;
            files.retain(is_written);
            if files.is_empty() {
                return Err(Failure::from(Cause::MissingOutput(entry.clone())).into());
            }
            names.extend(files);
        }
        Ok(names)
    }
}

pub fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// The files that `entry` names: as a path if there is one, and else as a pattern.
fn files_of(entry: &str, work: &Path) -> Result<Vec<String>> {
    let entry = entry.trim_end_matches('/');
    let mut found = vec![work.join(entry)];
    if !found[0].exists() && has_wildcard(entry) {
        let ending = if entry.ends_with("**") { "/*" } else { "" };
        let pattern = format!(
            "{}/{entry}{ending}",
            Pattern::escape(&work.to_string_lossy())
        );
        found = glob::glob_with(&pattern, AS_IN_A_SHELL)?.collect::<Result<_, _>>()?;
    }
    let mut names = Vec::new();
    for path in found.iter().filter(|path| path.exists()) {
        let name = path.strip_prefix(work)?.to_str();
        let name = name.with_context(|| format!("the name {path:?} is not UTF-8"))?;
        if path.is_dir() {
            let inside = list_files(path, |name, _| !name.ends_with("__pycache__"))?;
            names.extend(inside.iter().map(|file| format!("{name}/{file}")));
        } else {
            names.push(name.to_owned());
        }
    }
    Ok(names)
}
