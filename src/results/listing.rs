//! The list of the sources that a task read, which its record names.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::hash::Hash;
use crate::store::{Output, Record, State, States, Store};

/// An entry of a listing. It can also be read as an [`Output`].
#[derive(Clone, Serialize, Deserialize)]
pub struct SourceFile {
    /// As the task saw it.
    pub name: String,
    pub hash: Hash,
    /// `None` if there is no listing.
    pub size: Option<u64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
    /// From the project's root. Earlier releases did not note it.
    pub path: Option<String>,
    /// Whether it is not the file at `path`, but a copy with only some of its keys.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_copy: bool,
    /// Whether the task read it by its real path, and did not name it.
    #[serde(skip)]
    pub is_undeclared: bool,
}

impl SourceFile {
    fn unlisted(name: String, hash: Hash) -> Self {
        Self {
            name,
            hash,
            size: None,
            executable: false,
            path: None,
            is_copy: false,
            is_undeclared: false,
        }
    }

    /// Where it was, or else most likely was.
    pub fn likely_path(&self) -> PathBuf {
        self.path.as_ref().unwrap_or(&self.name).into()
    }
}

/// The files that a blob from [`Sources::keep`](super::Sources::keep) lists.
pub fn read_listing(store: &Store, listing: &Output) -> Result<Vec<Output>> {
    Ok(serde_json::from_slice(&store.read_blob(listing.blob())?)?)
}

/// The project's files that the task of `record` names, and those that it read by their real paths.
pub fn sources_of(store: &Store, record: &Record) -> Result<Vec<SourceFile>> {
    let mut files = declared_sources_of(store, record)?;
    let Some(list) = record.watched.as_ref().and_then(|it| it.project.as_ref()) else {
        return Ok(files);
    };
    let mut read = store.read_list::<States>(list.blob())?.unwrap_or_default();
    for file in files.iter().filter(|file| !file.is_copy) {
        read.remove(&file.name);
    }
    files.extend(read.into_iter().filter_map(|(path, state)| {
        let blob = state.blob()?;
        Some(SourceFile {
            size: Some(blob.size),
            executable: matches!(state, State::Executable(_)),
            path: Some(path.clone()),
            is_undeclared: true,
            ..SourceFile::unlisted(path, blob.hash)
        })
    }));
    Ok(files)
}

/// What the task of `record` names. The remotes and archives of earlier releases have no listings,
/// so its ingredients may have to tell.
pub(super) fn declared_sources_of(store: &Store, record: &Record) -> Result<Vec<SourceFile>> {
    let mut files: Vec<SourceFile> = match &record.sources {
        Some(listing) if store.obtain(listing.blob())? => {
            serde_json::from_slice(&store.read_blob(listing.blob())?)?
        }
        // Only release 2df94f6 noted no compiler, and it kept no listings.
        None if record.provenance.compiler.is_some() => Vec::new(),
        _ if record.is_command() => named_in_ingredients(record)?,
        _ => return Ok(hashes_in_ingredients(record)),
    };
    // The names in an included file's commands start at that file's folder.
    let starts_at_root = !record.is_command() || !record.provenance.stage.contains('/');
    for file in files.iter_mut().filter(|_| starts_at_root) {
        file.path.get_or_insert_with(|| file.name.clone());
    }
    Ok(files)
}

fn named_in_ingredients(record: &Record) -> Result<Vec<SourceFile>> {
    let parameters = record.ingredients.parameters();
    let lists = ["executable", "own.executable"].map(|field| parameters.get(field));
    let lists = lists.into_iter().flatten();
    let executable: Vec<String> = lists
        .flat_map(|list| serde_json::from_str::<Vec<String>>(list).unwrap_or_default())
        .collect();
    let mut files = Vec::new();
    for (field, value) in &parameters {
        let field = field.strip_prefix("own.").unwrap_or(field);
        let Ok(hash) = serde_json::from_str(value) else {
            continue;
        };
        if field == "files" {
            bail!(
                "{} read too many files for its record to name, and their list is not in the cache",
                record.provenance.describe()
            );
        }
        if let Some(name) = field.strip_prefix("files.") {
            let name = serde_json::from_str(name).unwrap_or_else(|_| name.to_owned());
            files.push(SourceFile {
                executable: executable.contains(&name),
                ..SourceFile::unlisted(name, hash)
            });
        }
    }
    Ok(files)
}

/// A built-in stage has only a file's hash, so the parameter's name must stand for it.
fn hashes_in_ingredients(record: &Record) -> Vec<SourceFile> {
    let parameters = record.ingredients.parameters().into_iter();
    let file = |(name, value): (_, String)| {
        Some(SourceFile::unlisted(
            name,
            serde_json::from_str(&value).ok()?,
        ))
    };
    parameters.filter_map(file).collect()
}
