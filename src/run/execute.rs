//! Runs one task, and stores what it made.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Instant, SystemTime};

use anyhow::{Result, anyhow};
use respline_stage::Context;

use super::results::{Prepared, Results};
use crate::store::{Log, Provenance, Record};

pub fn execute(results: &Results, task: usize, prepared: Prepared, context: &Context) -> Result<Record> {
    let (started, clock) = (SystemTime::now(), Instant::now());
    let inputs = results.inputs(task);
    let outputs = catch_unwind(AssertUnwindSafe(|| (prepared.job.run)(&inputs, context)));
    let outputs = outputs.map_err(|_| anyhow!("the stage crashed, which is a fault in respline"))??;
    let provenance = Provenance {
        stage: results.plan.stage_of(task).name.clone(),
        axes: results.plan.labels(task).into_iter().collect(),
        host: sysinfo::System::host_name().unwrap_or_default(),
        started: started.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_secs()),
        seconds: clock.elapsed().as_secs_f64(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
    };
    let record = Record {
        key: prepared.key,
        ingredients: prepared.ingredients,
        outputs: outputs.iter().map(|(name, bytes)| results.store.put_blob(name, bytes)).collect::<Result<_>>()?,
        log: Log {
            stderr: context.warnings().iter().map(|warning| format!("warning: {warning}\n")).collect(),
            ..Log::default()
        },
        provenance,
    };
    results.store.put_record(&record)?;
    Ok(record)
}
