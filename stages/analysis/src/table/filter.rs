//! Conditions on a table's rows.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, bail};
use respline_stage::{Cell, Many, hint};
use respline_table::Status;
use respline_table::{Column, Counted, Matcher, Number, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::claims::Verdict;

/// It gives `None` where a missing value leaves the answer open.
type RowTest = Box<dyn Fn(usize) -> Option<bool>>;
type Comparison = fn(Ordering) -> bool;

/// A condition for each of some columns. A row must meet them all.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Filter(BTreeMap<String, Condition>);

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a value, a list, or a map with `above`, `below`, `min`, `max`, `not` or `any`"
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
    any: Option<Many<Cell>>,
}

impl Filter {
    pub fn names(&self, column: &str) -> bool {
        self.0.contains_key(column)
    }

    /// These conditions, with those of `other` in place of any on the same columns.
    pub fn overridden_by(&self, other: &Self) -> Self {
        Self(self.0.clone().into_iter().chain(other.0.clone()).collect())
    }

    pub fn apply(&self, table: &Counted) -> Result<Counted> {
        if self.0.is_empty() {
            return Ok(table.clone());
        }
        table.filter(|rows, first_left_out| {
            let tests = self.tests(rows)?;
            let mut measures = Vec::from_iter(rows.columns().map(|(_, column)| column));
            measures.retain(|column| column.is_numeric() && !column.is_label());
            // A run that failed may have written neither its results nor its settings.
            let may_have_failed = move |row: usize, column: &Column| {
                let has_no_result =
                    || !measures.is_empty() && measures.iter().all(|it| it.is_missing(row));
                column.is_missing(row)
                    && (row >= first_left_out || (!column.is_label() && has_no_result()))
            };
            // One condition that fails settles it, whatever the others leave open.
            Ok(move |row| {
                let mut verdict = Some(true);
                for (column, test) in &tests {
                    match test(row) {
                        Some(true) => {}
                        Some(false) if !may_have_failed(row, column) => return Some(false),
                        _ => verdict = None,
                    }
                }
                verdict
            })
        })
    }

    /// Each with the column that it looks at.
    fn tests(&self, table: &Table) -> Result<Vec<(Column, RowTest)>> {
        let mut all = Vec::new();
        for (name, condition) in &self.0 {
            let tests = match condition {
                Condition::OneOf(values) => {
                    let test = is_listed(table, name, values, true)?;
                    ensure_present(table, name, values)?;
                    vec![test]
                }
                Condition::Bounds(bounds) => bounds.tests(table, name)?,
            };
            let column = table.column(name)?;
            all.extend(tests.into_iter().map(|test| (column.clone(), test)));
        }
        Ok(all)
    }
}

impl Bounds {
    fn tests(&self, table: &Table, name: &str) -> Result<Vec<RowTest>> {
        let mut tests: Vec<RowTest> = Vec::new();
        if !self.not.is_empty() {
            tests.push(is_listed(table, name, &self.not, false)?);
        }
        if let Some(values) = &self.any {
            tests.push(is_listed(table, name, values, true)?);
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

/// Passes the rows whose value is among `values`, or if they are not `wanted` the others.
fn is_listed(table: &Table, name: &str, values: &[Cell], wanted: bool) -> Result<RowTest> {
    let column = table.column(name)?;
    column.ensure_clear_match(name, values)?;
    let matcher = Matcher::new(&column);
    let keys: HashSet<Cell> = values.iter().map(|value| matcher.key(value)).collect();
    let is_numeric = table.numeric(name).is_ok();
    // An empty setting is a value like any other. The answer is open only where the test is one for
    // failure: it drops the missing values themselves, or asks for a flag that they leave empty.
    let is_flag = |row| {
        column
            .number(row)
            .is_none_or(|it| [0.0, 1.0].contains(&it.real()))
    };
    let are_flags = column.is_boolean() || (is_numeric && (0..column.len()).all(is_flag));
    let asks_for_success = !column.is_label() && (are_flags || (is_numeric && !wanted));
    let keeps_converged = keys.contains(&Status::Converged.into()) == wanted;
    Ok(Box::new(move |row| {
        let key = column.key(row);
        let passes = keys.contains(&key) == wanted;
        let is_hole = || key.flag().is_none() && column.number(row).is_none();
        let has_failed =
            (asks_for_success && is_hole()) || (keeps_converged && Status::Diverged.is_in(&key));
        (passes || !has_failed).then_some(passes)
    }))
}

/// A text that no row has is likely to be a slip. A run's status or a verdict is none, if it is one of
/// those that there can be.
fn ensure_present(table: &Table, name: &str, values: &[Cell]) -> Result<()> {
    let column = table.column(name)?;
    let is_outcome = |value: &Cell| {
        Status::ALL.iter().any(|status| status.is_in(value))
            || Verdict::ALL
                .iter()
                .any(|verdict| value.text() == Some(verdict.name()))
    };
    let is_word = |value: &Cell| value.text().is_some() && Number::of(value).is_none();
    let mut values = values.to_vec();
    values.retain(|value| {
        !value.is_null() && (is_word(value) || column.is_text()) && !is_outcome(value)
    });
    if let Some(value) = column
        .lacking(&values)
        .first()
        .filter(|_| !table.is_empty())
    {
        let known = Vec::from_iter(column.distinct_texts());
        bail!(
            "no row has `{value}` in `{name}`; if it may be absent, write `{name}: {{any: [...]}}`; {}",
            hint(&value.to_string(), &known)
        );
    }
    Ok(())
}

/// A bound that is text, such as a date, compares with text.
fn compares(table: &Table, name: &str, bound: &Cell, holds: Comparison) -> Result<RowTest> {
    if let Some(bound) = Number::of(bound) {
        let column = table.numeric(name)?;
        let if_missing = column.is_label().then_some(false);
        let test = move |row| {
            column
                .number(row)
                .map(|own| holds(own.cmp(&bound)))
                .or(if_missing)
        };
        return Ok(Box::new(test));
    }
    let column = table.column(name)?;
    let is_text = column.is_blank() || !(column.is_numeric() || column.is_boolean());
    let Some(bound) = bound.text().filter(|_| is_text).map(str::to_owned) else {
        bail!("column `{name}` cannot be compared with `{bound}`")
    };
    let test = move |row| Some(column.text(row).is_some_and(|own| holds(own.cmp(&bound))));
    Ok(Box::new(test))
}
