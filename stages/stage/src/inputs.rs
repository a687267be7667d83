//! What a task receives, and how gathered tables are put together.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context as _, Result, bail};

use crate::{Cell, Table, hint};

/// One task's outputs, read on demand.
pub trait Files: Send + Sync {
    fn names(&self) -> Vec<&str>;

    fn read(&self, name: &str) -> Result<Vec<u8>>;

    /// Puts all the files in `folder`, which it creates, for a program to read.
    fn place(&self, _folder: &Path) -> Result<()> {
        bail!("these outputs cannot be given to a program")
    }

    /// Fails if the task that reads may not take `bytes` more of memory.
    fn reserve(&self, _bytes: u64) -> Result<()> {
        Ok(())
    }

    /// The table called `name`, or with `None` the main table.
    fn find_table(&self, name: Option<&str>) -> Result<Option<Table>> {
        let wanted = |file: &&str| {
            table_name(file).is_some_and(|stem| name.is_none_or(|n| n == stem || n == *file))
        };
        let Some(file) = self.names().into_iter().find(wanted) else {
            return Ok(None);
        };
        let bytes = self.read(file)?;
        let table = if file.ends_with(".csv") {
            self.reserve(Table::memory_for_csv(&bytes))?;
            Table::from_csv(&bytes)
        } else {
            self.reserve(Table::memory_for_parquet(&bytes))?;
            Table::from_parquet(&bytes)
        };
        table
            .map(Some)
            .with_context(|| format!("cannot read `{file}` as a table"))
    }

    /// Like [`find_table`](Self::find_table), for a table that must exist.
    fn table(&self, name: Option<&str>) -> Result<Table> {
        if let Some(table) = self.find_table(name)? {
            return Ok(table);
        }
        let Some(name) = name else {
            bail!("none of its outputs is a table")
        };
        let mut tables: Vec<_> = self.names().into_iter().filter_map(table_name).collect();
        tables.dedup();
        bail!("it has no table `{name}`; {}", hint(name, &tables))
    }
}

fn table_name(file: &str) -> Option<&str> {
    file.strip_suffix(".parquet")
        .or_else(|| file.strip_suffix(".csv"))
}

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
    pub output: Option<String>,
}

impl<'a> Input<'a> {
    /// A single task's outputs.
    pub fn one(files: impl Files + 'a) -> Self {
        Self {
            parts: vec![Part {
                labels: Vec::new(),
                files: Box::new(files),
            }],
            output: None,
        }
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
        let mut all = Table::new();
        for part in &self.parts {
            let own = match self.output.as_deref() {
                Some("none") => None,
                output => Some(part.files.table(output)?),
            };
            let mut labelled = Table::new();
            for (axis, value) in &part.labels {
                labelled.set(
                    axis,
                    vec![value.clone(); own.as_ref().map_or(1, Table::len)],
                );
            }
            for (name, cells) in own.into_iter().flat_map(Table::into_columns) {
                let mut name = name;
                while labelled.has(&name) {
                    name.insert_str(0, "own_");
                }
                labelled.set(&name, cells);
            }
            all.append(labelled);
        }
        for axis in self.axes() {
            let own = format!("own_{axis}");
            if all.has(&own)
                && all
                    .column(&own)?
                    .iter()
                    .zip(all.column(&axis)?)
                    .all(|(a, b)| a.is_null() || a.matches(b))
            {
                all.remove(&own);
            }
        }
        Ok(all)
    }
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
