//! Lets a reader use shared results without the raw data or the tools that made them.
//!
//! A task has no key if one of its sources is absent or its `versions` cannot run. The record that
//! the lock names for it then supplies those parts. All the rest is as the project now stands, and
//! must give the locked key. Such a key is only looked up, and nothing runs under it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Once, OnceLock};

use anyhow::{Context, Result, ensure};
use glob::{MatchOptions, Pattern};

use super::keys::{Environments, Shared};
use super::{Repository, Results, SourceFile, Sources, sources_of};
use crate::environment::Resolving;
use crate::hash::Hash;
use crate::key::Ingredients;
use crate::load::{FileEntry, FileList, Job};
use crate::plan::{StageId, TaskId};
use crate::problem::{Problem, Span};
use crate::store::{Blob, Done, Lock, Output, Record, Shelf};

#[derive(Default)]
pub(super) struct Locked {
    lock: OnceLock<Option<Lock>>,
    has_borrowed: OnceLock<bool>,
    stages: Mutex<HashMap<StageId, Arc<LockedStage>>>,
}

struct LockedStage {
    /// By the tasks' places.
    keys: HashMap<String, Hash>,
    shared: OnceLock<Shared>,
    lacks_ignored_data: OnceLock<bool>,
    mention: Once,
}

impl Results<'_> {
    /// The locked result of a task that cannot run here, for the reason `fault`.
    pub(super) fn locked_result(&self, task: TaskId, fault: &str) -> Result<Option<Done>> {
        let Some((stage, record)) = self.locked_record(task)? else {
            return Ok(None);
        };
        let (store, key) = (self.store, record.key);
        let sources = sources_of(store, &record)?;
        let ingredients = |job: &Job| self.as_locked(task, job, &stage, &record, &sources);
        if !self
            .prepare_with(task, ingredients)
            .is_ok_and(|it| it.key == key)
        {
            return Ok(None);
        }
        stage.mention.call_once(|| {
            let name = &self.plan.stage_of(task).name;
            let note =
                format!("note: `{name}` has its locked results, and cannot run here: {fault}");
            store.monitor.note(&note);
        });
        store.lookup(key)
    }

    /// Whether the task's folders are as in a clone: of the locked sources, all that git ignores are
    /// absent, and no others. It then has a key, but not its data. If only some are absent, they have
    /// been removed on purpose.
    pub(super) fn lacks_ignored_data(&self, task: TaskId) -> Result<bool> {
        let entries = self
            .plan
            .spec_of(task)
            .command
            .iter()
            .flat_map(|it| &it.files.entries);
        let searches = || {
            entries
                .clone()
                .any(|entry| entry.searched_folder().is_some())
        };
        if !(self.store.has_remote() || self.has_borrowed_records()) || !searches() {
            return Ok(false);
        }
        let stage = self.locked_stage(self.plan.tasks[task].stage)?;
        if let Some(&known) = stage.lacks_ignored_data.get() {
            return Ok(known);
        }
        let repository = Repository::around(self.plan.pipeline.root_file());
        let Some((repository, (_, record))) = repository.zip(self.locked_record(task)?) else {
            return Ok(false);
        };
        let sources = sources_of(self.store, &record)?;
        let paths = Vec::from_iter(sources.iter().map(SourceFile::likely_path));
        let is_absent = |path: &&PathBuf| !self.plan.pipeline.root().join(path).exists();
        let absent = HashSet::from_iter(paths.iter().filter(is_absent).cloned());
        let is_clone = !absent.is_empty() && absent == repository.ignored(&paths)?;
        let is_made_here = self.store.path(Shelf::Records, record.key).exists();
        Ok(*stage
            .lacks_ignored_data
            .get_or_init(|| is_clone && !is_made_here))
    }

    /// Whether some task of this one's stage has been given its locked result.
    pub(super) fn is_taken_as_locked(&self, task: TaskId) -> bool {
        let stages = self.locked.stages.lock().expect("reading does not panic");
        let stage = stages.get(&self.plan.tasks[task].stage);
        stage.is_some_and(|stage| stage.mention.is_completed())
    }

    fn has_borrowed_records(&self) -> bool {
        *self
            .locked
            .has_borrowed
            .get_or_init(|| self.store.has_used(Shelf::Borrowed))
    }

    /// Only a result that comes from elsewhere counts. Whoever made one had its sources, and must hear
    /// that they have gone.
    fn locked_record(&self, task: TaskId) -> Result<Option<(Arc<LockedStage>, Record)>> {
        let store = self.store;
        let stage = self.locked_stage(self.plan.tasks[task].stage)?;
        let is_shared =
            |key: &&Hash| store.has_remote() || store.path(Shelf::Borrowed, **key).exists();
        let key = stage.keys.get(&self.plan.place(task)).filter(is_shared);
        let record = key
            .map(|&key| store.full_record(key))
            .transpose()?
            .flatten();
        Ok(record.map(|record| (stage, record)))
    }

    fn locked_stage(&self, id: StageId) -> Result<Arc<LockedStage>> {
        let mut stages = self.locked.stages.lock().expect("reading does not panic");
        if let Some(stage) = stages.get(&id) {
            return Ok(stage.clone());
        }
        let read = || Lock::read(self.plan.pipeline.root_file()).ok().flatten();
        let lock = self.locked.lock.get_or_init(read).as_ref();
        let keys = lock.map(|lock| lock.keys_of(&self.plan.stages[id].name, self.store));
        let stage = Arc::new(LockedStage {
            keys: keys.transpose()?.unwrap_or_default(),
            shared: OnceLock::new(),
            lacks_ignored_data: OnceLock::new(),
            mention: Once::new(),
        });
        Ok(stages.entry(id).or_insert(stage).clone())
    }

    /// The task's own ingredients, with what is lacking here taken from `record` and its `sources`.
    fn as_locked(
        &self,
        task: TaskId,
        job: &Job,
        stage: &LockedStage,
        record: &Record,
        sources: &[SourceFile],
    ) -> Result<Ingredients> {
        let planned = &self.plan.tasks[task];
        let root = self.plan.pipeline.root();
        let is_absent = |file: &&SourceFile| !root.join(file.likely_path()).exists();
        let absent = Vec::from_iter(sources.iter().filter(is_absent));
        let mut list = self.first_ingredients(task, job);
        match job {
            Job::BuiltIn { parameters, .. } => {
                let hash_of =
                    |path: &Path| match absent.iter().find(|it| root.join(&it.name) == path) {
                        Some(file) => Ok(file.hash),
                        None => Ok(self.index.look_at(path)?.blob.hash),
                    };
                let paths = parameters.files();
                let hashes: Vec<_> = paths.iter().map(|it| hash_of(it)).collect::<Result<_>>()?;
                list.add_parameters(&serde_json::from_str(&parameters.fill(hashes.into_iter()))?);
            }
            Job::Command { variables } => {
                let command = self
                    .plan
                    .spec_of(task)
                    .command
                    .as_ref()
                    .context("it is a command")?;
                let files = &command.files;
                let find = |entries, fault| {
                    self.with_absent(planned.stage, files, entries, fault, &absent)
                };
                // Hashing uses other threads, which must not wait for this one.
                if stage.shared.get().is_none() {
                    let sources = find(&files.entries, files.fault.as_ref())?;
                    let environments =
                        &mut Environments::new(self.plan, self.store, Resolving::Forbidden);
                    stage
                        .shared
                        .set(Shared::of(command, sources, environments)?)
                        .ok();
                }
                let own = (!planned.files.is_empty()).then(|| find(&planned.files, None));
                stage
                    .shared
                    .wait()
                    .add_to(&mut list, variables, own.transpose()?.as_ref());
                let printed = HashMap::<_, _>::from_iter(record.ingredients.versions());
                for script in &command.versions {
                    list.add_version(script, printed.get(script.as_str()).context("it is new")?);
                }
            }
        }
        Ok(list)
    }

    /// The files that `entries` name, with those of the `absent` ones that they would name. `fault` is
    /// that of a pattern which matches nothing.
    fn with_absent(
        &self,
        stage: StageId,
        list: &FileList,
        entries: &[FileEntry],
        fault: Option<&Problem>,
        absent: &[&SourceFile],
    ) -> Result<Sources> {
        let is_present = |entry: &FileEntry| Path::new(".").join(entry.location()).exists();
        let (present, lacking): (Vec<_>, Vec<_>) = entries.iter().cloned().partition(is_present);
        let vain = fault.and_then(|fault| fault.span.as_ref());
        let holds =
            |entry: &FileEntry, file: &SourceFile| Path::new(&file.name).starts_with(&entry.path);
        let is_explained = lacking
            .iter()
            .all(|entry| absent.iter().any(|file| holds(entry, file)))
            && vain.is_none_or(|span| absent.iter().any(|file| matches(span, file)));
        ensure!(is_explained, "it names a file that the locked task did not");

        let mut spans = Vec::from_iter(entries.iter().map(|entry| &entry.span).chain(vain));
        spans.dedup_by_key(|span| span.bytes.clone());
        let is_named = |file: &&&SourceFile| {
            entries.iter().any(|entry| holds(entry, file))
                || spans.iter().any(|span| matches(span, file))
        };
        let mut sources = self.find_present_sources(stage, list, &present)?;
        sources
            .files
            .extend(absent.iter().filter(is_named).map(|file| {
                let (hash, size) = (file.hash, file.size.unwrap_or_default());
                Output::new(file.name.clone(), Blob { hash, size }, file.executable)
            }));
        sources.files.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(sources)
    }
}

/// Whether the pattern that is written at `span` takes `file`, or a folder around it.
fn matches(span: &Span, file: &SourceFile) -> bool {
    let text = span
        .text()
        .trim_matches(['"', '\''])
        .trim_start_matches("./");
    let options = MatchOptions {
        require_literal_separator: true,
        ..MatchOptions::new()
    };
    Pattern::new(text).is_ok_and(|pattern| {
        let mut paths = Path::new(&file.name).ancestors();
        paths.any(|path| pattern.matches_path_with(path, options))
    })
}
