//! `respline status` and `respline why`.

use anyhow::Result;
use indexmap::IndexMap;
use respline_stage::Table;
use serde_json::json;

use super::{Global, Targets, print};
use crate::audit::{Reason, Stale, stale_tasks};
use crate::plan::Plan;
use crate::run::Results;
use crate::store::Store;

/// Of a stage's reasons, and of the lines of one reason.
const MOST_SHOWN: usize = 8;

/// Which tasks the targets need, and those of them that have no result.
fn survey(plan: &Plan, store: &Store, targets: &Targets) -> Result<(Vec<bool>, Vec<Stale>)> {
    let needed = plan.with_ancestors(
        targets
            .select(plan, store)?
            .into_iter()
            .flat_map(|target| target.tasks),
    );
    let stale = stale_tasks(
        &Results::look_up(plan, store, &needed, &|_| false)?,
        &needed,
    )?;
    Ok((needed, stale))
}

pub fn status(global: &Global, targets: &Targets) -> Result<u8> {
    let (plan, store) = (global.plan()?, global.store()?);
    let (needed, stale) = survey(&plan, &store, targets)?;
    let (mut stages, mut table) = (IndexMap::new(), Table::new());
    for stage in &plan.stages {
        let tasks = stage.tasks.clone().filter(|&task| needed[task]).count();
        let own = &stale[stale.partition_point(|stale| stale.task < stage.tasks.start)
            ..stale.partition_point(|stale| stale.task < stage.tasks.end)];
        let waiting = own
            .iter()
            .filter(|stale| stale.reason.state == "waiting")
            .count();
        let (cached, to_run) = (tasks - own.len(), own.len() - waiting);
        let reason = own
            .iter()
            .min_by_key(|stale| stale.reason.state == "waiting")
            .and_then(|stale| stale.reason.lines().into_iter().next());
        if tasks > 0 {
            stages.insert(
                &stage.name,
                json!({"cached": cached, "to_run": to_run, "waiting": waiting, "reason": reason}),
            );
        }
        if !own.is_empty() {
            let counts = [
                ("cached", cached.into()),
                ("to run", to_run.into()),
                ("may run", waiting.into()),
            ];
            table.append(Table::row(
                [("stage", stage.name.as_str().into())]
                    .into_iter()
                    .chain(counts)
                    .chain([("because", reason.into())]),
            ));
        }
    }
    let total = |count: &str| {
        stages
            .values()
            .filter_map(|stage| stage[count].as_u64())
            .sum::<u64>()
    };
    let [cached, to_run, waiting] = ["cached", "to_run", "waiting"].map(total);
    if global.json {
        print::json(
            &json!({"cached": cached, "to_run": to_run, "waiting": waiting, "stages": stages}),
        )?;
    } else if stale.is_empty() {
        print::lines([format!("all {cached} tasks are cached")])?;
    } else {
        print::aligned(&table)?;
    }
    Ok(0)
}

pub fn why(global: &Global, targets: &Targets) -> Result<u8> {
    let (plan, store) = (global.plan()?, global.store()?);
    let (_, stale) = survey(&plan, &store, targets)?;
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
        let mut groups = IndexMap::<&Reason, Vec<usize>>::new();
        stage
            .iter()
            .for_each(|stale| groups.entry(&stale.reason).or_default().push(stale.task));
        for (reason, tasks) in groups.iter().take(MOST_SHOWN) {
            lines.push(
                plan.describe(tasks[0])
                    + &if tasks.len() > 1 {
                        format!(" and {} more", tasks.len() - 1)
                    } else {
                        String::new()
                    },
            );
            lines
                .extend(print::at_most(MOST_SHOWN, reason.lines()).map(|line| format!("  {line}")));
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
