//! `respline lineage`.

use anyhow::Result;
use indexmap::IndexMap;
use respline_stage::Cell;
use serde_json::{Map, Value, json};

use super::{Global, Subject, planned, print};
use crate::audit::{Need, Read};
use crate::clock::utc;
use crate::hash::Hash;
use crate::key::{Ingredients, abridged, shared_parameters};
use crate::label::at_most;
use crate::results::NoResult;
use crate::store::{Node, Record, moment};

/// Of a task's inputs.
const MOST_SHOWN: usize = 3;
/// Of each kind of thing that a command read. JSON has all.
const MOST_READS_SHOWN: usize = 6;

type Parameters = IndexMap<String, String>;

pub fn lineage(global: &Global, subject: &Subject) -> Result<u8> {
    let (project, query) = (global.project_to_read()?, subject.query());
    let selection = match project.select_stage(&query, Need::Result) {
        Err(error) if error.is::<NoResult>() => return planned::lineage(global, &project, &query),
        selection => selection?,
    };
    let nodes = selection.lineage().into_iter();
    let tasks: Vec<(&Node, Record)> = nodes
        .map(|node| Ok((node, selection.record(node)?)))
        .collect::<Result<_>>()?;
    let root = project
        .plan()
        .map(|plan| plan.pipeline.identity().with_file_name(""));
    let root = root.unwrap_or_default();
    let read = |record: &Record| Read::of(record, &project.store, &root);
    if global.json {
        let as_json = |(node, record): &(&Node, Record)| Ok(as_json(node, record, read(record)?));
        let tasks: Vec<_> = tasks.iter().map(as_json).collect::<Result<_>>()?;
        print::json(&json!({"tasks": tasks}))?;
        return Ok(0);
    }
    // A past run may hold a stage's tasks from before and after an upgrade.
    let mut stages = IndexMap::<_, Vec<_>>::new();
    for task @ (node, record) in &tasks {
        let [kind, code] = ["kind", "code"].map(|name| ingredient(record, name));
        let heading = format!("{} ({kind}, code {code:.12})", node.stage);
        stages
            .entry((heading, environment(record)))
            .or_default()
            .push(task);
    }
    let mut lines = Vec::new();
    for ((heading, environment), tasks) in stages.into_iter().rev() {
        let shared = shared_parameters(tasks.iter().map(|(_, record)| record.ingredients.clone()));
        lines.push(heading);
        lines.extend(listed("  with", &shared));
        lines.extend(environment);
        for (node, record) in tasks {
            lines.extend(task_lines(node, record, &shared));
            lines.extend(read(record)?.into_iter().flat_map(read_lines));
        }
    }
    print::lines(lines)?;
    Ok(0)
}

fn task_lines(node: &Node, record: &Record, shared: &Parameters) -> Vec<String> {
    let provenance = &record.provenance;
    let seconds = Cell::from(provenance.seconds).rounded(2);
    let mut lines = vec![format!(
        "  {}  {}  {seconds} s on {} at {}",
        record.key.short(),
        node.describe(),
        provenance.host,
        moment(provenance.started, &provenance.git)
    )];
    if let Some(mark) = &record.accepted {
        let reason = mark.reason.as_ref().map(|reason| format!(" ({reason})"));
        lines.push(format!(
            "      accepted at {}{}, and computed as {}, before {}",
            utc(mark.time),
            reason.unwrap_or_default(),
            mark.from.short(),
            mark.changes.join("; ")
        ));
    }
    let warnings = record.log.warnings().into_iter();
    lines.extend(warnings.map(|warning| format!("      warning: {warning}")));
    let mut own = record.ingredients.parameters();
    own.retain(|name, value| {
        let label = node.axes.get(name).map(|label| json!(label).to_string());
        !shared.contains_key(name) && label.as_ref() != Some(value)
    });
    lines.extend(listed("      with", &own));
    let inputs = inputs(record).into_iter();
    let inputs = inputs.map(|(name, digest)| format!("{name} = {digest:.12}"));
    let inputs = at_most(MOST_SHOWN, inputs);
    lines.extend((!inputs.is_empty()).then(|| format!("      from {}", inputs.join(", "))));
    lines
}

