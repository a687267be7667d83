//! The row with the least or the greatest value.

use std::cmp::Reverse;

use anyhow::{Result, bail, ensure};
use respline_stage::Context;
use respline_table::{Column, Counted, Missing};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Counts the rows that could not compete. The winner does not rest on them, so later stages leave
/// this count alone.
const RIVALS: &str = "missing_rivals";

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Best {
    /// The column whose least value wins.
    min: Option<String>,
    /// The column whose greatest value wins.
    max: Option<String>,
    /// Whether a row that rests on [missing values](tables.md#missing-values) may win. By default it may not, and a
    /// warning says where that decides.
    partial: Option<bool>,
}

impl Best {
    /// The column that is compared, unless both or neither of `min` and `max` are given.
    pub fn column(&self) -> Option<&str> {
        self.min.as_deref().xor(self.max.as_deref())
    }

    /// One row for each value of the columns `per`. `counts` are the missing values behind each row's value.
    pub fn pick(
        &self,
        counted: &Counted,
        counts: &[u64],
        per: &[String],
        missing: Option<Missing>,
        context: &Context,
    ) -> Result<Counted> {
        let table = counted.rows();
        let name = self.column().expect("the stage has checked it");
        let values = table.numeric(name)?;
        ensure!(!table.is_empty(), "there are no rows to pick the best of");
        // A mean over the seeds that did not diverge flatters a setting that often does. A label,
        // such as a width, is the same whatever is missing.
        let is_fair =
            |&row: &usize| counts[row] == 0 || values.is_label() || self.partial == Some(true);

        let rule = missing.unwrap_or_default();
        let (mut winners, mut absent) = (Vec::new(), Vec::new());
        let mut passed_over = None;
        for rows in table.partition(per)?.iter() {
            let all = rows.iter().map(|&row| row as usize);
            let rivals = all.filter(|&row| values.number(row).is_some());
            let place = || {
                let with = if per.is_empty() { "" } else { " with " };
                anyhow::Ok(format!("{with}{}", table.place(per, rows[0] as usize)?))
            };
            let Some(leader) = self.leader(&values, rivals.clone()) else {
                bail!(
                    "no row{} has a value in `{name}`, so none is best",
                    place()?
                );
            };
            // If every row rests on as many missing values, none is flattered by them.
            let are_level = rivals.clone().all(|row| counts[row] == counts[leader]);
            let as_they_are = (are_level || rule == Missing::Skip).then_some(leader);
            let Some(winner) = self
                .leader(&values, rivals.clone().filter(is_fair))
                .or(as_they_are)
            else {
                bail!(
                    "every row{} rests on missing values, so none is surely best; to compare them \
                     as they are, add `partial: true` to `best`",
                    place()?
                );
            };
            passed_over = passed_over.or((winner != leader).then_some(leader));
            winners.push(winner);
            absent.push((rows.len() - rivals.count()) as u64);
        }
        rule.apply(
            context,
            name,
            absent.iter().sum::<u64>() as usize,
            table.len(),
        )?;
        if let Some(row) = passed_over.filter(|_| self.partial.is_none()) {
            context.warn(format!(
                "`best` passes over the row with {name}={}, which rests on {} missing values; add \
                 `partial: false` to `best` to accept that, or `partial: true` to let it win",
                values.cell(row),
                counts[row]
            ));
        }

        let mut best = table.take(&winners);
        // Rows that were left out earlier are absent rivals too, unless no winner is of their group.
        let left_out = Counted::default().leaving_out(counted.left_out().clone());
        let mut uncounted = best.clone();
        uncounted.remove(Missing::COLUMN);
        let beaten = left_out.summed_up(uncounted, per)?;
        let own = Counted::from(best.clone()).total();
        rule.apply_to_earlier(context, own.saturating_add(left_out.total()))?;
        for (absent, earlier) in absent.iter_mut().zip(beaten.counts()) {
            *absent += earlier;
        }
        if !best.has(RIVALS) && (missing.is_some() || absent.iter().any(|&count| count > 0)) {
            best = best.with(RIVALS, absent);
        }
        Ok(Counted::from(best).leaving_out(beaten.left_out().clone()))
    }

    /// Of rows that tie, the first leads.
    fn leader(&self, values: &Column, rows: impl Iterator<Item = usize>) -> Option<usize> {
        match self.min.is_some() {
            true => rows.min_by_key(|&row| values.number(row)),
            false => rows.min_by_key(|&row| Reverse(values.number(row))),
        }
    }
}
