//! Sources: the project's own files that a task reads.
//!
//! A key needs only their hashes. Before a task runs they are copied into the store, and it reads
//! them from there, so an edit during a run cannot reach its result.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Result, anyhow, ensure};

use super::feedback::{Request, Standing};
use super::{Results, SourceFile};
use crate::disk::path_from;
use crate::load::{ConfigFile, FileEntry, FileList, Node};
use crate::plan::StageId;
use crate::problem::{Broken, Problem};
use crate::store::{Blob, Output, Store};

#[derive(Default)]
pub struct Sources {
    pub files: Vec<Output>,
    /// Where each of `files` is.
    pub paths: Vec<PathBuf>,
    /// The project's folder.
    root: PathBuf,
    /// The text of each file that is a copy with other keys, by its name.
    pub copies: HashMap<String, String>,
    kept: OnceLock<Result<Output, String>>,
}

impl Results<'_> {
    /// The files that `entries` name, sorted by name. Those that `list` leaves out are not among them,
    /// and neither is what respline writes.
    pub(super) fn find_sources(
        &self,
        reader: StageId,
        list: &FileList,
        entries: &[FileEntry],
    ) -> Result<Sources> {
        list.fault
            .clone()
            .map_or(Ok(()), |fault| Err(Broken(fault)))?;
        self.find_present_sources(reader, list, entries)
    }

    /// The same, whether or not each pattern of `list` has matched.
    pub(super) fn find_present_sources(
        &self,
        reader: StageId,
        list: &FileList,
        entries: &[FileEntry],
    ) -> Result<Sources> {
        let named = self.list_sources(reader, list, entries).map_err(Broken)?;
        let (names, paths): (Vec<_>, Vec<_>) = named.into_iter().unzip();
        let found = self.index.look_at_all(&paths)?.into_iter().zip(names);
        Ok(Sources {
            files: found.map(|(file, name)| file.named(name)).collect(),
            paths,
            root: self.plan.pipeline.root().to_owned(),
            ..Sources::default()
        })
    }

    fn list_sources(
        &self,
        reader: StageId,
        list: &FileList,
        entries: &[FileEntry],
    ) -> Result<BTreeMap<String, PathBuf>, Problem> {
        let mut named = BTreeMap::new();
        let filled = self.filled_folders(reader);
        for matches in entries.chunk_by(|a, b| a.span.bytes == b.span.bytes) {
            let (mut has_source, mut first_result) = (false, None);
            for entry in matches {
                let folder = entry.searched_folder();
                let request = Request {
                    reader,
                    span: &entry.span,
                    folder: folder.as_deref(),
                };
                if folder.is_none() {
                    self.published.check_named(&entry.location(), request)?;
                }
                for (name, path) in list.expand(entry)? {
                    match self.published.judge(&path, request) {
                        Standing::Source => {
                            check_outside(&filled, entry, &name)?;
                            has_source = true;
                            named.insert(name, path);
                        }
                        Standing::Result(problem) => first_result = first_result.or(Some(problem)),
                        Standing::PassedOver => {}
                    }
                }
            }
            // A folder or a pattern that has only results was meant to take them.
            first_result.filter(|_| !has_source).map_or(Ok(()), Err)?;
        }
        Ok(named)
    }

    /// The paths in a command's working folder that it writes, or at which its inputs' `outputs` appear.
    fn filled_folders(&self, stage: StageId) -> Vec<PathBuf> {
        let outputs = |stage| {
            self.plan
                .spec(stage)
                .command
                .iter()
                .flat_map(|it| &it.outputs)
        };
        let mut paths = Vec::from_iter(outputs(stage).map(PathBuf::from));
        for port in self.plan.stages[stage]
            .ports
            .iter()
            .filter(|port| !port.labelled)
        {
            let Some(at) = &port.at else { continue };
            let makers = port.tasks().map(|task| self.plan.tasks[task].stage);
            let makers = HashSet::<_>::from_iter(makers).into_iter();
            paths.extend(
                makers
                    .flat_map(outputs)
                    .map(|path| Path::new(at).join(path)),
            );
        }
        paths
    }

    /// The files in a built-in stage's parameters. They are named from the project's root.
    pub(super) fn find_parameter_files(
        &self,
        reader: StageId,
        paths: &[PathBuf],
    ) -> Result<Sources> {
        let spec = self.plan.spec(reader);
        let look_at = |path: &PathBuf| {
            let names_it = |node: &&Node| {
                node.text()
                    .is_ok_and(|text| node.span.document.folder.join(text) == *path)
            };
            let span = spec
                .with
                .walk()
                .into_iter()
                .find(names_it)
                .map_or(&spec.span, |node| &node.span);
            let request = Request {
                reader,
                span,
                folder: None,
            };
            self.published.check_named(path, request).map_err(Broken)?;
            let name = path.strip_prefix(self.plan.pipeline.root()).unwrap_or(path);
            Ok(self
                .index
                .look_at(path)?
                .named(name.to_string_lossy().into_owned()))
        };
        Ok(Sources {
            files: paths.iter().map(look_at).collect::<Result<_>>()?,
            paths: paths.to_vec(),
            root: self.plan.pipeline.root().to_owned(),
            ..Sources::default()
        })
    }
}

