//! The stages behind a task, summarised for a report.

use std::collections::HashMap;
use std::sync::Mutex;

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::Results;
use crate::key::shared_parameters;
use crate::plan::TaskId;

/// Each stage's entry, by the tasks that it covers, since many figures stand on the same ones.
#[derive(Default)]
pub struct Summaries(Mutex<HashMap<Vec<TaskId>, Value>>);

impl Summaries {
    /// As JSON: for each stage, its name, kind, code, task count, how many of those were
    /// accepted, seconds, inputs, and the
    /// parameters that those tasks share. `task` must be done.
    pub fn of(&self, results: &Results, task: TaskId) -> String {
        let behind = results.plan.with_ancestors([task]);
        let mut known = self.0.lock().expect("summarising cannot panic");
        let mut entries = Vec::new();
        for stage in results.plan.stages.iter() {
            let tasks = Vec::from_iter(stage.tasks.iter().filter(|&task| behind[task]));
            if !tasks.is_empty() {
                let slot = known.entry(tasks);
                entries.push(
                    slot.or_insert_with_key(|tasks| entry(results, tasks))
                        .clone(),
                );
            }
        }
        Value::from(entries).to_string()
    }
}

/// `tasks` are of one stage, and done.
fn entry(results: &Results, tasks: &[TaskId]) -> Value {
    let plan = results.plan;
    let kind = plan.spec_of(tasks[0]).kind;
    let parents = tasks.iter().flat_map(|&task| plan.parents(task));
    let inputs = IndexSet::<_>::from_iter(parents.map(|parent| &plan.stage_of(parent).name));
    let seconds: f64 = tasks.iter().map(|&task| results.done(task).seconds).sum();
    // They were keyed before, so this cannot fail.
    let lists = tasks
        .iter()
        .filter_map(|&task| results.own_ingredients(task).ok()?);
    json!({
        "name": plan.stage_of(tasks[0]).name,
        "kind": kind.name,
        "code": kind.fingerprint(),
        "tasks": tasks.len(),
        "accepted": tasks.iter().filter(|&&task| results.done(task).is_accepted).count(),
        "seconds": seconds,
        "inputs": inputs,
        "parameters": shared_parameters(lists),
    })
}
