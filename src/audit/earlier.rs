//! The results that a task has had in past runs and in the lock, and which of them is nearest to it now.

use std::collections::{HashMap, HashSet};
use std::fmt;

use anyhow::{Result, ensure};

use super::Project;
use super::edits::Edits;
use crate::key::Ingredients;
use crate::plan::{Plan, TaskId};
use crate::store::{Lock, Output, Record, ResultId, Store, moment};

#[derive(Default)]
pub struct PastResults {
    /// By stage and axis values: each result, with the latest run that had it. The latest comes first.
    results: HashMap<(String, String), Vec<(ResultId, String)>>,
    /// The same for the lock, or for both its sides in a merge.
    locked: HashMap<(String, String), Vec<ResultId>>,
    /// The locked stages whose tasks are not known, as their rosters are out of reach.
    unlisted: HashSet<String>,
}

pub struct Earlier {
    /// As `--from` takes it.
    run: String,
    pub record: Record,
}

impl PastResults {
    /// Of all runs, or `only` of the one that has this name.
    pub fn of(project: &Project, only: Option<&str>) -> Result<Self> {
        let mut past = Self::default();
        if let Some(run) = only {
            for node in project.snapshot(run)?.graph()?.current() {
                past.add(&node.stage, &node.place(), node.id(), run);
            }
            return Ok(past);
        }
        let history = project.history()?;
        for journal in history.journals() {
            let journal = journal?;
            let age = history.store.age_of(&journal);
            let run = format!("@{age}");
            for (stage, place, key) in journal.keys.iter() {
                past.add(stage, place, ResultId { key, digest: None }, &run);
            }
        }
        if !project.overrides.is_variant() {
            let locks = Lock::versions(&project.root_file);
            for lock in locks.iter().filter(|lock| lock.names_results()) {
                past.add_locked(project, lock)?;
            }
        }
        Ok(past)
    }

    /// The history may lack this branch's run, as in a clone or after `gc`.
    fn add_locked(&mut self, project: &Project, lock: &Lock) -> Result<()> {
        let graph = project.locked_graph(lock)?;
        for node in graph.current() {
            let task = (node.stage.clone(), node.place());
            let known = self.results.entry(task.clone()).or_default();
            if known.iter().all(|(id, _)| id.key != node.key) {
                known.push((node.id(), "@lock".to_owned()));
            }
            self.locked.entry(task).or_default().push(node.id());
        }
        self.unlisted.extend(lock.stages_not_in(&graph));
        Ok(())
    }

    /// Fails if the lock or the published files show that this branch had a result which is none of
    /// `candidates`. The nearest of those may then be another branch's.
    pub fn check_none_lacks(
        &self,
        plan: &Plan,
        task: TaskId,
        candidates: &[Earlier],
        store: &Store,
    ) -> Result<()> {
        let stage = &plan.stage_of(task).name;
        let is_candidate = |id: &ResultId| {
            let mut own = candidates.iter().map(|it| ResultId::of(&it.record));
            own.any(|own| own.key == id.key || own.digest == id.digest)
        };
        let locked = self.locked.get(&(stage.clone(), plan.place(task)));
        let has_locked = locked.into_iter().flatten().all(is_candidate);
        ensure!(
            has_locked && !self.unlisted.contains(stage),
            "its locked result is not in the cache, and the others may be another branch's; \
             `--remote` may have it, or choose a run with `--from`"
        );

        let Some(folder) = plan.published(task) else {
            return Ok(());
        };
        let is_not_other = |output: &Output| {
            let path = plan.pipeline.root().join(&folder).join(&output.name);
            let found = store.hash_file(&path, &output.name).ok();
            found.is_none_or(|(blob, _)| blob == output.blob())
        };
        let fits = |it: &Earlier| it.record.outputs.iter().all(is_not_other);
        ensure!(
            candidates.iter().any(fits),
            "none of its earlier results gave the files in `{}`, so they may be another branch's; \
             choose a run with `--from`",
            folder.display()
        );
        Ok(())
    }

    fn add(&mut self, stage: &str, place: &str, id: ResultId, run: &str) {
        let known = self
            .results
            .entry((stage.into(), place.into()))
            .or_default();
        if known.iter().all(|(other, _)| *other != id) {
            known.push((id, run.to_owned()));
        }
    }

    /// There are none only if the task has never run.
    pub fn results_of(&self, store: &Store, stage: &str, place: String) -> Result<Vec<Earlier>> {
        let Some(known) = self.results.get(&(stage.to_owned(), place)) else {
            return Ok(Vec::new());
        };
        let mut found = Vec::new();
        for (id, run) in known {
            if let Some(record) = store.past_record(*id)? {
                let run = run.clone();
                found.push(Earlier { run, record });
            }
        }
        ensure!(
            !found.is_empty(),
            "its earlier result is no longer in the cache"
        );
        Ok(found)
    }
}

impl Earlier {
    /// The nearest of `candidates` to `now`, and a rival if there is one: a candidate with other
    /// outputs that is not plainly further. `candidates` is not empty.
    pub fn nearest<'c>(
        candidates: &'c [Self],
        now: &Ingredients,
        edits: &mut Edits,
        store: &Store,
    ) -> Result<(&'c Self, Option<&'c Self>)> {
        let mut nearest = &candidates[0];
        for candidate in &candidates[1..] {
            if candidate.is_nearer(nearest, now, edits, store)? {
                nearest = candidate;
            }
        }
        let agrees = |it: &&Self| it.record.outputs == nearest.record.outputs;
        let (allies, others): (Vec<_>, Vec<_>) = candidates.iter().partition(agrees);
        'others: for other in others {
            for ally in &allies {
                if ally.is_nearer(other, now, edits, store)? {
                    continue 'others;
                }
            }
            return Ok((nearest, Some(other)));
        }
        Ok((nearest, None))
    }

    /// Whether it is nearer to `now` than `other` is in some ingredient, and further in none.
    ///
    /// The smaller edit is not enough, as one changed digit matters more than a new paragraph of
    /// comments. A text is nearer only if it also lies on the way from the other text to today's.
    fn is_nearer(
        &self,
        other: &Self,
        now: &Ingredients,
        edits: &mut Edits,
        store: &Store,
    ) -> Result<bool> {
        let [own, others] = [self, other].map(|it| &it.record.ingredients);
        let mut is_nearer = false;
        for change in own.changes_to(others) {
            let field = &change.field;
            let [own, others, now] = [own, others, now].map(|list| list.0.get(field));
            if others == now && own != now {
                return Ok(false);
            }
            if own == now {
                is_nearer |= others != now;
                continue;
            }
            let mut distance = |old, new| edits.distance(store, field, old, new);
            let distances = (
                distance(own, now)?,
                distance(others, now)?,
                distance(others, own)?,
            );
            // What is no text, or is not at hand, speaks for neither.
            if let (Some(own_to_now), Some(others_to_now), Some(others_to_own)) = distances {
                if own_to_now >= others_to_now || others_to_own > others_to_now {
                    return Ok(false);
                }
                is_nearer = true;
            }
        }
        Ok(is_nearer)
    }
}

impl fmt::Display for Earlier {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let provenance = &self.record.provenance;
        let moment = moment(provenance.started, &provenance.git);
        write!(f, "{} ({moment})", self.run)
    }
}
