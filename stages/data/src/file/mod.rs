//! A user's own points, from a file or from another stage's table.

mod numbers;
mod text;

use anyhow::{Result, bail, ensure};
use respline_stage::{Cell, Context, Table, hint};

pub use self::numbers::Decimal;

pub const MAX_POINTS: usize = 100_000;

/// One point as given, and the row to blame.
pub struct Point {
    row: usize,
    x: f64,
    y: f64,
}

pub fn from_file(bytes: &[u8], names: [&str; 2], decimal: Option<Decimal>) -> Result<Vec<Point>> {
    if bytes.starts_with(b"PAR1") {
        return from_table(
            &Table::from_parquet_columns(bytes, |name| names.iter().any(|wanted| same_name(name, wanted)))?,
            names,
        );
    }
    ensure!(!bytes.starts_with(b"PK\x03\x04"), "this is a workbook or an archive; save the sheet as CSV");
    let rows = text::rows(&encoding_rs::UTF_8.decode(bytes).0, names)?;
    let decimal = decimal.map_or_else(|| Decimal::infer(&rows.cells, rows.separator), Ok)?;
    let point = |(row, cells): &(usize, [String; 2])| {
        checked(*row, names, [0, 1].map(|k| (decimal.parse(&cells[k]), cells[k].clone())))
    };
    rows.cells.iter().map(point).collect()
}

pub fn from_table(table: &Table, names: [&str; 2]) -> Result<Vec<Point>> {
    ensure!(table.len() <= MAX_POINTS, "there are more points than the limit of {MAX_POINTS}");
    let column = |name| match find(&table.names(), name)? {
        Some(index) => table.column(table.names()[index]),
        None => bail!("there is no column `{name}`; {}", hint(name, &table.names())),
    };
    let columns = [column(names[0])?, column(names[1])?];
    let filled = (0..table.len()).filter(|&row| columns.iter().any(|cells| !cells[row].is_null()));
    filled
        .map(|row| checked(row + 1, names, columns.map(|cells| (cells[row].number(), cells[row].to_string()))))
        .collect()
}

fn checked(row: usize, names: [&str; 2], values: [(Option<f64>, String); 2]) -> Result<Point> {
    let number = |k: usize| match &values[k] {
        (Some(number), _) if number.abs() <= 1e150 => Ok(*number + 0.0),
        (_, text) if text.is_empty() => bail!("row {row}: `{}` is empty", names[k]),
        (Some(number), text) if number.is_finite() => {
            bail!("row {row}: `{}` is `{text}`, which is too large to square", names[k])
        }
        (_, text) => bail!("row {row}: `{}` is `{text}`, which is not a finite number", names[k]),
    };
    Ok(Point { row, x: number(0)?, y: number(1)? })
}

fn same_name(a: &str, b: &str) -> bool {
    a.trim().to_lowercase() == b.trim().to_lowercase()
}

/// The column called `name`: exactly so, or else in another letter case.
fn find<S: AsRef<str>>(columns: &[S], name: &str) -> Result<Option<usize>> {
    let matching = |test: &dyn Fn(&str) -> bool| {
        (0..columns.len()).filter(|&index| test(columns[index].as_ref())).collect::<Vec<_>>()
    };
    let exact = matching(&|column| column.trim() == name);
    match (if exact.is_empty() { matching(&|column| same_name(column, name)) } else { exact })[..] {
        [] => Ok(None),
        [index] => Ok(Some(index)),
        [first, second, ..] => bail!("columns {} and {} are both called `{name}`", first + 1, second + 1),
    }
}

/// x and y by increasing x, with exact repeats counted once.
pub fn sorted(mut points: Vec<Point>, context: &Context) -> Result<(Vec<f64>, Vec<f64>)> {
    points.sort_by(|a, b| a.x.total_cmp(&b.x));
    if let Some([a, b]) = points.array_windows().find(|[a, b]| a.x == b.x && a.y != b.y) {
        let [x, first, second] = [a.x, a.y, b.y].map(Cell::from);
        bail!("row {} and row {} both have x = {x}, with different y: {first} and {second}", a.row, b.row);
    }
    if let Some([a, b]) = points.array_windows().find(|[a, b]| a.x == b.x) {
        context.warn(format!("row {} repeats row {}; a repeated point counts once", b.row, a.row));
    }
    points.dedup_by(|a, b| a.x == b.x);
    match &points[..] {
        [] => bail!("there are no points under the header; at least 2 are needed"),
        [only] => bail!("row {} is the only point; at least 2 are needed", only.row),
        _ => Ok(points.iter().map(|point| (point.x, point.y)).unzip()),
    }
}
