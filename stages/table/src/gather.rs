//! A task's inputs as tables, and how gathered tables are put together.

use anyhow::{Context as _, Result, bail};
use indexmap::IndexMap;
use respline_stage::{Cell, Files, Input, Inputs, Part};

use crate::files::{LEFT_OUT, Rank, ReadFiles, rank, stem};
use crate::{Column, Counted, Matcher, Missing, Reader, Reading, Table};

/// A task's inputs as tables.
pub trait ReadInputs {
    /// The (gathered) table at `port`.
    fn table(&self, port: &str) -> Result<Table>;

    /// The same, for a stage that counts missing values.
    fn counted(&self, port: &str) -> Result<Counted>;
}

impl ReadInputs for Inputs<'_> {
    fn table(&self, port: &str) -> Result<Table> {
        Ok(self.counted(port)?.rows().clone())
    }

    fn counted(&self, port: &str) -> Result<Counted> {
        let counted = self.get(port)?.counted();
        counted.with_context(|| format!("input `{port}`"))
    }
}

/// What arrives at one port, as a table.
pub trait ReadInput {
    /// Every part's table, concatenated, with the axes as the first columns.
    ///
    /// A column named like an axis is dropped if it only repeats the axis, and
    /// otherwise kept as `own_<name>`.
    fn table(&self) -> Result<Table>;

    /// The [`table`](Self::table), with the rows that were left out of it. A gathered task that has
    /// no row is one of those.
    fn counted(&self) -> Result<Counted>;

    /// At least the first `count` rows of [`table`](Self::table), for which little more is read.
    fn first_rows(&self, count: usize) -> Result<Table>;

    /// Like [`counted`](Self::counted), with each part's file read by `reader`.
    fn counted_by(&self, reader: Reader) -> Result<Counted>;
}

impl ReadInput for Input<'_> {
    fn table(&self) -> Result<Table> {
        Ok(self.counted()?.rows().clone())
    }

    fn counted(&self) -> Result<Counted> {
        gather(self, None, |files, file| files.read_table(file, None))
    }

    fn first_rows(&self, count: usize) -> Result<Table> {
        let start = gather(self, Some(count), |files, file| {
            files.read_table(file, Some(count))
        })?;
        Ok(start.rows().clone())
    }

    fn counted_by(&self, reader: Reader) -> Result<Counted> {
        gather(self, None, |files, file| {
            let reading = reader.read(&files.read(file)?);
            reading.with_context(|| format!("cannot read `{file}` as a table"))
        })
    }
}

fn gather(
    input: &Input,
    mut rows_left: Option<usize>,
    read: impl Fn(&dyn Files, &str) -> Result<Reading>,
) -> Result<Counted> {
    let (mut tables, mut left_out) = (Vec::new(), Vec::new());
    let mut unreadable = Vec::new();
    for part in &input.parts {
        if rows_left == Some(0) {
            break;
        }
        let own = own_table(input, part, &read, &mut unreadable);
        let own = match part.labels.is_empty() {
            true => own?,
            false => own.with_context(|| describe(part))?,
        };
        let table = labelled(&part.labels, own.as_ref().map(Counted::rows));
        match own.as_ref().map(Counted::left_out) {
            Some(rows) if !rows.is_empty() => left_out.push(labelled(&part.labels, Some(rows))),
            _ if table.is_empty() => left_out.push(labelled(&part.labels, None)),
            _ => {}
        }
        rows_left = rows_left.map(|left| left.saturating_sub(table.len()));
        tables.push(table);
    }
    let mut all = Table::concat(tables);
    // A column that only some tasks could give would pass for one with missing values.
    unreadable.iter().for_each(|name| all.remove(name));
    for axis in input.axes() {
        let own = format!("own_{axis}");
        if all.has(&own) && only_repeats(&all.column(&own)?, &all.column(&axis)?) {
            all.remove(&own);
        }
    }
    let mut left_out = Table::concat(left_out);
    let mut shared = left_out.names();
    shared.retain(|name| all.has(name) || *name == Missing::COLUMN);
    left_out = left_out.select(&shared)?;
    Ok(Counted::from(all).leaving_out(left_out))
}

