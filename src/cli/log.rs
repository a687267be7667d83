//! `respline log`.

use anyhow::{Result, bail};
use serde_json::json;

use super::{Global, OneTarget, print};
use crate::plan::TaskId;
use crate::results::Results;
use crate::store::Shelf;

pub fn log(global: &Global, target: &OneTarget) -> Result<u8> {
    let (plan, store) = (global.plan()?, global.store()?);
    let target = target.select(plan, &store)?;
    let needed = plan.with_ancestors(target.tasks.iter().copied());
    let results = Results::look_up(plan, &store, &needed)?;
    let mut logs = Vec::new();
    for &task in target.tasks.iter().filter(|&&task| results.is_ready(task)) {
        let failed = results.get(task).is_none();
        let record = if failed {
            store.record(Shelf::Failures, results.prepare(task)?.key)?
        } else {
            Some(results.record(task)?)
        };
        logs.extend(record.map(|record| (task, failed, record.log)));
    }
    if logs.is_empty() {
        bail!(
            "`{}` has not run as it now stands, so it has no log",
            plan.stages[target.stage].name
        );
    }
    if global.json {
        let item = |(task, failed, log): &(TaskId, bool, _)| {
            let task = json!({
                "stage": plan.stage_of(*task).name,
                "axes": plan.axes(*task),
                "failed": failed,
            });
            print::merged(task, json!(log))
        };
        print::json(&logs.iter().map(item).collect::<Vec<_>>())?;
        return Ok(0);
    }
    let mut lines = Vec::new();
    for (task, failed, log) in &logs {
        for stream in respline_stage::Stream::BOTH {
            let mut bytes = Vec::new();
            store.copy_log(log, stream, 0, &mut bytes)?;
            if stream == respline_stage::Stream::Stderr {
                bytes.extend(log.remarks.bytes());
            }
            if !bytes.is_empty() {
                let failed = if *failed { ", failed" } else { "" };
                lines.push(format!(
                    "--- {}{failed}: {}",
                    plan.describe(*task),
                    stream.name()
                ));
                lines.extend(String::from_utf8_lossy(&bytes).lines().map(str::to_owned));
            }
        }
    }
    if lines.is_empty() {
        super::say("nothing was printed");
    }
    print::lines(lines)?;
    Ok(0)
}
