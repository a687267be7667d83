//! `respline list`.

use anyhow::Result;
use respline_stage::Table;
use serde_json::json;

use super::{Global, print};
use crate::plan::Stage;

pub fn list(global: &Global) -> Result<u8> {
    let plan = global.plan()?;
    let stages = || {
        plan.stages
            .ids()
            .map(|id| (&plan.stages[id], plan.spec(id)))
    };
    if global.json {
        let rows = stages().map(|(stage, spec)| {
            json!({
                "name": stage.name,
                "kind": spec.kind.name,
                "tasks": count(stage),
                "axes": stage.axes.iter().map(|axis| &axis.name).collect::<Vec<_>>(),
                "title": spec.title,
                "publish": stage.publish,
                "volatile": stage.volatile,
            })
        });
        print::json(&rows.collect::<Vec<_>>())?;
    } else {
        let table = Table::new()
            .with("target", stages().map(|(stage, _)| stage.name.as_str()))
            .with("kind", stages().map(|(_, spec)| spec.kind.name))
            .with("tasks", stages().map(|(stage, _)| count(stage)))
            .with("title", stages().map(|(_, spec)| spec.title.as_deref()));
        print::aligned(&table)?;
    }
    Ok(0)
}

/// `None` while a list is still to decide it.
fn count(stage: &Stage) -> Option<usize> {
    (!stage.is_open).then(|| stage.tasks.len())
}
