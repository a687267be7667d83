//! Columns computed from others.

use std::fmt;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use respline_formula::Formula;
use respline_stage::{Cell, Column, Table};
use schemars::JsonSchema;
use serde::de::{self, MapAccess, Visitor, value::MapAccessDeserializer};
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Derived {
    Formula(Formula),
    Operation(Operation),
}

/// Each operand is a number, or the name of a column of the input.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Operation {
    Sum([Cell; 2]),
    Difference([Cell; 2]),
    Product([Cell; 2]),
    Ratio([Cell; 2]),
}

pub fn apply(columns: &IndexMap<String, Derived>, input: &Table) -> Result<Table> {
    let mut columns: Vec<_> = columns.iter().collect();
    // Operations do not see each other, and their columns have always come in order of name.
    if columns
        .iter()
        .all(|(_, derived)| matches!(derived, Derived::Operation(_)))
    {
        columns.sort_by_key(|(name, _)| *name);
    }
    let mut table = input.clone();
    for (name, derived) in columns {
        let column = match derived {
            Derived::Formula(formula) => formula.over(&table),
            Derived::Operation(operation) => operation.over(input),
        };
        table.set(
            name,
            column.with_context(|| format!("cannot derive `{name}`"))?,
        );
    }
    Ok(table)
}

impl Operation {
    /// A cell is empty where an operand is, or where the result is undefined.
    fn over(&self, table: &Table) -> Result<Column> {
        let (operands, operation): (_, fn(f64, f64) -> f64) = match self {
            Self::Sum(operands) => (operands, |a, b| a + b),
            Self::Difference(operands) => (operands, |a, b| a - b),
            Self::Product(operands) => (operands, |a, b| a * b),
            Self::Ratio(operands) => (operands, |a, b| a / b),
        };
        let [a, b] = operands.each_ref().map(|operand| match operand.number() {
            Some(number) => Ok(vec![Some(number); table.len()]),
            None => table.optional_numbers(&operand.to_string()),
        });
        let value = |(a, b): (Option<f64>, Option<f64>)| {
            Some(operation(a?, b?)).filter(|result| !result.is_nan())
        };
        Ok(a?.into_iter().zip(b?).map(value).collect())
    }
}

/// By hand, as an untagged enum would hide what is wrong with a formula.
impl<'de> Deserialize<'de> for Derived {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(DerivedVisitor)
    }
}

struct DerivedVisitor;

impl<'de> Visitor<'de> for DerivedVisitor {
    type Value = Derived;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a formula, or a map such as `{ratio: [a, b]}`")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Derived, E> {
        let formula = Formula::try_from(text.to_owned());
        formula.map(Derived::Formula).map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Derived, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Derived, E> {
        self.visit_str(&format!("{number:?}"))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Derived, A::Error> {
        Operation::deserialize(MapAccessDeserializer::new(map)).map(Derived::Operation)
    }
}
