//! Finds the table in a text file, whatever its separator and whatever stands above it.

use anyhow::{Result, bail, ensure};
use respline_stage::hint;

use super::{MAX_POINTS, all, find};

const SEPARATORS: [u8; 5] = [b',', b';', b'\t', b'|', b' '];
/// The header must be among this many first rows.
const HEADER_ROWS: usize = 200;

pub struct Rows<const N: usize> {
    pub separator: u8,
    /// The line number, and the text in each of the columns.
    pub cells: Vec<(usize, [String; N])>,
}

/// The header is the row that has all the `names` under some separator. If a title has them too, it is the last such row.
pub fn rows<const N: usize>(text: &str, names: [&str; N]) -> Result<Rows<N>> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut best: Option<(usize, u8, [usize; N], Vec<String>)> = None;
    for separator in SEPARATORS {
        for (line, cells) in records(&text, separator).take(HEADER_ROWS) {
            let columns = all(names.map(|name| find(&cells, name)))?;
            let columns =
                (!columns.contains(&None)).then(|| columns.map(Option::unwrap_or_default));
            match (columns, &best) {
                (Some(_), Some((earlier, ..))) if *earlier >= line => {}
                (Some(columns), _) => best = Some((line, separator, columns, cells)),
                // Once numbers have begun, a later header only repeats this one.
                (None, Some((earlier, used, ..)))
                    if *used == separator && *earlier < line && starts_with_number(&cells) =>
                {
                    break;
                }
                (None, _) => {}
            }
        }
    }
    let Some((header_line, separator, columns, header)) = best else {
        return Err(no_header(&text, &names));
    };

    let mut rows = Rows {
        separator,
        cells: Vec::new(),
    };
    for (line, cells) in
        records(&text, separator).filter(|(line, cells)| *line > header_line && *cells != header)
    {
        if cells.len() > header.len() || (separator == b' ' && cells.len() < header.len()) {
            let advice = if separator == b',' {
                "; with decimal commas, separate the columns by semicolons"
            } else {
                ""
            };
            bail!(
                "row {line} has {} cells, and the header in row {header_line} has {}{advice}",
                cells.len(),
                header.len()
            );
        }
        ensure!(
            rows.cells.len() < MAX_POINTS,
            "there are more points than the limit of {MAX_POINTS}"
        );
        rows.cells.push((
            line,
            columns.map(|column| cells.get(column).cloned().unwrap_or_default()),
        ));
    }
    Ok(rows)
}

/// The rows that are neither blank nor comments, with their line numbers and without empty cells at their ends.
fn records(text: &str, separator: u8) -> impl Iterator<Item = (usize, Vec<String>)> {
    let reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .from_reader(text.as_bytes());
    // Text in memory cannot fail to be read, and ragged rows are allowed.
    reader
        .into_records()
        .map_while(Result::ok)
        .filter_map(move |record| {
            let start = record.position()?;
            // A record's position is before any blank lines that precede it.
            let line = start.line() as usize
                + text[start.byte() as usize..]
                    .bytes()
                    .take_while(|&byte| byte == b'\n')
                    .count();
            let cells = record
                .iter()
                .map(|cell| cell.trim().trim_matches('"').to_owned());
            let mut cells: Vec<_> = cells
                .filter(|cell| separator != b' ' || !cell.is_empty())
                .collect();
            while cells.pop_if(|cell| cell.is_empty()).is_some() {}
            let comment = cells.first()?.starts_with('#')
                && !cells[0][1..].starts_with(|c: char| c.is_ascii_uppercase())
                && cells[0] != "#";
            (!comment).then_some((line, cells))
        })
}

fn starts_with_number(cells: &[String]) -> bool {
    cells
        .iter()
        .any(|cell| cell.replace(',', ".").parse::<f64>().is_ok())
}

fn no_header(text: &str, names: &[&str]) -> anyhow::Error {
    // The likeliest header is the widest row of words, and spaces are the least likely separator.
    let rows = SEPARATORS.into_iter().flat_map(|separator| {
        records(text, separator)
            .take(HEADER_ROWS)
            .map(move |(line, cells)| (separator, line, cells))
    });
    let worded = rows.filter(|(.., cells)| cells.len() > 1 && !starts_with_number(cells));
    match worded.max_by_key(|(separator, line, cells)| {
        (*separator != b' ', cells.len(), std::cmp::Reverse(*line))
    }) {
        Some((_, line, cells)) => {
            let missing = names
                .iter()
                .copied()
                .find(|name| !matches!(find(&cells, name), Ok(Some(_))))
                .unwrap_or(names[0]);
            anyhow::anyhow!(
                "the header in row {line} has no column `{missing}`; rename it, or for a `dataset` name the columns with `x` and `y`: {}",
                hint(missing, &cells)
            )
        }
        None => anyhow::anyhow!(
            "no row is a header with the columns `{}`",
            names.join("` and `")
        ),
    }
}
