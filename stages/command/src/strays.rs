//! Strays: the files that a command has written outside `$out`, and that may be its results.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;
use respline_stage::{Workplace, list_files};

use crate::scratch::{Scratch, path_in};

/// Only the working folder is kept, so the strays above it get a link in this folder there.
const FROM_ABOVE: &str = "from-above";

impl Scratch {
    /// Those in and above its working folder, less any that it has copied to one of its `outputs`.
    pub fn strays(&self, outputs: &[String], workplace: &dyn Workplace) -> Result<Vec<String>> {
        let placed = workplace.file_names().into_iter();
        let placed: HashSet<_> = placed.map(|name| path_in(self.work(), name)).collect();
        let own = [self.home(), self.temporary(), self.ledger(), self.script()];
        let is_known = |path: &Path| {
            let is_own =
                own.iter().any(|own| own == path) || [self.out(), &self.inputs].contains(&path);
            is_own || placed.contains(path) || self.given.contains(path)
        };
        let found = new_files(&self.around, |name| is_known(&self.around.join(name)))?;
        if found.is_empty() {
            return Ok(found);
        }
        let outputs = outputs.iter().map(|name| self.out().join(name));
        let namesakes = HashMap::<_, _>::from_iter(outputs.map(|path| (file_name(&path), path)));
        let mut strays = Vec::new();
        for name in found {
            let path = self.around.join(&name);
            if let Some(output) = namesakes.get(&file_name(&path))
                && hash(output)? == hash(&path)?
            {
                continue;
            }
            if !path.starts_with(self.work()) {
                let link = self.work().join(FROM_ABOVE).join(&name);
                fs::create_dir_all(link.with_file_name(""))?;
                fs::hard_link(&path, link)?;
            }
            strays.push(self.path_from_work(&path).display().to_string());
        }
        Ok(strays)
    }

    /// The project's files that it has changed, and the files that it has put among its inputs or at home.
    pub fn other_writes(&self, workplace: &dyn Workplace) -> Result<Vec<String>> {
        let added = new_files(&self.inputs, |name| {
            self.given.contains(&self.inputs.join(name))
        })?;
        let mut names = Vec::from_iter(added.iter().map(|name| format!("${name}")));
        names.extend(
            new_files(&self.home(), |_| false)?
                .iter()
                .map(|name| format!("~/{name}")),
        );
        for name in workplace.file_names() {
            let path = path_in(self.work(), name);
            if !self.given.contains(&path) && workplace.has_changed(name, &path)? {
                names.push(name.to_owned());
            }
        }
        Ok(names)
    }

    fn path_from_work(&self, path: &Path) -> PathBuf {
        let mut starts = self.work().ancestors().enumerate();
        let relative =
            |(ups, start)| Some(Path::new(&"../".repeat(ups)).join(path.strip_prefix(start).ok()?));
        starts.find_map(relative).unwrap_or_default()
    }
}

/// Those in `folder` that are not known. Hidden files and Python's bytecode are tools' own.
fn new_files(folder: &Path, is_known: impl Fn(&str) -> bool) -> Result<Vec<String>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let is_new = |path: &str, may_be_folder: bool| {
        let name = path.rsplit('/').next().unwrap_or(path);
        let is_tools = name.starts_with('.') || name == "__pycache__";
        // A link, a pipe or a socket holds nothing that could be lost.
        let is_folder = || {
            folder
                .join(path)
                .symlink_metadata()
                .is_ok_and(|it| it.is_dir())
        };
        !is_tools && !is_known(path) && (!may_be_folder || is_folder())
    };
    list_files(folder, is_new)
}

fn file_name(path: &Path) -> PathBuf {
    PathBuf::from_iter(path.file_name())
}

fn hash(file: &Path) -> Result<blake3::Hash> {
    let mut hasher = blake3::Hasher::new();
    Ok(hasher.update_reader(fs::File::open(file)?)?.finalize())
}
