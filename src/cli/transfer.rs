//! `respline push` and `respline pull`.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use clap::Args;
use indicatif::HumanBytes;
use rayon::prelude::*;
use serde_json::json;

use super::{FAILED, Global, Targets, print, say};
use crate::clock::utc;
use crate::label::printable;
use crate::monitor::Meter;
use crate::plan::TaskId;
use crate::problem::Problem;
use crate::results::Results;
use crate::run::record_only;
use crate::store::{Blob, Damaged, Offer, Output, Remote, Traffic};

const MOST_SHOWN: usize = 10;

#[derive(Args)]
pub struct Push {
    #[command(flatten)]
    targets: Targets,
    /// Upload blobs even if the remote has them, which repairs damaged ones
    #[arg(long)]
    force: bool,
    /// Where the remote has another result for a task, put yours in its place
    #[arg(long)]
    replace: bool,
}

#[derive(Args)]
pub struct Pull {
    #[command(flatten)]
    targets: Targets,
    /// Also fetch the outputs of every task behind the targets, and not only their records
    #[arg(long)]
    lineage: bool,
}

fn no_remote() -> Problem {
    Problem::new("`--remote` is needed")
        .hint("give a folder, `s3://bucket/folder`, or to pull also a URL or an archive")
}

/// What a push has done so far.
#[derive(Default)]
struct Pushed {
    records: usize,
    blobs: HashSet<Blob>,
    /// The tasks that were left out, as their outputs are not in the cache.
    lacking: usize,
    /// A line for each task that the remote keeps another result of.
    clashes: Vec<String>,
}

impl Push {
    pub fn run(self, global: &Global) -> Result<u8> {
        let store = Arc::new(global.local_store()?);
        let plan = global.plan_from(|| Ok(store.clone()))?;
        let needed = self.targets.needed(plan, &store)?;
        let remote = global.open_remote(true)?.ok_or_else(no_remote)?;
        let results = Results::look_up(plan, &store, &needed)?;
        let by_key: HashMap<_, _> = results
            .known()
            .map(|(task, done)| (done.key, task))
            .collect();
        ensure!(
            !by_key.is_empty(),
            "there is no result to push; `respline run` makes them"
        );
        let pushed = Mutex::default();
        let files = by_key
            .values()
            .map(|&task| 1 + results.done(task).outputs.len());
        let meter = store.monitor.count("pushing", files.sum());
        by_key
            .par_iter()
            .try_for_each(|(_, &task)| self.push_task(&results, &remote, task, &pushed, &meter))?;
        drop(meter);

        let Pushed {
            records,
            blobs,
            lacking,
            mut clashes,
        } = pushed.into_inner()?;
        let bytes = blobs.iter().map(|blob| blob.size).sum();
        let missing = needed.members().count() - results.known().count();
        let (blobs, size, name) = (blobs.len(), HumanBytes(bytes), remote.name);
        say(&format!(
            "pushed {records} records and {blobs} blobs ({size}) to {name}"
        ));
        results.mention_accepted();
        if missing > 0 {
            say(&format!("warning: {missing} tasks have no result to push"));
        }
        if lacking > 0 {
            say(&format!(
                "error: {lacking} tasks were left out, as the cache lacks their outputs; pull or \
                 run them first"
            ));
        }
        if !clashes.is_empty() {
            clashes.sort();
            say(
                "error: the remote keeps the other results that it had for these tasks; `--replace` puts yours in their place",
            );
            print::at_most(MOST_SHOWN, clashes.clone())
                .for_each(|line| say(&format!("  {}", printable(&line))));
        }
        if global.json {
            let missing = missing + lacking;
            print::json(
                &json!({"records": records, "blobs": blobs, "bytes": bytes, "missing": missing, "accepted": results.accepted().len(), "clashes": clashes.len()}),
            )?;
        }
        Ok(if lacking + clashes.len() > 0 {
            FAILED
        } else {
            0
        })
    }

    /// Blobs go up before their record, so whatever a broken push leaves can be used.
    fn push_task(
        &self,
        results: &Results,
        remote: &Remote,
        task: TaskId,
        pushed: &Mutex<Pushed>,
        meter: &Meter,
    ) -> Result<()> {
        let pushed = || pushed.lock().expect("counting cannot panic");
        let push_blob = |output: &Output| -> Result<()> {
            meter.advance(1)?;
            if results.store.push_blob(remote, output, self.force)? {
                pushed().blobs.insert(output.blob());
            }
            Ok(())
        };
        let record = results.record(task)?;
        let logs = results.store.logs_at_hand(&record);
        let files = Vec::from_iter(record.outputs.iter().chain(logs));
        match files.into_par_iter().try_for_each(push_blob) {
            Err(error) if error.is::<Damaged>() => pushed().lacking += 1,
            Err(error) => return Err(error),
            Ok(()) => match results.store.push_record(remote, &record, self.replace)? {
                Offer::Taken => pushed().records += 1,
                Offer::Known => {}
                Offer::Clashes(theirs) => pushed().clashes.push(format!(
                    "{}, made on {} at {}",
                    results.plan.describe(task),
                    theirs.host,
                    utc(theirs.started)
                )),
            },
        }
        Ok(meter.advance(1)?)
    }
}

impl Pull {
    pub fn run(self, global: &Global) -> Result<u8> {
        global.remote.as_ref().ok_or_else(no_remote)?;
        let (plan, store) = (global.plan()?, global.store()?);
        let mut tasks = self.targets.select(plan, &store)?;
        let needed = plan.with_ancestors(tasks.iter().copied());
        if self.lineage {
            tasks = needed.members().collect();
        }
        let results = Results::look_up(plan, &store, &needed)?;
        let lacking = results.fetch(&tasks)?.len();
        let missing = lacking
            + tasks
                .iter()
                .filter(|&&task| results.get(task).is_none())
                .count();
        let found = tasks.len() - missing;
        record_only(&results)?;
        results.mention_accepted();
        let Traffic { blobs, bytes } = store.downloaded();
        say(&format!(
            "pulled {blobs} blobs ({}); {found} of {} tasks are now cached",
            HumanBytes(bytes),
            tasks.len()
        ));
        if global.json {
            print::json(
                &json!({"cached": found, "missing": missing, "blobs": blobs, "bytes": bytes}),
            )?;
        }
        // With no target, it takes whatever the remote has.
        if found == 0 || lacking > 0 || (missing > 0 && !self.targets.names.is_empty()) {
            say(
                "error: the remote lacks results for this pipeline and this build of respline; \
                 `respline run` makes them",
            );
            return Ok(FAILED);
        }
        Ok(0)
    }
}
