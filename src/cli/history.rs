//! `respline history`.

use anyhow::Result;
use clap::Args;
use respline_table::Table;
use serde_json::json;

use super::{Global, print, say};
use crate::audit::{RunSummary, StageChange};
use crate::label::at_most;

/// Of a run's stages, and of a stage's causes.
const MOST_SHOWN: usize = 3;

#[derive(Args)]
pub struct History {
    /// Only the runs that changed this stage
    stage: Option<String>,
    /// How many runs to list
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
    limit: usize,
}

impl History {
    pub fn run(self, global: &Global) -> Result<u8> {
        let history = global.project()?.history()?;
        let mut runs = Vec::new();
        for run in history.runs() {
            let mut run = run?;
            if let Some(name) = &self.stage {
                run.changed.retain(|change| {
                    change.stage == *name || change.stage.ends_with(&format!("/{name}"))
                });
                if run.changed.is_empty() {
                    continue;
                }
            }
            if runs.len() == self.limit {
                say(&format!(
                    "these are the latest {} runs; `-n` lists more",
                    self.limit
                ));
                break;
            }
            runs.push(run);
        }
        if global.json {
            print::json(&json!({"runs": runs}))?;
        } else if runs.is_empty() {
            say(&match &self.stage {
                Some(name) => format!("no run in the cache has changed a stage called `{name}`"),
                None => "the cache has no run of this project".to_owned(),
            });
        } else {
            print::aligned(&table(&runs))?;
        }
        Ok(0)
    }
}

fn table(runs: &[RunSummary]) -> Table {
    let commit = |run: &RunSummary| run.git.as_ref().map(ToString::to_string);
    let changed = |run: &RunSummary| match run.changed.is_empty() {
        true => "no task: it published files, or `--force` gave other outputs".to_owned(),
        false => at_most(MOST_SHOWN, run.changed.iter().map(describe)).join(", "),
    };
    Table::new()
        .with("run", runs.iter().map(|run| run.run.as_str()))
        .with("time", runs.iter().map(|run| run.time.as_str()))
        .with("commit", runs.iter().map(commit))
        .with("changed", runs.iter().map(changed))
}

/// As in `sweep (12 changed: files."train.py")`.
fn describe(change: &StageChange) -> String {
    let counts = [
        (change.added, "new"),
        (change.removed, "gone"),
        (
            change.changed,
            if change.accepted {
                "accepted"
            } else {
                "changed"
            },
        ),
    ];
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    let mut text = Vec::from_iter(counts.map(|(count, what)| format!("{count} {what}"))).join(", ");
    if !change.causes.is_empty() {
        let causes = change
            .causes
            .iter()
            .map(|it| it.trim_start_matches("with."));
        text += &format!(": {}", at_most(MOST_SHOWN, causes).join(", "));
    }
    format!("{} ({text})", change.stage)
}
