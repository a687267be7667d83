//! The `table` stage.

mod aggregate;
mod best;
mod join;
mod pivot;
mod stack;
mod summary;

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use indexmap::IndexMap;
use respline_stage::{Cell, Context, Inputs, Invalid, Many, Outputs, Port, Stage};
use respline_table::prelude::*;
use respline_table::{Counted, Direction, Formula, Missing, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::aggregate::Aggregate;
use self::best::Best;
use self::pivot::Pivot;
use self::stack::Stack;
use self::summary::Summary;
use crate::filter::Filter;

/// Reshapes a table. The parameters apply in the order listed, and each is optional.
///
/// It writes the table `table`, also as CSV. When trials are aggregated, it adds the counts `runs`,
/// `diverged` and `unconverged`. [tables.md](tables.md) has examples.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Reshape {
    /// New columns, as `name: formula`. A [formula](tables.md#formulas) may use an earlier one.
    derive: IndexMap<String, Formula>,
    /// Keep the rows in which each named column has the given value or one of a list, or meets
    /// `{above, below, min, max, not, any}`. A text that no row has is an error, unless it is listed in `any`.
    r#where: Filter,
    /// Give one row for each value of these columns.
    group: Many<String>,
    /// New columns over each group, as `name: {function: column}`, with `mean`, `std`, `median`, `min`, `max`, `sum`,
    /// `count`, `ci_low` and `ci_high` (the mean's 95% interval), `rise` (the largest factor by which a value exceeds
    /// an earlier one, or 1), or `peak` (the same for both an earlier and a later one). `{quantile: [column, 0.9]}` interpolates as NumPy does.
    aggregate: BTreeMap<String, Aggregate>,
    /// Keep the row with `{min: column}` or `{max: column}`. The first wins a tie. Without `aggregate`, one row of each
    /// group is kept.
    best: Option<Best>,
    /// Keep a best row for each value of these columns.
    per: Many<String>,
    /// Rows of values to set beside ours, such as published ones. Each, and each row of the input `join`, gives its other
    /// columns to the rows that agree with it.
    rows: Vec<BTreeMap<String, Cell>>,
    /// The columns in which they must [agree](tables.md#joins). By default, all that both have.
    on: Many<String>,
    /// Repeat the rows once for each of several columns, with that column's label and values in two new ones.
    stack: Option<Stack>,
    /// Spread one column's values over several columns. Those that it does not name are dropped.
    pivot: Option<Pivot>,
    /// Sort by these columns: increasing, or with a `-` before the name decreasing. Missing values come last.
    sort: Many<String>,
    /// Keep these columns, in this order.
    columns: Many<String>,
    /// What `aggregate` and `best` do about [missing values](tables.md#missing-values). By default `warn`.
    missing: Option<Missing>,
}

impl Stage for Reshape {
    const KIND: &'static str = "table";
    const PORTS: &'static [Port] = &[Port::table("table"), Port::table("join").optional()];

    fn check(&self, ports: &[&str]) -> Result<(), Invalid> {
        let has_no_column = self
            .best
            .as_ref()
            .is_some_and(|best| best.column().is_none());
        Invalid::when(has_no_column, "best", "`best` needs either `min` or `max`")?;
        Invalid::when(
            !self.per.is_empty() && self.best.is_none(),
            "per",
            "`per` needs `best`",
        )?;
        Invalid::when(
            !self.on.is_empty() && self.rows.is_empty() && !ports.contains(&"join"),
            "on",
            "`on` needs `rows` or the input `join`",
        )?;
        for (parameter, is_overwritten) in [
            ("derive", self.derive.contains_key(Missing::COLUMN)),
            ("aggregate", self.aggregate.contains_key(Missing::COLUMN)),
        ] {
            let message = format!(
                "`{}` is respline's own count; choose another name",
                Missing::COLUMN
            );
            Invalid::when(is_overwritten, parameter, message)?;
        }
        for name in self.group.iter() {
            let message = format!("`{name}` is already a column of `group`");
            Invalid::when(self.aggregate.contains_key(name), "aggregate", message)?;
        }
        Ok(())
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let mut table = inputs.counted("table")?.map(|rows| self.derived(rows))?;
        let had_rows = !table.rows().is_empty();
        table = self.r#where.apply(&table)?;
        if had_rows && table.rows().is_empty() {
            context.warn("no row meets its `where`");
        }
        table = self.reduce(table, context)?;
        if inputs.has("join") {
            let joined = join::with_table(&table, &inputs.counted("join")?, &self.on);
            table = joined.context("cannot join the input `join`")?;
        }
        if !self.rows.is_empty() {
            table = join::with_rows(&table, &self.rows, &self.on).context("cannot join `rows`")?;
        }
        if let Some(stack) = &self.stack {
            table = table.map(|rows| stack.apply(rows))?;
        }
        if let Some(pivot) = &self.pivot {
            table = pivot.apply(&table).context("cannot `pivot`")?;
        }
        if !self.sort.is_empty() {
            let order = Vec::from_iter(self.sort.iter().map(|name| sort_key(name, table.rows())));
            table = table.map(|rows| rows.sorted(&order))?;
        }
        if !self.columns.is_empty() {
            table = table.map(|rows| rows.select(&self.columns))?;
        }
        let outputs = Outputs::new().counted("table", &table)?;
        outputs.csv("table", table.rows())
    }
}

impl Reshape {
    fn derived(&self, table: &Table) -> Result<Table> {
        let mut table = table.clone();
        for (name, formula) in &self.derive {
            let column = formula.over(&table);
            table.set(
                name,
                column.with_context(|| format!("cannot derive `{name}`"))?,
            );
        }
        Ok(table)
    }

    /// Applies `group`, `aggregate`, `best` and `per`.
    fn reduce(&self, mut table: Counted, context: &Context) -> Result<Counted> {
        let mut per = self.per.to_vec();
        let mut counts = None;
        if !self.aggregate.is_empty() || (!self.group.is_empty() && self.best.is_none()) {
            let summary = Summary {
                group: &self.group,
                aggregate: &self.aggregate,
                missing: self.missing,
            };
            let compared = self.best.as_ref().and_then(Best::column);
            (table, counts) = summary.of(&table, compared, context)?;
        } else {
            per.extend_from_slice(&self.group);
        }
        match &self.best {
            Some(best) => best.pick(
                &table,
                &counts.unwrap_or_else(|| table.counts()),
                &per,
                self.missing,
                context,
            ),
            None => Ok(table),
        }
    }
}

/// A column that really is called `-name` comes before the reversed `name`.
fn sort_key<'a>(name: &'a str, table: &Table) -> (&'a str, Direction) {
    match name.strip_prefix('-') {
        Some(rest) if !table.has(name) => (rest, Direction::Down),
        _ => (name, Direction::Up),
    }
}
