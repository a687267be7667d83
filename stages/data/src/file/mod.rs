//! A user's own points, from a file or from another stage's table.

mod numbers;
mod text;

use anyhow::{Result, bail, ensure};
use respline_stage::{Cell, Context, Table, hint};

pub use self::numbers::Decimal;

pub const MAX_POINTS: usize = 100_000;

/// One point as given, and the row to blame.
pub struct Point<const N: usize> {
    pub row: usize,
    pub values: [f64; N],
}

/// Points that were written in the pipeline.
pub fn numbered<const N: usize>(points: impl Iterator<Item = [f64; N]>) -> Vec<Point<N>> {
    (1..)
        .zip(points)
        .map(|(row, values)| Point { row, values })
        .collect()
}

pub fn from_file<const N: usize>(
    bytes: &[u8],
    names: [&str; N],
    decimal: Option<Decimal>,
) -> Result<Vec<Point<N>>> {
    if bytes.starts_with(b"PAR1") {
        return from_table(
            &Table::from_parquet_columns(bytes, |name| {
                names.iter().any(|wanted| same_name(name, wanted))
            })?,
            names,
        );
    }
    ensure!(
        !bytes.starts_with(b"PK\x03\x04"),
        "this is a workbook or an archive; save the sheet as CSV"
    );
    let rows = text::rows(&encoding_rs::UTF_8.decode(bytes).0, names)?;
    let decimal = decimal.map_or_else(|| Decimal::infer(&rows.cells, rows.separator), Ok)?;
    let point = |(row, cells): &(usize, [String; N])| {
        checked(
            *row,
            names,
            cells
                .each_ref()
                .map(|cell| (decimal.parse(cell), cell.clone())),
        )
    };
    rows.cells.iter().map(point).collect()
}

pub fn from_table<const N: usize>(table: &Table, names: [&str; N]) -> Result<Vec<Point<N>>> {
    ensure!(
        table.len() <= MAX_POINTS,
        "there are more points than the limit of {MAX_POINTS}"
    );
    let column = |name| match find(&table.names(), name)? {
        Some(index) => table.column(table.names()[index]),
        None => bail!(
            "there is no column `{name}`; {}",
            hint(name, &table.names())
        ),
    };
    let columns: [_; N] = all(names.map(column))?;
    let filled = (0..table.len()).filter(|&row| columns.iter().any(|cells| !cells[row].is_null()));
    filled
        .map(|row| {
            checked(
                row + 1,
                names,
                columns.map(|cells| (cells[row].number(), cells[row].to_string())),
            )
        })
        .collect()
}

fn checked<const N: usize>(
    row: usize,
    names: [&str; N],
    values: [(Option<f64>, String); N],
) -> Result<Point<N>> {
    let number = |k: usize| match &values[k] {
        (Some(number), _) if number.abs() <= 1e150 => Ok(*number + 0.0),
        (_, text) if text.is_empty() => bail!("row {row}: `{}` is empty", names[k]),
        (Some(number), text) if number.is_finite() => {
            bail!(
                "row {row}: `{}` is `{text}`, which is too large to square",
                names[k]
            )
        }
        (_, text) => bail!(
            "row {row}: `{}` is `{text}`, which is not a finite number",
            names[k]
        ),
    };
    Ok(Point {
        row,
        values: all(std::array::from_fn(number))?,
    })
}

/// All the values, or the first error.
fn all<T: Default, const N: usize>(results: [Result<T>; N]) -> Result<[T; N]> {
    let mut values = results.into_iter().collect::<Result<Vec<T>>>()?.into_iter();
    Ok(std::array::from_fn(|_| values.next().unwrap_or_default()))
}

fn same_name(a: &str, b: &str) -> bool {
    a.trim().to_lowercase() == b.trim().to_lowercase()
}

/// The column called `name`: exactly so, or else in another letter case.
fn find<S: AsRef<str>>(columns: &[S], name: &str) -> Result<Option<usize>> {
    let matching = |test: &dyn Fn(&str) -> bool| {
        (0..columns.len())
            .filter(|&index| test(columns[index].as_ref()))
            .collect::<Vec<_>>()
    };
    let exact = matching(&|column| column.trim() == name);
    match (if exact.is_empty() {
        matching(&|column| same_name(column, name))
    } else {
        exact
    })[..]
    {
        [] => Ok(None),
        [index] => Ok(Some(index)),
        [first, second, ..] => bail!(
            "columns {} and {} are both called `{name}`",
            first + 1,
            second + 1
        ),
    }
}

/// x and y by increasing x, with exact repeats counted once.
pub fn sorted(mut points: Vec<Point<2>>, context: &Context) -> Result<(Vec<f64>, Vec<f64>)> {
    points.sort_by(|a, b| a.values[0].total_cmp(&b.values[0]));
    if let Some([a, b]) = points
        .array_windows()
        .find(|[a, b]| a.values[0] == b.values[0] && a.values[1] != b.values[1])
    {
        let [x, first, second] = [a.values[0], a.values[1], b.values[1]].map(Cell::from);
        bail!(
            "row {} and row {} both have x = {x}, with different y: {first} and {second}",
            a.row,
            b.row
        );
    }
    if let Some([a, b]) = points
        .array_windows()
        .find(|[a, b]| a.values[0] == b.values[0])
    {
        context.warn(format!(
            "row {} repeats row {}; a repeated point counts once",
            b.row, a.row
        ));
    }
    points.dedup_by(|a, b| a.values[0] == b.values[0]);
    match &points[..] {
        [] => bail!("there are no points under the header; at least 2 are needed"),
        [only] => bail!("row {} is the only point; at least 2 are needed", only.row),
        _ => Ok(points
            .iter()
            .map(|point| (point.values[0], point.values[1]))
            .unzip()),
    }
}
