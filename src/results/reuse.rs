//! Finds a task's result. For a command that may be an earlier one, which differs only in files that
//! it never looked at.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Included, Unbounded};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::observer::is_passing;
use super::{Prepared, Results};
use crate::hash::Hash;
use crate::load::Job;
use crate::load::kinds::{path_in, working_folder};
use crate::plan::TaskId;
use crate::store::{
    Done, Look, Looks, Output, Provenance, Record, ResultId, Shelf, Store, Watched,
};

impl Results<'_> {
    /// The result that `task` has in the cache or the remote, if that is up to date.
    ///
    /// For a watched command, the results that were made here come first, as only they say what they
    /// read on this machine. Any that stands for the task is filed under its key.
    pub fn cached(&self, task: TaskId, prepared: &Prepared) -> Result<Option<Done>> {
        let store = self.store;
        let found = store.lookup(prepared.key)?;
        let is_just_made = found.is_some() && store.is_just_made(prepared.key);
        if !self.plan.spec_of(task).is_watched() || is_just_made {
            return Ok(found);
        }
        let is_current = |done: &Done| self.is_up_to_date(done.watched.as_deref(), &done.host);
        let is_current = found.as_ref().map_or(Ok(false), is_current)?;
        let watched = found.as_ref().and_then(|done| done.watched.as_deref());
        if is_current && watched.is_none_or(Watched::is_from_here) {
            return Ok(found);
        }

        let relatives = self.relatives(prepared, found.as_ref())?.into_iter();
        let (ours, others): (Vec<_>, Vec<_>) = relatives.partition(is_from_here);
        for record in &ours {
            if let Some(done) = self.take(record, task, prepared)? {
                return Ok(Some(done));
            }
        }
        // One from elsewhere cannot answer a change to this machine's programs or files.
        for record in &ours {
            if self.has_same_files(record, task, prepared)?
                && self.is_outdated_by_the_machine(record)?
            {
                return Ok(None);
            }
        }
        if is_current {
            return Ok(found);
        }

        // A co-author may have made it again, after an edit that has reached us too.
        let pushed = found.iter().map(|done| store.remote_record(done.key));
        let locked = self
            .locked_id(task)?
            .into_iter()
            .map(|id| store.past_record(id));
        let others = others.into_iter().map(|record| Ok(Some(record)));
        for record in others.chain(pushed).chain(locked) {
            if let Some(record) = record?
                && let Some(done) = self.take(&record, task, prepared)?
            {
                return Ok(Some(done));
            }
        }
        Ok(None)
    }

    /// The result that the task's key has, and those of its family that are in this cache.
    fn relatives(&self, prepared: &Prepared, found: Option<&Done>) -> Result<Vec<Record>> {
        let store = self.store;
        let own = found.map(|done| store.record_of(done)).transpose()?;
        let mut records = Vec::from_iter(own.flatten());
        for id in store.family(prepared.ingredients.family())? {
            records.extend(store.result(id.key)?.filter(|it| ResultId::of(it) == id));
            records.extend(store.replaced(id)?);
        }
        Ok(records)
    }

    /// Files `record` under the task's key, if it stands for that task.
    fn take(&self, record: &Record, task: TaskId, prepared: &Prepared) -> Result<Option<Done>> {
        // In a cache that cannot be written, the task is left to fail when it runs.
        match self.stands_for(record, task, prepared)?
            && self.file_as(record.clone(), task, prepared).is_ok()
        {
            true => self.store.lookup(prepared.key),
            false => Ok(None),
        }
    }

    /// Whether something has changed that is no file of the project.
    fn is_outdated_by_the_machine(&self, record: &Record) -> Result<bool> {
        let (Some(watched), host) = (&record.watched, &record.provenance.host) else {
            return Ok(false);
        };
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
        Ok(
            (record.outputs.iter().all(is_at_hand) || !watched.is_from_here())
                && self.has_same_files(record, task, prepared)?
                && self.is_up_to_date(Some(watched), &record.provenance.host)?,
        )
    }

    /// Whether the two differ at most in `files` that the command of `record` never looked at.
    fn has_same_files(&self, record: &Record, task: TaskId, prepared: &Prepared) -> Result<bool> {
        Ok(record.key == prepared.key
            || (record.ingredients.family() == prepared.ingredients.family()
                && self.edits_read(record, task, &prepared.job)? == Some(Vec::new())))
    }

    /// The `files` of `task` that differ from those of `record` in a way that its command would have
    /// seen. `None` if it is not known what that looked at.
    pub fn edits_read(
        &self,
        record: &Record,
        task: TaskId,
        job: &Job,
    ) -> Result<Option<Vec<String>>> {
        edits_noticed(self.store, record, &self.sources(task, job)?.files)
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

/// Like [`Results::edits_read`], for a task whose `files` are `now`.
pub fn edits_noticed(
    store: &Store,
    record: &Record,
    now: &[Output],
) -> Result<Option<Vec<String>>> {
    let watched = record.watched.as_ref().filter(|it| it.unseen.is_none());
    let lists = watched
        .and_then(|it| it.working.as_ref())
        .zip(record.sources.as_ref());
    let Some((looks, listing)) = lists else {
        return Ok(None);
    };
    let looks = store.read_list::<Looks>(looks.blob())?;
    let before = store.read_list::<Vec<Output>>(listing.blob())?;
    Ok(looks
        .zip(before)
        .map(|(looks, before)| edits_seen(&looks, &before, now)))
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
