//! `respline push` and `respline pull`.

use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use indicatif::HumanBytes;
use serde_json::json;

use super::export::say_left_out;
use super::targets::Past;
use super::{FAILED, Global, Targets, print, say};
use crate::audit::{Pulled, Pushed, Pushing, pull};
use crate::label::{at_most, printable};
use crate::problem::Problem;
use crate::store::Traffic;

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
    /// Also send the files that the tasks read, raw data included
    #[arg(long)]
    sources: bool,
    #[command(flatten)]
    past: Past,
}

#[derive(Args)]
pub struct Pull {
    #[command(flatten)]
    targets: Targets,
    /// Also fetch the outputs of every task behind the targets, and not only their records
    #[arg(long)]
    lineage: bool,
    #[command(flatten)]
    past: Past,
}

fn no_remote() -> Problem {
    Problem::new("`--remote` is needed")
        .hint("give a folder, `s3://bucket/folder`, or to pull also a URL or an archive")
}

impl Push {
    pub fn run(self, global: &Global) -> Result<u8> {
        let name = global.remote.as_ref().ok_or_else(no_remote)?;
        let pushing = Pushing {
            force: self.force,
            replace: self.replace,
            sources: self.sources,
        };
        let project = global.project_with(Arc::new(global.local_store()?));
        let open = || Ok(global.open_remote(true)?.ok_or_else(no_remote)?);
        let Pushed {
            records,
            blobs,
            unmade,
            lacking,
            accepted,
            clashes,
            left_out,
        } = pushing.run(&project, &self.past.of(self.targets.query()), open)?;
        let bytes = blobs.iter().map(|blob| blob.size).sum();
        let (blobs, size) = (blobs.len(), HumanBytes(bytes));
        say(&format!(
            "pushed {records} records and {blobs} blobs ({size}) to {name}"
        ));
        say_left_out(&left_out);
        if unmade > 0 {
            say(&format!("warning: {unmade} tasks have no result to push"));
        }
        if lacking > 0 {
            say(&format!(
                "error: {lacking} tasks were left out, as the cache lacks their outputs; pull or \
                 run them first"
            ));
        }
        if !clashes.is_empty() {
            say(
                "error: the remote keeps the other results that it had for these tasks; `--replace` puts yours in their place",
            );
            print::indented(at_most(MOST_SHOWN, &clashes)).for_each(|line| say(&printable(&line)));
        }
        let (missing, clashes) = (unmade + lacking, clashes.len());
        if global.json {
            print::json(
                &json!({"records": records, "blobs": blobs, "bytes": bytes, "missing": missing, "accepted": accepted, "clashes": clashes, "left_out": left_out}),
            )?;
        }
        Ok(if lacking + clashes > 0 { FAILED } else { 0 })
    }
}

impl Pull {
    pub fn run(self, global: &Global) -> Result<u8> {
        global.remote.as_ref().ok_or_else(no_remote)?;
        let project = global.project()?;
        let Pulled {
            cached,
            missing,
            has_succeeded,
        } = pull(&project, &self.past.of(self.targets.query()), self.lineage)?;
        let Traffic { blobs, bytes } = project.store.downloaded();
        let (size, total) = (HumanBytes(bytes), cached + missing);
        say(&format!(
            "pulled {blobs} blobs ({size}); {cached} of {total} tasks are now cached"
        ));
        if global.json {
            print::json(
                &json!({"cached": cached, "missing": missing, "blobs": blobs, "bytes": bytes}),
            )?;
        }
        if has_succeeded {
            return Ok(0);
        }
        say(
            "error: the remote lacks results for this pipeline and this build of respline; \
             `respline run` makes them, and `--at @lock` or `--at @archive` takes those of another",
        );
        Ok(FAILED)
    }
}
