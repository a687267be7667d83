//! Files a task's last result under its new key, after an edit that a person says cannot matter.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use crate::clock;
use crate::key::Change;
use crate::plan::{Parameters, Plan, TaskId, TaskSet};
use crate::results::Results;
use crate::store::{Accepted, Keys, Provenance, Record, Shelf};

/// Returns the tasks among `targets` that it has accepted, with their marks. If one cannot be,
/// none is. A task that has never run is left to run.
pub fn accept(
    results: &Results,
    targets: &TaskSet,
    reason: Option<&str>,
) -> Result<Vec<(TaskId, Accepted)>> {
    let (plan, store) = (results.plan, results.store);
    let journal = store.journal(&results.variant(), 0)?;
    let last_keys = journal.map(|journal| journal.keys).unwrap_or_default();
    let mut records = HashMap::new();
    let mut accepted = Vec::new();
    for task in plan.with_ancestors(targets.members()).members() {
        // What has been accepted upstream may have made it a hit.
        if results.get(task).is_none() {
            results.find(task)?;
        }
        if !targets[task] || results.get(task).is_some() {
            continue;
        }
        let refusal = || format!("{} cannot be accepted, so nothing was", plan.describe(task));
        let Some(record) = carried_over(results, task, &last_keys, reason).with_context(refusal)?
        else {
            continue;
        };
        let first = records.entry(record.key).or_insert_with(|| record.clone());
        ensure!(
            first.outputs == record.outputs,
            "{}: it is now the same task as another, and their last results differ",
            refusal()
        );
        accepted.extend(record.accepted.clone().map(|mark| (task, mark)));
        results.set(task, Arc::new(record.into()));
    }
    for record in records.values() {
        store.put_record(Shelf::Records, record)?;
    }
    Ok(accepted)
}

fn carried_over(
    results: &Results,
    task: TaskId,
    last_keys: &Keys,
    reason: Option<&str>,
) -> Result<Option<Record>> {
    let (plan, store) = (results.plan, results.store);
    let stage = plan.stage_of(task);
    let last_key = last_keys.get(&stage.name, &plan.place(task));
    if last_key.is_none() && !stage.is_open {
        return Ok(None);
    }
    if let Some(parent) = plan
        .parents(task)
        .find(|&parent| results.get(parent).is_none())
    {
        bail!(
            "its input `{}` has no result; run or accept that first",
            plan.stage_of(parent).name
        );
    }
    let Some(last_key) = last_key.filter(|_| !stage.is_open) else {
        bail!("its tasks are not known");
    };
    let last = store.lookup(last_key)?.map(|done| store.record_of(&done));
    let last = last
        .transpose()?
        .flatten()
        .context("its last result is no longer in the cache")?;
    let prepared = results.prepare(task)?;
    let changes = last.ingredients.changes_to(&prepared.ingredients);
    if let Some(change) = changes
        .iter()
        .find(|change| change.is_input() || is_cell(plan, task, change))
    {
        bail!("its last result was made from other inputs ({change})");
    }
    for output in &last.outputs {
        store.fetch(output.blob())?;
    }
    let earlier = last.accepted.iter().flat_map(|mark| mark.changes.clone());
    let mark = Accepted {
        from: last.accepted.as_ref().map_or(last.key, |mark| mark.from),
        time: clock::now(),
        changes: earlier
            .chain(changes.iter().map(Change::to_string))
            .collect(),
        reason: reason.map(str::to_owned),
    };
    let now = results.provenance(task);
    Ok(Some(Record {
        key: prepared.key,
        ingredients: prepared.ingredients,
        sources: results.sources(task, &prepared.job)?.keep(store)?,
        // The host, the time and the commit stay those of the run that made the outputs.
        provenance: Provenance {
            parents: now.parents,
            consulted: now.consulted,
            ..last.provenance
        },
        accepted: Some(mark),
        ..last
    }))
}

/// Whether `change` is in a parameter that comes from an input, as `$port.column`.
fn is_cell(plan: &Plan, task: TaskId, change: &Change) -> bool {
    let Parameters::Deferred(node, _) = &plan.tasks[task].parameters else {
        return false;
    };
    let entries = node.entries().unwrap_or_default().iter();
    let mut from_inputs = entries.filter(|entry| entry.value.references().next().is_some());
    from_inputs.any(|entry| {
        let field = match plan.spec_of(task).command {
            Some(_) => format!("with.variables.{}", entry.name.replace('-', "_")),
            None => format!("with.{}", entry.name),
        };
        change.field == field || change.field.starts_with(&(field + "."))
    })
}
