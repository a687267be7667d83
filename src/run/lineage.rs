//! The stages behind a task, summarised for a report.

use std::collections::HashMap;
use std::sync::Mutex;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use super::Results;
use crate::key::Ingredients;
use crate::plan::Parameters;

/// Each stage's entry, by the tasks that it covers, since many figures stand on the same ones.
#[derive(Default)]
pub struct Summaries(Mutex<HashMap<Vec<usize>, Value>>);

impl Summaries {
    /// As JSON: for each stage, its name, kind, code, task count, seconds, inputs, and the parameters that those tasks
    /// share. `task` must be done.
    pub fn of(&self, results: &Results, task: usize) -> String {
        let behind = results.plan.with_ancestors([task]);
        let mut known = self.0.lock().expect("summarising cannot panic");
        let groups = results
            .plan
            .stages
            .iter()
            .map(|stage| stage.tasks.clone().filter(|&task| behind[task]).collect());
        let entries = groups
            .filter(|tasks: &Vec<usize>| !tasks.is_empty())
            .map(|tasks| {
                known
                    .entry(tasks)
                    .or_insert_with_key(|tasks| entry(results, tasks))
                    .clone()
            });
        entries.collect::<Value>().to_string()
    }
}

/// `tasks` are of one stage.
fn entry(results: &Results, tasks: &[usize]) -> Value {
    let plan = results.plan;
    let kind = plan.spec(plan.tasks[tasks[0]].stage).kind;
    let jobs = tasks
        .iter()
        .filter_map(|&task| match &plan.tasks[task].parameters {
            Parameters::Known(job) => Some(job.parameters.as_str()),
            Parameters::Deferred(..) => None,
        });
    let inputs: IndexSet<&str> = tasks
        .iter()
        .flat_map(|&task| plan.parents(task))
        .map(|parent| plan.stage_of(parent).name.as_str())
        .collect();
    json!({
        "name": plan.stage_of(tasks[0]).name,
        "kind": kind.name,
        "code": kind.fingerprint(),
        "tasks": tasks.len(),
        "seconds": tasks.iter().filter_map(|&task| results.get(task)).map(|done| done.seconds).sum::<f64>(),
        "inputs": inputs,
        "parameters": shared(jobs.collect::<IndexSet<_>>().into_iter().map(Ingredients::of_parameters)),
    })
}

/// The parameters that have one value in all of `lists`.
pub fn shared(lists: impl Iterator<Item = Ingredients>) -> IndexMap<String, String> {
    let common = lists
        .map(|list| list.parameters())
        .reduce(|mut common, other| {
            common.retain(|name, value| other.get(name) == Some(value));
            common
        });
    common.unwrap_or_default()
}
