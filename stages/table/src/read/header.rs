//! Finds the separator and the header of a text file, or says why it cannot be sure of them.

use std::cmp::Reverse;

use anyhow::{Context, Result, anyhow, bail, ensure};
use respline_stage::hint;

use super::layout::{HeaderChoice, Layout, WHERE};
use super::preview::{Preview, Row};
use super::records::Dialect;
use crate::columns::names::Names;

/// The likeliest first.
const SEPARATORS: [u8; 5] = [b',', b';', b'\t', b'|', b' '];
/// Whole numbers in this range may head columns as years.
const YEARS: std::ops::RangeInclusive<i64> = 1800..=2200;

pub struct Header {
    pub dialect: Dialect,
    /// It is 0 if the names are not from the file.
    pub line: usize,
    /// The first line after all its rows.
    pub data_line: usize,
    /// Some may be empty, or repeated.
    pub names: Vec<String>,
    /// Whether the first column holds numbers, so that a row that starts with `#` is no data.
    pub starts_with_numbers: bool,
    /// Whether most of its cells start with a digit, as dates do. If not, `#1` hides no such cell.
    pub starts_with_digits: bool,
    /// Whether any column holds numbers, so that a row like the header is no data.
    pub has_numbers: bool,
}

/// A preview, and the index of a row in it.
type Choice<'a> = (&'a Preview, usize);

/// Unless the `layout` says otherwise, it is the row that has all the `names`, if any are given.
pub fn find(text: &str, layout: &Layout, names: &[&str]) -> Result<Header> {
    let rows = match &layout.header {
        Some(HeaderChoice::Row(row)) => std::slice::from_ref(row),
        Some(HeaderChoice::Rows(rows)) => rows,
        _ => &[],
    };
    let mut previews = SEPARATORS.map(|separator| {
        let quote = layout.quote();
        Preview::of(
            text,
            Dialect { separator, quote },
            rows.first().map_or(0, |row| *row),
        )
    });
    if let Some(HeaderChoice::Exists(false) | HeaderChoice::Names(_)) = layout.header {
        return without_header(previews, layout);
    }
    for preview in &mut previews {
        preview.head_row_names(text);
    }
    if let [first, ..] = *rows {
        let is_there =
            |preview: &Preview| preview.rows.first().is_some_and(|row| row.line == first);
        let choice = likeliest(&previews, |preview| is_there(preview).then_some(0));
        let choice =
            choice.with_context(|| format!("`header` names row {first}, which is empty"))?;
        let last = rows.iter().fold(first, |last, &row| row.max(last));
        return Ok(Header {
            data_line: last.saturating_add(1),
            ..header_at(choice)
        });
    }
    if let Some(choice) = with_names(&previews, names)? {
        return Ok(header_at(choice));
    }
    let choice = likeliest(&previews, Preview::header).context("the file has no header row")?;
    if layout.header.is_none() {
        ensure_no_doubt(choice)?;
    }
    let header = header_at(choice);
    match first_lacking(&header.names, names)? {
        Some(name) => Err(anyhow!(
            "the header in row {} has no column `{name}`; rename it, or for a `dataset` name the \
             columns with `x` and `y`: {}",
            header.line,
            hint(name, &header.names)
        )),
        None => Ok(header),
    }
}

/// The preview that is most like a table under its `header`. One that fits no separator has one column.
fn likeliest(
    previews: &[Preview],
    header: impl Fn(&Preview) -> Option<usize>,
) -> Option<Choice<'_>> {
    let candidates = previews.iter().filter_map(|preview| {
        let index = header(preview).filter(|&index| preview.is_plausible(index))?;
        Some((preview, index))
    });
    // Of equals, the first is taken.
    let best = candidates.min_by_key(|(preview, index)| Reverse(preview.merit(*index)));
    best.or_else(|| Some((&previews[0], header(&previews[0])?)))
}

fn without_header(mut previews: [Preview; SEPARATORS.len()], layout: &Layout) -> Result<Header> {
    let longest = |preview: &Preview| {
        let rows = preview.rows.iter().filter(|row| !row.is_comment);
        rows.map(Row::width).max().unwrap_or(0)
    };
    for preview in &mut previews {
        let count = longest(preview);
        preview.head_with(Layout::UNSAID.names(count));
    }
    let (preview, index) = likeliest(&previews, |_| Some(0)).expect("each preview has a header");
    let count = longest(preview);
    let names = layout.names(count);
    ensure!(
        names.len() == count || preview.rows.len() == 1,
        "`header` has {} names, and the file has {count} columns",
        names.len()
    );
    Ok(Header {
        names,
        data_line: preview.rows.get(1).map_or(0, |first| first.line),
        ..header_at((preview, index))
    })
}

/// The row that has all the `names`. If a title has them too, it is the last such row.
fn with_names<'a>(previews: &'a [Preview], names: &[&str]) -> Result<Option<Choice<'a>>> {
    let mut best = None;
    for preview in previews.iter().filter(|_| !names.is_empty()) {
        let mut found = None;
        for (index, row) in preview.rows.iter().enumerate() {
            if row.cells.len() >= names.len() && first_lacking(&row.names(), names)?.is_none() {
                // A comment that names the columns serves only if no plain row does.
                found = found.filter(|_| row.is_comment).or(Some(index));
            } else if found.is_some() && !row.is_comment && !row.is_worded() {
                // Once numbers have begun, a later header only repeats this one.
                break;
            }
        }
        let rank = |(preview, index): Choice| {
            let row = &preview.rows[index];
            (!row.is_comment, row.line)
        };
        let found = found.map(|index| (preview, index));
        if found.map(rank) > best.map(rank) {
            best = found;
        }
    }
    Ok(best)
}

