//! Decides what an archive holds, so that it stands alone.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::lock::defining_files;
use super::shared_sources::{LeftOut, Omission, SharedSources};
use super::snapshot::Moment;
use super::{Project, Selection, ro_crate};
use crate::environment::holds_password;
use crate::store::{Archive, Output, Record};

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
        let records: Vec<_> = nodes
            .iter()
            .map(|it| selection.record(it))
            .collect::<Result<_>>()?;
        let originals = selection.originals(&records)?;

        let tracked = (!self.all_sources).then(|| project.tracked(&selection.moment));
        // Where tasks read several versions of a file, the last one's gets the file's own place.
        let is_computed = |record: &&Record| record.accepted.is_none();
        let computed = records.iter().rev().filter(is_computed).chain(&originals);
        let sources = SharedSources::of(project, computed, tracked.as_ref())?;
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
            &selection.moment,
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
    moment: &Moment,
    tracked: Option<&HashSet<PathBuf>>,
    archive: &mut Archive,
    archived: &mut Archived,
) -> Result<()> {
    let always = [project.root_name(), project.lock_name()];
    let others = match moment {
        Moment::Today => defining_files(project.plan()?),
        Moment::Commit(_) => project
            .lock_at(moment)?
            .map(|it| it.pipeline)
            .unwrap_or_default(),
        Moment::Unknown => {
            project.store.monitor.warn(
                "the archive has no pipeline, as that of a past run is not kept; with `--at` and a \
                 commit it has",
            );
            return Ok(());
        }
    };
    for path in always.iter().chain(&others) {
        let Some(bytes) = project.file_at(moment, path)? else {
            continue;
        };
        let is_allowed = always.contains(path) || tracked.is_none_or(|it| it.contains(path));
        let reason = match (is_allowed, holds_password(&bytes)) {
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

impl Archived {
    /// Each path once, in order.
    fn tidy(&mut self) {
        self.taken.sort();
        self.taken.dedup();
        self.left_out.sort_by(|a, b| a.path.cmp(&b.path));
        self.left_out.dedup_by(|a, b| a.path == b.path);
    }
}
