//! Decides what an archive holds, so that it stands alone.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use super::commit::Committed;
use super::paths::Paths;
use super::shared_sources::{LeftOut, Omission, SharedSources};
use super::snapshot::Moment;
use super::{Project, Selection, ro_crate};
use crate::environment::{defining_files, holds_password};
use crate::plan::TaskId;
use crate::results::Results;
use crate::store::{Archive, Done, Lock, Node, Output, Record};

pub struct Archiving<'a> {
    pub path: &'a Path,
    /// Whether to take the sources that git does not track too.
    pub all_sources: bool,
    /// Whether a file at `path` may be replaced.
    pub force: bool,
}

#[derive(Default)]
pub struct Archived {
    pub tasks: usize,
    /// The project's own files, from its root.
    pub taken: Vec<PathBuf>,
    pub left_out: Vec<LeftOut>,
}

impl Archiving<'_> {
    pub fn write(&self, project: &Project, selection: &Selection) -> Result<Archived> {
        let name = self.path.display();
        ensure!(
            self.force || !self.path.exists(),
            "`{name}` exists; nothing was written, and `--force` replaces it"
        );
        let store = &project.store;
        let nodes = selection.lineage();
        let results = selection.results(&nodes)?;
        let outputs = results.par_iter().flat_map(|done| &done.outputs);
        outputs.try_for_each(|output| store.fetch(output.blob()))?;
        let paths = Paths::at(project, &selection.moment)?;
        let records: Vec<_> = nodes
            .iter()
            .map(|it| paths.correct(it, selection.record(it)?))
            .collect::<Result<_>>()?;
        let originals = selection.originals(&records)?;

        let tracked = (!self.all_sources).then(|| project.tracked(&selection.moment));
        // Where tasks read several versions of a file, the last one's gets the file's own place.
        let is_computed = |record: &&Record| record.accepted.is_none();
        let mut behind_accepted = Vec::new();
        for (node, _) in nodes.iter().zip(&records).filter(|it| !is_computed(&it.1)) {
            // The task that computed it may no longer be at hand.
            if let Ok(original) = selection.computed_record(node) {
                behind_accepted.push(paths.correct(node, original)?);
            }
        }
        let computed = records.iter().rev().filter(is_computed);
        let sources =
            SharedSources::of(project, computed.chain(&behind_accepted), tracked.as_ref())?;
        let to_share = |records: Vec<Record>| -> Result<Vec<_>> {
            let shared = records
                .into_iter()
                .map(|it| sources.record_to_share(store, it));
            shared.collect()
        };
        let (records, originals) = (to_share(records)?, to_share(originals)?);

        let mut archive = Archive::of(store, &selection.graph, &records, &originals)?;
        let mut archived = Archived {
            tasks: nodes.len(),
            ..Archived::default()
        };
        add_pipeline(
            project,
            selection,
            tracked.as_ref(),
            &mut archive,
            &mut archived,
        )?;
        let mut places = Vec::<(String, &Output)>::new();
        for (path, file) in &sources.taken {
            places.push((archive.add_source(path, file), file));
            archived.taken.push(path.clone());
        }
        archived.left_out.extend(sources.left_out);
        archived.tidy();

        let description = ro_crate::describe(project, selection, &records, &archive, &places)?;
        archive.add_bytes(
            ro_crate::FILE_NAME,
            serde_json::to_vec_pretty(&description)?,
        );
        let written = archive.write(store, self.path);
        written.with_context(|| format!("cannot export `{name}`"))?;
        Ok(archived)
    }
}

