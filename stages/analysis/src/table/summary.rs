//! One row for each group.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use respline_stage::{Context, Counted, Groups, Missing, Rows, Table};

use super::aggregate::Aggregate;
use crate::counts::Statuses;

pub struct Summary<'a> {
    pub group: &'a [String],
    pub aggregate: &'a BTreeMap<String, Aggregate>,
    pub missing: Option<Missing>,
}

impl Summary<'_> {
    pub fn of(&self, counted: &Counted, context: &Context) -> Result<Counted> {
        let table = counted.rows();
        let groups = table.partition(self.group)?;
        let keys = table.select(self.group)?.take(&groups.firsts());
        let mut summary = Table::of(keys.columns().map(|(name, key)| (name, key.into_label())));
        for (name, aggregate) in self.aggregate {
            summary.set(name, aggregate.over(table, &groups)?);
        }
        for (name, column) in run_counts(table, &groups).columns() {
            if !summary.has(name) {
                summary.set(name, column);
            }
        }
        let measured = BTreeSet::from_iter(self.aggregate.values().filter_map(Aggregate::measured));
        let rule = self.missing.unwrap_or_default();
        let counted = counted.measuring(&Vec::from_iter(measured), rule, context)?;
        let summary = counted.summed_up(summary, self.group)?;
        Ok(match self.missing {
            Some(_) => summary.showing_counts(),
            None => summary,
        })
    }
}

/// It has no columns unless `table` is one of training runs.
fn run_counts(table: &Table, groups: &Groups) -> Table {
    let statuses = Statuses::of(table);
    let mut counts = Rows::new();
    for rows in groups.iter().filter(|_| statuses.known()) {
        counts.push(statuses.counts(rows.iter().map(|&row| row as usize)));
    }
    counts.finish()
}
