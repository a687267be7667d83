//! The stages behind some tasks, summarised for a report.

use std::collections::HashMap;
use std::sync::Mutex;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use super::Results;
use crate::key::shared_parameters;
use crate::plan::{Plan, TaskId};

/// Each stage's entry, by the tasks that it covers, since many figures stand on the same ones.
#[derive(Default)]
pub struct Summaries(Mutex<HashMap<(Vec<TaskId>, Times), Value>>);

/// Whether entries have `seconds`. Those would make a report depend on clocks.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Times {
    With,
    Without,
}

impl Summaries {
    /// A list with an entry for each stage behind `tasks`, which must be done.
    pub fn of(&self, results: &Results, tasks: &[TaskId], times: Times) -> Value {
        let behind = results.plan.with_ancestors(tasks.iter().copied());
        let mut known = self.0.lock().expect("summarising cannot panic");
        let mut entries = Vec::new();
        for stage in results.plan.stages.iter() {
            let tasks = Vec::from_iter(stage.tasks.iter().filter(|&task| behind[task]));
            if !tasks.is_empty() {
                let slot = known.entry((tasks, times));
                entries.push(
                    slot.or_insert_with_key(|(tasks, _)| entry(results, tasks, times))
                        .clone(),
                );
            }
        }
        Value::from(entries)
    }
}

/// `tasks` are of one stage, and done.
fn entry(results: &Results, tasks: &[TaskId], times: Times) -> Value {
    let plan = results.plan;
    let stage = plan.stage_of(tasks[0]);
    let spec = plan.spec_of(tasks[0]);
    let parents = tasks.iter().flat_map(|&task| plan.parents(task));
    let parents = IndexSet::<_>::from_iter(parents.map(|parent| plan.tasks[parent].stage));
    let seconds = tasks.iter().map(|&task| results.done(task).seconds);
    // They were keyed before, so this cannot fail, unless the lock has stood in for their sources.
    let ingredients = |task| match results.is_taken_as_locked(task) {
        true => Some(
            results
                .store
                .record_of(results.done(task))
                .ok()??
                .ingredients,
        ),
        false => results.own_ingredients(task).ok()?,
    };
    let lists = with_distinct_jobs(plan, tasks).filter_map(ingredients);
    let mut written = stage.written.clone();
    written.extend(
        spec.command
            .iter()
            .map(|command| ("cmd".to_owned(), command.script.clone())),
    );
    json!({
        "name": stage.name,
        "kind": spec.kind.name,
        "code": spec.kind.code(),
        "tasks": tasks.len(),
        "accepted": tasks.iter().filter(|&&task| results.done(task).is_accepted).count(),
        "seconds": (times == Times::With).then(|| seconds.sum::<f64>()),
        "inputs": Vec::from_iter(parents.iter().map(|&parent| &plan.stages[parent].name)),
        "parameters": shared_parameters(lists),
        "written": written,
        "axes": values_of_axes(plan, tasks),
    })
}

/// Leaves out tasks that share their parameters with an earlier one.
fn with_distinct_jobs(plan: &Plan, tasks: &[TaskId]) -> impl Iterator<Item = TaskId> {
    let by_job = tasks.iter().filter_map(|&task| {
        let job = plan.tasks[task].parameters.job()?;
        Some((std::ptr::from_ref(job), task))
    });
    IndexMap::<_, _>::from_iter(by_job).into_values()
}

fn values_of_axes<'a>(plan: &'a Plan, tasks: &[TaskId]) -> IndexMap<&'a str, Vec<String>> {
    let values = |index: usize| {
        let labels = tasks.iter().map(|&task| &plan.tasks[task].labels[index]);
        let distinct = IndexSet::<_>::from_iter(labels);
        Vec::from_iter(distinct.into_iter().map(ToString::to_string))
    };
    let axes = plan.stage_of(tasks[0]).axes.iter().enumerate();
    axes.map(|(index, axis)| (axis.name.as_str(), values(index)))
        .collect()
}