fn own_table(
    input: &Input,
    part: &Part,
    read: impl Fn(&dyn Files, &str) -> Result<Reading>,
    unreadable: &mut Vec<String>,
) -> Result<Option<Counted>> {
    let output = input.output.as_deref();
    if output == Some("none") {
        return Ok(None);
    }
    let file = main_file(part, output)?;
    let reading = read(part.files.as_ref(), file)?;
    for warning in reading.warnings {
        input.warn(format!("in `{file}`, {warning}"));
    }
    unreadable.extend(reading.unreadable);
    let origin = match part.labels.is_empty() {
        true => format!("`{file}`"),
        false => format!("`{file}` in {}", describe(part)),
    };
    let table = Counted::from(reading.table.coming_from(&origin));
    let table = table.with_empty_rows(reading.empty_rows);
    let left_out = format!("{}{LEFT_OUT}", stem(file));
    if !part.files.names().contains(&left_out.as_str()) {
        return Ok(Some(table));
    }
    let left_out = part.files.read_table(&left_out, None)?;
    Ok(Some(table.leaving_out(left_out.table)))
}

/// The file of the table that `output` names, or else of the main one if that is plain.
fn main_file<'a>(part: &'a Part, output: Option<&str>) -> Result<&'a str> {
    let file = part.files.table_file(output)?;
    if !part.is_command || output.is_some() {
        return Ok(file);
    }
    let start = |file: &str| {
        part.files
            .read_table(file, Some(1))
            .unwrap_or_default()
            .table
    };
    // A JSON file is a rival only if it has another value for one of the table's columns.
    // Asking for a column that it alone has is an error anyway.
    let contradicts = |other: &str| {
        let (ours, theirs) = (start(file), start(other));
        let differs = |(name, own): (&str, Column)| {
            ours.column(name)
                .is_ok_and(|ours| ours.cells() != own.cells())
        };
        theirs.columns().any(differs)
    };
    let is_rival = |other: &&str| match rank(other) {
        _ if stem(other) == stem(file) && rank(other) == Some(Rank::Table) => false,
        theirs if theirs == rank(file) => *other != file,
        theirs => theirs == Some(Rank::Json) && contradicts(other),
    };
    match part.files.table_files().into_iter().find(is_rival) {
        Some(rival) => {
            bail!("it has the tables `{file}` and `{rival}`; choose one with `output`")
        }
        None => Ok(file),
    }
}

/// Puts the labels before the columns of `own`. Without a table they are one row.
pub fn labelled(labels: &[(String, Cell)], own: Option<&Table>) -> Table {
    let height = own.map_or(1, Table::len);
    let label = |value| Column::repeating(value, height).into_label();
    let mut columns: IndexMap<String, Column> = labels
        .iter()
        .map(|(axis, value)| (axis.clone(), label(value)))
        .collect();
    for (name, column) in own.into_iter().flat_map(Table::columns) {
        let mut name = name.to_owned();
        // An empty label is an axis that only other members of a union have.
        let is_taken = |name: &String| match labels.iter().find(|(axis, _)| axis == name) {
            Some((_, label)) => !label.is_null(),
            None => columns.contains_key(name),
        };
        while is_taken(&name) {
            name.insert_str(0, "own_");
        }
        columns.insert(name, column);
    }
    Table::of(columns)
}

fn describe(part: &Part) -> String {
    // Names with a dot are provenance, and not axes.
    let axes = part.labels.iter().filter(|(axis, _)| !axis.contains('.'));
    let axes: Vec<_> = axes
        .map(|(axis, value)| format!("{axis}={value}"))
        .collect();
    format!("the task ({})", axes.join(", "))
}

fn only_repeats(own: &Column, axis: &Column) -> bool {
    let matcher = Matcher::new(own);
    (0..own.len()).all(|row| own.is_missing(row) || own.key(row) == matcher.key(&axis.cell(row)))
}
