//! The results known so far, and what they make of the tasks downstream: inputs and keys.

mod checkout;
mod config;
mod expected;
mod feedback;
mod for_audit;
mod git;
mod inputs;
mod keys;
mod listing;
mod lists;
mod locked;
mod memos;
mod observer;
mod outdated;
mod reuse;
mod sources;
mod stored;
mod summary;
mod tree;
mod unmade;
mod versions;

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use indexmap::IndexMap;
use rayon::prelude::*;

pub use self::checkout::Checkout;
pub use self::expected::{Expected, parameters_hash, tasks_hash};
pub use self::feedback::known_files;
pub use self::git::{Commit, Repository, Version};
pub use self::inputs::Delivery;
pub use self::keys::Prepared;
pub use self::listing::{SourceFile, read_listing, sources_of};
pub use self::lists::{current_plan, settle};
use self::memos::Memos;
pub use self::observer::{
    Observer, bare_name, find_program, is_passing, is_the_systems, is_under, listed_name, names_in,
    search_path,
};
pub use self::reuse::{edits_noticed, files_read};
pub use self::sources::Sources;
pub use self::stored::Stored;
pub use self::tree::Tree;
pub use self::versions::Asker;
use crate::environment::Resolving;
use crate::hash::Hash;
use crate::plan::{PerStage, PerTask, Plan, StageId, TaskId, TaskSet};
use crate::problem::Broken;
use crate::store::{Blob, Damaged, Done, FileIndex, Git, Graph, Node, Owner, Store, Variant};

pub struct Results<'a> {
    pub plan: &'a Plan,
    pub store: &'a Arc<Store>,
    /// The hashes of the project's own files.
    pub index: FileIndex,
    checkout: OnceLock<Checkout>,
    observer: Observer,
    checked: outdated::Checked,
    known: PerTask<OnceLock<Arc<Done>>>,
    /// For each command, what all its tasks share. It is worked out before any of them is keyed.
    commands: PerStage<Option<Result<keys::Shared, Broken>>>,
    published: feedback::Published<'a>,
    parameter_files: sources::OwnSources,
    lists: lists::Lists,
    locked: locked::LockedResults,
    summaries: summary::Summaries,
    variant: OnceLock<Hash>,
    git: OnceLock<Option<Git>>,
}

/// A task that was asked for has not run.
#[derive(Debug)]
pub struct NoResult(String);

impl std::fmt::Display for NoResult {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for NoResult {}

impl<'a> Results<'a> {
    /// Finds in the cache as many of the `wanted` tasks as it can without running any.
    pub fn look_up(plan: &'a Plan, store: &'a Arc<Store>, wanted: &TaskSet) -> Result<Self> {
        Self::look_up_resolving(plan, store, wanted, Resolving::Forbidden)
    }

    /// The same, with a choice of whether environments may be resolved.
    pub fn look_up_resolving(
        plan: &'a Plan,
        store: &'a Arc<Store>,
        wanted: &TaskSet,
        resolving: Resolving,
    ) -> Result<Self> {
        let results = Self::unknown(plan, store, wanted, resolving);
        results.find_in_order(|task| wanted[task], None)?;
        Ok(results)
    }

    /// The same for a run, in which the `forced` tasks count as not run. Only a run uses memos: an
    /// audit reads every record, and so notices one that was damaged in its place.
    pub fn look_up_for_run(
        plan: &'a Plan,
        store: &'a Arc<Store>,
        wanted: &TaskSet,
        forced: &TaskSet,
        resolving: Resolving,
    ) -> Result<Self> {
        let results = Self::unknown(plan, store, wanted, resolving);
        let memos = Memos::new(&results);
        results.find_in_order(|task| wanted[task] && !forced[task], memos.as_ref())?;
        Ok(results)
    }

    fn find_in_order(
        &self,
        is_wanted: impl Fn(TaskId) -> bool + Sync,
        memos: Option<&Memos>,
    ) -> Result<()> {
        for stages in self.plan.generations() {
            stages.into_par_iter().try_for_each(|stage| {
                let tasks = self.plan.stages[stage].tasks.iter();
                self.find_all(&Vec::from_iter(tasks.filter(|&it| is_wanted(it))), memos)
            })?;
        }
        for index in [&self.index, &self.observer.index] {
            if index.is_worth_saving() && self.store.exists() {
                index.save();
            }
        }
        Ok(())
    }

