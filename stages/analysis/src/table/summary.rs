//! One row for each group.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use respline_stage::Context;
use respline_table::{Counted, Groups, Missing, Rows, Runs, Table};

use super::aggregate::Aggregate;
use crate::counts;

pub struct Summary<'a> {
    pub group: &'a [String],
    pub aggregate: &'a BTreeMap<String, Aggregate>,
    pub missing: Option<Missing>,
}

impl Summary<'_> {
    /// Returns the summary, and if `compared` names an aggregate of groups, each group's count of
    /// missing values for that aggregate alone.
    pub fn of(
        &self,
        counted: &Counted,
        compared: Option<&str>,
        context: &Context,
    ) -> Result<(Counted, Option<Vec<u64>>)> {
        let table = counted.rows();
        let groups = table.partition(self.group)?;
        let keys = table.select(self.group)?.take(&groups.firsts());
        let mut counts = None;
        let compared = compared.and_then(|name| self.aggregate.get(name));
        if let Some(aggregate) = compared.filter(|_| !self.group.is_empty()) {
            let measured = Vec::from_iter(aggregate.measured());
            let own = counted.measuring(&measured, Missing::Skip, context)?;
            counts = Some(own.summed_up(keys.clone(), self.group)?.counts());
        }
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
        let summary = match self.missing {
            Some(_) => summary.showing_counts(),
            None => summary,
        };
        Ok((summary, counts))
    }
}

/// It has no columns unless `table` is one of training runs.
fn run_counts(table: &Table, groups: &Groups) -> Table {
    let runs = Runs::of(table);
    let mut result = Rows::new();
    for rows in groups.iter().filter(|_| runs.have_statuses()) {
        result.push(counts::of_rows(&runs, rows.iter().map(|&row| row as usize)));
    }
    result.finish()
}
