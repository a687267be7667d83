//! What `gc` removes. Nothing that a run made goes unless the policy asks for that.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use fs_err as fs;
use glob::Pattern;

use super::live::Live;
use super::locked::{Makers, Trail};
use super::snapshot::ran_on;
use super::tags::{EverPublished, Tag, ever_published, tags};
use crate::clock;
use crate::disk::{ScratchFolder, files_under, remove_tree};
use crate::overrides::Overrides;
use crate::plan::Plan;
use crate::store::{Journal, Lock, Shelf, Store};

/// Which runs to forget.
pub struct Policy {
    /// Whether this project's runs with `--set` go.
    pub forget_set: bool,
    /// With either, a run stays only if it is among this many latest of its variant, or no older
    /// than `age`.
    pub runs: Option<usize>,
    pub age: Option<Duration>,
    /// The git tags that keep nothing.
    pub forgotten_tags: Vec<Pattern>,
}

#[derive(Default)]
pub struct Garbage {
    pub runs: Vec<PastRun>,
    /// Journals come before records, and those before their blobs.
    pub files: Vec<Unneeded>,
}

/// A run that is not the latest of a variant in use.
pub struct PastRun {
    pub journal: Journal,
    /// Its number in `history`.
    pub age: usize,
    pub fate: Fate,
}

#[derive(Clone, PartialEq)]
pub enum Fate {
    Kept,
    /// It would go, but for this git tag, or with `None` the lock in a project's folder.
    Locked(Option<String>),
    Forgotten,
}

/// A file or a folder.
pub struct Unneeded {
    pub path: PathBuf,
    pub bytes: u64,
}

impl Garbage {
    /// It keeps everyone else out of the cache from now on.
    pub fn find(plan: &Plan, store: &Arc<Store>, policy: &Policy) -> Result<Self> {
        store.monopolise()?;
        let mut garbage = Self::default();
        if !store.exists() {
            return Ok(garbage);
        }
        let mut live = Live::default();
        live.projects.insert(plan.pipeline.identity().to_owned());
        let planned = planned_overrides(plan);
        for overrides in &planned {
            live.add_planned(&Plan::new(plan.pipeline.root_file(), overrides)?, store)?;
        }

        let (mut paths, mut latest) = (Vec::new(), Vec::new());
        for history in store.histories() {
            let mut is_latest = true;
            for (age, path) in history.iter().enumerate() {
                let Some(journal) = Journal::read(path)? else {
                    paths.extend(Journal::files(path).filter(|_| policy.limits_the_past()));
                    continue;
                };
                let usage = Usage::of(&journal, store, plan, &planned, policy);
                if std::mem::take(&mut is_latest) && usage == Usage::InUse {
                    live.add_run(&journal, store)?;
                    live.projects.insert(store.project_of(&journal.variant));
                    latest.push(journal);
                    continue;
                }
                let is_kept = usage != Usage::Unwanted && policy.keeps(age, journal.time);
                if age == 0 && !is_kept {
                    live.accounted_for.insert(journal.variant.id());
                }
                let fate = if is_kept { Fate::Kept } else { Fate::Forgotten };
                garbage.runs.push(PastRun { journal, age, fate });
            }
        }
        live.add_environments(store)?;
        garbage.keep_locked(&latest, &mut live, store, policy)?;

        let mut forgotten = Live::default();
        for PastRun { journal, fate, .. } in &garbage.runs {
            if *fate == Fate::Forgotten {
                forgotten.add_run(journal, store)?;
                paths.extend(Journal::files(&journal.path));
            } else {
                live.add_run(journal, store)?;
            }
        }
        // A run that was killed has results, and no journal.
        for shelf in Shelf::RESULTS {
            for key in store.list(shelf) {
                let time = clock::seconds(fs::metadata(store.path(shelf, key))?.modified()?);
                if !forgotten.keys.contains(&key) && policy.keeps(usize::MAX, time) {
                    live.keys.insert(key);
                }
            }
        }
        // Any commit may have a lock that names a roster.
        for roster in store.list(Shelf::Rosters) {
            let time =
                clock::seconds(fs::metadata(store.path(Shelf::Rosters, roster))?.modified()?);
            live.blobs
                .extend(policy.keeps(usize::MAX, time).then_some(roster));
        }
        live.add_contents(store)?;
        paths.extend(unneeded(&live, store));
        paths.retain(|path| policy.limits_the_past() || !store.is_left_by_a_result(path));
        garbage.files = Vec::from_iter(paths.into_iter().map(Unneeded::at));
        Ok(garbage)
    }

