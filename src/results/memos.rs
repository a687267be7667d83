//! Finds all the results of a large built-in stage at once, with the help of its [`Memo`].
//!
//! A key is a function of this program, the plan, the task's sources and the results upstream. The
//! hash of those is the stage's *basis*, and while it stays the same, so do the keys. Commands have
//! no memos: their keys, and whether their results hold, also depend on the machine.

use std::sync::Arc;

use anyhow::Result;
use borsh::BorshSerialize;
use rayon::prelude::*;

use super::Results;
use crate::hash::Hash;
use crate::load::Job;
use crate::plan::{Parameters, Port, StageId, TaskId};
use crate::store::{Done, Folders, Memo};

/// A stage with fewer tasks, and fewer behind them, is as quick without a memo.
const LEAST_TASKS: usize = 64;

/// What the memos of one lookup have in common.
pub(super) struct Memos {
    variant: Hash,
    plan: Hash,
    folders: Folders,
}

impl Memos {
    /// Call it before any of the results is looked up.
    pub fn new(results: &Results) -> Option<Self> {
        if results.plan.tasks.len() < LEAST_TASKS {
            return None;
        }
        Some(Self {
            folders: results.store.folders()?,
            variant: results.variant().id(),
            plan: results.plan.fingerprint(),
        })
    }
}

impl Results<'_> {
    /// Like [`find`](Self::find) for each of the `tasks`, which are of one stage.
    pub(super) fn find_all(&self, tasks: &[TaskId], memos: Option<&Memos>) -> Result<()> {
        let Some((memos, basis)) = memos.and_then(|it| Some((it, self.basis(tasks, it)?))) else {
            return tasks.par_iter().try_for_each(|&task| self.find(task));
        };
        let stage = &self.plan.stage_of(tasks[0]).name;
        let name = Hash::of_pieces([memos.variant.as_bytes(), stage.as_bytes()]);
        let memo = self.store.memo(name);
        let standing = memo.as_ref().map(|memo| memo.standing(&memos.folders));
        let standing = standing.unwrap_or_default();
        let current = memo.as_ref().filter(|memo| memo.basis == basis);

        // Returns the task's result if a memo can hold it.
        let find = |(place, &task): (usize, &TaskId)| {
            self.store.monitor.proceed()?;
            let noted = current.map(|memo| memo.results[place].key);
            let Some(key) = noted.or_else(|| self.key_for_memo(task)) else {
                return self.find(task).map(|()| None);
            };
            let whole = match standing.get(&key) {
                Some(&done) => Some(done.clone()),
                None => self.store.lookup_whole(key)?.map(Arc::new),
            };
            if let Some(done) = &whole {
                self.set(task, done.clone());
            } else if let Some(borrowed) = self.store.borrow(key)? {
                self.set(task, Arc::new(borrowed));
            }
            Ok(whole)
        };
        let found: Result<Vec<_>> = tasks.par_iter().enumerate().map(find).collect();
        let Some(results) = Option::<Vec<_>>::from_iter(found?) else {
            return Ok(());
        };
        if current.is_none() || !results.iter().all(|done| standing.contains_key(&done.key)) {
            let memo = Memo {
                basis,
                folders: memos.folders.clone(),
                results,
            };
            self.store.put_memo(name, &memo);
        }
        Ok(())
    }

    /// `None` unless the `tasks` are all of a large built-in stage, and all are ready.
    fn basis(&self, tasks: &[TaskId], memos: &Memos) -> Option<Hash> {
        let plan = self.plan;
        let (stage, spec) = (plan.stage_of(*tasks.first()?), plan.spec_of(tasks[0]));
        if spec.kind.is_command() || stage.is_open || tasks.len() < stage.tasks.len() {
            return None;
        }
        let upstream = self.seen_by(plan.tasks[tasks[0]].stage);
        if tasks.len().max(upstream.len()) < LEAST_TASKS {
            return None;
        }
        let mut bytes = Vec::from(memos.plan.as_bytes());
        bytes.extend(spec.kind.code().bytes());
        for task in upstream {
            // Its key stands for all else that can be asked of that task.
            let Done {
                key,
                digest,
                seconds,
                host,
                is_accepted,
                outputs: _,
                warnings: _,
                watched: _,
            } = &**self.get(task)?;
            let seen = (key, digest, seconds, host, is_accepted);
            seen.serialize(&mut bytes).ok()?;
        }
        for &task in tasks {
            self.refuse_lacking_data(task).ok()?;
            if plan.tasks[task]
                .parameters
                .job()
                .is_some_and(Job::names_files)
            {
                let sources = self.planned_sources(task).ok()?;
                sources.files.serialize(&mut bytes).ok()?;
            }
        }
        Some(Hash::of(&bytes))
    }

    /// The tasks whose results can enter the keys of `stage`.
    fn seen_by(&self, stage: StageId) -> Vec<TaskId> {
        let plan = self.plan;
        let ports = &plan.stages[stage].ports;
        let parents = ports.iter().flat_map(Port::tasks);
        match plan.spec(stage).audit || ports.iter().any(|port| port.lineage) {
            true => plan.with_ancestors(parents).members().collect(),
            false => parents.collect(),
        }
    }

    /// `None` if the task cannot be keyed, or has a file that is known only once its inputs are read,
    /// and so is not in the basis.
    fn key_for_memo(&self, task: TaskId) -> Option<Hash> {
        let prepared = self.prepare(task).ok()?;
        let is_deferred = matches!(self.plan.tasks[task].parameters, Parameters::Deferred(..));
        (!(is_deferred && prepared.job.names_files())).then_some(prepared.key)
    }
}
