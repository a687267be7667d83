//! A table that is built a row at a time.

use indexmap::IndexMap;
use respline_stage::Cell;

use super::{Column, Table};

/// A column that a row does not name is empty there.
#[derive(Default)]
pub struct Rows {
    columns: IndexMap<String, Vec<Cell>>,
    count: usize,
}

impl Rows {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn push<S: AsRef<str>>(&mut self, cells: impl IntoIterator<Item = (S, Cell)>) {
        for (name, cell) in cells {
            let index = match self.columns.get_index_of(name.as_ref()) {
                Some(index) => index,
                None => self.columns.insert_full(name.as_ref().into(), Vec::new()).0,
            };
            self.columns[index].resize(self.count, Cell::Null);
            self.columns[index].push(cell);
        }
        self.count += 1;
    }

    pub(crate) fn cell_count(&self) -> usize {
        self.count.saturating_mul(self.columns.len())
    }

    pub fn finish(self) -> Table {
        Table::of(self.columns.into_iter().map(|(name, mut cells)| {
            cells.resize(self.count, Cell::Null);
            (name, Column::of(&cells))
        }))
    }
}
