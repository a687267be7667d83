//! A shallow network's start, as `train` hands it to the models that linearise it.

use anyhow::{Context, Result};
use respline_stage::{Cell, Files};
use respline_table::Table;
use respline_table::prelude::*;

use crate::activation::Activation;
use crate::columns::{count_numbered, rows, with_rows};
use crate::points::Points;

/// f(x) = factor·Σ aᵢφ(wᵢ·x + bᵢ). ASI's twins are further units, with the minus sign in their a.
pub struct Units {
    pub activation: Activation,
    pub factor: f64,
    pub w: Points,
    /// It is empty if there are no biases.
    pub b: Vec<f64>,
    pub a: Vec<f64>,
    /// Whether each parameter then took steps of full-batch gradient descent on the squared error,
    /// at a constant rate.
    pub is_plain: bool,
}

impl Units {
    pub const TABLE: &str = "start";
    /// The table of the traced predictions at the [held-out tests](crate::Dataset::held_out_tests).
    pub const HELD_OUT: &str = "held_out";

    pub fn table(&self) -> Result<Table> {
        let mut table = with_rows(Table::new(), "w", self.w.inputs(), &self.w.all_numbers());
        if !self.b.is_empty() {
            table = table.with("b", &self.b);
        }
        let name = serde_json::to_value(self.activation)?;
        let repeated = |cell: Cell| vec![cell; self.a.len()];
        Ok(table
            .with("a", &self.a)
            .with("activation", repeated(name.as_str().into()))
            .with("factor", repeated(self.factor.into()))
            .with("plain", repeated(self.is_plain.into())))
    }

    pub fn read(files: &dyn Files) -> Result<Self> {
        let table = files.find_table(Some(Self::TABLE))?;
        let table = table.filter(|table| !table.is_empty());
        let table = table.context("it has no table `start`; give `train` `keep_start: true`")?;
        let inputs = count_numbered(&table, "w");
        let name = table.column("activation")?.cell(0).to_string();
        Ok(Self {
            activation: serde_json::from_value(name.into())?,
            factor: table.numbers("factor")?[0],
            w: Points::new(inputs, rows(&table, "w", inputs)?),
            b: match table.has("b") {
                true => table.numbers("b")?,
                false => Vec::new(),
            },
            a: table.numbers("a")?,
            is_plain: table.column("plain")?.cell(0).flag() == Some(true),
        })
    }
}
