//! Finds the separator and the header of a text file, whatever stands above the table.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Result, anyhow};

use super::Decimal;
use super::records::Records;
use crate::hint;
use crate::table::find_name;
use crate::table::number::marks_missing;

/// The likeliest first.
const SEPARATORS: [u8; 5] = [b',', b';', b'\t', b'|', b' '];
/// The header must be among this many first rows.
const SAMPLE_ROWS: usize = 200;

pub struct Header {
    pub separator: u8,
    pub line: usize,
    /// Its first byte in the text.
    pub start: usize,
    /// Some may be empty, or repeated.
    pub names: Vec<String>,
    /// Whether the first column holds numbers, so that a row that starts with `#` is no data.
    pub starts_with_numbers: bool,
    /// Whether any column does, so that a row like the header is no data.
    pub has_numbers: bool,
    pub warning: Option<String>,
}

/// The first rows of a text, under one separator.
struct Sample {
    separator: u8,
    rows: Vec<Row>,
}

struct Row {
    line: usize,
    start: usize,
    cells: Vec<String>,
    /// Which cells are numbers, or mark a missing one.
    numbers: Vec<bool>,
    is_comment: bool,
    follows_blank: bool,
    /// Whether a space follows a separator, as in a sentence.
    is_prose: bool,
}

/// The header of any table. A file whose rows fit no separator has one column.
pub fn find(text: &str) -> Result<Header> {
    let samples = SEPARATORS.map(|separator| Sample::of(text, separator));
    let candidates = samples.iter().filter_map(|sample| {
        let index = sample
            .header()
            .filter(|&index| sample.is_plausible(index))?;
        Some((sample, index))
    });
    // Of equals, the first is taken.
    let best = candidates.min_by_key(|(sample, index)| Reverse(sample.merit(*index)));
    let one_column = || Some((&samples[0], samples[0].header()?));
    let (sample, index) = best
        .or_else(one_column)
        .ok_or_else(|| anyhow!("the file has no header row"))?;
    Ok(sample.with_header(index))
}

/// The header that has all the `names`. If a title has them too, it is the last such row.
pub fn find_with(text: &str, names: &[&str]) -> Result<Header> {
    let samples = SEPARATORS.map(|separator| Sample::of(text, separator));
    let mut best: Option<(&Sample, usize)> = None;
    for sample in &samples {
        let mut found = None;
        for (index, row) in sample.rows.iter().enumerate() {
            if missing_name(&row.names(), names)?.is_none() {
                // A comment that names the columns serves only if no plain row does.
                found = found.filter(|_| row.is_comment).or(Some(index));
            } else if found.is_some() && !row.is_comment && !row.is_worded() {
                // Once numbers have begun, a later header only repeats this one.
                break;
            }
        }
        let rank = |(sample, index): (&Sample, usize)| {
            let row = &sample.rows[index];
            (!row.is_comment, row.line)
        };
        let found = found.map(|index| (sample, index));
        if found.map(rank) > best.map(rank) {
            best = found;
        }
    }
    let (sample, index) = best.ok_or_else(|| no_header(text, names))?;
    Ok(Header {
        warning: None,
        ..sample.with_header(index)
    })
}

