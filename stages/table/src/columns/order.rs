//! Sorting.

use anyhow::Result;
use polars_core::prelude::{DataFrame, IdxCa, IntoColumn, Series, SortMultipleOptions};

use super::{Column, Table};
use crate::Number;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Up,
    Down,
}

impl Table {
    /// Rows that tie keep their order, and missing values come last in either direction.
    pub fn sorted(&self, by: &[(&str, Direction)]) -> Result<Self> {
        let mut keys = Vec::new();
        let mut descending = Vec::new();
        for (name, direction) in by {
            for key in sort_keys(&self.column(name)?) {
                keys.push(key.with_name(keys.len().to_string().into()).into_column());
                descending.push(*direction == Direction::Down);
            }
        }
        if keys.is_empty() {
            return Ok(self.clone());
        }
        let names: Vec<_> = keys.iter().map(|key| key.name().clone()).collect();
        keys.push(IdxCa::from_vec("row".into(), (0..self.len() as u32).collect()).into_column());
        let options = SortMultipleOptions::new()
            .with_order_descending_multi(descending)
            .with_nulls_last(true)
            .with_maintain_order(true)
            .with_multithreaded(false);
        let sorted = DataFrame::new(self.len(), keys)?.sort(names, options)?;
        Ok(self.take_indices(sorted.column("row")?.idx()?))
    }
}

/// In a column of text, what spells a number comes first, by its exact value.
fn sort_keys(column: &Column) -> Vec<Series> {
    let rows = || 0..column.len();
    let mut keys = Vec::new();
    if column.is_text() && rows().any(|row| column.number(row).is_some()) {
        for part in [Number::real, Number::remainder] {
            let parts: Column = rows().map(|row| column.number(row).map(part)).collect();
            keys.push(parts.series(""));
        }
    }
    keys.push(column.key_series(""));
    keys
}