/// The root file, the lock, and the `tracked` ones of the included files and the environments' files.
fn add_pipeline(
    project: &Project,
    selection: &Selection,
    tracked: Option<&HashSet<PathBuf>>,
    archive: &mut Archive,
    archived: &mut Archived,
) -> Result<()> {
    let moment = &selection.moment;
    // A lock that is in conflict names nothing.
    let lock = project.lock_at(moment).ok().flatten();
    let always = [project.root_name(), project.lock_name()];
    let others = match moment {
        Moment::Today => {
            ensure!(
                is_current(project, selection)?,
                "the pipeline no longer gives the locked results, so nothing was archived; \
                 `--at` with a commit takes the pipeline of its day"
            );
            defining_files(project.plan()?)
        }
        Moment::Commit(tree) => {
            let committed = Committed::new(project, tree)?;
            if let Some(change) = committed.change_in_tasks(&selection.graph)? {
                bail!(
                    "commit {:.10} is newer than these results, so nothing was archived: {change}",
                    tree.commit
                );
            }
            lock.iter().flat_map(|it| it.pipeline.clone()).collect()
        }
        Moment::Unknown => {
            project.store.monitor.warn(
                "the archive has no pipeline, as that of a past run is not kept; with `--at` and a \
                 commit it has",
            );
            return Ok(());
        }
    };
    let is_locked = lock.map_or(Ok(false), |lock| names_all(&lock, project, selection))?;
    for path in always.iter().chain(&others) {
        let Some(bytes) = project.file_at(moment, path)? else {
            continue;
        };
        let is_allowed = always.contains(path) || tracked.is_none_or(|it| it.contains(path));
        let reason = match (is_allowed, holds_password(&bytes)) {
            _ if *path == project.lock_name() && !is_locked => Omission::OtherResults,
            (false, _) => Omission::Untracked,
            (true, true) => Omission::HoldsPassword,
            (true, false) => {
                archive.add_bytes(&Archive::in_project(path), bytes);
                archived.taken.push(path.clone());
                continue;
            }
        };
        let path = path.clone();
        archived.left_out.push(LeftOut { path, reason });
    }
    Ok(())
}

/// Whether the pipeline as it stands gives all of `selection`.
fn is_current(project: &Project, selection: &Selection) -> Result<bool> {
    let (plan, stages) = (project.plan()?, selection.stages());
    let is_chosen = |&task: &TaskId| stages.contains(plan.stage_of(task).name.as_str());
    let places = HashSet::<_>::from_iter(selection.nodes().into_iter().map(Node::place));
    let tasks = plan.tasks.ids().filter(is_chosen);
    let needed = plan.with_ancestors(tasks.filter(|&it| places.contains(&plan.place(it))));
    let results = Results::look_up(plan, &project.store, &needed)?;
    // A forced run may have given a key other outputs, from the same pipeline.
    let keys = HashSet::<_>::from_iter(results.known().map(|(_, done)| done.key));
    Ok(selection.lineage().iter().all(|it| keys.contains(&it.key)))
}

/// Whether `lock` is about the results of `selection`. One of format 1 knows only published files.
fn names_all(lock: &Lock, project: &Project, selection: &Selection) -> Result<bool> {
    let nodes = selection.lineage();
    if lock.names_results() {
        let locked = project.locked_graph(lock)?;
        let locked = HashSet::<_>::from_iter(locked.nodes.iter().map(Node::id));
        return Ok(nodes.iter().all(|node| locked.contains(&node.id())));
    }
    let is_locked = |(node, done): (&&Node, Done)| {
        let mut files = done.for_people();
        files.all(|file| {
            let path = node.folder.as_ref().map(|folder| folder.join(&file.name));
            path.is_none_or(|path| {
                lock.has_only_the_name(&path)
                    || lock.file(&path).is_some_and(|it| it.hash == file.hash)
            })
        })
    };
    Ok(nodes.iter().zip(selection.results(&nodes)?).all(is_locked))
}

impl Archived {
    /// Each path once, in order.
    fn tidy(&mut self) {
        self.taken.sort();
        self.taken.dedup();
        self.left_out.sort_by(|a, b| a.path.cmp(&b.path));
        self.left_out.dedup_by(|a, b| a.path == b.path);
    }
}
