//! Rows of a text file that are skipped or kept on a guess, of which the user is told.

use super::records::Record;
use super::text::Role;
use crate::table::Table;

/// A spreadsheet's row of totals would be counted with the rows that it sums.
pub fn ends_in_total(table: &Table) -> bool {
    let Some((_, labels)) = table.columns().next().filter(|_| table.len() > 2) else {
        return false;
    };
    let is_total = |row: usize| {
        let label = labels
            .text(row)
            .unwrap_or("")
            .trim_end_matches(':')
            .to_lowercase();
        ["total", "totals", "grand total"].contains(&label.as_str())
    };
    is_total(table.len() - 1) && !(0..table.len() - 1).any(is_total)
}

/// The rows that start with `#` and could be data.
#[derive(Default)]
pub struct Hashed {
    first: Option<(usize, bool)>,
    count: usize,
}

impl Hashed {
    pub fn note(&mut self, line: usize, role: &Role) {
        self.first.get_or_insert((line, matches!(role, Role::Data)));
        self.count += 1;
    }

    /// If every one of the table's `rows` starts so, there is no doubt.
    pub fn warning(&self, rows: usize) -> Option<String> {
        let (line, is_data) = self.first?;
        let taken = if is_data { "data" } else { "a comment" };
        let message = format!("row {line} starts with `#`, and is taken for {taken}");
        (!is_data || self.count < rows).then_some(message)
    }
}

/// Empty rows between rows of data, which could stand for missing values.
#[derive(Default)]
pub struct Gaps {
    /// The line after the last row, once the data has begun.
    next_line: Option<usize>,
    /// An empty row that no data has followed yet.
    pending: Option<usize>,
    first: Option<usize>,
}

impl Gaps {
    pub fn note(&mut self, record: &Record, role: &Role, width: usize) {
        // With one column, a missing value is a blank line. With more, it has their separators.
        let blank = self
            .next_line
            .filter(|&line| width == 1 && line < record.line);
        self.pending = self.pending.or(blank);
        match role {
            Role::Data => self.first = self.first.or(self.pending),
            _ if self.next_line.is_none() => return,
            _ if record.is_blank() && record.cells().count() == width => {
                self.pending.get_or_insert(record.line);
            }
            _ => {}
        }
        let breaks = if width == 1 {
            record.raw.matches('\n').count()
        } else {
            0
        };
        self.next_line = Some(record.line + breaks + 1);
    }

    pub fn warning(&self) -> Option<String> {
        let line = self.first?;
        Some(format!(
            "row {line} is empty, and is skipped; if it stands for missing values, write `NA`"
        ))
    }
}
