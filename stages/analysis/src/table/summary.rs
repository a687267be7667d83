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
    /// The missing values behind the column `name` of each row, if it is one of the aggregates. Those
    /// behind the others do not bear on it.
    pub fn counts_behind(&self, name: &str, counted: &Counted) -> Result<Option<Vec<u64>>> {
        let Some(aggregate) = self.aggregate.get(name).filter(|_| !self.group.is_empty()) else {
            return Ok(None);
        };
        let table = counted.rows();
        let firsts = table.partition(self.group)?.firsts();
        let measured = Vec::from_iter(aggregate.measured());
        let counted = counted.measuring(&measured, Missing::Skip, &Context::default())?;
        let keys = table.select(self.group)?.take(&firsts);
        Ok(Some(counted.summed_up(keys, self.group)?.counts()))
    }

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
