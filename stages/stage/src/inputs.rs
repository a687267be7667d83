//! What a task receives, and how gathered tables are put together.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use anyhow::{Context as _, Result, bail};
use indexmap::{IndexMap, IndexSet};

use crate::{Cell, Column, Files, Matcher, Table, hint};

/// A gather of thousands of tasks could warn of each.
const MAX_WARNINGS: usize = 5;

/// One upstream task.
pub struct Part<'a> {
    /// Its axis values, if the port gathers.
    pub labels: Vec<(String, Cell)>,
    pub files: Box<dyn Files + 'a>,
}

/// What arrives at one port.
pub struct Input<'a> {
    pub parts: Vec<Part<'a>>,
    /// The table to use in place of the main one. `none` gives one row of labels for each part.
    output: Option<String>,
    /// Whether the parts are commands, which do not say which of their tables is the main one.
    from_commands: bool,
    warnings: Mutex<IndexSet<String>>,
}

impl<'a> Input<'a> {
    pub fn new(parts: Vec<Part<'a>>, output: Option<String>, from_commands: bool) -> Self {
        Self {
            parts,
            output,
            from_commands,
            warnings: Mutex::default(),
        }
    }

    /// A single task's outputs.
    pub fn one(files: impl Files + 'a) -> Self {
        let part = Part {
            labels: Vec::new(),
            files: Box::new(files),
        };
        Self::new(vec![part], None, false)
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
        self.gather(None)
    }

    /// The start of [`table`](Self::table), for which little more than that is read.
    pub fn first_rows(&self, count: usize) -> Result<Table> {
        self.gather(Some(count))
    }

    /// Where reading its tables had to make a choice.
    pub fn warnings(&self) -> Vec<String> {
        self.noted().iter().cloned().collect()
    }

    fn gather(&self, mut rows_left: Option<usize>) -> Result<Table> {
        let mut tables = Vec::new();
        for part in &self.parts {
            if rows_left == Some(0) {
                break;
            }
            let own = self.own_table(part, rows_left);
            let own = match part.labels.is_empty() {
                true => own?,
                false => own.with_context(|| part.describe())?,
            };
            let table = part.label(own);
            rows_left = rows_left.map(|left| left.saturating_sub(table.len()));
            tables.push(table);
        }
        let mut all = Table::concat(tables);
        for axis in self.axes() {
            let own = format!("own_{axis}");
            if all.has(&own) && only_repeats(&all.column(&own)?, &all.column(&axis)?) {
                all.remove(&own);
            }
        }
        Ok(all)
    }

    fn own_table(&self, part: &Part, rows: Option<usize>) -> Result<Option<Table>> {
        let output = self.output.as_deref();
        if output == Some("none") {
            return Ok(None);
        }
        let file = part.files.table_file(output)?;
        let files = part.files.table_files();
        if self.from_commands && output.is_none() && files.len() > 1 {
            self.warn(format!(
                "of its {} tables, `{file}` is taken and not `{}`; choose one with `output`",
                files.len(),
                files[1]
            ));
        }
        let reading = part.files.read_table(file, rows)?;
        for warning in reading.warnings {
            self.warn(format!("in `{file}`, {warning}"));
        }
        let origin = match part.labels.is_empty() {
            true => format!("`{file}`"),
            false => format!("`{file}` in {}", part.describe()),
        };
        Ok(Some(reading.table.coming_from(&origin)))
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
    /// Puts the labels before the columns of `own`. Without a table they are one row.
    fn label(&self, own: Option<Table>) -> Table {
        let height = own.as_ref().map_or(1, Table::len);
        let labels = self.labels.iter();
        let mut columns: IndexMap<String, Column> = labels
            .map(|(axis, value)| (axis.clone(), Column::repeating(value, height)))
            .collect();
        for (name, column) in own.iter().flat_map(Table::columns) {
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

    /// Where reading their tables had to make a choice.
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
        self.get(port)?
            .table()
            .with_context(|| format!("input `{port}`"))
    }

    /// Reads the outputs of the one task at `port` with `read`.
    pub fn read<T>(&self, port: &str, read: impl FnOnce(&dyn Files) -> Result<T>) -> Result<T> {
        match self.get(port)?.parts.as_slice() {
            [part] => read(part.files.as_ref()).with_context(|| format!("input `{port}`")),
            parts => bail!("input `{port}` takes one task, not {}", parts.len()),
        }
    }
}
