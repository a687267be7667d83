//! `respline show`.

use anyhow::{Context, Result};
use clap::Args;
use respline_table::prelude::*;

use super::{FAILED, Global, Subject, print, say};
use crate::audit::Need;
use crate::label::{at_most, printable};
use crate::problem::Problem;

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
        let selection = global
            .project_to_read()?
            .select_stage(&self.subject.query(), Need::ResultOrFailure)?;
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
        let failed = &selection.failed;
        if failed.is_empty() {
            return Ok(0);
        }
        let count = failed.len();
        let tasks = at_most(3, failed).join(", ");
        say(&format!(
            "note: after a failure, {count} tasks have no rows here: {tasks}"
        ));
        // A script must not take the table for a whole one.
        Ok(FAILED)
    }
}
