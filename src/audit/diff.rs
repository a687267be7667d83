//! How two runs, or two tasks, differ.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use anyhow::{Context, Result};
use serde::Serialize;

use super::changes::{FileChange, Side, compare_outputs};
use crate::hash::Hash;
use crate::key::Change;
use crate::label::describe_task;
use crate::plan::{Plan, TaskSet};
use crate::store::{Keys, Output, Record, Store};

#[derive(Serialize)]
pub struct Difference {
    pub task: String,
    #[serde(skip)]
    pub stage: String,
    pub state: Presence,
    pub changes: Vec<Change>,
    pub outputs: Vec<FileChange>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Presence {
    Added,
    Removed,
    Changed,
}

/// The tasks whose keys differ between an old and a new run. With `only`, those of its stages.
pub fn between_runs(
    plan: &Plan,
    store: &Store,
    runs: [&Keys; 2],
    only: Option<&TaskSet>,
) -> Result<Vec<Difference>> {
    let mut order = HashMap::new();
    for (position, stage) in plan.stages.iter().enumerate() {
        if only.is_none_or(|only| stage.tasks.iter().any(|task| only[task])) {
            order.insert(stage.name.as_str(), position);
        }
    }
    let mut tasks = BTreeMap::<_, [Option<Hash>; 2]>::new();
    for (side, keys) in runs.into_iter().enumerate() {
        for (stage, axes, key) in keys.iter() {
            let position = order.get(stage);
            if only.is_none() || position.is_some() {
                tasks.entry((position, stage, axes)).or_default()[side] = Some(key);
            }
        }
    }
    let mut differences = Vec::new();
    for ((_, stage, axes), keys) in tasks.into_iter().filter(|(_, [old, new])| old != new) {
        let (state, (changes, outputs)) = match keys {
            [Some(old), Some(new)] => {
                let [old, new] = [record(store, old)?, record(store, new)?];
                (Presence::Changed, compare(store, &old, &new)?)
            }
            [Some(_), None] => (Presence::Removed, Default::default()),
            [None, _] => (Presence::Added, Default::default()),
        };
        differences.push(Difference {
            task: describe_task(stage, axes),
            stage: stage.to_owned(),
            state,
            changes,
            outputs,
        });
    }
    Ok(differences)
}

/// The two tasks, then each pair of tasks behind them that gave them different inputs.
pub fn between_tasks(store: &Store, keys: [Hash; 2]) -> Result<Vec<Difference>> {
    let mut pairs = VecDeque::from([keys]);
    let mut seen = HashSet::new();
    let mut differences = Vec::new();
    while let Some([old, new]) = pairs.pop_front() {
        if old == new || !seen.insert([old, new]) {
            continue;
        }
        let [old, new] = [record(store, old)?, record(store, new)?];
        // `gc` may have removed a parent.
        let is_kept = |pair: &[Hash; 2]| pair.iter().all(|&key| record(store, key).is_ok());
        pairs.extend(differing_parents(&old, &new).into_iter().filter(is_kept));
        let mut names = vec![old.provenance.describe(), new.provenance.describe()];
        names.dedup();
        let (changes, outputs) = compare(store, &old, &new)?;
        differences.push(Difference {
            task: names.join(" -> "),
            stage: new.provenance.stage,
            state: Presence::Changed,
            changes,
            outputs,
        });
    }
    Ok(differences)
}

/// The keys of the two records' parents, wherever those gave different outputs at one input.
fn differing_parents(old: &Record, new: &Record) -> Vec<[Hash; 2]> {
    let [old, new] = [old, new].map(|record| {
        let inputs = record.ingredients.inputs().zip(&record.provenance.parents);
        inputs.map(|((name, digest), &key)| (name, (digest, key)))
    });
    let new: HashMap<_, _> = new.collect();
    let pairs = old.filter_map(|(name, (digest, key))| {
        let &(new_digest, new_key) = new.get(name)?;
        (new_digest != digest).then_some([key, new_key])
    });
    pairs.collect()
}

fn compare(store: &Store, old: &Record, new: &Record) -> Result<(Vec<Change>, Vec<FileChange>)> {
    let read = &|output: &Output| store.read_blob(output.blob());
    let [before, after] = [old, new].map(|record| Side {
        outputs: &record.outputs,
        read,
    });
    Ok((
        old.ingredients.changes_to(&new.ingredients),
        compare_outputs(&before, &after)?,
    ))
}

fn record(store: &Store, key: Hash) -> Result<Record> {
    let done = store.lookup(key)?;
    let record = done
        .map(|done| store.record_of(&done))
        .transpose()?
        .flatten();
    record.with_context(|| format!("the result {} is no longer in the cache", key.short()))
}
