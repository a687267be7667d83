//! Finds a task's result. For a command that may be an earlier one, which differs only in files that
//! it never looked at.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Included, Unbounded};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::observer::is_passing;
use super::{Prepared, Results};
use crate::hash::Hash;
use crate::load::kinds::{path_in, working_folder};
use crate::plan::TaskId;
use crate::store::{Done, Look, Looks, Output, Provenance, Record, ResultId, Shelf, Watched};

impl Results<'_> {
    /// The result that `task` has in the cache or the remote, if that is up to date.
    pub fn cached(&self, task: TaskId, prepared: &Prepared) -> Result<Option<Done>> {
        let store = self.store;
        let found = store.lookup(prepared.key)?;
        if !self.plan.spec_of(task).is_watched()
            || (found.is_some() && store.is_just_made(prepared.key))
        {
            return Ok(found);
        }
        let Some(found) = found else {
            return self.stand_in(task, prepared, None);
        };
        match self.is_up_to_date(found.watched.as_deref(), &found.host)? {
            true => Ok(Some(found)),
            false => self.stand_in(task, prepared, Some(&found)),
        }
    }

    /// Another result that stands for the task, which is then filed under its key. `outdated` is the
    /// one that the key has now.
    fn stand_in(
        &self,
        task: TaskId,
        prepared: &Prepared,
        outdated: Option<&Done>,
    ) -> Result<Option<Done>> {
        let store = self.store;
        let take = |record: &Record| match self.stands_for(record, task, prepared)? {
            // In a cache that cannot be written, the task is left to fail when it runs.
            true if self.file_as(record.clone(), task, prepared).is_ok() => {
                store.lookup(prepared.key)
            }
            _ => Ok(None),
        };
        let mut own = Vec::from_iter(
            outdated
                .map(|it| store.record_of(it))
                .transpose()?
                .flatten(),
        );
        let mut others = Vec::new();
        for id in store.family(prepared.ingredients.family())? {
            let current = store.result(id.key)?.filter(|it| ResultId::of(it) == id);
            for record in current.into_iter().chain(store.replaced(id)?) {
                if !is_from_here(&record) {
                    others.push(record);
                } else if let Some(done) = take(&record)? {
                    return Ok(Some(done));
                } else {
                    own.push(record);
                }
            }
        }

        // A result from elsewhere does not say what it read on its machine. So it cannot stand in where
        // that is what has changed here, and neither can a copy of one of ours that has been refused.
        if let Some(done) = outdated
            && let Some(watched) = &done.watched
            && self.is_outdated_by_the_machine(watched, &done.host)?
        {
            return Ok(None);
        }
        own.retain(is_from_here);
        let is_ours = |record: &Record| {
            own.iter()
                .any(|it| it.provenance.is_same_run(&record.provenance))
        };
        // A co-author may have made it again, after an edit that has reached us too.
        let pushed = outdated
            .into_iter()
            .map(|done| store.remote_record(done.key));
        let locked = self
            .locked_id(task)?
            .into_iter()
            .map(|id| store.past_record(id));
        for record in others
            .into_iter()
            .map(|it| Ok(Some(it)))
            .chain(pushed)
            .chain(locked)
        {
            if let Some(record) = record?.filter(|it| !is_ours(it))
                && let Some(done) = take(&record)?
            {
                return Ok(Some(done));
            }
        }
        Ok(None)
    }

    /// Whether something has changed that is no file of the project.
    fn is_outdated_by_the_machine(&self, watched: &Watched, host: &str) -> Result<bool> {
        let shared = Watched {
            local: Vec::new(),
            ..watched.clone()
        };
        Ok(self.outdated(watched, host)?.len() > self.outdated(&shared, host)?.len())
    }

    /// What the cache's own result of `key` read, if that is out of date.
    pub fn outdated_here(&self, key: Hash) -> Result<Option<Box<Watched>>> {
        let Some(done) = self.store.lookup_whole(key)? else {
            return Ok(None);
        };
        let is_up_to_date = self.is_up_to_date(done.watched.as_deref(), &done.host)?;
        Ok(done.watched.filter(|_| !is_up_to_date))
    }

    pub(super) fn is_up_to_date(&self, watched: Option<&Watched>, host: &str) -> Result<bool> {
        watched.map_or(Ok(true), |watched| {
            Ok(self.outdated(watched, host)?.is_empty())
        })
    }

    /// Whether `task` would do just what the task of `record` did.
    fn stands_for(&self, record: &Record, task: TaskId, prepared: &Prepared) -> Result<bool> {
        let Some(watched) = &record.watched else {
            return Ok(false);
        };
        let is_at_hand = |output: &Output| self.store.is_usable(output.blob());
        Ok(record.ingredients.family() == prepared.ingredients.family()
            && (record.outputs.iter().all(is_at_hand) || !watched.is_from_here())
            && (record.key == prepared.key
                || self.edits_read(record, task, prepared)? == Some(Vec::new()))
            && self.is_up_to_date(Some(watched), &record.provenance.host)?)
    }

    /// The `files` of `task` that differ from those of `record` in a way that its command would have
    /// seen. `None` if it is not known what that looked at.
    pub fn edits_read(
        &self,
        record: &Record,
        task: TaskId,
        prepared: &Prepared,
    ) -> Result<Option<Vec<String>>> {
        let watched = record.watched.as_ref().filter(|it| it.unseen.is_none());
        let lists = watched
            .and_then(|it| it.working.as_ref())
            .zip(record.sources.as_ref());
        let Some((looks, listing)) = lists else {
            return Ok(None);
        };
        let looks = self.store.read_list::<Looks>(looks.blob())?;
        let before = self.store.read_list::<Vec<Output>>(listing.blob())?;
        let now = self.sources(task, &prepared.job)?;
        Ok(looks
            .zip(before)
            .map(|(looks, before)| edits_seen(&looks, &before, &now.files)))
    }

    fn file_as(&self, record: Record, task: TaskId, prepared: &Prepared) -> Result<()> {
        let now = self.provenance(task);
        let mut watched = record.watched.clone().unwrap_or_default();
        let computed_as = watched.computed_as.unwrap_or(record.key);
        watched.computed_as = (computed_as != prepared.key).then_some(computed_as);
        let shelf = if watched.is_from_here() {
            Shelf::Records
        } else {
            Shelf::Borrowed
        };
        let record = Record {
            key: prepared.key,
            ingredients: prepared.ingredients.clone(),
            sources: self.sources(task, &prepared.job)?.keep(self.store)?,
            // The host, the time and the commit stay those of the run that made the outputs.
            provenance: Provenance {
                stage: now.stage,
                axes: now.axes,
                parents: now.parents,
                consulted: now.consulted,
                ..record.provenance
            },
            watched: Some(watched),
            ..record
        };
        self.store.supersede(shelf, &record)
    }
}

