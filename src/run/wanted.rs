//! Which files belong in the published folders, and which task each belongs to.
//!
//! Every path here starts at the project's root.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::disk::{check_apart, path_from};
use crate::environment::defining_files;
use crate::plan::{Plan, Stage, TaskId, is_root};
use crate::results::Results;
use crate::store::{Ledger, Lock, Origin, Output, PublishedFile};

pub struct Wanted<'a> {
    pub path: PathBuf,
    pub output: &'a Output,
}

/// The tasks that publish in each folder.
struct Publishers<'a> {
    plan: &'a Plan,
    by_folder: HashMap<PathBuf, Vec<TaskId>>,
}

/// The files of the known results, and the ledger once all are written. A task without a result
/// keeps its entries of `before`.
pub fn wanted<'a>(results: &'a Results, before: &Ledger) -> Result<(Ledger, Vec<Wanted<'a>>)> {
    let plan = results.plan;
    let publishers = Publishers::new(plan);
    let mut ledger = before.clone();
    ledger.retain(|_, entry| publishers.may_still_want(entry, results));

    let reserved = reserved(results);
    let mut wanted = Vec::new();
    for (task, done) in results.known() {
        let Some(folder) = plan.published(task) else {
            continue;
        };
        for output in done.for_people() {
            let path = folder.join(&output.name);
            if let Some(place) = reserved.iter().find(|place| path.starts_with(place)) {
                let (task, place) = (plan.describe(task), place.display());
                bail!("{task} would publish over `{place}`, which the project itself needs");
            }
            let entry = PublishedFile {
                hash: output.hash,
                folder: folder.clone(),
                stage: Some(plan.stage_of(task).name.clone()),
                origin: Origin::Written,
            };
            if let Some(other) = ledger.insert(path.clone(), entry.clone()) {
                publishers.refuse_clash(&path, [&entry, &other])?;
            }
            wanted.push(Wanted { path, output });
        }
    }
    // One task's file may be where another has a folder.
    for (path, entry) in &ledger {
        for folder in path.ancestors().skip(1) {
            if let Some(other) = ledger.get(folder) {
                publishers.refuse_clash(folder, [entry, other])?;
            }
        }
    }
    let task_folders = ledger.values().map(|entry| &entry.folder);
    let paths = task_folders.chain(ledger.keys()).map(PathBuf::as_path);
    check_apart(plan.pipeline.root(), paths).context("cannot publish")?;
    Ok((ledger, wanted))
}

/// The files and folders that no result may replace.
fn reserved(results: &Results) -> Vec<PathBuf> {
    let pipeline = &results.plan.pipeline;
    let own = [Lock::path(pipeline.root_file()), results.store.root.clone()];
    let mut paths = defining_files(results.plan);
    paths.extend(own.map(|path| path_from(pipeline.root(), &path)));
    paths.push(".git".into());
    // The cache may be the project's folder.
    paths.retain(|path| !is_root(path));
    paths
}

impl<'a> Publishers<'a> {
    fn new(plan: &'a Plan) -> Self {
        let mut by_folder = HashMap::<_, Vec<_>>::new();
        for task in plan.tasks.ids() {
            if let Some(folder) = plan.published(task) {
                by_folder.entry(folder).or_default().push(task);
            }
        }
        Self { plan, by_folder }
    }

    fn in_folder_of(&self, entry: &PublishedFile) -> &[TaskId] {
        self.by_folder.get(&entry.folder).map_or(&[], Vec::as_slice)
    }

    /// `None` if that cannot be told, as when a stage of a shared folder has been renamed.
    fn owner(&self, entry: &PublishedFile) -> Option<TaskId> {
        let is_named =
            |&task: &TaskId| entry.stage.as_ref() == Some(&self.plan.stage_of(task).name);
        match self.in_folder_of(entry) {
            &[only] if entry.stage.is_none() => Some(only),
            tasks => tasks.iter().copied().find(is_named),
        }
    }

    /// Whether the file may belong to a task whose outputs are not known.
    fn may_still_want(&self, entry: &PublishedFile, results: &Results) -> bool {
        let is_unknown = |&task: &TaskId| results.get(task).is_none();
        let may_list_it = |stage: &Stage| {
            stage.is_open
                && stage.publish.is_some()
                && stage.publish.as_deref() == entry.folder.parent()
        };
        match self.owner(entry) {
            Some(task) => is_unknown(&task),
            None => {
                self.in_folder_of(entry).iter().any(is_unknown)
                    || self.plan.stages.iter().any(may_list_it)
            }
        }
    }

    fn refuse_clash(&self, path: &Path, entries: [&PublishedFile; 2]) -> Result<()> {
        if let [Some(one), Some(other)] = entries.map(|entry| self.owner(entry)) {
            let [one, other] = [one, other].map(|task| self.plan.describe(task));
            bail!("{one} and {other} both publish `{}`", path.display());
        }
        Ok(())
    }
}
