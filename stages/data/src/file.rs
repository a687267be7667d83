//! A user's own points, from a file or from another stage's table.

use anyhow::{Result, anyhow, bail, ensure};
use respline_stage::{Cell, Context, File};
use respline_table::{Column, Layout, Number, Reader, Table};

/// With one input.
pub const MAX_POINTS: usize = 100_000;
/// A larger number may have no finite square, once a few of them are added up.
pub const LARGEST: f64 = 1e150;

/// One point as given, and the row to blame.
pub struct Point {
    pub row: usize,
    pub values: Vec<f64>,
    /// Its class, or null.
    pub label: Cell,
}

/// Which columns of a table make a point.
pub struct Columns<'a> {
    pub numbers: &'a [&'a str],
    pub label: Option<&'a str>,
    pub most_points: usize,
}

impl Columns<'_> {
    pub fn of_file(&self, file: &File, layout: &Layout, context: &Context) -> Result<Vec<Point>> {
        let reserve = |bytes| Ok(context.reserve(bytes)?);
        let reader = Reader {
            layout,
            only: &Vec::from_iter(self.numbers.iter().copied().chain(self.label)),
            as_numbers: self.numbers,
            wants_lines: true,
            // One more than the limit shows that it is passed.
            most_rows: Some(self.most_points + 1),
            reserve: Some(&reserve),
            ..Reader::default()
        };
        let reading = reader.read(context.file(file))?;
        for warning in reading.warnings {
            context.warn(format!("{}: {warning}", context.in_file(file)));
        }
        self.points(&reading.table, &reading.lines)
    }

    pub fn of_table(&self, table: &Table) -> Result<Vec<Point>> {
        self.points(table, &[])
    }

    /// From rows that were written in the pipeline, each with a number for every column.
    pub fn of_rows(&self, rows: &[impl AsRef<[f64]>]) -> Result<Vec<Point>> {
        let mut table = Table::new();
        for (index, name) in self.numbers.iter().copied().chain(self.label).enumerate() {
            table = table.with(name, rows.iter().map(|row| row.as_ref()[index]));
        }
        self.of_table(&table)
    }

    /// `lines` has each row's line in its file, if that is known.
    fn points(&self, table: &Table, lines: &[usize]) -> Result<Vec<Point>> {
        ensure!(
            table.len() <= self.most_points,
            "there are more points than the limit of {}",
            self.most_points
        );
        let columns = self.numbers.iter().map(|name| table.numeric(name));
        let columns: Vec<_> = columns.collect::<Result<_>>()?;
        let labels = self.label.map(|name| table.column(name)).transpose()?;
        let mut points = Vec::new();
        for index in 0..table.len() {
            if columns
                .iter()
                .chain(&labels)
                .all(|column| column.cell(index).is_null())
            {
                continue;
            }
            let row = lines.get(index).copied().unwrap_or(index + 1);
            let values = columns.iter().zip(self.numbers).map(|(column, name)| {
                finite_number(column, index)
                    .map_err(|fault| anyhow!("row {row}: `{name}` is {fault}"))
            });
            points.push(Point {
                row,
                values: values.collect::<Result<_>>()?,
                label: labels.as_ref().map(|labels| labels.cell(index)).into(),
            });
        }
        Ok(points)
    }
}

fn finite_number(column: &Column, index: usize) -> Result<f64, String> {
    let cell = column.cell(index);
    match column.number(index).map(Number::real) {
        // Adding zero turns −0 into 0.
        Some(number) if number.abs() <= LARGEST => Ok(number + 0.0),
        Some(number) if number.is_finite() => {
            Err(format!("`{cell}`, which is too large to square"))
        }
        _ if cell.is_null() => Err("empty, or marks a missing value".into()),
        _ => Err(format!("`{cell}`, which is not a finite number")),
    }
}

/// Sorts points by their first number. Those with the same one keep their order.
pub fn sort(points: &mut [Point]) {
    points.sort_by(|a, b| a.values[0].total_cmp(&b.values[0]));
}

pub fn ensure_two(points: &[Point]) -> Result<()> {
    match points {
        [] => bail!("there are no points under the header; at least 2 are needed"),
        [only] => bail!("row {} is the only point; at least 2 are needed", only.row),
        _ => Ok(()),
    }
}
