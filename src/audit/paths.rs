//! The paths by which a pipeline names its tasks' sources.
//!
//! A key has its sources' contents, and not where they are. So a record has the paths of the first
//! task with its key, and a file may have been renamed or copied since.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;
use indexmap::IndexSet;

use super::Project;
use super::commit::{TaskIndex, plan_at};
use super::snapshot::Moment;
use crate::disk::path_from;
use crate::hash::Hash;
use crate::load::Job;
use crate::plan::{Parameters, Plan, TaskId};
use crate::results::SourceFile;
use crate::store::{Node, Output, Record};

pub struct Paths<'a> {
    project: &'a Project,
    moment: &'a Moment,
    /// The pipeline, if `moment` is a commit.
    committed: Option<Plan>,
    tasks: TaskIndex,
    /// Each list of sources as it has been corrected, by its hash and the [`places`] of its task.
    listings: Mutex<HashMap<(Hash, Vec<PathBuf>), Output>>,
}

impl<'a> Paths<'a> {
    pub fn at(project: &'a Project, moment: &'a Moment) -> Result<Self> {
        let mut paths = Self {
            project,
            moment,
            committed: match moment {
                Moment::Commit(tree) => plan_at(project, tree)?,
                _ => None,
            },
            tasks: TaskIndex::default(),
            listings: Mutex::default(),
        };
        paths.tasks = paths.plan().map(TaskIndex::of).unwrap_or_default();
        Ok(paths)
    }

    fn plan(&self) -> Option<&Plan> {
        match self.moment {
            Moment::Today => self.project.plan().ok(),
            _ => self.committed.as_ref(),
        }
    }

    /// `record`, with its sources where the pipeline has those of `node`.
    pub fn correct(&self, node: &Node, mut record: Record) -> Result<Record> {
        let is_command = record.is_command();
        let planned = self.plan().zip(self.tasks.find(node));
        let Some(((plan, task), listing)) = planned.zip(record.sources.as_mut()) else {
            return Ok(record);
        };
        let name = (listing.hash, places(plan, task, node));
        let mut known = self.listings.lock().expect("correcting does not panic");
        if !known.contains_key(&name) {
            known.insert(name.clone(), self.relist(listing, &name.1, is_command)?);
        }
        listing.clone_from(&known[&name]);
        Ok(record)
    }

    /// A source moves only to a path that has its content.
    fn relist(&self, listing: &Output, places: &[PathBuf], is_command: bool) -> Result<Output> {
        let store = &self.project.store;
        let files = store.read_list::<Vec<SourceFile>>(listing.blob())?;
        let mut files = files.unwrap_or_default();
        let mut free = match is_command {
            true => Vec::new(),
            false => places.to_vec(),
        };
        let mut has_moved = false;
        for file in files.iter_mut().filter(|file| !file.is_copy) {
            if is_command {
                let in_folder = |folder: &PathBuf| path_from("".as_ref(), &folder.join(&file.name));
                free = places.iter().map(in_folder).collect();
            }
            let recorded = file.likely_path();
            if free.first() == Some(&recorded) || (is_command && free.contains(&recorded)) {
                free.remove(0);
            } else if let Some(place) = free.iter().position(|path| self.has(path, file.hash)) {
                let path = free.remove(place).to_string_lossy().into_owned();
                if !is_command {
                    file.name.clone_from(&path);
                }
                (file.path, has_moved) = (Some(path), true);
            }
        }
        if !has_moved {
            return Ok(listing.clone());
        }
        let blob = store.put_bytes(&serde_json::to_vec(&files)?)?;
        Ok(Output::new(listing.name.clone(), blob, false))
    }

    /// A commit lacks the data that git does not track, so the working tree counts too.
    fn has(&self, path: &Path, content: Hash) -> bool {
        if let Moment::Commit(tree) = self.moment
            && let Ok(found) = tree.hashes([path].into_iter())
            && found.values().flatten().any(|&hash| hash == content)
        {
            return true;
        }
        let (store, file) = (&self.project.store, self.project.root().join(path));
        let hashed = || store.hash_file(&file, &path.to_string_lossy());
        file.is_file() && hashed().is_ok_and(|(blob, _)| blob.hash == content)
    }
}

/// From the project's root, the folders at which a command's `files` start, or the paths that a
/// built-in stage's parameters may name, in their order.
fn places(plan: &Plan, task: TaskId, node: &Node) -> Vec<PathBuf> {
    let spec = plan.spec_of(task);
    let folder = &spec.span.document.folder;
    let mut places = match &plan.tasks[task].parameters {
        _ if let Some(command) = &spec.command => {
            // A param of another file gives paths from that file's folder.
            let entries = command.files.entries.iter().chain(&plan.tasks[task].files);
            let folders = entries.map(|entry| &entry.span.document.folder);
            let folders = IndexSet::<_>::from_iter(folders.chain([folder]));
            folders.into_iter().cloned().collect()
        }
        Parameters::Known(job) => match &**job {
            Job::BuiltIn { parameters, .. } => parameters.files(),
            Job::Command { .. } => Vec::new(),
        },
        Parameters::Deferred(with, _) => (with.walk().into_iter())
            .filter_map(|it| Some(it.span.document.folder.join(it.text().ok()?)))
            .collect(),
    };
    // One task stands in for those of a `glob` or a list, and lacks their values.
    if plan.stage_of(task).is_open && spec.command.is_none() {
        places.extend(node.axes.values().map(|it| folder.join(it.to_string())));
    }
    let from_root = |place: &PathBuf| path_from(plan.pipeline.root(), place);
    places.iter().map(from_root).collect()
}
