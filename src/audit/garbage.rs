//! What nobody who uses the cache needs.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use fs_err as fs;

use crate::hash::Hash;
use crate::key::Device;
use crate::overrides::Overrides;
use crate::plan::Plan;
use crate::results::{Results, read_listing, settle};
use crate::store::{Journal, Keys, Lock, Shelf, Store};

/// A file, or a folder that a killed run has left.
pub struct Garbage {
    pub path: PathBuf,
    pub bytes: u64,
}

impl Garbage {
    fn at(path: PathBuf) -> Result<Self> {
        Ok(Self {
            bytes: bytes_under(&path)?,
            path,
        })
    }

    pub fn remove(&self) -> Result<()> {
        if self.path.is_dir() {
            return Ok(fs::remove_dir_all(&self.path)?);
        }
        Ok(fs::remove_file(&self.path)?)
    }
}

/// What must stay.
#[derive(Default)]
struct Live {
    keys: HashSet<Hash>,
    /// Their root files.
    projects: HashSet<PathBuf>,
}

/// What to remove, records before their blobs.
///
/// This project keeps what each of its profiles needs now, on any device. Every other variant
/// whose project still exists keeps what its latest run used, except that `forget_set` drops this
/// project's runs with `--set`.
pub fn garbage(plan: &Plan, store: &Arc<Store>, forget_set: bool) -> Result<Vec<Garbage>> {
    let mut live = Live::default();
    live.projects.insert(plan.pipeline.identity().to_owned());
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
    for overrides in &planned {
        live.add_planned(&Plan::new(plan.pipeline.root_file(), overrides)?, store)?;
    }

    let mut paths = Vec::new();
    for mut history in store.histories() {
        if let Some((age, journal)) = latest_intact(&history)? {
            let project = store.project_of(&journal.variant);
            let overrides = &journal.variant.overrides;
            let is_ours = project == plan.pipeline.identity();
            let is_planned = is_ours && planned.contains(overrides);
            let is_alive = if is_ours {
                !overrides.set.is_empty() && !forget_set
            } else {
                // A project that we may not look at is not gone.
                project.try_exists().unwrap_or(true)
            };
            if is_alive && !is_planned {
                let keys = all_keys(&journal).flat_map(Keys::iter);
                live.keys.extend(keys.map(|(.., key)| key));
                live.projects.insert(project);
            }
            if is_alive || is_planned {
                history.remove(age);
            }
        }
        paths.extend(history.iter().flat_map(|path| Journal::files(path)));
    }

    let blobs = live.blobs(store, &mut paths)?;
    let on = |shelf| {
        store
            .list(shelf)
            .into_iter()
            .map(move |hash| (hash, store.path(shelf, hash)))
    };
    paths.extend(on(Shelf::Failures).map(|(_, path)| path));
    paths.extend(
        on(Shelf::Blobs)
            .filter(|(hash, _)| !blobs.contains(hash))
            .map(|(_, path)| path),
    );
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
    paths.extend(store.litter());
    paths.into_iter().map(Garbage::at).collect()
}

impl Live {
    fn add_planned(&mut self, plan: &Plan, store: &Arc<Store>) -> Result<()> {
        let variant = store.variant(plan.pipeline.identity(), &plan.overrides);
        let journal = store.journal(&variant, 0)?;
        for device in [Device::Cpu, Device::Cuda] {
            let mut plan = plan.reopened()?;
            plan.device = device;
            let plan = settle(plan, store)?;
            let everything = plan.tasks.map(|_| true);
            for stage in plan.stages.iter().filter(|stage| stage.is_open) {
                let earlier = journal.iter().flat_map(all_keys);
                let tasks = earlier.filter_map(|keys| keys.0.get(&stage.name));
                self.keys.extend(tasks.flat_map(|tasks| tasks.values()));
            }
            let results = Results::look_up(&plan, store, &everything)?;
            for task in plan.tasks.ids() {
                if let Some(done) = results.get(task) {
                    self.keys.insert(done.key);
                    continue;
                }
                // A task that was edited but has not run keeps its last result, which is still
                // the published one.
                let (stage, place) = (&plan.stage_of(task).name, plan.place(task));
                let earlier = journal.iter().flat_map(all_keys);
                self.keys
                    .extend(earlier.filter_map(|keys| keys.get(stage, &place)));
            }
        }
        Ok(())
    }

    /// The blobs that must stay. The records that need not are added to `paths`.
    fn blobs(&self, store: &Store, paths: &mut Vec<PathBuf>) -> Result<HashSet<Hash>> {
        let mut blobs = HashSet::new();
        let mut listings = HashSet::new();
        for shelf in Shelf::RESULTS {
            for key in store.list(shelf) {
                let record = self.keys.contains(&key).then(|| store.record(shelf, key));
                let Some(record) = record.transpose()?.flatten() else {
                    paths.push(store.path(shelf, key));
                    continue;
                };
                let files = record.outputs.iter().chain(&record.log.whole);
                blobs.extend(files.map(|file| file.hash));
                // A result from a remote comes without its sources.
                if let Some(listing) = record.sources
                    && listings.insert(listing.hash)
                    && store.is_intact(listing.hash)
                {
                    blobs.extend(read_listing(store, &listing)?.iter().map(|file| file.hash));
                }
            }
        }
        blobs.extend(listings);
        for project in &self.projects {
            // Another project's broken lock must not stop us.
            let lock = Lock::read(project).unwrap_or(None);
            blobs.extend(lock.iter().flat_map(Lock::hashes));
        }
        Ok(blobs)
    }
}

fn all_keys(journal: &Journal) -> impl Iterator<Item = &Keys> {
    journal.by_device.values().chain([&journal.keys])
}

fn latest_intact(history: &[PathBuf]) -> Result<Option<(usize, Journal)>> {
    for (age, path) in history.iter().enumerate() {
        if let Some(journal) = Journal::read(path)? {
            return Ok(Some((age, journal)));
        }
    }
    Ok(None)
}

fn bytes_under(path: &Path) -> Result<u64> {
    let found = fs::symlink_metadata(path)?;
    if !found.is_dir() {
        return Ok(found.len());
    }
    fs::read_dir(path)?
        .map(|entry| bytes_under(&entry?.path()))
        .sum()
}
