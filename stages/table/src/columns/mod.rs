//! Tables: named, typed columns of polars' arrays.

pub(crate) mod column;
mod combine;
mod equality;
mod groups;
mod keys;
pub(crate) mod names;
pub(crate) mod note;
mod order;
mod rows;
mod write;

pub use column::Column;
pub use combine::Partners;
pub use equality::Matcher;
pub use groups::Groups;
pub use order::Direction;
pub use rows::Rows;

use anyhow::{Result, anyhow};
use indexmap::IndexMap;
use polars_core::prelude::{BooleanChunked, IdxCa, NewChunkedArray, Series};
use respline_stage::{Cell, hint};

use self::names::Names;
use crate::Number;

/// Named columns of equal length. A clone shares their values.
#[derive(Clone, Debug, Default)]
pub struct Table {
    columns: IndexMap<String, Column>,
}

impl Table {
    pub fn new() -> Self {
        Self::default()
    }

    /// The columns must be equally long. Of two with one name, the later takes the earlier's place.
    pub fn of<S: AsRef<str>>(columns: impl IntoIterator<Item = (S, Column)>) -> Self {
        let mut table = Self::new();
        for (name, column) in columns {
            table.set(name.as_ref(), column);
        }
        table
    }

    /// A table of one row.
    pub fn row<'a>(cells: impl IntoIterator<Item = (&'a str, Cell)>) -> Self {
        let columns = cells.into_iter();
        Self::of(columns.map(|(name, cell)| (name, Column::of(&[cell]))))
    }

    pub fn with<T: Into<Cell>>(mut self, name: &str, values: impl IntoIterator<Item = T>) -> Self {
        let cells: Vec<Cell> = values.into_iter().map(Into::into).collect();
        self.set(name, Column::of(&cells));
        self
    }

    /// Adds or replaces a column, which must be as long as the others.
    pub fn set(&mut self, name: &str, column: Column) {
        assert!(self.columns.is_empty() || column.len() == self.len());
        self.columns.insert(name.to_owned(), column);
    }

    pub fn remove(&mut self, name: &str) {
        self.columns.shift_remove(name);
    }

    pub fn len(&self) -> usize {
        self.columns.values().next().map_or(0, Column::len)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether a column has exactly this name.
    pub fn has(&self, name: &str) -> bool {
        self.columns.contains_key(name)
    }

    /// The column that has exactly this name.
    pub fn get(&self, name: &str) -> Option<&Column> {
        self.columns.get(name)
    }

    pub fn names(&self) -> Vec<&str> {
        self.columns.keys().map(String::as_str).collect()
    }

    pub fn columns(&self) -> impl Iterator<Item = (&str, Column)> {
        let columns = self.columns.iter();
        columns.map(|(name, column)| (name.as_str(), column.clone()))
    }

    /// The column called `name`: exactly so, or else in another letter case.
    pub fn column(&self, name: &str) -> Result<Column> {
        Ok(self.columns[self.position(name)?].clone())
    }

    fn position(&self, name: &str) -> Result<usize> {
        let index = match self.columns.get_index_of(name) {
            Some(index) => Some(index),
            None => Names::of(&self.names()).find(name)?,
        };
        index.ok_or_else(|| anyhow!("there is no column `{name}`; {}", hint(name, &self.names())))
    }

    /// Puts what `change` makes of the column `name` in its place.
    pub fn change(&mut self, name: &str, change: impl FnOnce(Column) -> Column) -> Result<()> {
        let index = self.position(name)?;
        self.columns[index] = change(self.columns[index].clone());
        Ok(())
    }

    pub fn cells(&self, name: &str) -> Result<Vec<Cell>> {
        Ok(self.column(name)?.cells())
    }

    /// A column in which each row has a [`Column::number`] or is missing.
    pub fn numeric(&self, name: &str) -> Result<Column> {
        let column = self.column(name)?;
        column.ensure_numbers(name)?;
        Ok(column)
    }

    /// A numeric column, with `None` where a value is missing.
    pub fn optional_numbers(&self, name: &str) -> Result<Vec<Option<f64>>> {
        let column = self.numeric(name)?;
        let real = |row| column.number(row).map(Number::real);
        Ok((0..self.len()).map(real).collect())
    }

    /// A numeric column in which no value is missing.
    pub fn numbers(&self, name: &str) -> Result<Vec<f64>> {
        let numbers = self.optional_numbers(name)?.into_iter().zip(1..);
        let present = |(number, row): (Option<f64>, usize)| {
            number.ok_or_else(|| anyhow!("column `{name}` has an empty cell, in row {row}"))
        };
        numbers.map(present).collect()
    }

    /// The given columns, in the given order.
    pub fn select<S: AsRef<str>>(&self, names: &[S]) -> Result<Self> {
        let column = |name| Ok((name, self.column(S::as_ref(name))?));
        Ok(Self::of(
            names.iter().map(column).collect::<Result<Vec<_>>>()?,
        ))
    }

    /// The given rows, in the given order.
    pub fn take(&self, rows: &[usize]) -> Self {
        let rows = rows.iter().map(|&row| row as u32).collect();
        self.take_indices(&IdxCa::from_vec("".into(), rows))
    }

    /// A null index gives an empty row.
    fn take_indices(&self, rows: &IdxCa) -> Self {
        self.map_series(|series| series.take(rows).expect("the rows are the table's"))
    }

    /// The rows for which `keep` holds.
    pub fn filter(&self, keep: impl Fn(usize) -> bool) -> Self {
        let mask = BooleanChunked::from_iter_values("".into(), (0..self.len()).map(keep));
        self.map_series(|series| series.filter(&mask).expect("the mask fits"))
    }

    /// The first `count` rows, or all if there are fewer.
    pub fn head(&self, count: usize) -> Self {
        self.map_series(|series| series.head(Some(count)))
    }

    /// Column by column, as polars would spread a frame's over threads that are not the task's.
    fn map_series(&self, pick: impl Fn(&Series) -> Series) -> Self {
        let picked = |column: Column| column.with_series(&pick(&column.series("")));
        Self::of(self.columns().map(|(name, column)| (name, picked(column))))
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        let mut pairs = self.columns().zip(other.columns());
        self.names() == other.names() && pairs.all(|((_, a), (_, b))| a.cells() == b.cells())
    }
}
