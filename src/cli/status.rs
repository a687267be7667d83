//! `respline status` and `respline why`.

use anyhow::Result;
use indexmap::IndexMap;
use respline_table::Table;
use serde::Serialize;
use serde_json::json;

use super::terminal::duration;
use super::{Global, Targets, print};
use crate::audit::{Reason, Stale, State, stale_tasks};
use crate::clock;
use crate::label::at_most;
use crate::plan::{Plan, TaskId, TaskSet};
use crate::results::Results;
use crate::store::Runner;

/// Of a stage's reasons, and of the lines of one reason.
const MOST_SHOWN: usize = 8;

/// Which tasks the targets need, and those of them that have no result.
fn survey(global: &Global, plan: &Plan, targets: &Targets) -> Result<(TaskSet, Vec<Stale>)> {
    let store = global.store()?;
    let needed = targets.needed(plan, &store)?;
    let results = Results::look_up(plan, &store, &needed)?;
    results.repeat_warnings();
    results.mention_accepted();
    let stale = stale_tasks(&results, &needed)?;
    Ok((needed, stale))
}

#[derive(Default, Serialize)]
struct Tally {
    cached: usize,
    to_run: usize,
    waiting: usize,
    /// These two are among those to run.
    running: usize,
    failed: usize,
    /// The first of the most urgent.
    reason: Option<String>,
    #[serde(skip)]
    urgency: Option<u8>,
}

fn urgency(state: State) -> u8 {
    match state {
        State::Waiting | State::Open => 0,
        State::New | State::Changed | State::Lost | State::Running | State::Broken => 1,
        State::Paused => 2,
        State::Failed => 3,
    }
}

pub fn status(global: &Global, targets: &Targets) -> Result<u8> {
    let plan = global.plan()?;
    let (needed, stale) = survey(global, plan, targets)?;
    let mut stages = IndexMap::<&str, Tally>::new();
    for task in needed.members() {
        stages.entry(&plan.stage_of(task).name).or_default().cached += 1;
    }
    for Stale { task, reason } in &stale {
        let tally = &mut stages[plan.stage_of(*task).name.as_str()];
        let is_waiting = matches!(reason.state, State::Waiting | State::Open);
        if Some(urgency(reason.state)) > tally.urgency {
            tally.urgency = Some(urgency(reason.state));
            tally.reason = reason.lines().into_iter().next();
        }
        tally.cached -= 1;
        tally.waiting += usize::from(is_waiting);
        tally.to_run += usize::from(!is_waiting);
        tally.running += usize::from(reason.state == State::Running);
        tally.failed += usize::from(reason.state == State::Failed);
    }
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
    let plan = global.plan()?;
    let (_, stale) = survey(global, plan, targets)?;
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
