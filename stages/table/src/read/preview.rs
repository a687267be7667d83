//! What the first rows of a text look like under one separator, and which of them is the header.

use std::collections::{BTreeMap, HashSet};

use super::Decimal;
use super::records::{Dialect, Records};
use crate::number::stands_for_no_number;

/// The header must be among this many first rows.
const PREVIEW_ROWS: usize = 200;

/// The first rows of a text, under one separator.
pub struct Preview {
    pub dialect: Dialect,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub line: usize,
    pub start: usize,
    pub cells: Vec<String>,
    /// Which cells are numbers, or mark a missing one.
    pub numbers: Vec<bool>,
    pub is_comment: bool,
    pub follows_blank: bool,
    /// Whether a space follows a separator, as in a sentence.
    pub is_prose: bool,
}

impl Preview {
    /// It starts at `first_line`.
    pub fn of(text: &str, dialect: Dialect, first_line: usize) -> Self {
        let separator = dialect.separator;
        let mut records = Records::new(text, dialect);
        let mut rows: Vec<Row> = Vec::new();
        let spaced = format!("{} ", char::from(separator));
        while let Some(record) = records.advance().filter(|_| rows.len() < PREVIEW_ROWS) {
            if record.is_blank() || record.line < first_line {
                continue;
            }
            let cells: Vec<String> = record.cells().map(str::to_owned).collect();
            // Above the table, `#id,name` is a header like any other.
            let is_name = cells.len() > 1 && separator != b' ' && !record.raw.starts_with("##");
            let is_name = is_name && cells[0].len() > 1 && !cells[0].starts_with("# ");
            rows.push(Row {
                line: record.line,
                start: record.start,
                numbers: cells.iter().map(|cell| is_number(cell)).collect(),
                cells,
                is_comment: record.starts_as_comment() && !(is_name && rows.is_empty()),
                follows_blank: rows.last().is_some_and(|last| last.line + 1 < record.line),
                is_prose: record.raw.contains(&spaced),
            });
        }
        Self { dialect, rows }
    }

    /// R writes a name before each row, and no heading above those names. This gives them an empty one.
    pub fn head_row_names(&mut self, text: &str) {
        let [header, first, ..] = &self.rows[..] else {
            return;
        };
        // Without either sign, the extra cell is as likely to come from a decimal comma.
        let is_quoted = |row: &Row| text[row.start..].starts_with('"');
        let is_named = self.dialect.separator == b'\t' && !first.numbers[0];
        let mut names = HashSet::new();
        let fits = |row: &Row| row.width() == header.cells.len() + 1;
        let is_like_r = ((is_quoted(header) && is_quoted(first))
            || (is_named && header.width() > 1))
            && header.is_worded()
            && !first.is_worded()
            && self.rows[1..]
                .iter()
                .all(|row| fits(row) && names.insert(&row.cells[0]));
        if is_like_r {
            self.rows[0].cells.insert(0, String::new());
            self.rows[0].numbers.insert(0, false);
        }
    }

    /// Puts a header of these `names` in place of whatever stands above the first row of data.
    pub fn head_with(&mut self, names: Vec<String>) {
        let width = self.usual_width();
        let is_data = |row: &Row| !row.is_comment && (row.width() > 1 || width == 1);
        let first = self.rows.iter().position(is_data).unwrap_or(0);
        let header = Row {
            line: 0,
            start: 0,
            numbers: vec![false; names.len()],
            cells: names,
            is_comment: false,
            follows_blank: false,
            is_prose: false,
        };
        self.rows.splice(..first, [header]);
    }

    /// The index of the header, if this is the file's separator.
    pub fn header(&self) -> Option<usize> {
        let plain = || (0..self.rows.len()).filter(|&index| !self.rows[index].is_comment);
        let first = plain().next()?;
        let width = self.usual_width();
        let is_wide = |index: usize| self.rows[index].width() >= width;
        let could_be = |&index: &usize| self.rows[index].is_worded() && is_wide(index);
        let mut candidates = plain().filter(could_be);
        let found = candidates.rfind(|&index| self.has_only_titles_above(index));
        let found = found.unwrap_or(first);
        // NumPy writes the header as a comment, and a column may be called `# of layers`.
        let is_header = |row: &Row| row.names().len() == width;
        let could_be_data = |comment: &Row| {
            !self.rows[first].is_worded()
                || !(self.has_numbers(first) || comment.is_prose || width == 1)
        };
        let above = first.checked_sub(1).filter(|_| found == first);
        let commented =
            above.filter(|&above| is_header(&self.rows[above]) && could_be_data(&self.rows[above]));
        commented.or(Some(found))
    }

