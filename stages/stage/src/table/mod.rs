//! A small in-memory table.

mod cell;
mod codec;

pub use cell::{Cell, power_of_ten};

use anyhow::{Result, anyhow, bail};
use indexmap::IndexMap;

use crate::hint;

/// Named columns of equal length.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    columns: IndexMap<String, Vec<Cell>>,
}

impl Table {
    pub fn new() -> Self {
        Self::default()
    }

    /// A table of one row.
    pub fn row<'a>(cells: impl IntoIterator<Item = (&'a str, Cell)>) -> Self {
        cells
            .into_iter()
            .fold(Self::new(), |table, (name, cell)| table.with(name, [cell]))
    }

    pub fn with<T: Into<Cell>>(mut self, name: &str, values: impl IntoIterator<Item = T>) -> Self {
        self.set(name, values.into_iter().map(Into::into).collect());
        self
    }

    /// Adds or replaces a column, which must be as long as the others.
    pub fn set(&mut self, name: &str, cells: Vec<Cell>) {
        assert!(
            self.columns.is_empty() || cells.len() == self.len(),
            "column `{name}` has another length"
        );
        self.columns.insert(name.to_owned(), cells);
    }

    pub fn remove(&mut self, name: &str) {
        self.columns.shift_remove(name);
    }

    pub fn len(&self) -> usize {
        self.columns.first().map_or(0, |(_, cells)| cells.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn has(&self, name: &str) -> bool {
        self.columns.contains_key(name)
    }

    pub fn names(&self) -> Vec<&str> {
        self.columns.keys().map(String::as_str).collect()
    }

    pub fn columns(&self) -> impl Iterator<Item = (&str, &[Cell])> {
        self.columns
            .iter()
            .map(|(name, cells)| (name.as_str(), cells.as_slice()))
    }

    pub fn into_columns(self) -> impl Iterator<Item = (String, Vec<Cell>)> {
        self.columns.into_iter()
    }

    pub fn column(&self, name: &str) -> Result<&[Cell]> {
        let cells = self.columns.get(name).map(Vec::as_slice);
        cells.ok_or_else(|| anyhow!("there is no column `{name}`; {}", hint(name, &self.names())))
    }

    /// A numeric column, with `None` for an empty or NaN cell.
    pub fn optional_numbers(&self, name: &str) -> Result<Vec<Option<f64>>> {
        let number = |cell: &Cell| match cell.number() {
            Some(number) => Ok((!number.is_nan()).then_some(number)),
            None if cell.is_null() => Ok(None),
            None => bail!("column `{name}` holds `{cell}`, which is not a number"),
        };
        self.column(name)?.iter().map(number).collect()
    }

    /// A numeric column that has no empty cell.
    pub fn numbers(&self, name: &str) -> Result<Vec<f64>> {
        let numbers: Option<Vec<f64>> = self.optional_numbers(name)?.into_iter().collect();
        numbers.ok_or_else(|| anyhow!("column `{name}` has an empty cell"))
    }

    /// The given rows, in the given order.
    pub fn take(&self, rows: &[usize]) -> Self {
        let take = |cells: &[Cell]| rows.iter().map(|&row| cells[row].clone()).collect();
        Self {
            columns: self
                .columns()
                .map(|(name, cells)| (name.to_owned(), take(cells)))
                .collect(),
        }
    }

    /// The given columns, in the given order.
    pub fn select<S: AsRef<str>>(&self, names: &[S]) -> Result<Self> {
        let column = |name: &S| {
            Ok((
                name.as_ref().to_owned(),
                self.column(name.as_ref())?.to_vec(),
            ))
        };
        Ok(Self {
            columns: names.iter().map(column).collect::<Result<_>>()?,
        })
    }

    /// Adds the rows of `other`. A column that one side lacks is empty there.
    pub fn append(&mut self, other: Self) {
        let (before, after) = (self.len(), self.len() + other.len());
        for (name, cells) in other.columns {
            self.columns
                .entry(name)
                .or_insert_with(|| vec![Cell::Null; before])
                .extend(cells);
        }
        for cells in self.columns.values_mut() {
            cells.resize(after, Cell::Null);
        }
    }

    /// Row numbers by their values in `names`, in order of first appearance.
    pub fn groups<S: AsRef<str>>(&self, names: &[S]) -> Result<IndexMap<Vec<Cell>, Vec<usize>>> {
        let columns: Vec<_> = names
            .iter()
            .map(|name| self.column(name.as_ref()))
            .collect::<Result<_>>()?;
        let mut groups = IndexMap::<_, Vec<usize>>::new();
        for row in 0..self.len() {
            groups
                .entry(columns.iter().map(|cells| cells[row].clone()).collect())
                .or_default()
                .push(row);
        }
        Ok(groups)
    }

    /// Fails if two rows agree in all of `names`, as pooling them would silently mix different
    /// experiments. The message ends by telling the user to name the column that tells them apart
    /// in `parameter`.
    pub fn ensure_distinct<S: AsRef<str>>(&self, names: &[S], parameter: &str) -> Result<()> {
        let groups = self.groups(names)?;
        let Some((key, rows)) = groups.iter().find(|(_, rows)| rows.len() > 1) else {
            return Ok(());
        };
        let place: Vec<_> = names
            .iter()
            .zip(key)
            .map(|(name, cell)| format!("{}={cell}", name.as_ref()))
            .collect();
        let place = format!("{} rows have {}", rows.len(), place.join(", "));
        match self
            .columns()
            .find(|(_, cells)| rows.iter().any(|&row| cells[row] != cells[rows[0]]))
        {
            Some((name, _)) => {
                bail!(
                    "{place}; they differ in `{name}`, so name that in {parameter} or narrow the input"
                )
            }
            None => bail!("{place}, and are the same in every column"),
        }
    }
}
