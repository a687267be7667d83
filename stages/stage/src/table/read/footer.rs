//! Notes under a table, and rows that sum it up.

use anyhow::{Result, bail};

use super::layout::WHERE;
use crate::table::{Column, Table};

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

/// The same for notes, which stand apart under a table of several columns: a phrase on each row.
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
        let is_phrase = note
            .split(' ')
            .filter(|word| word.contains(char::is_alphabetic))
            .count()
            > 1;
        if note.is_empty() && !text[end..].trim_matches(is_blank).is_empty() {
            start_of_notes = end;
        } else if !note.is_empty() && !(is_one_cell && is_phrase) {
            break;
        }
        end -= line.len();
    }
    text.split_at(start_of_notes)
}

/// The rows that plainly sum up the others. It fails at one that may, given each row's line.
pub fn summaries(table: &Table, line_of: impl Fn(usize) -> usize) -> Result<Vec<usize>> {
    let columns = Vec::from_iter(table.columns().map(|(_, column)| column));
    let count = table.len();
    if count < 3 {
        return Ok(Vec::new());
    }
    let last_rows = count.saturating_sub(MAX_SUMMARIES).max(2)..count;
    for row in last_rows.chain([0]) {
        let label = Label::of(&columns, row);
        let (others, summaries) = match row {
            0 => (1..count, 0..1),
            _ => (0..row, row..count),
        };
        // With no label that says so, only the last row is in question, and only as a sum.
        if label.is_vague() && row + 1 != count {
            continue;
        }
        let numeric = || {
            columns
                .iter()
                .filter(|it| it.is_numeric() && it.number(row).is_some())
        };
        let is_summed = |column: &&Column| {
            let stated = column.reals(row..row + 1)[0];
            let values = column.reals(others.clone());
            is_sum(stated, &values) || (label == Label::Summary && is_mean(stated, &values))
        };
        let proofs = match label {
            Label::Other if row < 3 || !numeric().all(|it| is_summed(&it)) => 0,
            _ => numeric().filter(is_summed).count(),
        };
        let is_alone = summaries.len() == 1;
        match (label, proofs) {
            (Label::Total, 1..) | (Label::Summary | Label::Empty, 2..) if is_alone => {
                return Ok(summaries.collect());
            }
            (Label::Total, 0) if numeric().next().is_none() || !is_alone => {}
            (Label::Summary | Label::Empty, 0) | (Label::Other, 0 | 1) => {}
            _ => {
                let setting = match row {
                    0 => format!("`header: [{}, {}]`", line_of(0) - 1, line_of(0)),
                    _ => format!("`footer: {}`", summaries.len()),
                };
                bail!(
                    "row {} may be data, or sum up the other rows; set {setting} to leave it out, \
                     or `footer: 0` to keep it, {WHERE}",
                    line_of(row)
                );
            }
        }
    }
    Ok(Vec::new())
}

/// What the start of a row says of it.
#[derive(Clone, Copy, PartialEq)]
enum Label {
    Total,
    Summary,
    Empty,
    Other,
}

impl Label {
    fn of(columns: &[Column], row: usize) -> Self {
        let first = columns.iter().find(|column| !column.is_missing(row));
        let is_own = |column: &Column| {
            let mut others = (0..column.len()).filter(|&other| other != row);
            !others.any(|other| column.key(other) == column.key(row))
        };
        let text = first.and_then(|column| column.text(row)).unwrap_or("");
        let text = text.trim_matches([':', '*', '.']).to_lowercase();
        let mut words = text.split(|c: char| !c.is_alphanumeric());
        let label = match () {
            _ if TOTALS.contains(&text.as_str()) => Self::Total,
            _ if words.any(|word| SUMMARIES.contains(&word)) => Self::Summary,
            _ if columns[0].is_missing(row) && is_own(&columns[0]) => return Self::Empty,
            _ => return Self::Other,
        };
        // A label that comes again is a category.
        match first.is_some_and(is_own) {
            true => label,
            false => Self::Other,
        }
    }

    fn is_vague(self) -> bool {
        matches!(self, Self::Empty | Self::Other)
    }
}

fn is_sum(stated: f64, values: &[f64]) -> bool {
    let gap = (stated - values.iter().sum::<f64>()).abs();
    let has_parts = values.iter().filter(|value| **value != 0.0).count() > 1;
    let is_exact = values.iter().all(|value| value.fract() == 0.0);
    has_parts && stated != 0.0 && (gap == 0.0 || (!is_exact && is_rounding(gap, stated)))
}

fn is_mean(stated: f64, values: &[f64]) -> bool {
    let gap = (stated - values.iter().sum::<f64>() / values.len() as f64).abs();
    let varies = values.iter().any(|value| *value != values[0]);
    values.len() > 2 && varies && is_rounding(gap, stated)
}

/// As it is after rounding to about three digits.
fn is_rounding(gap: f64, stated: f64) -> bool {
    gap <= 2e-3 * stated.abs()
}
