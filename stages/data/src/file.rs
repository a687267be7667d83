//! A user's own points, from a file or from another stage's table.

use anyhow::{Result, bail, ensure};
use respline_stage::{Cell, Context, Decimal, File, Number, Reader, Table};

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
    file: &File,
    names: [&str; N],
    decimal: Option<Decimal>,
    context: &Context,
) -> Result<Vec<Point<N>>> {
    let reader = Reader {
        decimal,
        only_numbers: &names,
        // One more than the limit shows that it is passed.
        most_rows: Some(MAX_POINTS + 1),
        ..Reader::default()
    };
    let reading = reader.read(context.file(file))?;
    for warning in reading.warnings {
        context.warn(format!("{}: {warning}", context.in_file(file)));
    }
    points(&reading.table, names, &reading.lines)
}

pub fn from_table<const N: usize>(table: &Table, names: [&str; N]) -> Result<Vec<Point<N>>> {
    points(table, names, &[])
}

/// `lines` has each row's line in its file, if that is known.
fn points<const N: usize>(
    table: &Table,
    names: [&str; N],
    lines: &[usize],
) -> Result<Vec<Point<N>>> {
    ensure!(
        table.len() <= MAX_POINTS,
        "there are more points than the limit of {MAX_POINTS}"
    );
    let columns = names.iter().map(|name| table.numeric(name));
    let columns: Vec<_> = columns.collect::<Result<_>>()?;
    let mut points = Vec::new();
    for index in 0..table.len() {
        if columns.iter().all(|column| column.cell(index).is_null()) {
            continue;
        }
        let row = lines.get(index).copied().unwrap_or(index + 1);
        let mut values = [0.0; N];
        for ((value, column), name) in values.iter_mut().zip(&columns).zip(names) {
            let cell = column.cell(index);
            *value = match column.number(index).map(Number::real) {
                // Adding zero turns −0 into 0.
                Some(number) if number.abs() <= 1e150 => number + 0.0,
                Some(number) if number.is_finite() => {
                    bail!("row {row}: `{name}` is `{cell}`, which is too large to square")
                }
                _ if cell.is_null() => bail!("row {row}: `{name}` is empty"),
                _ => bail!("row {row}: `{name}` is `{cell}`, which is not a finite number"),
            };
        }
        points.push(Point { row, values });
    }
    Ok(points)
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
