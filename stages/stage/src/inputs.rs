//! What a task receives, and how gathered tables are put together.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use anyhow::{Context as _, Result, bail};
use indexmap::{IndexMap, IndexSet};

use crate::files::{LEFT_OUT, Rank, rank, stem};
use crate::{Cell, Column, Counted, Files, Matcher, Missing, Reader, Reading, Table, hint};

/// A gather of thousands of tasks could warn of each.
const MAX_WARNINGS: usize = 5;

/// One upstream task.
pub struct Part<'a> {
    /// Its axis values, if the port gathers.
    pub labels: Vec<(String, Cell)>,
    pub files: Box<dyn Files + 'a>,
    /// A command does not say which of its tables is the main one.
    pub is_command: bool,
}

/// What arrives at one port.
pub struct Input<'a> {
    pub parts: Vec<Part<'a>>,
    /// The table to use in place of the main one. `none` gives one row of labels for each part.
    output: Option<String>,
    warnings: Mutex<IndexSet<String>>,
}

impl<'a> Input<'a> {
    pub fn new(parts: Vec<Part<'a>>, output: Option<String>) -> Self {
        Self {
            parts,
            output,
            warnings: Mutex::default(),
        }
    }

    /// A single task's outputs.
    pub fn one(files: impl Files + 'a) -> Self {
        let part = Part {
            labels: Vec::new(),
            files: Box::new(files),
            is_command: false,
        };
        Self::new(vec![part], None)
    }

    /// The names of the axes that [`table`](Self::table) adds as columns.
    pub fn axes(&self) -> Vec<String> {
        self.parts.first().map_or(Vec::new(), |part| {
            part.labels.iter().map(|(axis, _)| axis.clone()).collect()
        })
    }

    /// Every part's table, concatenated, with the axes as the first columns.
    ///
    /// A column named like an axis is dropped if it only repeats the axis, and
    /// otherwise kept as `own_<name>`.
    pub fn table(&self) -> Result<Table> {
        Ok(self.counted()?.rows().clone())
    }

    /// The [`table`](Self::table), with the rows that were left out of it. A gathered task that has
    /// no row is one of those.
    pub fn counted(&self) -> Result<Counted> {
        self.gather(None, |files, file| files.read_table(file, None))
    }

    /// At least the first `count` rows of [`table`](Self::table), for which little more is read.
    pub fn first_rows(&self, count: usize) -> Result<Table> {
        let start = self.gather(Some(count), |files, file| {
            files.read_table(file, Some(count))
        })?;
        Ok(start.rows().clone())
    }

    /// Like [`counted`](Self::counted), with each part's file read by `reader`.
    pub fn counted_by(&self, reader: Reader) -> Result<Counted> {
        self.gather(None, |files, file| {
            let reading = reader.read(&files.read(file)?);
            reading.with_context(|| format!("cannot read `{file}` as a table"))
        })
    }

    /// What there is to know of how its tables were read.
    pub fn warnings(&self) -> Vec<String> {
        self.noted().iter().cloned().collect()
    }

