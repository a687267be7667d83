//! Which of a task's outputs are tables, and how they are read and written.

use anyhow::{Context as _, Result};
use respline_stage::{Files, Outputs, UNGUARDED, hint};

use crate::{Counted, Reader, Reading, Table};

/// The rows that the table `a` has [left out](crate::Counted) are in a file of this ending after `a`.
pub(crate) const LEFT_OUT: &str = ".left_out.parquet";

/// How likely a file is to be a task's main table, from the likeliest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    Table,
    /// A program's JSON is as often its settings as its results.
    Json,
    /// As often weights as results.
    Array,
    LeftOut,
}

/// The tables among one task's outputs.
pub trait ReadFiles: Files {
    /// The files that are tables, with the main one first.
    fn table_files(&self) -> Vec<&str> {
        let mut files = self.names();
        files.retain(|file| rank(file).is_some());
        files.sort_by_key(|file| rank(file));
        files
    }

    /// The file of the table called `name`, or with `None` of the main table.
    fn table_file(&self, name: Option<&str>) -> Result<&str> {
        let found = find(self, name);
        let Some(name) = name else {
            return found.context("none of its outputs is a table");
        };
        found.with_context(|| {
            let mut tables: Vec<_> = self.table_files().into_iter().map(stem).collect();
            tables.dedup();
            format!("it has no table `{name}`; {}", hint(name, &tables))
        })
    }

    /// All of the table in `file`, or its first `rows`.
    fn read_table(&self, file: &str, rows: Option<usize>) -> Result<Reading> {
        let reserve = |bytes| self.reserve(bytes);
        let reader = Reader {
            reserve: Some(&reserve),
            ..Reader::default()
        };
        let reading = match rows {
            Some(rows) => reader.read_first(&mut self.open(file)?, rows),
            None => reader.read(&self.read(file)?),
        };
        reading.with_context(|| format!("cannot read `{file}` as a table"))
    }

    /// The table called `name`, or with `None` the main table.
    fn table(&self, name: Option<&str>) -> Result<Table> {
        Ok(self.read_table(self.table_file(name)?, None)?.table)
    }

    /// Like [`table`](Self::table), for a table that may not exist.
    fn find_table(&self, name: Option<&str>) -> Result<Option<Table>> {
        let read = |file| Ok(self.read_table(file, None)?.table);
        find(self, name).map(read).transpose()
    }
}

impl<F: Files + ?Sized> ReadFiles for F {}

fn find<'a>(files: &'a (impl ReadFiles + ?Sized), name: Option<&str>) -> Option<&'a str> {
    let is_meant = |file: &&str| name.is_none_or(|name| name == *file || name == stem(file));
    files.table_files().into_iter().find(is_meant)
}

/// Adds tables to a task's outputs.
pub trait WriteTables: Sized {
    /// Adds `<name>.parquet`.
    fn table(self, name: &str, table: &Table) -> Result<Self>;

    /// Adds `<name>.parquet`, and `<name>.csv` for people.
    fn table_with_csv(self, name: &str, table: &Table) -> Result<Self>;

    /// Adds `<name>.parquet`, and beside it any rows that are left out.
    fn counted(self, name: &str, table: &Counted) -> Result<Self>;

    /// Adds `<name>.csv`, with formulas made harmless, and if it had any a twin in [`UNGUARDED`].
    fn csv(self, name: &str, table: &Table) -> Result<Self>;
}

impl WriteTables for Outputs {
    fn table(self, name: &str, table: &Table) -> Result<Self> {
        Ok(self.file(format!("{name}.parquet"), table.to_parquet()?))
    }

    fn table_with_csv(self, name: &str, table: &Table) -> Result<Self> {
        self.table(name, table)?.csv(name, table)
    }

    fn counted(self, name: &str, table: &Counted) -> Result<Self> {
        let outputs = self.table(name, table.rows())?;
        if table.left_out().is_empty() {
            return Ok(outputs);
        }
        Ok(outputs.file(format!("{name}{LEFT_OUT}"), table.left_out().to_parquet()?))
    }

    fn csv(self, name: &str, table: &Table) -> Result<Self> {
        let name = format!("{name}.csv");
        let Some(guarded) = table.guarded() else {
            return Ok(self.file(name, table.to_csv()?));
        };
        let twin = format!("{UNGUARDED}{name}");
        Ok(self
            .file(name, guarded.to_csv()?)
            .file(twin, table.to_csv()?))
    }
}

pub(crate) fn rank(file: &str) -> Option<Rank> {
    let (_, ending) = file.rsplit_once('.')?;
    match ending.to_ascii_lowercase().as_str() {
        _ if file.ends_with(LEFT_OUT) => Some(Rank::LeftOut),
        "parquet" | "csv" | "tsv" | "jsonl" | "ndjson" => Some(Rank::Table),
        "json" => Some(Rank::Json),
        "npy" => Some(Rank::Array),
        _ => None,
    }
}

pub(crate) fn stem(file: &str) -> &str {
    file.rsplit_once('.').map_or(file, |(stem, _)| stem)
}