fn missing_name<'a>(cells: &[String], names: &[&'a str]) -> Result<Option<&'a str>> {
    for name in names {
        if find_name(cells, name)?.is_none() {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

fn no_header(text: &str, names: &[&str]) -> anyhow::Error {
    let likeliest = find(text).ok();
    let Some(header) = likeliest.filter(|header| !header.names.iter().all(|name| is_number(name)))
    else {
        let names = names.join("` and `");
        return anyhow!("no row is a header with the columns `{names}`");
    };
    let missing = missing_name(&header.names, names).ok().flatten();
    let missing = missing.unwrap_or(names[0]);
    anyhow!(
        "the header in row {} has no column `{missing}`; rename it, or for a `dataset` name the \
         columns with `x` and `y`: {}",
        header.line,
        hint(missing, &header.names)
    )
}

impl Sample {
    fn of(text: &str, separator: u8) -> Self {
        let mut records = Records::new(text, separator);
        let mut rows: Vec<Row> = Vec::new();
        let spaced = format!("{} ", char::from(separator));
        while let Some(record) = records.advance().filter(|_| rows.len() < SAMPLE_ROWS) {
            if record.is_blank() {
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
        Self { separator, rows }
    }

    /// The index of the header, if this is the file's separator.
    fn header(&self) -> Option<usize> {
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
    fn is_plausible(&self, index: usize) -> bool {
        let width = self.rows[index].names().len();
        let is_first = self.rows[..index].iter().all(|row| row.is_comment);
        let fits = match self.separator {
            b',' | b'\t' => true,
            b' ' => self.has_numbers(index) && (width > 2 || self.is_numeric(index, 0)),
            _ => is_first || self.has_numbers(index),
        };
        let mut below = self.below(index).peekable();
        let is_used = below.peek().is_none() || below.any(|row| row.cells.len() > 1);
        fits && (is_used || self.separator == b',') && self.rows[index].width() > 1 && width > 1
    }

    /// The share of rows that are as wide as the header, whether that comes first, and the share
    /// of cells that are numbers.
    fn merit(&self, index: usize) -> (usize, bool, usize) {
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

    fn with_header(&self, index: usize) -> Header {
        let header = &self.rows[index];
        Header {
            separator: self.separator,
            line: header.line,
            start: header.start,
            names: header.names(),
            starts_with_numbers: self.is_numeric(index, 0),
            has_numbers: self.has_numbers(index),
            warning: self.doubt(index),
        }
    }

    /// Why another row than that at `index` could be the header.
    fn doubt(&self, index: usize) -> Option<String> {
        let header = &self.rows[index];
        let taken = format!("row {} is taken for the header", header.line);
        if header.is_all_numbers() {
            return Some(format!("{taken}, although it holds only numbers"));
        }
        let is_rival = |row: &&Row| {
            !row.is_comment && row.width() > 1 && row.cells.len() == header.cells.len()
        };
        if let Some(title) = self.rows[..index].iter().find(is_rival) {
            return Some(format!("{taken}, and row {} for a title", title.line));
        }
        let next = self.rows.get(index + 1)?;
        let heads_numbers =
            self.is_all_numeric(index + 1) || (header.is_prose && self.has_numbers(index + 1));
        let is_doubtful =
            !next.is_comment && next.is_worded() && next.cells != header.cells && heads_numbers;
        is_doubtful.then(|| {
            format!(
                "{taken}, and row {} for data, although it has only words",
                next.line
            )
        })
    }

    /// The rows of data, if the header is at `index`.
    fn below(&self, index: usize) -> impl Iterator<Item = &Row> {
        let header = &self.rows[index];
        let rows = self.rows[index + 1..].iter();
        rows.filter(|row| !row.is_comment && row.cells != header.cells)
    }

    /// Whether `column` holds numbers and nothing else below the header at `index`.
    fn is_numeric(&self, index: usize, column: usize) -> bool {
        let is_filled = |row: &&Row| row.cells.get(column).is_some_and(|cell| !cell.is_empty());
        let mut filled = self.below(index).filter(is_filled).peekable();
        filled.peek().is_some() && filled.all(|row| row.numbers[column])
    }

    fn is_all_numeric(&self, index: usize) -> bool {
        (0..self.rows[index].width()).all(|column| self.is_numeric(index, column))
    }

    fn has_numbers(&self, index: usize) -> bool {
        (0..self.rows[index].width()).any(|column| self.is_numeric(index, column))
    }

    /// The commonest width, and the larger of two that tie.
    fn usual_width(&self) -> usize {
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
    fn width(&self) -> usize {
        let last = self.cells.iter().rposition(|cell| !cell.is_empty());
        last.map_or(0, |last| last + 1)
    }

    fn is_worded(&self) -> bool {
        !self.numbers.contains(&true)
    }

    fn is_all_numbers(&self) -> bool {
        self.width() > 0 && !self.numbers[..self.width()].contains(&false)
    }

    /// Its cells as the names of columns. A comment's mark is none, if it stands alone.
    fn names(&self) -> Vec<String> {
        let is_marked = self.is_comment && self.cells[0] == "#";
        self.cells[usize::from(is_marked)..].to_vec()
    }
}

fn is_number(cell: &str) -> bool {
    let parses = |mark: Decimal| mark.parse(cell).is_some();
    !cell.is_empty() && (marks_missing(cell) || parses(Decimal::Point) || parses(Decimal::Comma))
}
