//! Lets a reader use shared results without the raw data or the tools that made them.
//!
//! *Data* is a source that git ignores or has never tracked. A task that lacks data which the locked
//! task had is never run. If it lacks all of it, or its `versions` cannot run, the locked record
//! supplies those parts. All the rest is as the project now stands, and must give the locked key.
//!
//! None of this applies to a task that has been made here. Whoever made it had its sources, and must
//! hear that they have gone.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Once, OnceLock};

use anyhow::{Context, Result, ensure};

use super::keys::{Environments, Shared};
use super::listing::declared_sources_of;
use super::{Repository, Results, SourceFile, Sources};
use crate::environment::Resolving;
use crate::hash::Hash;
use crate::key::Ingredients;
use crate::load::{FileEntry, FileList, Job};
use crate::overrides::Overrides;
use crate::plan::{StageId, TaskId};
use crate::problem::{Broken, Problem};
use crate::store::{Blob, Done, Keys, Lock, Output, Record, ResultId, Shelf};

#[derive(Default)]
pub(super) struct LockedResults {
    /// `None` unless results may come from elsewhere.
    lock: OnceLock<Option<Lock>>,
    /// Those of the latest runs, of this variant and of the plain project.
    latest_keys: OnceLock<Vec<Keys>>,
    /// The files that git has ever tracked, and whether its history is whole.
    tracked: OnceLock<(HashSet<PathBuf>, bool)>,
    stages: Mutex<HashMap<StageId, Arc<SharedStage>>>,
    /// By the hash of a record's list of sources, which many tasks share.
    absent: Mutex<HashMap<Hash, Arc<Absent>>>,
}

/// What the lock names of one stage.
struct SharedStage {
    /// By the tasks' places.
    results: BTreeMap<String, ResultId>,
    /// Those of the tasks that the plan lacks.
    dropped: Vec<Hash>,
    /// A file whose absence has cost a `glob` axis one of its values.
    unmatched: OnceLock<Option<String>>,
    shared: OnceLock<Shared>,
    mention: Once,
}

/// The sources of a locked task that are not here, but for those deleted from git, which are edits.
struct Absent {
    files: Vec<SourceFile>,
    /// Whether they are none, or as in a clone: all of its data, and surely no code.
    are_its_data: bool,
}

