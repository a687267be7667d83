//! How two runs, or two tasks, differ.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use anyhow::{Context, Result};
use indexmap::IndexSet;
use serde::Serialize;

use super::changes::{FileChange, Side, compare_outputs};
use super::edits::{Edit, Edits};
use crate::key::Change;
use crate::label::describe_task;
use crate::store::{Graph, Output, Record, ResultId, Store};

#[derive(Serialize)]
pub struct Difference {
    pub task: String,
    #[serde(skip)]
    pub stage: String,
    pub state: Presence,
    pub changes: Vec<Change>,
    /// Each is given only for the first task that it reached.
    pub edits: Vec<Edit>,
    pub outputs: Vec<FileChange>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Presence {
    Added,
    Removed,
    Changed,
}

/// The stages to compare, by name and in order.
pub enum Stages {
    /// These, and before them any others that the runs have.
    All(IndexSet<String>),
    Only(IndexSet<String>),
}

/// The tasks whose results differ between an old and a new run.
pub fn between_runs(store: &Store, runs: [&Graph; 2], stages: &Stages) -> Result<Vec<Difference>> {
    let (Stages::All(order) | Stages::Only(order)) = stages;
    let mut tasks = BTreeMap::<_, [Option<ResultId>; 2]>::new();
    for (side, graph) in runs.into_iter().enumerate() {
        for node in graph.nodes.iter().filter(|node| !node.superseded) {
            let position = order.get_index_of(&node.stage);
            if matches!(stages, Stages::All(_)) || position.is_some() {
                tasks
                    .entry((position, &node.stage, node.place()))
                    .or_default()[side] = Some(node.id());
            }
        }
    }
    let mut differences = Vec::new();
    let mut edits = Edits::default();
    for ((_, stage, axes), results) in tasks {
        let mut difference = Difference::new(stage, describe_task(stage, &axes));
        match results {
            [Some(old), Some(new)] if old.may_be(new) => continue,
            [Some(old), Some(new)] => {
                difference.compare(
                    store,
                    &record(store, old)?,
                    &record(store, new)?,
                    &mut edits,
                )?;
            }
            [Some(_), None] => difference.state = Presence::Removed,
            [None, _] => difference.state = Presence::Added,
        }
        differences.push(difference);
    }
    Ok(differences)
}

/// The two tasks, then each pair of tasks behind them that gave them different inputs.
pub fn between_tasks(store: &Store, results: [ResultId; 2]) -> Result<Vec<Difference>> {
    let mut pairs = VecDeque::from([results]);
    let mut seen = HashSet::new();
    let mut edits = Edits::default();
    let mut differences = Vec::new();
    while let Some([old, new]) = pairs.pop_front() {
        if old.may_be(new) || !seen.insert([old, new]) {
            continue;
        }
        let [old, new] = [record(store, old)?, record(store, new)?];
        // `gc` may have removed a parent.
        let is_kept = |pair: &[ResultId; 2]| pair.iter().all(|&id| record(store, id).is_ok());
        pairs.extend(differing_parents(&old, &new).into_iter().filter(is_kept));
        let mut names = vec![old.provenance.describe(), new.provenance.describe()];
        names.dedup();
        let mut difference = Difference::new(&new.provenance.stage, names.join(" -> "));
        difference.compare(store, &old, &new, &mut edits)?;
        differences.push(difference);
    }
    Ok(differences)
}

/// The two records' parents, wherever those gave different outputs at one input.
fn differing_parents(old: &Record, new: &Record) -> Vec<[ResultId; 2]> {
    let [old, new] = [old, new].map(|record| {
        let inputs = record.ingredients.inputs().zip(&record.provenance.parents);
        inputs.map(|((name, received), &key)| {
            // A command that chooses an output has the digest of only a part of the result.
            let is_whole = !record.is_command() || !record.ingredients.has_chosen_output(name);
            let digest = received.parse().ok().filter(|_| is_whole);
            (name, (received, ResultId { key, digest }))
        })
    });
    let new: HashMap<_, _> = new.collect();
    let pairs = old.filter_map(|(name, (old_received, old))| {
        let &(new_received, new) = new.get(name)?;
        (new_received != old_received).then_some([old, new])
    });
    pairs.collect()
}

impl Difference {
    fn new(stage: &str, task: String) -> Self {
        Self {
            task,
            stage: stage.to_owned(),
            state: Presence::Changed,
            changes: Vec::new(),
            edits: Vec::new(),
            outputs: Vec::new(),
        }
    }

    fn compare(
        &mut self,
        store: &Store,
        old: &Record,
        new: &Record,
        edits: &mut Edits,
    ) -> Result<()> {
        let read = &|output: &Output| store.read_blob(output.blob());
        let [before, after] = [old, new].map(|record| Side {
            outputs: &record.outputs,
            read,
        });
        self.changes = old.ingredients.changes_to(&new.ingredients);
        self.edits = edits.between(store, old, new)?;
        self.outputs = compare_outputs(&before, &after)?;
        Ok(())
    }
}

fn record(store: &Store, id: ResultId) -> Result<Record> {
    let record = store.past_record(id)?;
    record.with_context(|| format!("the result {} is no longer in the cache", id.key.short()))
}