fn first_lacking<'a>(cells: &[String], names: &[&'a str]) -> Result<Option<&'a str>> {
    let known = Names::of(cells);
    for name in names {
        if known.find(name)?.is_none() {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

fn header_at((preview, index): Choice) -> Header {
    let row = &preview.rows[index];
    let starts_with_digit = |row: &&Row| row.cells[0].starts_with(|c: char| c.is_ascii_digit());
    Header {
        dialect: preview.dialect,
        line: row.line,
        data_line: row.line + 1,
        names: row.names(),
        starts_with_numbers: preview.is_numeric(index, 0),
        starts_with_digits: 2 * preview.below(index).filter(starts_with_digit).count()
            > preview.below(index).count(),
        has_numbers: preview.has_numbers(index),
    }
}

/// Fails if the file may have no header, or another.
fn ensure_no_doubt((preview, index): Choice) -> Result<()> {
    let header = &preview.rows[index];
    let line = header.line;
    if !header.is_comment && looks_like_data(preview, index) {
        bail!(
            "row {line} looks like data, and not like a header; set `header` to a list of the \
             columns' names, or to `true` if that row has them, {WHERE}"
        );
    }
    let is_rival = |row: &&Row| {
        let is_as_wide = row.width() > 1 && row.width() == header.width();
        is_as_wide && row.is_worded() && !row.is_comment && !row.is_prose
    };
    let above = preview.rows[..index].iter().find(is_rival);
    let above = above.filter(|_| !preview.is_all_numeric(index));
    // It may be a row of units, or the header under a title, or a run that gave no numbers.
    let is_odd = header.is_prose
        || header.cells[..header.width()]
            .iter()
            .skip(1)
            .any(String::is_empty);
    let heads_numbers =
        || preview.is_all_numeric(index + 1) || (is_odd && preview.has_numbers(index + 1));
    let below = preview.rows.get(index + 1).filter(|next| {
        !next.is_comment
            && next.width() > 0
            && next.is_worded()
            && next.cells != header.cells
            && heads_numbers()
    });
    if let Some(other) = above.or(below) {
        let (first, second) = (line.min(other.line), line.max(other.line));
        bail!(
            "row {first} or row {second} may be the header; set `header` to its number, or to \
             `[{first}, {second}]` if neither is data, {WHERE}"
        );
    }
    Ok(())
}

/// Whether the row at `index` is like those below it.
fn looks_like_data(preview: &Preview, index: usize) -> bool {
    let row = &preview.rows[index];
    let columns = 0..row.width();
    let cells_below = |column: usize| {
        preview
            .below(index)
            .filter_map(move |it| it.cells.get(column))
    };
    let is_alone = preview.below(index).next().is_none();
    let is_numeric = |&column: &usize| is_alone || preview.is_numeric(index, column);
    let is_word =
        |column: usize| !row.numbers[column] && row.cells[column].contains(char::is_alphabetic);
    // pandas and R leave the corner empty, above the names of the rows.
    let has_empty_corner = row.cells[0].is_empty() && !cells_below(0).any(String::is_empty);
    if has_empty_corner || (!is_alone && columns.clone().filter(is_numeric).any(is_word)) {
        return false;
    }
    let numbers = columns.clone().filter(|&column| row.numbers[column]);
    let numbers = Vec::from_iter(numbers.filter(is_numeric));
    if numbers.is_empty() {
        let recurs = |&column: &usize| {
            is_word(column) && cells_below(column).any(|cell| *cell == row.cells[column])
        };
        return 2 * columns.filter(recurs).count() > row.width();
    }

    // Numbers may name columns too, as years or as a count.
    let wholes = numbers.iter().map(|&column| row.cells[column].parse().ok());
    let Some(wholes) = wholes.collect::<Option<Vec<i64>>>() else {
        return true;
    };
    let all_below = || numbers.iter().flat_map(|&column| cells_below(column));
    let is_year = |cell: &String| cell.parse().is_ok_and(|year| YEARS.contains(&year));
    let is_ordered = wholes.is_sorted_by(|a, b| a < b) || wholes.is_sorted_by(|a, b| a > b);
    let are_years = wholes.iter().all(|year| YEARS.contains(year)) && !all_below().all(is_year);
    let counts_on = cells_below(0).next().is_some_and(|cell| cell == "1");
    let is_count =
        wholes.len() > 2 && wholes.iter().copied().eq(0..wholes.len() as i64) && !counts_on;
    let has_fractions = |&column: &usize| cells_below(column).any(|cell| cell.contains('.'));
    let are_sizes =
        wholes.len() > 1 && !wholes.contains(&0) && is_word(0) && numbers.iter().all(has_fractions);
    !(is_ordered && (are_years || is_count || are_sizes))
}