impl Results<'_> {
    /// The locked result of a task that cannot run here, for the reason `fault`.
    pub(super) fn locked_result(
        &self,
        task: TaskId,
        fault: &anyhow::Error,
    ) -> Result<Option<Done>> {
        let stage = self.shared_stage(task)?;
        let key = stage.results.get(&self.plan.place(task)).map(|id| &id.key);
        let Some(record) = self.shared_record(task, key)? else {
            return Ok(None);
        };
        let absent = self.absent(&record)?;
        if !absent.are_its_data {
            return Ok(None);
        }
        let ingredients = |job: &Job| self.as_locked(task, job, &stage, &record, &absent.files);
        let prepared = self.prepare_with(task, ingredients);
        // With fewer tasks in this stage, those after it would give other results.
        let is_whole = self.unmatched(task, &stage)?.is_none();
        let is_current = self.is_up_to_date(record.watched.as_ref(), &record.provenance.host)?;
        if !(is_whole && is_current && prepared.is_ok_and(|it| it.key == record.key)) {
            return Ok(None);
        }
        stage.mention.call_once(|| {
            let name = &self.plan.stage_of(task).name;
            let fault = match fault.downcast_ref() {
                Some(Broken(problem)) => problem.brief(),
                None => format!("{fault:#}"),
            };
            let note =
                format!("note: `{name}` has its locked results, and cannot run here: {fault}");
            self.store.monitor.note(&note);
        });
        self.store.lookup(record.key)
    }

    /// The result that the lock names for `task`, if results may come from elsewhere.
    pub(super) fn locked_id(&self, task: TaskId) -> Result<Option<ResultId>> {
        if self.shared_lock().is_none() {
            return Ok(None);
        }
        let stage = self.shared_stage(task)?;
        Ok(stage.results.get(&self.plan.place(task)).copied())
    }

    /// Fails if a file that `task` should read is known not to be there.
    pub fn check_files(&self, task: TaskId) -> Result<()> {
        self.planned_sources(task)?;
        self.refuse_lacking_data(task)
    }

    /// A folder or a pattern may give fewer files than it gave the locked task, with no other fault.
    pub(super) fn refuse_lacking_data(&self, task: TaskId) -> Result<()> {
        let (plan, spec) = (self.plan, self.plan.spec_of(task));
        if self.shared_lock().is_none() {
            return Ok(());
        }
        let own = &plan.tasks[task].files;
        let searches = |list: &&FileList| {
            let mut entries = list.entries.iter().chain(own);
            entries.any(|entry| entry.searched_folder().is_some())
        };
        let list = spec.command.as_ref().map(|it| &it.files).filter(searches);
        if list.is_none() && plan.stage_of(task).globs.is_empty() {
            return Ok(());
        }
        let stage = self.shared_stage(task)?;
        let mut lacking = self.unmatched(task, &stage)?;
        if let Some(list) = list {
            // A new task reads the same folders as the others.
            let id = stage.results.get(&plan.place(task));
            let key = id
                .or_else(|| stage.results.values().next())
                .map(|id| &id.key);
            lacking = lacking.or(self.first_absent(task, key, |name| list.would_take(name, own))?);
        }
        let Some(name) = lacking else { return Ok(()) };
        let message = format!("`{name}` is absent, and the locked results were made with it");
        let hint = format!("to do without it, add \"!{name}\" beside its folder or pattern");
        Err(Broken(Problem::at(&spec.span, message).of_absence().hint(hint)).into())
    }

    /// Whether some task of this one's stage has been given its locked result.
    pub(super) fn is_taken_as_locked(&self, task: TaskId) -> bool {
        let stages = self.locked.stages.lock().expect("reading does not panic");
        let stage = stages.get(&self.plan.tasks[task].stage);
        stage.is_some_and(|stage| stage.mention.is_completed())
    }

    fn unmatched(&self, task: TaskId, stage: &SharedStage) -> Result<Option<String>> {
        if let Some(known) = stage.unmatched.get() {
            return Ok(known.clone());
        }
        let planned = self.plan.stage_of(task);
        let is_wanted = |name: &str| planned.globs.iter().any(|it| it.would_take(name, &[]));
        let first = planned.tasks.iter().next().unwrap_or(task);
        let dropped = stage.dropped.iter().filter(|_| !planned.globs.is_empty());
        let mut names =
            dropped.flat_map(|key| self.first_absent(first, Some(key), is_wanted).transpose());
        let name = names.next().transpose()?;
        Ok(stage.unmatched.get_or_init(|| name).clone())
    }

    /// A source of the locked task with this `key` that is absent, and still wanted.
    fn first_absent(
        &self,
        task: TaskId,
        key: Option<&Hash>,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Option<String>> {
        let Some(record) = self.shared_record(task, key)? else {
            return Ok(None);
        };
        let absent = self.absent(&record)?;
        let mut names = absent.files.iter().map(|file| &file.name);
        Ok(names.find(|name| is_wanted(name)).cloned())
    }

    /// The record of a locked `key`, unless that result or the latest of `task` was made here.
    fn shared_record(&self, task: TaskId, key: Option<&Hash>) -> Result<Option<Record>> {
        let (plan, store) = (self.plan, self.store);
        let Some(&key) = key else { return Ok(None) };
        if self.locked.latest_keys.get().is_none() {
            let latest = |it| store.journal(&store.variant(plan.pipeline.identity(), it), 0);
            let journals = [latest(&plan.overrides)?, latest(&Overrides::default())?];
            let keys = journals.into_iter().flatten().map(|journal| journal.keys);
            self.locked.latest_keys.set(keys.collect()).ok();
        }
        let (stage, place) = (&plan.stage_of(task).name, plan.place(task));
        let latest = self.locked.latest_keys.wait().iter();
        let mut keys = latest.flat_map(|it| it.get(stage, &place)).chain([key]);
        match keys.any(|key| store.path(Shelf::Records, key).exists()) {
            true => Ok(None),
            false => store.full_record(key),
        }
    }

    fn shared_lock(&self) -> Option<&Lock> {
        let read = || match self.store.has_remote() || self.store.has_used(Shelf::Borrowed) {
            true => Lock::read(self.plan.pipeline.root_file()).ok().flatten(),
            false => None,
        };
        self.locked.lock.get_or_init(read).as_ref()
    }

    fn shared_stage(&self, task: TaskId) -> Result<Arc<SharedStage>> {
        let plan = self.plan;
        let id = plan.tasks[task].stage;
        let mut stages = self.locked.stages.lock().expect("reading does not panic");
        if let Some(stage) = stages.get(&id) {
            return Ok(stage.clone());
        }
        let results = self
            .shared_lock()
            .map(|it| it.results_of(&plan.stages[id].name, self.store));
        let results = BTreeMap::from_iter(results.transpose()?.unwrap_or_default());
        let places = HashSet::<_>::from_iter(plan.stages[id].tasks.iter().map(|it| plan.place(it)));
        let dropped = results.iter().filter(|(place, _)| !places.contains(*place));
        let stage = Arc::new(SharedStage {
            dropped: dropped.map(|(_, id)| id.key).collect(),
            results,
            unmatched: OnceLock::new(),
            shared: OnceLock::new(),
            mention: Once::new(),
        });
        Ok(stages.entry(id).or_insert(stage).clone())
    }

    fn absent(&self, record: &Record) -> Result<Arc<Absent>> {
        let known = || self.locked.absent.lock().expect("inserting cannot panic");
        let listing = record.sources.as_ref().map_or(record.key, |it| it.hash);
        if let Some(absent) = known().get(&listing) {
            return Ok(absent.clone());
        }
        let mut sources = declared_sources_of(self.store, record)?;
        sources.retain(|file| !file.is_copy);
        let root = self.plan.pipeline.root();
        let is_absent = |file: &SourceFile| !root.join(file.likely_path()).exists();
        let mut absent = Absent {
            files: Vec::new(),
            are_its_data: true,
        };
        if sources.iter().any(is_absent) {
            let paths = Vec::from_iter(sources.iter().map(SourceFile::likely_path));
            for (file, is_data) in sources.iter().zip(self.which_are_data(&paths)?) {
                let is_lacking = is_absent(file) && is_data != Some(false);
                absent.files.extend(is_lacking.then(|| file.clone()));
                absent.are_its_data &= is_lacking == (is_data == Some(true));
            }
        }
        Ok(known().entry(listing).or_insert(absent.into()).clone())
    }

    /// The files that git has ever tracked, and whether its history is whole.
    pub(super) fn ever_tracked(&self) -> &(HashSet<PathBuf>, bool) {
        self.locked.tracked.get_or_init(|| {
            let repository = Repository::around(self.plan.pipeline.root_file());
            repository.map(|it| it.ever_tracked()).unwrap_or_default()
        })
    }

    /// `None` for a file of which that cannot be told.
    pub(super) fn which_are_data(&self, paths: &[PathBuf]) -> Result<Vec<Option<bool>>> {
        let Some(repository) = Repository::around(self.plan.pipeline.root_file()) else {
            return Ok(vec![None; paths.len()]);
        };
        let (tracked, is_whole) = self.ever_tracked();
        let ignored = repository.ignored(paths)?;
        let is_data = |path| match (ignored.contains(path), tracked.contains(path)) {
            (true, _) => Some(true),
            (false, true) => Some(false),
            (false, false) => is_whole.then_some(true),
        };
        Ok(paths.iter().map(is_data).collect())
    }

    /// The task's own ingredients, with what is lacking here taken from `record`.
    fn as_locked(
        &self,
        task: TaskId,
        job: &Job,
        stage: &SharedStage,
        record: &Record,
        absent: &[SourceFile],
    ) -> Result<Ingredients> {
        let planned = &self.plan.tasks[task];
        let root = self.plan.pipeline.root();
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
            Job::Command {
                variables,
                settings,
            } => {
                let command = self
                    .plan
                    .spec_of(task)
                    .command
                    .as_ref()
                    .context("it is a command")?;
                let files = &command.files;
                let find = |entries, is_named: &dyn Fn(&str) -> bool| {
                    let absent = absent.iter().filter(|file| is_named(&file.name));
                    self.with_absent(planned.stage, files, entries, absent)
                };
                // Hashing uses other threads, which must not wait for this one.
                if stage.shared.get().is_none() {
                    let sources = find(&files.entries, &|name| files.would_take(name, &[]))?;
                    let names = sources.files.iter().map(|file| file.name.as_str());
                    ensure!(files.is_met_by(names), "a pattern matches nothing");
                    let environments =
                        &mut Environments::new(self.plan, self.store, Resolving::Forbidden);
                    stage
                        .shared
                        .set(Shared::of(command, sources, environments)?)
                        .ok();
                }
                let is_own = |name: &str| {
                    planned.files.iter().any(|it| it.holds(name))
                        && files.would_take(name, &planned.files)
                };
                let own = (!planned.files.is_empty()).then(|| find(&planned.files, &is_own));
                let shared = stage.shared.wait();
                let own = shared.with_copies(own.transpose()?.map(Arc::new), command, settings)?;
                shared.add_to(&mut list, variables, own.as_deref());
                let printed = HashMap::<_, _>::from_iter(record.ingredients.versions());
                for script in &command.versions {
                    list.add_version(script, printed.get(script.as_str()).context("it is new")?);
                }
            }
        }
        Ok(list)
    }

    /// The files that `entries` name, as if the `absent` ones were there.
    fn with_absent<'a>(
        &self,
        stage: StageId,
        list: &FileList,
        entries: &[FileEntry],
        absent: impl Iterator<Item = &'a SourceFile>,
    ) -> Result<Sources> {
        let is_present = |entry: &FileEntry| Path::new(".").join(entry.location()).exists();
        let (present, lacking): (Vec<_>, Vec<_>) = entries.iter().cloned().partition(is_present);
        let mut sources = self.find_present_sources(stage, list, &present)?;
        sources.files.extend(absent.map(|file| {
            let (hash, size) = (file.hash, file.size.unwrap_or_default());
            Output::new(file.name.clone(), Blob { hash, size }, file.executable)
        }));
        sources.files.sort_by(|a, b| a.name.cmp(&b.name));
        let is_met = |entry: &FileEntry| sources.files.iter().any(|it| entry.holds(&it.name));
        ensure!(lacking.iter().all(is_met), "it names a new file");
        Ok(sources)
    }
}