/// A file that a search finds in one of the `filled` folders may be an old result, or a source.
fn check_outside(filled: &[PathBuf], entry: &FileEntry, name: &str) -> Result<(), Problem> {
    let is_around = |folder: &&PathBuf| {
        let is_inside = Path::new(name)
            .parent()
            .is_some_and(|it| it.starts_with(folder));
        is_inside && !entry.path.starts_with(folder)
    };
    let Some(folder) = filled.iter().find(is_around) else {
        return Ok(());
    };
    let folder = folder.components().as_path().display();
    let message = format!("this takes `{name}`, and `{folder}` is a folder of `outputs`");
    let hint = format!(
        "if it is an old result, add \"!./{folder}\"; then list any sources there by their own paths"
    );
    Err(Problem::at(&entry.span, message).hint(hint))
}

impl Sources {
    /// Both together, sorted by name.
    pub(super) fn with(&self, other: &Self) -> Self {
        let both = [self, other].into_iter();
        let pairs = both.flat_map(|sources| sources.files.iter().zip(&sources.paths));
        let named = BTreeMap::from_iter(pairs.map(|(file, path)| (&file.name, (file, path))));
        let owned = named
            .into_values()
            .map(|(file, path)| (file.clone(), path.clone()));
        let (files, paths) = owned.unzip();
        Self {
            files,
            paths,
            root: self.root.clone(),
            copies: self
                .copies
                .clone()
                .into_iter()
                .chain(other.copies.clone())
                .collect(),
            kept: OnceLock::new(),
        }
    }

    /// The copy with this `text` of a configuration file.
    pub(super) fn of_copy(&self, file: &ConfigFile, text: String) -> Self {
        Self {
            files: vec![Output::new(file.name(), Blob::of(text.as_bytes()), false)],
            paths: vec![file.entry.location()],
            root: self.root.clone(),
            copies: HashMap::from([(file.name(), text)]),
            kept: OnceLock::new(),
        }
    }

    /// Makes sure that the store has the files, and returns a blob that lists them, if any.
    pub fn keep(&self, store: &Store) -> Result<Option<Output>> {
        if self.files.is_empty() {
            return Ok(None);
        }
        let keep = || self.copy_into(store).map_err(|error| format!("{error:#}"));
        let listing = self.kept.get_or_init(keep).clone();
        listing.map(Some).map_err(|message| anyhow!(message))
    }

    fn copy_into(&self, store: &Store) -> Result<Output> {
        let meter = store.monitor.count("storing", self.files.len());
        for (file, path) in self.files.iter().zip(&self.paths) {
            meter.advance(1)?;
            if let Some(text) = self.copies.get(&file.name) {
                store.put_bytes(text.as_bytes())?;
            }
            ensure!(
                store.is_usable(file.blob()) || store.put_copy(path, &file.name)? == file.blob(),
                "`{}` changed while it was being read; run again when nothing writes to it",
                path.display()
            );
        }
        let entry = |(file, path): (&Output, &PathBuf)| SourceFile {
            name: file.name.clone(),
            hash: file.hash,
            size: Some(file.size),
            executable: file.executable,
            path: Some(path_from(&self.root, path).to_string_lossy().into_owned()),
            is_undeclared: false,
            is_copy: self.copies.contains_key(&file.name),
        };
        let entries = Vec::from_iter(self.files.iter().zip(&self.paths).map(entry));
        let listing = store.put_bytes(&serde_json::to_vec(&entries)?)?;
        Ok(Output::new("sources.json".into(), listing, false))
    }
}

/// The sources that differ among a stage's tasks, by the paths that those name. Each is hashed
/// once, so a task's key and its copy agree whatever is edited in between.
#[derive(Default)]
pub(super) struct OwnSources(Mutex<HashMap<Vec<PathBuf>, Arc<Sources>>>);

impl OwnSources {
    pub fn get_or_find(
        &self,
        paths: Vec<PathBuf>,
        find: impl FnOnce() -> Result<Sources>,
    ) -> Result<Arc<Sources>> {
        let known = || self.0.lock().expect("inserting cannot panic");
        if let Some(sources) = known().get(&paths) {
            return Ok(sources.clone());
        }
        let found = Arc::new(find()?);
        Ok(known().entry(paths).or_insert(found).clone())
    }
}
