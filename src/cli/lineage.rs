//! `respline lineage`.

use anyhow::Result;
use indexmap::IndexMap;
use respline_stage::Cell;
use serde_json::{Value, json};

use super::{Global, OneTarget, print};
use crate::clock::utc;
use crate::key::shared_parameters;
use crate::plan::{Plan, TaskId};
use crate::results::Results;
use crate::store::Record;

pub fn lineage(global: &Global, target: &OneTarget) -> Result<u8> {
    let (plan, store) = (global.plan()?, global.store()?);
    let target = target.select(plan, &store)?;
    let results = Results::require(plan, &store, &target.tasks)?;
    let known = results.known().map(|(task, _)| task);
    let records: Vec<(TaskId, Record)> = known
        .map(|task| Ok((task, results.record(task)?)))
        .collect::<Result<_>>()?;
    if global.json {
        let tasks: Vec<_> = records
            .iter()
            .map(|(task, record)| as_json(plan, *task, record))
            .collect();
        print::json(&json!({"tasks": tasks}))?;
        return Ok(0);
    }
    let mut lines = Vec::new();
    for stage in records
        .chunk_by(|a, b| plan.tasks[a.0].stage == plan.tasks[b.0].stage)
        .rev()
    {
        let (first, kind) = (stage[0].0, plan.spec_of(stage[0].0).kind);
        let shared = shared_parameters(stage.iter().map(|(_, record)| record.ingredients.clone()));
        lines.push(format!(
            "{} ({}, code {})",
            plan.stage_of(first).name,
            kind.name,
            &kind.fingerprint()[..12]
        ));
        lines.extend((!shared.is_empty()).then(|| format!("  with {}", listed(&shared))));
        for (task, record) in stage {
            let (labels, provenance) = (plan.axes(*task), &record.provenance);
            let mut own = record.ingredients.parameters();
            own.retain(|name, value| {
                !shared.contains_key(name)
                    && labels.get(name).is_none_or(|label| {
                        serde_json::to_string(label).ok().as_ref() != Some(value)
                    })
            });
            let seconds = Cell::from(provenance.seconds).rounded(2);
            lines.push(format!(
                "  {}  {}  {seconds} s on {} at {}",
                record.key.short(),
                plan.describe(*task),
                provenance.host,
                utc(provenance.started)
            ));
            lines.extend((!own.is_empty()).then(|| format!("      with {}", listed(&own))));
            let inputs = record.ingredients.inputs().map(|(name, digest)| {
                format!("{} = {}", name.trim_start_matches("inputs."), &digest[..12])
            });
            let inputs: Vec<_> = print::at_most(3, inputs.collect()).collect();
            lines.extend((!inputs.is_empty()).then(|| format!("      from {}", inputs.join(", "))));
        }
    }
    print::lines(lines)?;
    Ok(0)
}

fn listed(parameters: &IndexMap<String, String>) -> String {
    let set = parameters
        .iter()
        .filter(|(_, value)| !["null", "[]", "{}"].contains(&value.as_str()));
    set.map(|(name, value)| format!("{name}: {}", crate::key::abridged(value)))
        .collect::<Vec<_>>()
        .join(", ")
}

fn as_json(plan: &Plan, task: TaskId, record: &Record) -> Value {
    let parameters = record
        .ingredients
        .parameters()
        .into_iter()
        .map(|(name, value)| (name, serde_json::from_str(&value).unwrap_or(Value::Null)));
    let inputs: IndexMap<_, _> = record
        .ingredients
        .inputs()
        .map(|(name, digest)| (&name["inputs.".len()..], digest))
        .collect();
    json!({
        "stage": plan.stage_of(task).name,
        "axes": plan.axes(task),
        "key": record.key,
        "kind": record.ingredients.0.get("kind"),
        "code": record.ingredients.0.get("code"),
        "parameters": parameters.collect::<serde_json::Map<_, _>>(),
        "inputs": inputs,
        "outputs": record.outputs,
        "host": record.provenance.host,
        "compiler": record.provenance.compiler,
        "started": utc(record.provenance.started),
        "seconds": record.provenance.seconds,
    })
}
