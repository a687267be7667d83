//! Tables: named, typed columns in a polars `DataFrame`. No other module uses polars.

mod cell;
mod column;
mod combine;
mod equality;
mod groups;
mod number;
mod order;
mod read;
mod rows;
mod write;

pub use cell::{Cell, power_of_ten};
pub use column::Column;
pub use combine::Partners;
pub use equality::Matcher;
pub use groups::Groups;
pub use number::Number;
pub use order::Direction;
pub use read::{Decimal, Reader, Reading, Source};
pub use rows::Rows;

use anyhow::{Result, anyhow};
use indexmap::IndexMap;
use polars_core::prelude::{BooleanChunked, DataFrame, IdxCa, IntoColumn, NewChunkedArray, Series};

use self::column::Note;
use crate::hint;

/// Named columns of equal length. A clone shares their values.
#[derive(Clone, Debug, Default)]
pub struct Table {
    frame: DataFrame,
    /// One for each column of `frame`.
    notes: Vec<Note>,
}

impl Table {
    pub fn new() -> Self {
        Self::default()
    }

    /// The columns must be equally long. Of two with one name, the later takes the earlier's place.
    pub fn of<S: AsRef<str>>(columns: impl IntoIterator<Item = (S, Column)>) -> Self {
        let named = columns.into_iter();
        let columns: IndexMap<String, Column> = named
            .map(|(name, column)| (name.as_ref().to_owned(), column))
            .collect();
        let height = columns.values().next().map_or(0, Column::len);
        let series = columns
            .iter()
            .map(|(name, column)| column.series(name).into_column());
        Self {
            frame: DataFrame::new(height, series.collect()).expect("its columns are equally long"),
            notes: columns.into_values().map(|column| column.note).collect(),
        }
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
        *self = Self::of(self.columns().chain([(name, column)]));
    }

    pub fn remove(&mut self, name: &str) {
        *self = Self::of(self.columns().filter(|(own, _)| *own != name));
    }

    pub fn len(&self) -> usize {
        self.frame.height()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether a column has exactly this name.
    pub fn has(&self, name: &str) -> bool {
        self.frame.get_column_index(name).is_some()
    }

    pub fn names(&self) -> Vec<&str> {
        let columns = self.frame.columns().iter();
        columns.map(|column| column.name().as_str()).collect()
    }

    pub fn columns(&self) -> impl Iterator<Item = (&str, Column)> {
        let names = self.names().into_iter().enumerate();
        names.map(|(index, name)| (name, self.column_at(index)))
    }

    /// The column called `name`: exactly so, or else in another letter case.
    pub fn column(&self, name: &str) -> Result<Column> {
        let index = match self.frame.get_column_index(name) {
            Some(index) => Some(index),
            None => find_name(&self.names(), name)?,
        };
        index
            .map(|index| self.column_at(index))
            .ok_or_else(|| anyhow!("there is no column `{name}`; {}", hint(name, &self.names())))
    }

    fn column_at(&self, index: usize) -> Column {
        let series = self.frame.columns()[index].as_materialized_series();
        Column::from_series(series, self.notes[index].clone())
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
        let columns = self.frame.columns().iter().zip(&self.notes);
        Self::of(columns.map(|(column, note)| {
            let picked = pick(column.as_materialized_series());
            (column.name(), Column::from_series(&picked, note.clone()))
        }))
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        let mut pairs = self.columns().zip(other.columns());
        self.names() == other.names() && pairs.all(|((_, a), (_, b))| a.cells() == b.cells())
    }
}

/// Which of `names` is `wanted`: exactly, or else but for letter case or a comment's `#`.
fn find_name<S: AsRef<str>>(names: &[S], wanted: &str) -> Result<Option<usize>> {
    let loose = |name: &str| name.trim_start_matches('#').trim().to_lowercase();
    let matching = |test: &dyn Fn(&str) -> bool| {
        let indices = 0..names.len();
        Vec::from_iter(indices.filter(|&index| test(names[index].as_ref())))
    };
    let mut found = matching(&|name| name.trim() == wanted);
    if found.is_empty() {
        found = matching(&|name| loose(name) == loose(wanted));
    }
    match found[..] {
        [first, second, ..] => Err(anyhow!(
            "columns {} and {} are both called `{wanted}`",
            first + 1,
            second + 1
        )),
        _ => Ok(found.pop()),
    }
}
