//! `respline list`.

use anyhow::Result;
use indexmap::IndexMap;
use rayon::prelude::*;
use respline_table::Table;
use serde_json::json;

use super::run::cores;
use super::terminal::duration;
use super::{Global, print};
use crate::plan::{Plan, Stage};
use crate::results::Expected;
use crate::store::Graph;

pub fn list(global: &Global) -> Result<u8> {
    if !global.file.exists()
        && global.remote.is_some()
        && let Some(archive) = global.project_to_read()?.store.read_archive()?
    {
        return list_archive(global, &archive.graph);
    }
    let plan = global.plan()?;
    let stages = || {
        plan.stages
            .ids()
            .map(|id| (&plan.stages[id], plan.spec(id)))
    };
    let expected = Expected::new(plan);
    let all = Vec::from_iter(plan.stages.iter());
    let times: Vec<_> = all
        .par_iter()
        .map(|stage| Time::of(plan, stage, &expected))
        .collect();
    if global.json {
        let rows = stages().zip(&times).map(|((stage, spec), time)| {
            json!({
                "name": stage.name,
                "kind": spec.kind.name,
                "tasks": count(stage),
                "axes": stage.axes.iter().map(|axis| &axis.name).collect::<Vec<_>>(),
                "title": spec.title,
                "publish": stage.publish,
                "volatile": stage.depends_on_clocks,
                "seconds": time.as_ref().map(|time| time.seconds),
                "measured": time.as_ref().is_some_and(|time| time.is_measured),
            })
        });
        print::json(&rows.collect::<Vec<_>>())?;
    } else {
        let table = Table::new()
            .with("target", stages().map(|(stage, _)| stage.name.as_str()))
            .with("kind", stages().map(|(_, spec)| spec.kind.name))
            .with("tasks", stages().map(|(stage, _)| count(stage)))
            .with(
                "time",
                times
                    .iter()
                    .map(|time| time.as_ref().map(Time::on_this_machine)),
            )
            .with("title", stages().map(|(_, spec)| spec.title.as_deref()));
        print::aligned(&table)?;
    }
    Ok(0)
}

fn list_archive(global: &Global, graph: &Graph) -> Result<u8> {
    let mut stages = IndexMap::<&str, usize>::new();
    for node in graph.current() {
        *stages.entry(&node.stage).or_default() += 1;
    }
    if global.json {
        let row = |(name, tasks)| json!({"name": name, "tasks": tasks});
        print::json(&Vec::from_iter(stages.into_iter().map(row)))?;
    } else {
        let table = Table::new().with("target", stages.keys().copied());
        print::aligned(&table.with("tasks", stages.values().copied()))?;
    }
    Ok(0)
}

/// `None` while a list is still to decide it.
fn count(stage: &Stage) -> Option<usize> {
    (!stage.is_open).then(|| stage.tasks.len())
}

/// What a target takes from an empty cache, with all behind it.
struct Time {
    /// On one core.
    seconds: f64,
    /// Whether the lock file has the times, or some are the stages' own estimates.
    is_measured: bool,
}

impl Time {
    fn of(plan: &Plan, stage: &Stage, expected: &Expected) -> Option<Self> {
        count(stage)?;
        let needed = plan.with_ancestors(stage.tasks.iter());
        Some(Self {
            seconds: needed
                .members()
                .map(|task| expected.seconds(task))
                .sum::<Option<_>>()?,
            is_measured: needed.members().all(|task| expected.is_measured(task)),
        })
    }

    fn on_this_machine(&self) -> String {
        let mark = if self.is_measured { "" } else { "~" };
        let seconds = self.seconds / cores() as f64;
        format!("{mark}{}", duration(seconds.max(0.1)))
    }
}
