//! The row with the least or the greatest value.

use anyhow::{Result, bail, ensure};
use respline_stage::{Context, Missing, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::counts::Earlier;

/// Counts the rows that could not compete. The winner does not rest on them, so later stages leave
/// this count alone.
const RIVALS: &str = "missing_rivals";

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Best {
    Min(String),
    Max(String),
}

impl Best {
    /// One row for each value of the columns `per`.
    pub fn pick(
        &self,
        table: &Table,
        per: &[String],
        missing: Option<Missing>,
        context: &Context,
    ) -> Result<Table> {
        let (Self::Min(name) | Self::Max(name)) = self;
        let values = table.numeric(name)?;
        ensure!(!table.is_empty(), "there are no rows to pick the best of");
        let mut winners = Vec::new();
        let mut absent = Vec::new();
        for rows in table.partition(per)?.iter() {
            let rivals = rows
                .iter()
                .filter_map(|&row| Some((values.number(row as usize)?, row)));
            let winner = match self {
                Self::Min(_) => rivals.clone().min(),
                // Of rows that tie, the first wins.
                Self::Max(_) => rivals
                    .clone()
                    .max_by_key(|&(value, row)| (value, std::cmp::Reverse(row))),
            };
            let Some((_, winner)) = winner else {
                let place = table.place(per, rows[0] as usize)?;
                let with = if per.is_empty() { "" } else { " with " };
                bail!("no row{with}{place} has a value in `{name}`, so none is best");
            };
            winners.push(winner as usize);
            absent.push(rows.len() - rivals.count());
        }
        let rule = missing.unwrap_or_default();
        rule.apply(context, name, absent.iter().sum(), table.len())?;

        let mut best = table.take(&winners);
        // A mean over the seeds that did not diverge flatters a setting that often does.
        let earlier = Earlier::of(&best).within(0..best.len());
        rule.apply_to_earlier(
            context,
            "what `best` has picked may only seem best, as it",
            earlier,
        )?;
        if !best.has(RIVALS) && (missing.is_some() || absent.iter().any(|&count| count > 0)) {
            best = best.with(RIVALS, absent);
        }
        Ok(best)
    }
}
