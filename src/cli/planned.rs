//! `respline lineage` for a target that has not run here: its tasks as the pipeline describes them.

use anyhow::Result;
use serde_json::{Value, json};

use super::lineage::{listed, parameters_as_json};
use super::{Global, print, say};
use crate::audit::{Project, Query, Survey};
use crate::plan::TaskId;
use crate::results::Results;

pub fn lineage(global: &Global, project: &Project, query: &Query) -> Result<u8> {
    let Survey {
        needed, results, ..
    } = project.survey(query)?;
    let (plan, tasks) = (results.plan, Vec::from_iter(needed.members()));
    say(&format!(
        "{} of these {} tasks have not run here, so this is what the pipeline describes",
        tasks.len() - results.known().count(),
        tasks.len()
    ));
    if global.json {
        let tasks = Vec::from_iter(tasks.iter().map(|&task| as_json(&results, task)));
        print::json(&json!({"planned": true, "tasks": tasks}))?;
        return Ok(0);
    }
    let by_stage = tasks.chunk_by(|&a, &b| plan.tasks[a].stage == plan.tasks[b].stage);
    print::lines(
        by_stage
            .rev()
            .flat_map(|tasks| stage_lines(&results, tasks)),
    )?;
    Ok(0)
}

fn stage_lines(results: &Results, tasks: &[TaskId]) -> Vec<String> {
    let plan = results.plan;
    let stage = plan.stage_of(tasks[0]);
    let kind = plan.spec_of(tasks[0]).kind;
    let heading = format!("{} ({}, code {:.12})", stage.name, kind.name, kind.code());
    let mut lines = vec![heading];
    lines.extend(listed("  with", &stage.written));
    for &task in tasks {
        // A key rests on the inputs' contents.
        let key = results.key(task).map_or("-".repeat(12), |key| key.short());
        let state = match results.get(task) {
            Some(_) => "cached",
            None => "not run",
        };
        lines.push(format!("  {key}  {}  {state}", plan.describe(task)));
    }
    lines
}

fn as_json(results: &Results, task: TaskId) -> Value {
    let plan = results.plan;
    let kind = plan.spec_of(task).kind;
    let ingredients = results.own_ingredients(task).ok().flatten();
    json!({
        "stage": plan.stage_of(task).name,
        "axes": plan.axes(task),
        "key": results.key(task),
        "kind": kind.name,
        "code": kind.code(),
        "parameters": ingredients.as_ref().map(parameters_as_json),
        "cached": results.get(task).is_some(),
    })
}
