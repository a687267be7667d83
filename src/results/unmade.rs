//! What an optional stage has published earlier, where it now has no result.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Results;
use crate::hash::Hash;
use crate::plan::{PerTask, Port, Row, StageId, TaskId, TaskSet};
use crate::store::{Lock, PublishedFile};

impl Results<'_> {
    /// The tasks that have no result, and are `chosen` or come after such a one.
    pub fn unmade_from(&self, chosen: impl Fn(TaskId) -> bool) -> TaskSet {
        let mut unmade = self.plan.set_of([]);
        for task in self.plan.tasks.ids().filter(|&it| self.get(it).is_none()) {
            unmade[task] = chosen(task) || self.plan.parents(task).any(|parent| unmade[parent]);
        }
        unmade
    }

    /// Of the keys of a stage's tasks, if all can be worked out. That needs no result of theirs.
    pub fn keys_hash(&self, stage: StageId) -> Option<String> {
        short_hash(self.plan.stages[stage].tasks.iter().map(|it| self.key(it)))
    }

    /// The same for a stage after an optional one, which may have no results to key it by. A task's
    /// *premise* is like its key, but has the keys of optional tasks in place of their outputs.
    pub fn premises_hash(&self, stage: StageId) -> Option<String> {
        let (plan, stage) = (self.plan, &self.plan.stages[stage]);
        if !stage.follows_optional || stage.is_open {
            return None;
        }
        let mut premises = plan.tasks.map(|_| None);
        for task in plan.with_ancestors(stage.tasks.iter()).members() {
            // Nothing is known of a command that was not looked up.
            if plan.spec_of(task).kind.is_command() {
                self.commands[plan.tasks[task].stage].as_ref()?;
            }
            premises[task] = match plan.stage_of(task).follows_optional {
                true => self.premise(task, &premises),
                false if plan.spec_of(task).optional => self.key(task),
                false => self.get(task).map(|done| done.digest),
            };
        }
        short_hash(stage.tasks.iter().map(|task| premises[task]))
    }

    /// `None` if the task's key needs more of its inputs than their digests.
    fn premise(&self, task: TaskId, upstream: &PerTask<Option<Hash>>) -> Option<Hash> {
        let stage = self.plan.stage_of(task);
        if stage.depends_on_clocks || stage.is_open || self.plan.spec_of(task).audit {
            return None;
        }
        let mut list = self.own_ingredients(task).ok()??;
        let premise = |_: &Port, row: &Row| upstream[row.task].context("it has no premise");
        self.add_inputs(task, &mut list, premise).ok()?;
        Some(list.key())
    }

    /// The one of `locks` that has the results of a stage that was skipped, as they would be today.
    pub fn current_lock<'l>(&self, stage: StageId, locks: &'l [Lock]) -> Option<&'l Lock> {
        let plan = self.plan;
        let locked = |lock: &'l Lock, stage: StageId| lock.stages.get(&plan.stages[stage].name);
        let has_keys = |lock, (stage, keys): &(StageId, String)| {
            locked(lock, *stage).is_some_and(|it| it.keys.as_ref() == Some(keys))
        };
        if let Some(keys) = self.keys_hash(stage) {
            let own = (stage, keys);
            return locks.iter().find(|lock| has_keys(lock, &own));
        }
        let premises = self.premises_hash(stage)?;
        // An optional task that ran here may have given other outputs under its old key. The keys
        // of the optional stages after it show that.
        let behind = plan.with_ancestors(plan.stages[stage].tasks.iter());
        let is_behind = |&id: &StageId| plan.stages[id].tasks.iter().any(|task| behind[task]);
        let optional = plan.stages.ids().filter(|&id| plan.spec(id).optional);
        let with_keys = |id| Some((id, self.keys_hash(id)?));
        let keyed = Vec::from_iter(optional.filter(is_behind).filter_map(with_keys));
        locks.iter().find(|lock| {
            locked(lock, stage).is_some_and(|it| it.premises.as_ref() == Some(&premises))
                && keyed.iter().all(|keys| has_keys(lock, keys))
        })
    }

    /// The files that the `unmade` tasks once published, but for those that the lock shows to be
    /// current. Their paths start at the project's root.
    pub fn doubtful_files(&self, unmade: &TaskSet) -> Result<Vec<PathBuf>> {
        let plan = self.plan;
        let locks = Lock::versions(plan.pipeline.root_file());
        let mut published = self.store.ledger(&self.variant())?;
        published.extend(locks.iter().flat_map(Lock::ledger));

        let mut doubtful = Vec::new();
        for id in plan.stages.ids() {
            let tasks = plan.stages[id].tasks.iter().filter(|&task| unmade[task]);
            let folders = HashSet::<_>::from_iter(tasks.filter_map(|task| plan.published(task)));
            if folders.is_empty() {
                continue;
            }
            let is_own = |file: &PublishedFile| {
                folders.contains(&file.folder) && plan.owns(id, file.stage.as_ref(), true)
            };
            let lock = self.current_lock(id, &locks);
            for (path, _) in published.iter().filter(|(_, file)| is_own(file)) {
                let Ok(found) = self.index.look_at(&plan.pipeline.root().join(path)) else {
                    continue;
                };
                let locked = lock.and_then(|lock| lock.file(path));
                if locked.is_none_or(|locked| locked.hash != found.blob.hash) {
                    doubtful.push(path.clone());
                }
            }
        }
        Ok(doubtful)
    }
}

fn short_hash(hashes: impl Iterator<Item = Option<Hash>>) -> Option<String> {
    let hashes: Vec<Hash> = hashes.collect::<Option<_>>()?;
    Some(Hash::of_pieces(hashes.iter().map(|hash| &hash.as_bytes()[..])).short())
}