    fn gather(
        &self,
        mut rows_left: Option<usize>,
        read: impl Fn(&dyn Files, &str) -> Result<Reading>,
    ) -> Result<Counted> {
        let (mut tables, mut left_out) = (Vec::new(), Vec::new());
        let mut unreadable = Vec::new();
        for part in &self.parts {
            if rows_left == Some(0) {
                break;
            }
            let own = self.own_table(part, &read, &mut unreadable);
            let own = match part.labels.is_empty() {
                true => own?,
                false => own.with_context(|| part.describe())?,
            };
            let table = part.label(own.as_ref().map(Counted::rows));
            match own.as_ref().map(Counted::left_out) {
                Some(rows) if !rows.is_empty() => left_out.push(part.label(Some(rows))),
                _ if table.is_empty() => left_out.push(part.label(None)),
                _ => {}
            }
            rows_left = rows_left.map(|left| left.saturating_sub(table.len()));
            tables.push(table);
        }
        let mut all = Table::concat(tables);
        // Half a column would pass for one with missing values.
        unreadable.iter().for_each(|name| all.remove(name));
        for axis in self.axes() {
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
        &self,
        part: &Part,
        read: impl Fn(&dyn Files, &str) -> Result<Reading>,
        unreadable: &mut Vec<String>,
    ) -> Result<Option<Counted>> {
        let output = self.output.as_deref();
        if output == Some("none") {
            return Ok(None);
        }
        let file = part.table_file(output)?;
        let reading = read(part.files.as_ref(), file)?;
        for warning in reading.warnings {
            self.warn(format!("in `{file}`, {warning}"));
        }
        unreadable.extend(reading.unreadable);
        let origin = match part.labels.is_empty() {
            true => format!("`{file}`"),
            false => format!("`{file}` in {}", part.describe()),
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

    fn warn(&self, warning: String) {
        let mut warnings = self.noted();
        if warnings.len() < MAX_WARNINGS {
            warnings.insert(warning);
        }
    }

    fn noted(&self) -> MutexGuard<'_, IndexSet<String>> {
        self.warnings.lock().expect("inserting cannot panic")
    }
}

impl Part<'_> {
    /// The file of the table that `output` names, or else of the main one if that is plain.
    fn table_file(&self, output: Option<&str>) -> Result<&str> {
        let file = self.files.table_file(output)?;
        if !self.is_command || output.is_some() {
            return Ok(file);
        }
        let start = |file: &str| {
            self.files
                .read_table(file, Some(1))
                .unwrap_or_default()
                .table
        };
        // A name that JSON alone has is an error to ask for, and a setting in both is the same.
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
        match self.files.table_files().into_iter().find(is_rival) {
            Some(rival) => {
                bail!("it has the tables `{file}` and `{rival}`; choose one with `output`")
            }
            None => Ok(file),
        }
    }

    /// Puts the labels before the columns of `own`. Without a table they are one row.
    fn label(&self, own: Option<&Table>) -> Table {
        let height = own.map_or(1, Table::len);
        let label = |value| Column::repeating(value, height).into_label();
        let labels = self.labels.iter();
        let mut columns: IndexMap<String, Column> = labels
            .map(|(axis, value)| (axis.clone(), label(value)))
            .collect();
        for (name, column) in own.into_iter().flat_map(Table::columns) {
            let mut name = name.to_owned();
            while columns.contains_key(&name) {
                name.insert_str(0, "own_");
            }
            columns.insert(name, column);
        }
        Table::of(columns)
    }

    fn describe(&self) -> String {
        // Names with a dot are provenance, and not axes.
        let axes = self.labels.iter().filter(|(axis, _)| !axis.contains('.'));
        let axes: Vec<_> = axes
            .map(|(axis, value)| format!("{axis}={value}"))
            .collect();
        format!("the task ({})", axes.join(", "))
    }
}

fn only_repeats(own: &Column, axis: &Column) -> bool {
    let matcher = Matcher::new(own);
    (0..own.len()).all(|row| own.is_missing(row) || own.key(row) == matcher.key(&axis.cell(row)))
}

/// A task's inputs, by port.
#[derive(Default)]
pub struct Inputs<'a>(BTreeMap<String, Input<'a>>);

impl<'a> Inputs<'a> {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with(mut self, port: &str, input: Input<'a>) -> Self {
        self.0.insert(port.to_owned(), input);
        self
    }

    pub fn ports(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    pub fn has(&self, port: &str) -> bool {
        self.0.contains_key(port)
    }

    pub fn get(&self, port: &str) -> Result<&Input<'a>> {
        self.0
            .get(port)
            .with_context(|| format!("there is no input `{port}`; {}", hint(port, &self.ports())))
    }

    /// What there is to know of how their tables were read.
    pub fn warnings(&self) -> Vec<String> {
        let mut all = Vec::new();
        for (port, input) in &self.0 {
            let own = input.warnings().into_iter();
            all.extend(own.map(|warning| format!("input `{port}`: {warning}")));
        }
        all
    }

    /// The (gathered) table at `port`.
    pub fn table(&self, port: &str) -> Result<Table> {
        Ok(self.counted(port)?.rows().clone())
    }

    /// The same, for a stage that counts missing values.
    pub fn counted(&self, port: &str) -> Result<Counted> {
        let counted = self.get(port)?.counted();
        counted.with_context(|| format!("input `{port}`"))
    }

    /// Reads the outputs of the one task at `port` with `read`.
    pub fn read<T>(&self, port: &str, read: impl FnOnce(&dyn Files) -> Result<T>) -> Result<T> {
        match self.get(port)?.parts.as_slice() {
            [part] => read(part.files.as_ref()).with_context(|| format!("input `{port}`")),
            parts => bail!("input `{port}` takes one task, not {}", parts.len()),
        }
    }
}
