//! The `table` stage.

mod aggregate;
mod derive;
mod filter;
mod stack;

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, ensure};
use respline_stage::{Cell, Context, Inputs, Invalid, Many, Outputs, Port, Stage, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::aggregate::Aggregate;
use self::derive::Derived;
pub use self::filter::Filter;
use self::stack::Stack;
use crate::statistics::Statuses;

/// Reshapes a table. The parameters apply in the order listed, and each is optional.
///
/// It writes the table `table`, also as CSV. When training runs are aggregated, it adds the counts `runs`,
/// `diverged` and `unconverged`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Reshape {
    /// New columns, as `name: {operation: [a, b]}`, with `sum`, `difference`, `product` or `ratio` of columns or numbers.
    derive: BTreeMap<String, Derived>,
    /// Keep the rows in which each named column has the given value or one of a list, or meets
    /// `{above, below, min, max, not}`.
    r#where: Filter,
    /// Give one row for each value of these columns.
    group: Many<String>,
    /// New columns over each group, as `name: {function: column}`, with `mean`, `std`, `median`, `min`, `max`, `sum`,
    /// `count`, `ci_low` and `ci_high` (the mean's 95% interval), `rise` (the largest factor by which a value exceeds
    /// an earlier one, or 1), or `peak` (the same for both an earlier and a later one). Empty cells are skipped.
    aggregate: BTreeMap<String, Aggregate>,
    /// Keep the row with `{min: column}` or `{max: column}`. The first wins a tie. Without `aggregate`, one row of each
    /// group is kept.
    best: Option<Best>,
    /// Keep a best row for each value of these columns.
    per: Many<String>,
    /// Rows of values to set beside ours, such as published ones. Each, and each row of the input `join`, gives its other
    /// columns to the rows that agree with it on all the columns that both have.
    rows: Vec<BTreeMap<String, Cell>>,
    /// Repeat the rows once for each of several columns, with that column's label and values in two new ones.
    stack: Option<Stack>,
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
    const PORTS: &'static [Port] = &[Port::table("table"), Port::table("join").optional()];

    fn check(&self, _: &[&str]) -> Result<(), Invalid> {
        Invalid::when(
            !self.per.is_empty() && self.best.is_none(),
            "per",
            "`per` needs `best`",
        )?;
        let clash = self
            .group
            .iter()
            .find(|name| self.aggregate.contains_key(*name));
        clash.map_or(Ok(()), |name| {
            Invalid::when(
                true,
                "aggregate",
                format!("`{name}` is already a column of `group`"),
            )
        })
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let mut table = inputs.table("table")?;
        let derived: Vec<_> = self
            .derive
            .values()
            .map(|derived| derived.over(&table))
            .collect::<Result<_>>()?;
        for (name, cells) in self.derive.keys().zip(derived) {
            table.set(name, cells);
        }
        table = self.r#where.apply(&table)?;
        let mut per = self.per.to_vec();
        if !self.aggregate.is_empty() || (!self.group.is_empty() && self.best.is_none()) {
            table = self.summarise(&table)?;
        } else {
            per.extend_from_slice(&self.group);
        }
        if let Some(best) = &self.best {
            table = best.pick(&table, &per)?;
        }
        if inputs.has("join") {
            join(&mut table, &inputs.table("join")?).context("cannot join the input `join`")?;
        }
        if !self.rows.is_empty() {
            let mut given = Table::new();
            self.rows.iter().for_each(|row| {
                given.append(Table::row(
                    row.iter().map(|(name, cell)| (name.as_str(), cell.clone())),
                ))
            });
            join(&mut table, &given).context("cannot join `rows`")?;
        }
        if let Some(stack) = &self.stack {
            table = stack.apply(&table)?;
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
        let mut groups = table.groups(&self.group)?;
        if self.group.is_empty() {
            // Even no rows have a count.
            groups.entry(Vec::new()).or_default();
        }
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
                summary.set(
                    name,
                    counts.iter().map(|counts| counts[i].1.clone()).collect(),
                );
            }
        }
        Ok(summary)
    }
}

impl Best {
    fn pick(&self, table: &Table, per: &[String]) -> Result<Table> {
        let (Self::Min(name) | Self::Max(name)) = self;
        let sign = if matches!(self, Self::Min(_)) {
            1.0
        } else {
            -1.0
        };
        let values = table.optional_numbers(name)?;
        ensure!(!table.is_empty(), "there are no rows to pick the best of");
        let mut winners = Vec::new();
        for (key, rows) in table.groups(per)? {
            let winner = rows
                .into_iter()
                .filter_map(|row| Some((Cell::from(sign * values[row]?), row)))
                .min();
            let place: String = per
                .iter()
                .zip(key)
                .map(|(name, cell)| format!(" with {name}={cell}"))
                .collect();
            ensure!(
                winner.is_some(),
                "no row{place} has a value in `{name}`, so none is best"
            );
            winners.extend(winner.map(|(_, row)| row));
        }
        Ok(table.take(&winners))
    }
}

/// Gives each row of `table` the other columns of the row of `other` that agrees with it on their common columns.
fn join(table: &mut Table, other: &Table) -> Result<()> {
    let (shared, new): (Vec<&str>, Vec<&str>) =
        other.names().into_iter().partition(|name| table.has(name));
    ensure!(
        !shared.is_empty() || other.len() == 1,
        "it shares no column with the table"
    );
    other.ensure_distinct(&shared, "`group`")?;
    let (partners, mut rows) = (other.groups(&shared)?, vec![None; table.len()]);
    for (key, members) in table.groups(&shared)? {
        members
            .into_iter()
            .for_each(|member| rows[member] = partners.get(&key).map(|partner| partner[0]));
    }
    for name in new {
        let cells = other.column(name)?;
        table.set(
            name,
            rows.iter()
                .map(|row| row.map(|row| cells[row].clone()).into())
                .collect(),
        );
    }
    Ok(())
}