    /// Saves what the projects' locks and git tags stand on.
    fn keep_locked(
        &mut self,
        latest: &[Journal],
        live: &mut Live,
        store: &Store,
        policy: &Policy,
    ) -> Result<()> {
        let journals = latest
            .iter()
            .chain(self.runs.iter().map(|run| &run.journal));
        let journals = Vec::from_iter(journals);
        let projects = journals.iter().map(|it| store.project_of(&it.variant));
        let projects = BTreeSet::from_iter(projects.chain(live.projects.iter().cloned()));
        let searched = if policy.forgets() { &journals[..] } else { &[] };
        let mut saved = Vec::new();
        let mut locks = Vec::new();
        for tag in policy.tags(&projects, &ever_published(searched))? {
            let is_of_tag = |run: &PastRun| {
                ran_on(&run.journal, &tag.commit) && !run.journal.variant.overrides.is_variant()
            };
            let place = self.runs.iter().position(is_of_tag);
            saved.extend(place.map(|place| (place, Some(tag.name.clone()))));
            locks.extend(tag.locks.into_iter().map(|it| (Some(tag.name.clone()), it)));
        }
        // A lock that cannot be read must not stop us. The latest run stays in any case.
        let readable = projects.iter().flat_map(|it| Lock::versions(it));
        locks.extend(readable.map(|lock| (None, lock)));
        live.blobs
            .extend(locks.iter().flat_map(|(_, lock)| lock.hashes()));
        if !policy.forgets() {
            return Ok(());
        }
        let makers = Makers::in_cache(store)?;
        for (tag, lock) in locks {
            live.add_graph(&lock.graph(store)?);
            let trail = Trail::of(&lock, &journals, &makers, store)?;
            live.keys.extend(trail.keys);
            let past = trail
                .runs
                .iter()
                .filter_map(|it| it.checked_sub(latest.len()));
            saved.extend(past.map(|place| (place, tag.clone())));
        }
        for (place, tag) in saved {
            if self.runs[place].fate == Fate::Forgotten {
                self.runs[place].fate = Fate::Locked(tag);
            }
        }
        Ok(())
    }

    pub fn remove(&self) -> Result<()> {
        for Unneeded { path, .. } in &self.files {
            if path.is_dir() {
                remove_tree(path)?;
            } else {
                fs::remove_file(path)?;
            }
        }
        ScratchFolder::sweep(&std::env::temp_dir());
        Ok(())
    }
}

impl Unneeded {
    fn at(path: PathBuf) -> Self {
        Self {
            bytes: files_under(&path).map(|file| file.len()).sum(),
            path,
        }
    }

    pub fn is_checkpoint(&self) -> bool {
        self.bytes > 0 && self.path.extension().is_some_and(|it| it == "checkpoint")
    }
}

/// Of a variant.
#[derive(PartialEq)]
enum Usage {
    InUse,
    /// Its project or its profile has gone, or has been renamed.
    Gone,
    /// The policy asks for it to go.
    Unwanted,
}