    /// No results yet, but all that is needed to key the `wanted` tasks.
    fn unknown(
        plan: &'a Plan,
        store: &'a Arc<Store>,
        wanted: &TaskSet,
        resolving: Resolving,
    ) -> Self {
        let mut results = Self {
            plan,
            store,
            known: plan.tasks.map(|_| OnceLock::new()),
            commands: PerStage::default(),
            published: feedback::Published::new(plan, store),
            index: FileIndex::new(store.clone(), plan.pipeline.identity()),
            observer: Observer::new(store.clone()),
            checked: Default::default(),
            checkout: OnceLock::new(),
            parameter_files: Default::default(),
            lists: Default::default(),
            locked: Default::default(),
            summaries: Default::default(),
            variant: OnceLock::new(),
            git: OnceLock::new(),
        };
        let mut environments = keys::Environments::new(plan, store, resolving);
        let shared = |stage: StageId| {
            let is_wanted = plan.stages[stage].tasks.iter().any(|task| wanted[task]);
            let command = plan.spec(stage).command.as_ref().filter(|_| is_wanted)?;
            let sources = results.find_sources(stage, &command.files, &command.files.entries);
            let shared =
                sources.and_then(|sources| keys::Shared::of(command, sources, &mut environments));
            Some(shared.map_err(Broken::from))
        };
        results.commands = plan.stages.ids().map(shared).collect();
        results
    }

    /// Fails unless all of `tasks` have a result.
    pub fn insist_on(&self, tasks: &[TaskId]) -> Result<()> {
        let plan = self.plan;
        let mut missing = tasks.iter().filter(|&&task| self.get(task).is_none());
        let Some(&first) = missing.next() else {
            return Ok(());
        };
        let others = match missing.count() {
            0 => String::new(),
            count => format!(", nor for {count} more"),
        };
        let fault = self.check_files(first).err();
        let cure = match fault.filter(|fault| fault.is::<Broken>()) {
            Some(fault) => format!("it cannot run here: {fault}"),
            None => format!("make it with `respline run {}`", plan.stage_of(first).name),
        };
        let task = plan.describe(first);
        let message = format!("there is no result yet for {task}{others}; {cure}");
        Err(NoResult(message).into())
    }

    /// Looks `task` up, if those upstream are done.
    pub fn find(&self, task: TaskId) -> Result<()> {
        self.store.monitor.proceed()?;
        if !self.is_ready(task) {
            return Ok(());
        }
        // A task that cannot be prepared is left to fail when it runs, where that is reported.
        let done = match self.prepare(task) {
            Ok(prepared) => self.cached(task, &prepared)?,
            Err(fault) => self.locked_result(task, &fault)?,
        };
        if let Some(done) = done {
            self.set(task, Arc::new(done));
        }
        Ok(())
    }

    /// This project, with this plan's `--profile` and `--set`.
    pub fn variant(&self) -> Variant {
        let project = self.plan.pipeline.identity();
        self.store.variant(project, &self.plan.overrides)
    }

    /// As it was when this was first asked.
    pub fn git(&self) -> Option<Git> {
        let repository = || Repository::around(self.plan.pipeline.identity());
        let state = || repository()?.state(&self.published.places());
        self.git.get_or_init(state).clone()
    }

    /// The tasks that have a result, and each one's place in that graph.
    pub fn graph(&self) -> (Graph, PerTask<Option<usize>>) {
        let plan = self.plan;
        let mut graph = Graph::default();
        let mut places = plan.tasks.map(|_| None);
        for (task, done) in self.known() {
            places[task] = Some(graph.nodes.len());
            graph.nodes.push(Node {
                digest: Some(done.digest),
                parents: plan.parents(task).filter_map(|it| places[it]).collect(),
                ..self.node(task, done.key)
            });
        }
        (graph, places)
    }

    /// Without its outputs and its parents.
    pub fn node(&self, task: TaskId, key: Hash) -> Node {
        Node {
            stage: self.plan.stage_of(task).name.clone(),
            axes: self.plan.axes(task),
            key,
            digest: None,
            parents: Vec::new(),
            folder: self.plan.published(task),
            superseded: false,
        }
    }

