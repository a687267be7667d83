//! One row for each group.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use respline_stage::{Column, Context, Groups, Missing, Rows, Table};

use super::aggregate::Aggregate;
use crate::counts::{self, Earlier, Statuses};

pub struct Summary<'a> {
    pub group: &'a [String],
    pub aggregate: &'a BTreeMap<String, Aggregate>,
    pub missing: Option<Missing>,
}

impl Summary<'_> {
    pub fn of(&self, table: &Table, context: &Context) -> Result<Table> {
        let groups = table.partition(self.group)?;
        let mut summary = table.select(self.group)?.take(&groups.firsts());
        for (name, aggregate) in self.aggregate {
            summary.set(name, aggregate.over(table, &groups)?);
        }
        for (name, column) in run_counts(table, &groups).columns() {
            if !summary.has(name) {
                summary.set(name, column);
            }
        }
        let missing = self.count_missing(table, &groups, context)?;
        if !summary.has(Missing::COLUMN) {
            summary = summary.with(Missing::COLUMN, missing);
            counts::drop_unneeded(&mut summary, self.missing);
        }
        Ok(summary)
    }

    /// For each group, the rows that lack a value in any column that is aggregated, and the values
    /// that earlier stages left out of its rows.
    fn count_missing(&self, table: &Table, groups: &Groups, context: &Context) -> Result<Vec<u64>> {
        let names: BTreeSet<_> = self
            .aggregate
            .values()
            .filter_map(Aggregate::measured)
            .collect();
        let mut holed: Vec<Column> = Vec::new();
        for name in names {
            let column = table.column(name)?;
            let count = (0..table.len())
                .filter(|&row| column.number(row).is_none())
                .count();
            let rule = self.missing.unwrap_or_default();
            rule.apply(context, name, count, table.len())?;
            holed.extend((count > 0).then_some(column));
        }
        let lacks = |row: &&u32| {
            holed
                .iter()
                .any(|column| column.number(**row as usize).is_none())
        };
        let earlier = Earlier::of(table);
        let rule = self.missing.unwrap_or_default();
        rule.apply_to_earlier(context, "its result", earlier.within(0..table.len()))?;
        let count = |rows: &[u32]| {
            let own = rows.iter().filter(lacks).count() as u64;
            own + earlier.within(rows.iter().map(|&row| row as usize))
        };
        Ok(groups.iter().map(count).collect())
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