impl Usage {
    fn of(
        journal: &Journal,
        store: &Store,
        plan: &Plan,
        planned: &[Overrides],
        policy: &Policy,
    ) -> Self {
        let project = store.project_of(&journal.variant);
        let overrides = &journal.variant.overrides;
        if project != plan.pipeline.identity() {
            // A project that we may not look at is not gone.
            let exists = project.try_exists().unwrap_or(true);
            return if exists { Self::InUse } else { Self::Gone };
        }
        if planned.contains(overrides) {
            Self::InUse
        } else if overrides.set.is_empty() {
            Self::Gone
        } else if policy.forget_set {
            Self::Unwanted
        } else {
            Self::InUse
        }
    }
}

impl Policy {
    pub fn forgets(&self) -> bool {
        self.forget_set || self.limits_the_past()
    }

    fn limits_the_past(&self) -> bool {
        self.runs.is_some() || self.age.is_some()
    }

    /// Whether a run stays that has this number in `history`, and ended at this `time`.
    fn keeps(&self, age: usize, time: u64) -> bool {
        let seconds = clock::now().saturating_sub(time);
        !self.limits_the_past()
            || self.runs.is_some_and(|count| age < count)
            || self.age.is_some_and(|limit| seconds <= limit.as_secs())
    }

    /// The tags that count.
    fn tags(&self, projects: &BTreeSet<PathBuf>, published: &EverPublished) -> Result<Vec<Tag>> {
        let is_wanted = |tag: &str| !self.forgotten_tags.iter().any(|it| it.matches(tag));
        let wants_none = self.forgotten_tags.iter().any(|it| it.as_str() == "*");
        let mut all = Vec::new();
        for project in projects.iter().filter(|_| !wants_none) {
            all.extend(match tags(project, published, is_wanted) {
                // Every result stays, whatever that tag has.
                Err(_) if !self.forgets() => continue,
                tags => tags.with_context(|| format!(
                    "nothing was removed, as it is not known what the git tags of `{}` need; to go on \
                     without a tag, give `--forget-tag TAG`, or for all `--forget-tag '*'`",
                    project.display()
                ))?,
            });
        }
        Ok(all)
    }
}

/// None, each profile's, and those of this command line.
fn planned_overrides(plan: &Plan) -> Vec<Overrides> {
    let profiles = [None]
        .into_iter()
        .chain(plan.pipeline.profiles().into_iter().map(Some));
    let mut planned = Vec::from_iter(profiles.map(|profile| Overrides {
        profile,
        set: Vec::new(),
    }));
    if !planned.contains(&plan.overrides) {
        planned.push(plan.overrides.clone());
    }
    planned
}

/// All but the journals.
fn unneeded(live: &Live, store: &Store) -> Vec<PathBuf> {
    let nothing = HashSet::new();
    let replaced = live.results.iter().filter_map(|id| id.name()).collect();
    let shelves = [
        (Shelf::Replaced, &replaced),
        (Shelf::Records, &live.keys),
        (Shelf::Borrowed, &live.keys),
        (Shelf::Failures, &nothing),
        (Shelf::Rosters, &live.blobs),
        (Shelf::Families, &live.families),
        (Shelf::Blobs, &live.blobs),
    ];
    let mut paths = Vec::new();
    for (shelf, kept) in shelves {
        let names = store
            .list(shelf)
            .into_iter()
            .filter(|name| !kept.contains(name));
        paths.extend(names.map(|name| store.path(shelf, name)));
    }
    let indexes: HashSet<_> = live
        .projects
        .iter()
        .map(|root| store.index_of(root))
        .chain([store.index_of(crate::results::Observer::INDEX.as_ref())])
        .collect();
    paths.extend(
        store
            .indexes()
            .into_iter()
            .filter(|path| !indexes.contains(path)),
    );
    let environments = store.installed_environments().into_iter();
    paths.extend(environments.filter(|folder| !live.environments.contains(folder)));
    let unfinished = store.unfinished().into_iter();
    paths.extend(
        unfinished
            .filter(|(key, _)| !live.needs_checkpoint(*key, store))
            .map(|(_, path)| path),
    );
    paths.extend(store.memos());
    paths.extend(store.litter());
    paths
}