    /// Call it once the cache exists.
    pub fn owner(&self, task: TaskId) -> Owner {
        let variant = *self.variant.get_or_init(|| self.variant().id());
        let stage = &self.plan.stage_of(task).name;
        let place = self.plan.place(task);
        let pieces = [variant.as_bytes(), stage.as_bytes(), place.as_bytes()];
        Owner {
            variant,
            task: Hash::of_pieces(pieces),
        }
    }

    pub fn get(&self, task: TaskId) -> Option<&Arc<Done>> {
        self.known[task].get()
    }

    pub fn set(&self, task: TaskId, done: Arc<Done>) {
        self.known[task].get_or_init(|| done);
    }

    /// The tasks that have a result.
    pub fn known(&self) -> impl Iterator<Item = (TaskId, &Arc<Done>)> {
        self.known
            .ids()
            .filter_map(|task| Some((task, self.get(task)?)))
    }

    /// The tasks whose results were accepted, and not computed.
    pub fn accepted(&self) -> Vec<TaskId> {
        let marked = self.known().filter(|(_, done)| done.is_accepted);
        marked.map(|(task, _)| task).collect()
    }

    /// Tells the user if there are any, since nothing has checked them.
    pub fn mention_accepted(&self) {
        let tasks = self.accepted();
        let mut stages = Vec::from_iter(
            tasks
                .iter()
                .map(|&task| self.plan.stage_of(task).name.as_str()),
        );
        stages.dedup();
        if !tasks.is_empty() {
            self.store.monitor.note(&format!(
                "note: results of {1} were accepted after an edit and not computed, {0} in all; \
                 `respline verify --rerun` tests them",
                tasks.len(),
                stages.join(", ")
            ));
        }
    }

    /// Tells the user the warnings of the results in use, each once for a stage.
    pub fn repeat_warnings(&self) {
        const MOST_SHOWN: usize = 5;
        let monitor = &self.store.monitor;
        for stage in self.plan.stages.iter() {
            let mut first_tasks = IndexMap::new();
            for task in stage.tasks.iter() {
                for warning in self.get(task).into_iter().flat_map(|done| &done.warnings) {
                    first_tasks.entry(warning).or_insert(task);
                }
            }
            for (warning, &task) in first_tasks.iter().take(MOST_SHOWN) {
                monitor.warn(&format!("{}: {warning}", self.plan.describe(task)));
            }
            if let rest @ 1.. = first_tasks.len().saturating_sub(MOST_SHOWN) {
                let name = &stage.name;
                monitor.warn(&format!(
                    "{name}: {rest} more, which `respline lineage {name}` lists"
                ));
            }
        }
    }

    /// Whether it is a real task, and all those that it receives from are done.
    pub fn is_ready(&self, task: TaskId) -> bool {
        let mut parents = self.plan.parents(task);
        !self.plan.stage_of(task).is_open && parents.all(|parent| self.get(parent).is_some())
    }

    /// The result of a task that is known to have one.
    pub fn done(&self, task: TaskId) -> &Arc<Done> {
        self.get(task)
            .expect("a task's inputs are done before it is prepared")
    }

    /// The outputs of a task that is done.
    pub fn files(&self, task: TaskId) -> Stored<'_> {
        Stored::new(self.store, &self.done(task).outputs)
    }

    /// Brings the outputs of those `tasks` that are done into the cache. Returns the ones that
    /// still lack some.
    pub fn fetch(&self, tasks: &[TaskId]) -> Result<Vec<TaskId>> {
        if !self.store.has_borrowed() {
            return Ok(Vec::new());
        }
        let blobs_of = |task: &TaskId| {
            let outputs = self.get(*task).into_iter().flat_map(|done| &done.outputs);
            outputs.map(|output| output.blob())
        };
        let blobs: HashSet<Blob> = tasks.iter().flat_map(blobs_of).collect();
        let meter = self.store.monitor.count("fetching", blobs.len());
        let if_lacking = |blob: Blob| {
            meter.advance(1)?;
            match self.store.fetch(blob) {
                Err(error) if error.is::<Damaged>() => Ok(Some(blob)),
                fetched => fetched.map(|()| None),
            }
        };
        let lacking: HashSet<_> = blobs
            .into_par_iter()
            .map(if_lacking)
            .collect::<Result<_>>()?;
        let lacks = |task: &&TaskId| blobs_of(task).any(|blob| lacking.contains(&Some(blob)));
        Ok(tasks.iter().filter(lacks).copied().collect())
    }
}
