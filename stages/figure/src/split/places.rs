//! Where a column's values go along an axis.

use anyhow::{Result, anyhow, bail, ensure};
use indexmap::IndexSet;
use respline_stage::Cell;
use respline_table::{Column, Matcher, Table};

use super::names::Names;
use crate::options::Categories;

const MAX_CATEGORIES: usize = 500;

pub enum Places {
    Numbers,
    /// At 0, 1, 2, … in this order.
    Named(Box<Column>, IndexSet<Cell>),
}

impl Places {
    /// Text gives categories. A column of numbers with a slip in it must not pass for text.
    pub fn of(table: &Table, name: &str, asked: Option<&Categories>) -> Result<Self> {
        let column = table.column(name)?;
        let order = match asked {
            Some(Categories::InOrder(order)) => &order[..],
            Some(Categories::Whether(true)) => &[],
            _ => match table.numeric(name) {
                Ok(_) => return Ok(Self::Numbers),
                Err(error) if asked.is_some() => return Err(error),
                Err(error)
                    if !column.is_mixed()
                        && (0..column.len()).any(|row| column.number(row).is_some()) =>
                {
                    return Err(anyhow!(
                        "{error}; if its values are names, set `categories: true`"
                    ));
                }
                Err(_) => &[],
            },
        };
        let matcher = Matcher::new(&column);
        let mut all: IndexSet<Cell> = order.iter().map(|value| matcher.key(value)).collect();
        all.extend(levels(&column));
        ensure!(
            all.len() <= MAX_CATEGORIES,
            "`{name}` has {} categories; the limit is {MAX_CATEGORIES}",
            all.len()
        );
        Ok(Self::Named(Box::new(column), all))
    }

    pub fn names(&self, names: &Names) -> Option<Vec<String>> {
        match self {
            Self::Numbers => None,
            Self::Named(_, levels) => {
                Some(levels.iter().map(|level| names.of_value(level)).collect())
            }
        }
    }

    /// The place of each row of `table`, or `None` where its number is missing.
    pub fn optional(&self, table: &Table, name: &str) -> Result<Vec<Option<f64>>> {
        let Self::Named(own, levels) = self else {
            return table.optional_numbers(name);
        };
        let matcher = Matcher::new(own);
        let place = |cell: &Cell| match levels.get_index_of(&matcher.key(cell)) {
            Some(index) => Ok(Some(index as f64)),
            None => bail!(
                "`{cell}` in `{name}` is none of the figure's categories; list it in `categories`"
            ),
        };
        table.cells(name)?.iter().map(place).collect()
    }

    /// The same where none may be missing.
    pub fn required(&self, table: &Table, name: &str) -> Result<Vec<f64>> {
        match self {
            Self::Numbers => table.numbers(name),
            Self::Named(..) => Ok(self.optional(table, name)?.into_iter().flatten().collect()),
        }
    }
}

/// Numbers in increasing order, and anything else as it comes.
pub fn levels(column: &Column) -> IndexSet<Cell> {
    let mut levels: IndexSet<Cell> = (0..column.len()).map(|row| column.key(row)).collect();
    if levels.iter().all(|level| level.number().is_some()) {
        levels.sort();
    }
    levels
}
