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
use crate::store::{Graph, Journal, Keys, Node, Owner, Record, ResultId, Shelf, States, Store};

#[derive(Default)]
pub struct Live {
    pub keys: HashSet<Hash>,
    /// The results that live runs were made of, in case their keys have others by now.
    pub results: HashSet<ResultId>,
    pub blobs: HashSet<Hash>,
    pub families: HashSet<Hash>,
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
        let mut has_open_stage = false;
        for device in [Device::Cpu, Device::Cuda] {
            let mut plan = plan.reopened()?;
            plan.device = device;
            let plan = settle(plan, store)?;
            let results = Results::look_up(&plan, store, &plan.tasks.map(|_| true))?;
            self.add_tasks(&results);
            has_open_stage |= plan.stages.iter().any(|stage| stage.is_open);
        }
        self.accounted_for
            .extend((!has_open_stage).then(|| variant.id()));
        Ok(())
    }

    fn add_tasks(&mut self, results: &Results) {
        let plan = results.plan;
        for stage in plan.stages.iter() {
            let environment = stage
                .tasks
                .iter()
                .next()
                .and_then(|task| results.environment(task));
            self.environments
                .extend(environment.map(|own| own.folder(results.store)));
        }
        for task in plan.tasks.ids() {
            if let Some(done) = results.get(task) {
                self.keys.insert(done.key);
                continue;
            }
            self.unfinished.insert(results.owner(task));
            self.unfinished_keys.extend(results.key(task));
        }
    }

    /// Adds all of a run, on any device, and what was behind it.
    pub fn add_run(&mut self, journal: &Journal, store: &Store) -> Result<()> {
        let keys = journal.by_device.values().chain([&journal.keys]);
        self.keys
            .extend(keys.flat_map(Keys::iter).map(|(.., key)| key));
        self.add_graph(&journal.graph(store)?);
        Ok(())
    }

    pub fn add_graph(&mut self, graph: &Graph) {
        self.keys.extend(graph.nodes.iter().map(|node| node.key));
        self.results.extend(graph.nodes.iter().map(Node::id));
    }

    /// Adds the environments of the results so far. Past runs need none, as nothing runs them.
    pub fn add_environments(&mut self, store: &Store) -> Result<()> {
        if store.installed_environments().is_empty() {
            return Ok(());
        }
        for &key in &self.keys {
            let record = store.result(key)?;
            let folder = record.and_then(|it| environment::folder_for(&it.ingredients, store));
            self.environments.extend(folder);
        }
        Ok(())
    }

    /// Call it last. It adds what the live records refer to.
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
        if let Some(watched) = &record.watched {
            self.blobs
                .extend(watched.shared_lists().map(|list| list.hash));
            self.blobs
                .extend(watched.local.iter().map(|list| list.hash));
            self.families.insert(record.ingredients.family());
            if let Some(list) = &watched.project
                && listings.insert(list.hash)
                && store.has_blob(list.blob())
            {
                let read = store.read_list::<States>(list.blob())?.unwrap_or_default();
                self.blobs
                    .extend(read.values().filter_map(|state| Some(state.blob()?.hash)));
            }
        }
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