    fn has_only_titles_above(&self, index: usize) -> bool {
        let header = &self.rows[index];
        let above: Vec<_> = self.rows[..index]
            .iter()
            .filter(|row| !row.is_comment)
            .collect();
        let is_as_long = |row: &Row| row.cells.len() == header.cells.len();
        let starts_table = |[first, second]: &[&Row; 2]| {
            first.is_worded() && first.width() >= header.width() && is_as_long(second)
        };
        let next = self.rows.get(index + 1);
        let stands_apart = header.follows_blank
            && next.is_some_and(|row| !row.follows_blank)
            && !above.array_windows().any(starts_table);
        let is_title = |row: &&Row| {
            if row.width() <= 1 && header.width() > 1 {
                return true;
            }
            // With as many cells, it could be the header, and ours a row of data.
            let looks_unlike = row.width() < header.width() || (row.is_prose && !header.is_prose);
            let is_unlike = !is_as_long(row)
                || (stands_apart && !row.is_all_numbers())
                || (looks_unlike && self.is_all_numeric(index));
            is_unlike && row.cells != header.cells && self.has_numbers(index)
        };
        above.iter().all(is_title)
    }

    /// Whether the separator could be this one. The rarer ones also occur within text.
    pub fn is_plausible(&self, index: usize) -> bool {
        let width = self.rows[index].names().len();
        let is_first = self.rows[..index].iter().all(|row| row.is_comment);
        let fits = match self.dialect.separator {
            b',' | b'\t' => true,
            b' ' => self.has_numbers(index) && (width > 2 || self.is_numeric(index, 0)),
            _ => is_first || self.has_numbers(index),
        };
        let mut below = self.below(index).peekable();
        let is_used = below.peek().is_none() || below.any(|row| row.cells.len() > 1);
        fits && (is_used || self.dialect.separator == b',')
            && self.rows[index].width() > 1
            && width > 1
    }

    /// The share of rows that are as wide as the header, whether that comes first, and the share
    /// of cells that are numbers.
    pub fn merit(&self, index: usize) -> (usize, bool, usize) {
        let header = &self.rows[index];
        let count = header.names().len();
        let least = header.width().min(count);
        let is_full = |row: &&Row| row.cells.len() >= least && row.width() <= count;
        let rows = self.below(index).count();
        let full = self.below(index).filter(is_full).count();
        let cells = || self.below(index).flat_map(|row| &row.numbers);
        let numbers = cells().filter(|is_number| **is_number).count();
        let percent = |part: usize, all: usize| (100 * part).checked_div(all).unwrap_or(100);
        (
            percent(full, rows),
            index == 0,
            percent(numbers, cells().count()),
        )
    }

    /// The rows of data, if the header is at `index`.
    pub fn below(&self, index: usize) -> impl Iterator<Item = &Row> {
        let header = &self.rows[index];
        let rows = self.rows[index + 1..].iter();
        rows.filter(|row| !row.is_comment && row.cells != header.cells)
    }

    /// Whether `column` holds numbers and nothing else below the header at `index`.
    pub fn is_numeric(&self, index: usize, column: usize) -> bool {
        let is_filled = |row: &&Row| row.cells.get(column).is_some_and(|cell| !cell.is_empty());
        let mut filled = self.below(index).filter(is_filled).peekable();
        filled.peek().is_some() && filled.all(|row| row.numbers[column])
    }

    pub fn is_all_numeric(&self, index: usize) -> bool {
        (0..self.rows[index].width()).all(|column| self.is_numeric(index, column))
    }

    pub fn has_numbers(&self, index: usize) -> bool {
        (0..self.rows[index].width()).any(|column| self.is_numeric(index, column))
    }

    /// The commonest width, and the larger of two that tie.
    pub fn usual_width(&self) -> usize {
        let mut counts = BTreeMap::<usize, usize>::new();
        for row in self.rows.iter().filter(|row| !row.is_comment) {
            *counts.entry(row.width()).or_default() += 1;
        }
        let widths = counts.into_iter();
        let commonest = widths.max_by_key(|&(_, count)| count);
        commonest.map_or(0, |(width, _)| width)
    }
}

impl Row {
    /// Up to the last cell that is not empty.
    pub fn width(&self) -> usize {
        let last = self.cells.iter().rposition(|cell| !cell.is_empty());
        last.map_or(0, |last| last + 1)
    }

    pub fn is_worded(&self) -> bool {
        !self.numbers.contains(&true)
    }

    fn is_all_numbers(&self) -> bool {
        self.width() > 0 && !self.numbers[..self.width()].contains(&false)
    }

    /// Its cells as the names of columns. A comment's mark is none, if it stands alone.
    pub fn names(&self) -> Vec<String> {
        let is_marked = self.is_comment && self.cells[0] == "#";
        self.cells[usize::from(is_marked)..].to_vec()
    }
}

fn is_number(cell: &str) -> bool {
    let parses = |mark: Decimal| mark.parse(cell).is_some();
    !cell.is_empty()
        && (stands_for_no_number(cell) || parses(Decimal::Point) || parses(Decimal::Comma))
}
