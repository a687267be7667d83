//! `respline show`.

use anyhow::{Context, Result};
use clap::Args;

use super::{Global, OneTarget, print, say};
use crate::label::printable;
use crate::problem::Problem;
use crate::results::Results;

const MOST_ROWS: usize = 200;

#[derive(Args)]
pub struct Show {
    #[command(flatten)]
    target: OneTarget,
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
        let (plan, store) = (global.plan()?, global.store()?);
        let target = self.target.select(plan, &store)?;
        let results = Results::require(plan, &store, &target.tasks)?;
        let rows = target.tasks.iter().map(|&task| (task, plan.labels(task)));
        let input = results.gather(rows, self.output);
        let table = if global.json || self.csv {
            input.table()
        } else {
            // One more shows that there are more.
            input.first_rows(MOST_ROWS + 1)
        };
        let name = &plan.stages[target.stage].name;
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
        Ok(0)
    }
}
