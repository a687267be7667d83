//! `respline show`.

use anyhow::{Context, Result};
use clap::Args;

use super::{FAILED, Global, Subject, print, say};
use crate::audit::{Selection, State, stale_tasks};
use crate::label::printable;
use crate::plan::TaskId;
use crate::problem::Problem;
use crate::results::Results;

const MOST_ROWS: usize = 200;

#[derive(Args)]
pub struct Show {
    #[command(flatten)]
    subject: Subject,
    /// Print all rows as CSV, at full precision
    #[arg(long)]
    csv: bool,
    /// Show this table of the stage, and not its main one
    #[arg(long, value_name = "TABLE")]
    output: Option<String>,
}

impl Show {
    pub fn run(self, global: &Global) -> Result<u8> {
        if self.csv && global.json {
            return Err(Problem::new("choose one of `--csv` and `--json`").into());
        }
        let mut failed = Vec::new();
        let selection = self.subject.select_with(global, |plan| {
            let store = global.store()?;
            let tasks = self.subject.target.select(plan, &store)?.tasks;
            let results =
                Results::look_up(plan, &store, &plan.with_ancestors(tasks.iter().copied()))?;
            let (done, missing): (Vec<_>, Vec<_>) =
                tasks.iter().partition(|&&task| results.get(task).is_some());
            if !missing.is_empty() && (done.is_empty() || !are_failures(&results, &missing)?) {
                results.insist_on(&tasks)?;
            }
            failed = missing.iter().map(|&task| plan.describe(task)).collect();
            Ok(Selection::of(&results, &done))
        })?;
        let results = selection.results(&selection.nodes())?;
        let input = selection.gather(&results, self.output)?;
        let table = if global.json || self.csv {
            input.table()
        } else {
            // One more shows that there are more.
            input.first_rows(MOST_ROWS + 1)
        };
        let name = selection.stage();
        let table = table.with_context(|| format!("cannot show `{name}`"))?;
        for warning in input.warnings() {
            say(&format!("warning: `{name}`: {}", printable(&warning)));
        }
        if global.json {
            print::json_rows(&table)?;
        } else if self.csv {
            print::bytes(&table.to_guarded_csv()?)?;
        } else {
            print::aligned(&table.head(MOST_ROWS))?;
            if table.len() > MOST_ROWS {
                say(&format!(
                    "these are the first {MOST_ROWS} rows; `--csv` prints all"
                ));
            }
        }
        if failed.is_empty() {
            return Ok(0);
        }
        let count = failed.len();
        let tasks = Vec::from_iter(print::at_most(3, failed)).join(", ");
        say(&format!(
            "note: after a failure, {count} tasks have no rows here: {tasks}"
        ));
        // A script must not take the table for a whole one.
        Ok(FAILED)
    }
}

/// Whether a failure, here or upstream, explains why `missing` have no result.
fn are_failures(results: &Results, missing: &[TaskId]) -> Result<bool> {
    let needed = results.plan.with_ancestors(missing.iter().copied());
    let stale = stale_tasks(results, &needed)?;
    Ok(stale
        .iter()
        .any(|stale| stale.reason.state == State::Failed))
}
