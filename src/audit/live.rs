//! What those who use a cache still need of it.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use crate::environment;
use crate::hash::Hash;
use crate::key::Device;
use crate::plan::Plan;
use crate::results::{Results, read_listing, settle};
use crate::store::{Journal, Keys, Lock, Owner, Record, ResultId, Shelf, Store};

#[derive(Default)]
pub struct Live {
    pub keys: HashSet<Hash>,
    /// The results that live runs were made of, in case their keys have others by now.
    pub results: HashSet<ResultId>,
    pub blobs: HashSet<Hash>,
    /// Their root files.
    pub projects: HashSet<PathBuf>,
    /// Their folders.
    pub environments: HashSet<PathBuf>,
    /// The planned tasks that have no result yet, and their keys where those are known.
    unfinished: HashSet<Owner>,
    unfinished_keys: HashSet<Hash>,
    /// The variants whose tasks are all known, or that are gone.
    pub accounted_for: HashSet<Hash>,
}

impl Live {
    /// Adds what `plan` needs now, on any device.
    pub fn add_planned(&mut self, plan: &Plan, store: &Arc<Store>) -> Result<()> {
        let variant = store.variant(plan.pipeline.identity(), &plan.overrides);
        let journal = store.journal(&variant, 0)?;
        let mut has_open_stage = false;
        for device in [Device::Cpu, Device::Cuda] {
            let mut plan = plan.reopened()?;
            plan.device = device;
            let plan = settle(plan, store)?;
            let results = Results::look_up(&plan, store, &plan.tasks.map(|_| true))?;
            self.add_tasks(&results, journal.as_ref());
            has_open_stage |= plan.stages.iter().any(|stage| stage.is_open);
        }
        self.accounted_for
            .extend((!has_open_stage).then(|| variant.id()));
        journal.map_or(Ok(()), |journal| self.add_lineage(&journal, store))
    }

    fn add_tasks(&mut self, results: &Results, journal: Option<&Journal>) {
        let plan = results.plan;
        let earlier = || journal.into_iter().flat_map(all_keys);
        for stage in plan.stages.iter() {
            let environment = stage
                .tasks
                .iter()
                .next()
                .and_then(|task| results.environment(task));
            self.environments
                .extend(environment.map(|own| own.folder(results.store)));
            if stage.is_open {
                let tasks = earlier().filter_map(|keys| keys.0.get(&stage.name));
                self.keys.extend(tasks.flat_map(|tasks| tasks.values()));
            }
        }
        for task in plan.tasks.ids() {
            if let Some(done) = results.get(task) {
                self.keys.insert(done.key);
                continue;
            }
            self.unfinished.insert(results.owner(task));
            self.unfinished_keys.extend(results.key(task));
            // A task that was edited but has not run keeps its last result, which is still the
            // published one.
            let (stage, place) = (&plan.stage_of(task).name, plan.place(task));
            self.keys
                .extend(earlier().filter_map(|keys| keys.get(stage, &place)));
        }
    }

    /// Adds all of a run.
    pub fn add_run(&mut self, journal: &Journal, store: &Store) -> Result<()> {
        let keys = all_keys(journal).flat_map(Keys::iter);
        self.keys.extend(keys.map(|(.., key)| key));
        self.add_lineage(journal, store)
    }

    /// Adds what was behind the live results in this run, so that they can still be traced.
    fn add_lineage(&mut self, journal: &Journal, store: &Store) -> Result<()> {
        let graph = journal.graph(store)?;
        let live =
            (0..graph.nodes.len()).filter(|&place| self.keys.contains(&graph.nodes[place].key));
        let behind = graph.with_ancestors(live);
        for node in behind.into_iter().map(|place| &graph.nodes[place]) {
            self.keys.insert(node.key);
            self.results.insert(node.id());
        }
        Ok(())
    }

    /// Call it last. It adds what the live records and the projects' locks refer to.
    pub fn add_contents(&mut self, store: &Store) -> Result<()> {
        let mut listings = HashSet::new();
        let mut keys = Vec::from_iter(self.keys.iter().copied());
        while let Some(key) = keys.pop() {
            for shelf in Shelf::RESULTS {
                let Some(record) = store.record(shelf, key)? else {
                    continue;
                };
                self.add_files(&record, store, &mut listings)?;
                let original = record.accepted.map(|mark| mark.from);
                keys.extend(original.filter(|&key| self.keys.insert(key)));
            }
        }
        let replaced: HashSet<_> = store.list(Shelf::Replaced).into_iter().collect();
        self.results
            .retain(|id| id.name().is_some_and(|name| replaced.contains(&name)));
        for id in self.results.clone() {
            if let Some(record) = store.replaced(id)? {
                self.add_files(&record, store, &mut listings)?;
            }
        }
        self.blobs.extend(listings);
        for project in &self.projects {
            // Another project's broken lock must not stop us.
            let lock = Lock::read(project).unwrap_or(None);
            self.blobs.extend(lock.iter().flat_map(Lock::hashes));
        }
        Ok(())
    }

    /// `listings` are the lists of sources that have been added already.
    fn add_files(
        &mut self,
        record: &Record,
        store: &Store,
        listings: &mut HashSet<Hash>,
    ) -> Result<()> {
        let files = record.outputs.iter().chain(&record.log.whole);
        self.blobs.extend(files.map(|file| file.hash));
        self.environments
            .extend(environment::folder_for(&record.ingredients, store));
        // A result from a remote comes without its sources.
        if let Some(listing) = &record.sources
            && listings.insert(listing.hash)
            && store.is_intact(listing.hash)
        {
            self.blobs
                .extend(read_listing(store, listing)?.iter().map(|file| file.hash));
        }
        Ok(())
    }

    /// A checkpoint may hold days of work, and an edit may be undone or turn out not to matter. So
    /// it stays until its task has a result under any key, or is gone.
    pub fn needs_checkpoint(&self, key: Hash, store: &Store) -> bool {
        let is_over = |owner: Owner| {
            self.accounted_for.contains(&owner.variant) && !self.unfinished.contains(&owner)
        };
        let is_wanted = || {
            !store
                .runner(key)
                .is_some_and(|runner| is_over(runner.owner))
        };
        store.has_checkpoint(key) && (self.unfinished_keys.contains(&key) || is_wanted())
    }
}

fn all_keys(journal: &Journal) -> impl Iterator<Item = &Keys> {
    journal.by_device.values().chain([&journal.keys])
}
