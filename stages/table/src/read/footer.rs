//! Notes under a table, and rows that sum it up.

use std::ops::Range;

use anyhow::{Result, bail};

use super::layout::WHERE;
use crate::{Column, Table};

/// Labels that mean nothing but a row of totals.
const TOTALS: [&str; 4] = ["total", "totals", "grand total", "σ"];
/// Labels of such a row that data may have too.
const SUMMARIES: [&str; 8] = [
    "sum", "total", "totals", "all", "overall", "mean", "average", "avg",
];
/// A summary may be followed by a few more, such as a mean and a spread.
const MAX_SUMMARIES: usize = 4;

/// `text` without its last `count` rows that are not blank, and those rows.
pub fn split_off_rows(text: &str, count: usize) -> (&str, &str) {
    let is_blank = |c: char| c.is_whitespace() || ",;|".contains(c);
    let mut end = text.len();
    for _ in 0..count.min(text.len()) {
        let filled = text[..end].trim_end_matches(is_blank);
        end = filled.rfind('\n').map_or(0, |at| at + 1);
    }
    text.split_at(end)
}

/// The same for notes, which stand apart under a table of several columns: a sentence on each row.
pub fn split_off_notes(text: &str, separator: char) -> (&str, &str) {
    let is_blank = |c: char| c.is_whitespace() || c == separator;
    let mut end = text.len();
    let mut start_of_notes = text.len();
    for line in text.split_inclusive('\n').rev() {
        let note = line.trim_end_matches(is_blank);
        let is_one_cell = match note.strip_prefix('"').and_then(|it| it.strip_suffix('"')) {
            Some(quoted) => !quoted.contains('"'),
            None => !note.contains([separator, '"']),
        };
        let is_sentence =
            note.starts_with('*') || note.contains(": ") || note.split(' ').count() > 4;
        if note.is_empty() {
            let has_notes_below = !text[end..].trim_matches(is_blank).is_empty();
            start_of_notes = if has_notes_below { end } else { start_of_notes };
        } else if !is_one_cell || !is_sentence {
            break;
        }
        end -= line.len();
    }
    text.split_at(start_of_notes)
}

/// The row of totals, if one plainly sums up the others. It fails at a row that may, given each row's line.
pub fn row_of_totals(table: &Table, line_of: impl Fn(usize) -> usize) -> Result<Option<usize>> {
    let columns = Vec::from_iter(table.columns().map(|(_, column)| column));
    let count = table.len();
    let last_rows = count.saturating_sub(MAX_SUMMARIES).max(2)..count;
    for row in last_rows.chain((count > 2).then_some(0)) {
        let (others, rows_to_end) = match row {
            0 => (1..count, 1),
            _ => (0..row, count - row),
        };
        let stated = || {
            let numeric = columns.iter().filter(|column| column.is_numeric());
            numeric.filter_map(|column| Some((column.number(row)?.real(), column)))
        };
        let adds_up =
            |(stated, column): (f64, &Column)| is_sum(stated, numbers(column, others.clone()));
        let averages =
            |(stated, column): (f64, &Column)| is_mean(stated, numbers(column, others.clone()));
        let agrees = |cell| adds_up(cell) || averages(cell);
        let is_last = row + 1 == count;
        let is_doubtful = match Label::of(&columns, row) {
            _ if stated().next().is_none() => false,
            Label::Total if rows_to_end == 1 && stated().any(adds_up) => return Ok(Some(row)),
            Label::Total => rows_to_end == 1 || stated().any(adds_up),
            Label::Summary => {
                let is_numbered = others
                    .clone()
                    .all(|other| columns[0].number(other).is_some());
                is_numbered || stated().any(agrees)
            }
            Label::Phrase => stated().all(agrees),
            Label::Empty => is_last && stated().all(adds_up),
            Label::Other => {
                is_last
                    && row > 2
                    && columns[0].is_text()
                    && stated().count() > 1
                    && stated().all(adds_up)
            }
        };
        if is_doubtful {
            let line = line_of(row);
            let setting = match row {
                0 => format!("`header: [{}, {line}]`", line - 1),
                _ => format!("`footer: {rows_to_end}`"),
            };
            bail!(
                "row {line} may be data, or sum up the other rows; set {setting} to leave it out, or \
                 `footer: 0` to keep it, {WHERE}"
            );
        }
    }
    Ok(None)
}

/// What the start of a row says of it.
#[derive(Clone, Copy)]
enum Label {
    Total,
    Summary,
    /// A summary's word among others, as in "all sites".
    Phrase,
    Empty,
    Other,
}

impl Label {
    fn of(columns: &[Column], row: usize) -> Self {
        let first = columns.iter().find(|column| !column.is_missing(row));
        let text = first.and_then(|column| column.text(row)).unwrap_or("");
        let text = text.trim_matches([':', '*', '.']).to_lowercase();
        let mut words = text.split(|c: char| !c.is_alphanumeric());
        let (label, column) = match first {
            Some(first) if TOTALS.contains(&text.as_str()) => (Self::Total, first),
            Some(first) if SUMMARIES.contains(&text.as_str()) => (Self::Summary, first),
            Some(first) if words.any(|word| SUMMARIES.contains(&word)) => (Self::Phrase, first),
            _ if columns[0].is_missing(row) => (Self::Empty, &columns[0]),
            _ => return Self::Other,
        };
        // A label that comes again is a category.
        let mut others = (0..column.len()).filter(|&other| other != row);
        let own = column.key(row);
        match others.any(|other| column.key(other) == own) {
            true => Self::Other,
            false => label,
        }
    }
}

/// They are not collected, as that would be a copy of a whole column while its file is in memory.
fn numbers(column: &Column, rows: Range<usize>) -> impl Iterator<Item = f64> + Clone {
    rows.filter_map(|row| Some(column.number(row)?.real()))
}

fn is_sum(stated: f64, values: impl Iterator<Item = f64> + Clone) -> bool {
    let gap = (stated - values.clone().sum::<f64>()).abs();
    let has_parts = values
        .clone()
        .filter(|value| *value != 0.0)
        .nth(1)
        .is_some();
    let is_exact = || values.clone().all(|value| value.fract() == 0.0);
    // The errors of rounding add up as a random walk does.
    let slack = || last_digit(stated, values.clone()) * (values.clone().count() as f64).sqrt();
    has_parts && stated != 0.0 && (gap == 0.0 || (gap <= slack() && !is_exact()))
}

fn is_mean(stated: f64, values: impl Iterator<Item = f64> + Clone) -> bool {
    let gap = (stated - values.clone().sum::<f64>() / values.clone().count() as f64).abs();
    let varies = values
        .clone()
        .any(|value| Some(value) != values.clone().next());
    // Small whole numbers are near their mean by chance.
    let slack = (0.51 * last_digit(stated, values.clone())).min(0.05 * stated.abs());
    values.clone().count() > 2 && varies && gap <= slack
}

/// The worth of the last digit to which `stated` was rounded. It may have had a last zero.
fn last_digit(stated: f64, values: impl Iterator<Item = f64> + Clone) -> f64 {
    let decimals = |number: f64| number.to_string().split('.').nth(1).map_or(0, str::len);
    let of_others = values.clone().take(100).map(decimals).max().unwrap_or(0);
    let own = decimals(stated);
    let decimals = own + usize::from(of_others > own);
    0.1_f64.powi(decimals as i32).max(1e-9 * stated.abs())
}
