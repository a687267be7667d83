//! Conditions on a table's rows.

use std::collections::BTreeMap;

use anyhow::Result;
use respline_stage::{Cell, Many, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

type Comparison = fn(&f64, &f64) -> bool;

/// A condition for each of some columns. A row must meet them all.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Filter(BTreeMap<String, Condition>);

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a value, a list, or a map with `above`, `below`, `min`, `max` or `not`"
)]
enum Condition {
    OneOf(Many<Cell>),
    Bounds(Bounds),
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Bounds {
    above: Option<f64>,
    below: Option<f64>,
    min: Option<f64>,
    max: Option<f64>,
    #[serde(default)]
    not: Many<Cell>,
}

impl Filter {
    pub fn names(&self, column: &str) -> bool {
        self.0.contains_key(column)
    }

    /// These conditions, with those of `other` in place of any on the same columns.
    pub fn overridden_by(&self, other: &Self) -> Self {
        Self(self.0.clone().into_iter().chain(other.0.clone()).collect())
    }

    pub fn apply(&self, table: &Table) -> Result<Table> {
        let mut rows: Vec<usize> = (0..table.len()).collect();
        for (name, condition) in &self.0 {
            let cells = table.column(name)?;
            let listed =
                |values: &[Cell], row: usize| values.iter().any(|value| value.matches(&cells[row]));
            match condition {
                Condition::OneOf(values) => rows.retain(|&row| listed(values, row)),
                Condition::Bounds(bounds) => {
                    rows.retain(|&row| !listed(&bounds.not, row));
                    let tests: [(_, Comparison); 4] = [
                        (bounds.above, f64::gt),
                        (bounds.below, f64::lt),
                        (bounds.min, f64::ge),
                        (bounds.max, f64::le),
                    ];
                    for (bound, test) in tests
                        .into_iter()
                        .filter_map(|(bound, test)| Some((bound?, test)))
                    {
                        let numbers = table.optional_numbers(name)?;
                        rows.retain(|&row| {
                            numbers[row].is_some_and(|number| test(&number, &bound))
                        });
                    }
                }
            }
        }
        Ok(table.take(&rows))
    }
}
