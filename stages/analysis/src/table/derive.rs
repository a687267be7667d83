//! A column computed from two others.

use anyhow::Result;
use respline_stage::{Cell, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Each operand is a column's name or a number.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Derived {
    Sum([Cell; 2]),
    Difference([Cell; 2]),
    Product([Cell; 2]),
    Ratio([Cell; 2]),
}

impl Derived {
    /// A cell is empty where an operand is, or where the result is undefined.
    pub fn over(&self, table: &Table) -> Result<Vec<Cell>> {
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
        let cell = |(a, b): (Option<f64>, Option<f64>)| {
            a.zip(b)
                .map(|(a, b)| operation(a, b))
                .filter(|result| !result.is_nan())
                .into()
        };
        Ok(a?.into_iter().zip(b?).map(cell).collect())
    }
}
