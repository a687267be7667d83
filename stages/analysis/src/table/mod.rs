//! The `table` stage.

mod aggregate;
mod filter;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use respline_stage::{Cell, Context, Inputs, Invalid, Many, Outputs, Port, Stage, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::aggregate::Aggregate;
pub use self::filter::Filter;
use crate::statistics::Statuses;

/// Reshapes a table. The parameters apply in the order listed, and each is optional.
///
/// It writes the table `table`, also as CSV. When training runs are aggregated, it adds the counts `runs`,
/// `diverged` and `unconverged`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Reshape {
    /// Keep the rows in which each named column has the given value or one of a list, or meets
    /// `{above, below, min, max, not}`.
    r#where: Filter,
    /// Give one row for each value of these columns.
    group: Many<String>,
    /// New columns over each group, as `name: {function: column}`, with `mean`, `std`, `median`, `min`, `max`, `sum`,
    /// `count`, or `ci_low` and `ci_high` (the mean's 95% interval). Empty cells are skipped.
    aggregate: BTreeMap<String, Aggregate>,
    /// Keep the row with `{min: column}` or `{max: column}`. The first wins a tie. Without `aggregate`, one row of each
    /// group is kept.
    best: Option<Best>,
    /// Keep a best row for each value of these columns.
    per: Many<String>,
    /// Sort by these columns, increasing.
    sort: Many<String>,
    /// Keep these columns, in this order.
    columns: Many<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Best {
    Min(String),
    Max(String),
}

impl Stage for Reshape {
    const KIND: &'static str = "table";
    const PORTS: &'static [Port] = &[Port::table("table")];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::when(!self.per.is_empty() && self.best.is_none(), "per", "`per` needs `best`")?;
        let clash = self.group.iter().find(|name| self.aggregate.contains_key(*name));
        clash
            .map_or(Ok(()), |name| Invalid::when(true, "aggregate", format!("`{name}` is already a column of `group`")))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let mut table = self.r#where.apply(&inputs.table("table")?)?;
        let mut per = self.per.to_vec();
        if !self.aggregate.is_empty() || (!self.group.is_empty() && self.best.is_none()) {
            table = self.summarise(&table)?;
        } else {
            per.extend_from_slice(&self.group);
        }
        if let Some(best) = &self.best {
            table = best.pick(&table, &per)?;
        }
        let mut groups = table.groups(&self.sort)?;
        groups.sort_keys();
        table = table.take(&groups.into_values().flatten().collect::<Vec<_>>());
        if !self.columns.is_empty() {
            table = table.select(&self.columns)?;
        }
        Outputs::new().table_with_csv("table", &table)
    }
}

impl Reshape {
    fn summarise(&self, table: &Table) -> Result<Table> {
        let groups = table.groups(&self.group)?;
        let mut summary = Table::new();
        for (i, name) in self.group.iter().enumerate() {
            summary.set(name, groups.keys().map(|key| key[i].clone()).collect());
        }
        for (name, aggregate) in &self.aggregate {
            summary.set(name, aggregate.over(table, groups.values())?);
        }
        let statuses = Statuses::of(table);
        let counts: Vec<_> = groups.values().map(|rows| statuses.counts(rows)).collect();
        for (i, (name, _)) in statuses.counts(&[]).into_iter().enumerate() {
            if statuses.known() && !summary.has(name) {
                summary.set(name, counts.iter().map(|counts| counts[i].1.clone()).collect());
            }
        }
        Ok(summary)
    }
}

impl Best {
    fn pick(&self, table: &Table, per: &[String]) -> Result<Table> {
        let (Self::Min(name) | Self::Max(name)) = self;
        let sign = if matches!(self, Self::Min(_)) { 1.0 } else { -1.0 };
        let values = table.optional_numbers(name)?;
        ensure!(!table.is_empty(), "there are no rows to pick the best of");
        let mut winners = Vec::new();
        for (key, rows) in table.groups(per)? {
            let winner = rows.into_iter().filter_map(|row| Some((Cell::from(sign * values[row]?), row))).min();
            let place: String = per.iter().zip(key).map(|(name, cell)| format!(" with {name}={cell}")).collect();
            ensure!(winner.is_some(), "no row{place} has a value in `{name}`, so none is best");
            winners.extend(winner.map(|(_, row)| row));
        }
        Ok(table.take(&winners))
    }
}