fn is_from_here(record: &Record) -> bool {
    record.watched.as_ref().is_some_and(Watched::is_from_here)
}

/// The names of the files that differ between `before` and `now`, and that a command with these
/// `looks` would have noticed.
fn edits_seen(looks: &Looks, before: &[Output], now: &[Output]) -> Vec<String> {
    let looks = BTreeMap::from_iter(looks.iter().map(|(path, &look)| (Path::new(path), look)));
    let [before, now] = [before, now].map(Layout::of);
    let is_looked_at = |path: &Path| {
        let mut from_here = looks.range::<Path, _>((Included(path), Unbounded));
        from_here
            .next()
            .is_some_and(|(first, _)| first.starts_with(path))
            || path
                .ancestors()
                .any(|it| looks.get(it) == Some(&Look::Whole))
            || is_passing(path)
    };
    let is_listed = |path: &Path| path.parent().and_then(|it| looks.get(it)) >= Some(&Look::Listed);

    let mut names = BTreeSet::new();
    for (these, those) in [(&before, &now), (&now, &before)] {
        for (path, file) in &these.files {
            let is_seen = match those.files.get(path) {
                Some(other) => other != file && is_looked_at(path),
                // A file that comes or goes may take folders with it.
                None => (path.ancestors())
                    .take_while(|it| *it == path || !those.folders.contains(*it))
                    .any(|it| is_looked_at(it) || is_listed(it)),
            };
            names.extend(is_seen.then(|| file.name.clone()));
        }
    }
    names.into_iter().collect()
}

/// A command's `files`, by their paths from the folder around its working one.
struct Layout<'a> {
    files: BTreeMap<PathBuf, &'a Output>,
    folders: BTreeSet<PathBuf>,
}

impl<'a> Layout<'a> {
    fn of(files: &'a [Output]) -> Self {
        let work = working_folder(files.iter().map(|it| it.name.as_str()));
        let place = |file: &'a Output| (path_in(&work, &file.name), file);
        let files = BTreeMap::from_iter(files.iter().map(place));
        let parents = files
            .keys()
            .filter_map(|path| path.parent())
            .chain([&*work]);
        let parents = BTreeSet::from_iter(parents);
        let folders = parents
            .into_iter()
            .flat_map(Path::ancestors)
            .map(Path::to_owned);
        Self {
            folders: folders.collect(),
            files,
        }
    }
}

/// The names of those `files` that a command with these `looks` has read.
pub fn files_read<'a>(looks: &Looks, files: &'a [Output]) -> Vec<&'a str> {
    let is_read = |path: &Path| {
        let look = |path: &Path| looks.get(&*path.to_string_lossy());
        look(path).is_some() || path.ancestors().any(|it| look(it) == Some(&Look::Whole))
    };
    let read = Layout::of(files)
        .files
        .into_iter()
        .filter(|(path, _)| is_read(path));
    read.map(|(_, file)| file.name.as_str()).collect()
}
