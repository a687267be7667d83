//! Runs one task, and stores what it made.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Instant, SystemTime};

use anyhow::{Result, anyhow};
use respline_stage::{Context, Inputs, Outputs};

use super::results::Prepared;
use crate::store::{Log, Provenance, Record, Shelf, Store};

pub fn compute(prepared: &Prepared, inputs: &Inputs, context: &Context) -> Result<Outputs> {
    catch_unwind(AssertUnwindSafe(|| (prepared.job.run)(inputs, context)))
        .map_err(|_| anyhow!("the stage crashed, which is a fault in respline"))?
}

/// It adds the host and the times to `provenance`.
pub fn execute(
    store: &Store,
    prepared: Prepared,
    inputs: &Inputs,
    provenance: Provenance,
    context: &Context,
) -> Result<Record> {
    let (started, clock) = (SystemTime::now(), Instant::now());
    let outputs = compute(&prepared, inputs, context);
    let provenance = Provenance {
        host: sysinfo::System::host_name().unwrap_or_default(),
        started: started
            .duration_since(SystemTime::UNIX_EPOCH)
            .map_or(0, |since| since.as_secs()),
        seconds: clock.elapsed().as_secs_f64(),
        ..provenance
    };
    let [stdout, mut stderr] = context.printed();
    stderr.extend(
        context
            .warnings()
            .iter()
            .map(|warning| format!("warning: {warning}\n")),
    );
    let mut record = Record {
        key: prepared.key,
        ingredients: prepared.ingredients,
        outputs: Vec::new(),
        log: Log { stdout, stderr },
        provenance,
    };
    match outputs {
        Ok(outputs) => {
            record.outputs = outputs
                .iter()
                .map(|(name, bytes)| store.put_blob(name, bytes))
                .collect::<Result<_>>()?;
            store.put_record(Shelf::Records, &record)?;
            Ok(record)
        }
        Err(error) => {
            record.log.stderr += &format!(
                "error: {}\n",
                format!("{error:#}").lines().next().unwrap_or_default()
            );
            // The task's own failure matters more than a failure to keep its log.
            store.put_record(Shelf::Failures, &record).ok();
            Err(error)
        }
    }
}
