//! `respline push` and `respline pull`.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail};
use clap::Args;
use indicatif::HumanBytes;
use rayon::prelude::*;
use serde_json::json;

use super::{FAILED, Global, Targets, print, say};
use crate::problem::Problem;
use crate::run::Results;
use crate::store::{Damaged, Hash, Output};

#[derive(Args)]
pub struct Push {
    #[command(flatten)]
    targets: Targets,
    /// Upload blobs even if the remote has them, which repairs damaged ones
    #[arg(long)]
    force: bool,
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

impl Push {
    pub fn run(self, global: &Global) -> Result<u8> {
        let (plan, store) = (global.plan()?, global.local_store()?);
        let needed = plan.with_ancestors(
            self.targets
                .select(&plan, &store)?
                .into_iter()
                .flat_map(|target| target.tasks),
        );
        let remote = global.remote(true)?.ok_or_else(no_remote)?;
        let results = Results::look_up(&plan, &store, &needed, &|_| false)?;
        let tasks: HashMap<Hash, usize> = (0..needed.len())
            .filter_map(|task| Some((results.get(task)?.key, task)))
            .collect();
        if tasks.is_empty() {
            bail!("there is no result to push; `respline run` makes them");
        }
        // Each task goes up by itself, blobs first, so whatever a broken push leaves can be used.
        let push = |&task: &usize| -> Result<Option<(bool, Vec<Output>)>> {
            let (record, mut sent) = (results.record(task)?, Vec::new());
            for output in &record.outputs {
                match store.push_blob(&remote, output, self.force) {
                    Err(error) if error.is::<Damaged>() => return Ok(None),
                    pushed => sent.extend(pushed?.then(|| output.clone())),
                }
            }
            Ok(Some((store.push_record(&remote, &record)?, sent)))
        };
        let pushed: Vec<_> = tasks
            .par_iter()
            .map(|(_, task)| push(task))
            .collect::<Result<_>>()?;
        let blobs: HashSet<_> = pushed
            .iter()
            .flatten()
            .flat_map(|(_, sent)| sent)
            .map(|blob| (blob.hash, blob.size))
            .collect();
        let (records, bytes) = (
            pushed.iter().flatten().filter(|(sent, _)| *sent).count(),
            blobs.iter().map(|blob| blob.1).sum(),
        );
        let lacking = pushed.iter().filter(|task| task.is_none()).count();
        let missing = (0..needed.len())
            .filter(|&task| needed[task] && results.get(task).is_none())
            .count();
        say(&format!(
            "pushed {records} records and {} blobs ({}) to {}",
            blobs.len(),
            HumanBytes(bytes),
            remote.name
        ));
        if missing > 0 {
            say(&format!("warning: {missing} tasks have no result to push"));
        }
        if lacking > 0 {
            say(&format!(
                "error: {lacking} tasks were left out, as the cache lacks their outputs; pull or run them first"
            ));
        }
        if global.json {
            print::json(
                &json!({"records": records, "blobs": blobs.len(), "bytes": bytes, "missing": missing + lacking}),
            )?;
        }
        Ok(if lacking > 0 { FAILED } else { 0 })
    }
}

impl Pull {
    pub fn run(self, global: &Global) -> Result<u8> {
        global.remote.as_ref().ok_or_else(no_remote)?;
        let (plan, store) = (global.plan()?, global.store()?);
        let mut tasks: Vec<usize> = self
            .targets
            .select(&plan, &store)?
            .into_iter()
            .flat_map(|target| target.tasks)
            .collect();
        let needed = plan.with_ancestors(tasks.iter().copied());
        if self.lineage {
            tasks = (0..needed.len()).filter(|&task| needed[task]).collect();
        }
        let results = Results::look_up(&plan, &store, &needed, &|_| false)?;
        let lacking = results.fetch(&tasks)?;
        let missing = lacking
            + tasks
                .iter()
                .filter(|&&task| results.get(task).is_none())
                .count();
        let ([blobs, bytes], found) = (store.downloaded(), tasks.len() - missing);
        crate::run::conclude(&results, false)?;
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
        let failed = found == 0 || lacking > 0 || (missing > 0 && !self.targets.names.is_empty());
        if failed {
            say(
                "error: the remote lacks results for this pipeline and this build of respline; `respline run` makes them",
            );
        }
        Ok(if failed { FAILED } else { 0 })
    }
}
