//! What nobody who uses the cache needs.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use fs_err as fs;

use super::live::Live;
use crate::clock;
use crate::disk::remove_tree;
use crate::overrides::Overrides;
use crate::plan::Plan;
use crate::store::{Journal, Shelf, Store};

/// What to keep besides what is needed now.
pub struct Policy {
    /// Whether this project's runs with `--set` go.
    pub forget_set: bool,
    /// This many of each variant's latest runs stay whole, and so do all that are no older than
    /// `age`.
    pub runs: usize,
    pub age: Option<Duration>,
}

/// A file or a folder.
pub struct Garbage {
    pub path: PathBuf,
    pub bytes: u64,
}

impl Garbage {
    fn at(path: PathBuf) -> Self {
        Self {
            bytes: bytes_under(&path),
            path,
        }
    }

    pub fn remove(&self) -> Result<()> {
        if self.path.is_dir() {
            return Ok(remove_tree(&self.path)?);
        }
        Ok(fs::remove_file(&self.path)?)
    }
}

/// What to remove, records before their blobs.
///
/// This project keeps what each of its profiles needs now, on any device. Every other variant
/// whose project still exists keeps what its latest run used.
pub fn garbage(plan: &Plan, store: &Arc<Store>, policy: &Policy) -> Result<Vec<Garbage>> {
    let mut live = Live::default();
    live.projects.insert(plan.pipeline.identity().to_owned());
    let planned = planned_overrides(plan);
    for overrides in &planned {
        live.add_planned(&Plan::new(plan.pipeline.root_file(), overrides)?, store)?;
    }

    let mut paths = Vec::new();
    for history in store.histories() {
        let mut is_latest = true;
        for (age, path) in history.iter().enumerate() {
            let Some(journal) = Journal::read(path)? else {
                paths.extend(Journal::files(path));
                continue;
            };
            let project = store.project_of(&journal.variant);
            let standing = Standing::of(&journal, &project, plan, &planned, policy);
            let is_recent = policy.keeps(age, &journal);
            match (standing, std::mem::take(&mut is_latest)) {
                (Standing::Dead, _) => {
                    live.accounted_for.insert(journal.variant.id());
                    paths.extend(Journal::files(path));
                }
                (Standing::Alive, true) => {
                    live.add_run(&journal, store)?;
                    live.projects.insert(project);
                }
                _ if is_recent => live.add_run(&journal, store)?,
                (Standing::Planned, true) => {}
                _ => paths.extend(Journal::files(path)),
            }
        }
    }
    live.add_contents(store)?;
    paths.extend(unneeded(&live, store));
    Ok(paths.into_iter().map(Garbage::at).collect())
}

/// What is known of a variant's needs.
enum Standing {
    /// It is this project's, and its plan tells.
    Planned,
    /// Only its journals tell.
    Alive,
    Dead,
}

impl Standing {
    fn of(
        journal: &Journal,
        project: &Path,
        plan: &Plan,
        planned: &[Overrides],
        policy: &Policy,
    ) -> Self {
        let overrides = &journal.variant.overrides;
        let is_ours = project == plan.pipeline.identity();
        let is_alive = if is_ours {
            !overrides.set.is_empty() && !policy.forget_set
        } else {
            // A project that we may not look at is not gone.
            project.try_exists().unwrap_or(true)
        };
        match is_alive {
            _ if is_ours && planned.contains(overrides) => Self::Planned,
            true => Self::Alive,
            false => Self::Dead,
        }
    }
}

impl Policy {
    fn keeps(&self, age: usize, journal: &Journal) -> bool {
        let seconds = clock::now().saturating_sub(journal.time);
        age < self.runs || self.age.is_some_and(|limit| seconds <= limit.as_secs())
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
    paths.extend(store.litter());
    paths
}

/// What cannot be read counts as nothing.
fn bytes_under(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => {
            let entries = path.read_dir().into_iter().flatten().flatten();
            entries.map(|entry| bytes_under(&entry.path())).sum()
        }
        found => found.map_or(0, |file| file.len()),
    }
}
