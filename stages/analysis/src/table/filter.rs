//! Conditions on a table's rows.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, bail};
use respline_stage::{Cell, Column, Many, Matcher, Number, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

type RowTest = Box<dyn Fn(usize) -> bool>;
type Comparison = fn(Ordering) -> bool;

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
    above: Option<Cell>,
    below: Option<Cell>,
    min: Option<Cell>,
    max: Option<Cell>,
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
        let mut tests = Vec::new();
        for (name, condition) in &self.0 {
            let column = table.column(name)?;
            match condition {
                Condition::OneOf(values) => tests.push(is_one_of(column, values)),
                Condition::Bounds(bounds) => tests.extend(bounds.tests(table, name)?),
            }
        }
        if tests.is_empty() {
            return Ok(table.clone());
        }
        Ok(table.filter(|row| tests.iter().all(|test| test(row))))
    }
}

impl Bounds {
    fn tests(&self, table: &Table, name: &str) -> Result<Vec<RowTest>> {
        let mut tests: Vec<RowTest> = Vec::new();
        if !self.not.is_empty() {
            let is_excluded = is_one_of(table.column(name)?, &self.not);
            tests.push(Box::new(move |row| !is_excluded(row)));
        }
        let bounds: [(_, Comparison); 4] = [
            (&self.above, Ordering::is_gt),
            (&self.below, Ordering::is_lt),
            (&self.min, Ordering::is_ge),
            (&self.max, Ordering::is_le),
        ];
        for (bound, holds) in bounds {
            if let Some(bound) = bound {
                tests.push(compares(table, name, bound, holds)?);
            }
        }
        Ok(tests)
    }
}

fn is_one_of(column: Column, values: &[Cell]) -> RowTest {
    let matcher = Matcher::new(&column);
    let keys: HashSet<Cell> = values.iter().map(|value| matcher.key(value)).collect();
    Box::new(move |row| keys.contains(&column.key(row)))
}

/// A bound that is text, such as a date, compares with text. A missing value meets no bound.
fn compares(table: &Table, name: &str, bound: &Cell, holds: Comparison) -> Result<RowTest> {
    if let Some(bound) = Number::of(bound) {
        let column = table.numeric(name)?;
        let test = move |row| column.number(row).is_some_and(|own| holds(own.cmp(&bound)));
        return Ok(Box::new(test));
    }
    let column = table.column(name)?;
    let is_text = column.is_blank() || !(column.is_numeric() || column.is_boolean());
    let Some(bound) = bound.text().filter(|_| is_text).map(str::to_owned) else {
        bail!("column `{name}` cannot be compared with `{bound}`")
    };
    let test = move |row| column.text(row).is_some_and(|own| holds(own.cmp(&bound)));
    Ok(Box::new(test))
}
