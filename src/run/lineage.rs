//! The stages behind a task, summarised for a report.

use indexmap::{IndexMap, IndexSet};
use serde_json::json;

use super::Results;
use crate::key::Ingredients;
use crate::plan::Parameters;

/// As JSON: for each stage, its name, kind, code, task count, seconds, inputs, and the parameters that those tasks share.
pub fn summary(results: &Results, task: usize) -> String {
    let plan = results.plan;
    let behind = plan.with_ancestors([task]);
    let mut stages = Vec::new();
    for (index, stage) in plan.stages.iter().enumerate() {
        let tasks: Vec<usize> = stage.tasks.clone().filter(|&task| behind[task]).collect();
        if tasks.is_empty() {
            continue;
        }
        let jobs = tasks.iter().filter_map(|&task| match &plan.tasks[task].parameters {
            Parameters::Known(job) => Some(job.parameters.as_str()),
            Parameters::Deferred(..) => None,
        });
        let shared = shared(jobs.collect::<IndexSet<_>>().into_iter().map(Ingredients::of_parameters));
        let inputs: IndexSet<&str> = tasks
            .iter()
            .flat_map(|&task| plan.parents(task))
            .map(|parent| plan.stage_of(parent).name.as_str())
            .collect();
        stages.push(json!({
            "name": stage.name,
            "kind": plan.spec(index).kind.name,
            "code": plan.spec(index).kind.fingerprint(),
            "tasks": tasks.len(),
            "seconds": tasks.iter().filter_map(|&task| results.get(task)).map(|done| done.seconds).sum::<f64>(),
            "inputs": inputs,
            "parameters": shared,
        }));
    }
    json!(stages).to_string()
}

/// The parameters that have one value in all of `lists`.
pub fn shared(lists: impl Iterator<Item = Ingredients>) -> IndexMap<String, String> {
    let common = lists.map(|list| list.parameters()).reduce(|mut common, other| {
        common.retain(|name, value| other.get(name) == Some(value));
        common
    });
    common.unwrap_or_default()
}
