//! How two runs, or two tasks, differ.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use anyhow::{Context, Result};
use indexmap::IndexSet;
use serde::Serialize;

use super::changes::{FileChange, Side, compare_outputs};
use super::edits::{Edit, Edits, causes};
use super::finder::Finder;
use super::{Need, Project, Query};
use crate::key::Change;
use crate::label::describe_task;
use crate::problem::Problem;
use crate::store::{Graph, Output, Record, ResultId, Store};

#[derive(Serialize)]
pub struct Difference {
    pub task: String,
    #[serde(skip)]
    pub stage: String,
    pub state: Presence,
    pub changes: Vec<Change>,
    /// Each is given for the first task whose outputs it changed, and the first that it left alone.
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
enum Stages {
    /// These, and before them any others that the runs have.
    All(IndexSet<String>),
    Only(IndexSet<String>),
}

/// `sides` are two runs or two tasks. With one target, or nothing, the latest two runs are meant.
pub fn differences(project: &Project, sides: &[String]) -> Result<Vec<Difference>> {
    let finder = Finder::new(project);
    let is_run = |side: &String| side.starts_with('@');
    let [old, new] = match sides {
        [run] if is_run(run) => [run, "@0"],
        [] | [_] => ["@1", "@0"],
        [old, new, ..] if is_run(old) && is_run(new) => [old.as_str(), new],
        [old, new, ..] => {
            let results = [one_result(project, old)?, one_result(project, new)?];
            return between_tasks(&finder, results);
        }
    };
    let stages = match sides {
        [target] if !is_run(target) => Stages::Only(stages_behind(project, target)?),
        // The pipeline only gives the order, so it need not load.
        _ => {
            let stages = project.plan().into_iter().flat_map(|it| it.stages.iter());
            Stages::All(stages.map(|stage| stage.name.clone()).collect())
        }
    };
    let [old, new] = [project.snapshot(old)?, project.snapshot(new)?];
    between_runs(&finder, [old.graph()?, new.graph()?], &stages)
}

fn stages_behind(project: &Project, target: &str) -> Result<IndexSet<String>> {
    let query = Query::parse(target);
    if let Ok(plan) = project.plan()
        && let Ok(tasks) = query.tasks(plan, &project.store)
    {
        let behind = plan.with_ancestors(tasks);
        let names = behind.members().map(|it| plan.stage_of(it).name.clone());
        return Ok(names.collect());
    }
    let nodes = project.select(&query, Need::Result)?.graph.nodes;
    Ok(nodes.into_iter().map(|node| node.stage).collect())
}

fn one_result(project: &Project, name: &str) -> Result<ResultId> {
    let selection = project.select(&Query::parse(name), Need::Result)?;
    let [node] = selection.nodes()[..] else {
        let message = format!("`{name}` is {} tasks, not one", selection.chosen.len());
        let hint = "give all its axes, as in `network:width=10,seed=0`";
        return Err(Problem::new(message).hint(hint).into());
    };
    Ok(node.id())
}

/// The tasks whose results differ between an old and a new run.
fn between_runs(finder: &Finder, runs: [&Graph; 2], stages: &Stages) -> Result<Vec<Difference>> {
    let store = &finder.project.store;
    let (Stages::All(order) | Stages::Only(order)) = stages;
    let mut tasks = BTreeMap::<_, [Option<ResultId>; 2]>::new();
    for (side, graph) in runs.into_iter().enumerate() {
        for node in graph.current() {
            let position = order.get_index_of(&node.stage);
            if matches!(stages, Stages::All(_)) || position.is_some() {
                tasks
                    .entry((position, &node.stage, node.place()))
                    .or_default()[side] = Some(node.id());
            }
        }
    }
    let mut differences = Vec::new();
    let mut edits = Default::default();
    for ((_, stage, axes), results) in tasks {
        let mut difference = Difference::new(stage, describe_task(stage, &axes));
        match results {
            [Some(old), Some(new)] if old.may_be(new) => continue,
            [Some(old), Some(new)] => {
                difference.compare(
                    finder,
                    &record(store, old)?,
                    &record(store, new)?,
                    &mut edits,
                )?;
                // Only files that it never read have changed.
                if difference.changes.is_empty() && difference.outputs.is_empty() {
                    continue;
                }
            }
            [Some(_), None] => difference.state = Presence::Removed,
            [None, _] => difference.state = Presence::Added,
        }
        differences.push(difference);
    }
    Ok(differences)
}

/// The two tasks, then each pair of tasks behind them that gave them different inputs.
fn between_tasks(finder: &Finder, results: [ResultId; 2]) -> Result<Vec<Difference>> {
    let store = &finder.project.store;
    let mut pairs = VecDeque::from([results]);
    let mut seen = HashSet::new();
    let mut edits = Default::default();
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
        difference.compare(finder, &old, &new, &mut edits)?;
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
        finder: &Finder,
        old: &Record,
        new: &Record,
        edits: &mut [Edits; 2],
    ) -> Result<()> {
        let store = &finder.project.store;
        let read = &|output: &Output| store.read_blob(output.blob());
        let [before, after] = [old, new].map(|record| Side {
            outputs: &record.outputs,
            read,
        });
        self.changes = causes(store, old, new)?;
        self.outputs = compare_outputs(&before, &after)?;
        let edits = &mut edits[usize::from(self.outputs.is_empty())];
        self.edits = edits.between(finder, [old, new], &self.changes)?;
        Ok(())
    }
}

fn record(store: &Store, id: ResultId) -> Result<Record> {
    let record = store.past_record(id)?;
    record.with_context(|| {
        format!(
            "the result {} is not in the cache; `--remote` may have it",
            id.key.short()
        )
    })
}