fn read_lines(read: Read) -> Vec<String> {
    let programs = read.programs.values().cloned().collect();
    let elsewhere = read
        .elsewhere
        .into_iter()
        .filter(|path| !read.programs.values().any(|it| it == path));
    let lists = [
        ("read", read.files),
        ("read by real path", read.project),
        ("ran", programs),
        ("read elsewhere", elsewhere.collect()),
    ];
    let mut lines = Vec::new();
    for (start, names) in lists.into_iter().filter(|(_, names)| !names.is_empty()) {
        let names = at_most(MOST_READS_SHOWN, names);
        lines.push(format!("      {start} {}", names.join(", ")));
    }
    let unseen = |why| format!("      not watched in full, so all its `files` count: {why}");
    lines.extend(read.not_watched.map(unseen));
    let earlier = |key: Hash| {
        format!(
            "      computed as {}, before edits to files that it never read",
            key.short()
        )
    };
    lines.extend(read.computed_as.map(earlier));
    lines
}

pub fn listed(start: &str, parameters: &Parameters) -> Option<String> {
    let set = parameters
        .iter()
        .filter(|(_, value)| !["null", "[]", "{}"].contains(&value.as_str()));
    let items = Vec::from_iter(set.map(|(name, value)| format!("{name}: {}", abridged(value))));
    (!parameters.is_empty()).then(|| format!("{start} {}", items.join(", ")))
}

fn environment(record: &Record) -> Option<String> {
    let pins = record.ingredients.pins();
    let versions = pins.filter_map(|(name, value)| match name {
        "python" => Some(format!("python {value}")),
        _ => Some(format!("{} {value}", name.strip_prefix("packages.")?)),
    });
    let tools = record.ingredients.versions();
    let tools = tools.map(|(_, printed)| abridged(printed.lines().next().unwrap_or_default()));
    let versions = Vec::from_iter(versions.chain(tools));
    (!versions.is_empty()).then(|| format!("  environment {}", versions.join(", ")))
}

fn ingredient<'a>(record: &'a Record, name: &str) -> &'a str {
    record.ingredients.0.get(name).map_or("", String::as_str)
}

fn inputs(record: &Record) -> IndexMap<&str, &String> {
    let inputs = record.ingredients.inputs();
    inputs
        .map(|(name, digest)| (&name["inputs.".len()..], digest))
        .collect()
}

pub fn parameters_as_json(ingredients: &Ingredients) -> Map<String, Value> {
    let parse = |(name, value): (String, String)| {
        (name, serde_json::from_str(&value).unwrap_or(Value::Null))
    };
    ingredients.parameters().into_iter().map(parse).collect()
}

fn as_json(node: &Node, record: &Record, read: Option<Read>) -> Value {
    json!({
        "stage": node.stage,
        "axes": node.axes,
        "key": record.key,
        "kind": ingredient(record, "kind"),
        "code": ingredient(record, "code"),
        "parameters": parameters_as_json(&record.ingredients),
        "environment": record.ingredients.pins().collect::<IndexMap<_, _>>(),
        "versions": record.ingredients.versions().collect::<IndexMap<_, _>>(),
        "inputs": inputs(record),
        "read": read,
        "outputs": record.outputs,
        "warnings": record.log.warnings(),
        "host": record.provenance.host,
        "compiler": record.provenance.compiler,
        "git": record.provenance.git,
        "accepted": record.accepted.as_ref().map(|mark| print::merged(json!(mark), json!({"time": utc(mark.time)}))),
        "started": utc(record.provenance.started),
        "seconds": record.provenance.seconds,
    })
}
