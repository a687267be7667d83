//! What an optional stage has published earlier, where it now has no result.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use super::Results;
use crate::hash::Hash;
use crate::plan::{StageId, TaskId, TaskSet};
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
        let tasks = self.plan.stages[stage].tasks.iter();
        let keys: Vec<Hash> = tasks.map(|task| self.key(task)).collect::<Option<_>>()?;
        Some(Hash::of_pieces(keys.iter().map(|key| &key.as_bytes()[..])).short())
    }

    /// The one of `locks` that has an optional stage's results under the keys that it has today.
    pub fn current_lock<'l>(&self, stage: StageId, locks: &'l [Lock]) -> Option<&'l Lock> {
        let keys = self.keys_hash(stage)?;
        let name = &self.plan.stages[stage].name;
        let locked_keys = |lock: &'l Lock| lock.stages.get(name)?.keys.as_ref();
        locks.iter().find(|&lock| locked_keys(lock) == Some(&keys))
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
            let stage = &plan.stages[id];
            let tasks = stage.tasks.iter().filter(|&task| unmade[task]);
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
