//! `respline status` and `respline why`.

use anyhow::Result;
use indexmap::IndexMap;
use respline_table::Table;
use serde_json::json;

use super::terminal::duration;
use super::{Global, Targets, print};
use crate::audit::{Reason, Stale, Survey, Tally, stale_tasks};
use crate::clock;
use crate::label::at_most;
use crate::plan::{Plan, TaskId, TaskSet};
use crate::store::Runner;

/// Of a stage's reasons, and of the lines of one reason.
const MOST_SHOWN: usize = 8;

/// The plan, which of its tasks the targets need, and those of them that have no result.
fn survey(global: &Global, targets: &Targets) -> Result<(&'static Plan, TaskSet, Vec<Stale>)> {
    let project = global.project()?;
    let Survey {
        needed, results, ..
    } = project.survey(&targets.query())?;
    results.repeat_warnings();
    results.mention_accepted();
    let stale = stale_tasks(&results, &needed)?;
    Ok((project.plan()?, needed, stale))
}

pub fn status(global: &Global, targets: &Targets) -> Result<u8> {
    let (plan, needed, stale) = survey(global, targets)?;
    let mut stages = Tally::by_stage(plan, &needed, &stale);
    let total = |count: fn(&Tally) -> usize| stages.values().map(count).sum::<usize>();
    let cached = total(|tally| tally.cached);
    if global.json {
        print::json(&json!({
            "cached": cached,
            "to_run": total(|tally| tally.to_run),
            "waiting": total(|tally| tally.waiting),
            "running": total(|tally| tally.running),
            "failed": total(|tally| tally.failed),
            "stages": stages,
        }))?;
    } else if stale.is_empty() {
        print::lines([format!("all {cached} tasks are cached")])?;
    } else {
        stages.retain(|_, tally| tally.to_run + tally.waiting > 0);
        print::aligned(&table(&stages))?;
        print::lines(stale.iter().filter_map(|stale| running(plan, stale)))?;
    }
    Ok(0)
}

fn table(stages: &IndexMap<&str, Tally>) -> Table {
    let counts = |count: fn(&Tally) -> usize| Vec::from_iter(stages.values().map(count));
    let mut table = Table::new()
        .with("stage", stages.keys().copied())
        .with("cached", counts(|tally| tally.cached))
        .with("to run", counts(|tally| tally.to_run))
        .with("may run", counts(|tally| tally.waiting));
    let seldom = [
        ("running", counts(|tally| tally.running)),
        ("failed", counts(|tally| tally.failed)),
    ];
    for (name, counts) in seldom {
        if counts.iter().any(|&count| count > 0) {
            table = table.with(name, counts);
        }
    }
    table.with(
        "because",
        stages.values().map(|tally| tally.reason.as_deref()),
    )
}

fn running(plan: &Plan, stale: &Stale) -> Option<String> {
    let Runner { host, started, .. } = stale.reason.runner.as_ref()?;
    let time = duration(clock::now().saturating_sub(*started) as f64);
    Some(format!(
        "{} has been running on {host} for {time}",
        plan.describe(stale.task)
    ))
}

pub fn why(global: &Global, targets: &Targets) -> Result<u8> {
    let (plan, _, stale) = survey(global, targets)?;
    if global.json {
        let item = |Stale { task, reason }: &Stale| {
            print::merged(
                json!({"stage": plan.stage_of(*task).name, "axes": plan.axes(*task)}),
                json!(reason),
            )
        };
        print::json(&json!({"tasks": stale.iter().map(item).collect::<Vec<_>>()}))?;
        return Ok(0);
    }
    let mut lines = if stale.is_empty() {
        vec!["nothing would run: every task is cached".to_owned()]
    } else {
        Vec::new()
    };
    for stage in stale.chunk_by(|a, b| plan.tasks[a.task].stage == plan.tasks[b.task].stage) {
        let mut groups = IndexMap::<&Reason, Vec<TaskId>>::new();
        stage
            .iter()
            .for_each(|stale| groups.entry(&stale.reason).or_default().push(stale.task));
        for (reason, tasks) in groups.iter().take(MOST_SHOWN) {
            lines.push(print::tasks(plan, tasks));
            lines.extend(print::indented(at_most(MOST_SHOWN, reason.lines())));
        }
        let rest: usize = groups.values().skip(MOST_SHOWN).map(Vec::len).sum();
        lines.extend((rest > 0).then(|| {
            format!(
                "and {rest} more tasks of {}, which `--json` lists",
                plan.stage_of(stage[0].task).name
            )
        }));
    }
    print::lines(lines)?;
    Ok(0)
}
