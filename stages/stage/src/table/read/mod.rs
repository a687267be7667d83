//! The one reader of tables: delimited text, Parquet, JSON and JSON Lines.

mod arrays;
mod decimal;
mod doubts;
mod header;
mod json;
mod locale;
mod parquet;
mod records;
mod text;
mod typing;

use std::io::{Cursor, Read, Seek};
use std::sync::Arc;

use anyhow::{Result, ensure};

pub use self::decimal::Decimal;
use super::column::Stray;
use super::{Column, Table};

/// A small compressed file can hold far more than fits in memory.
const MAX_CELLS: usize = 500_000_000;
/// What a cell takes while it is decoded, gathered, worked on and written.
const BYTES_FOR_A_CELL: u64 = 64;
/// How much of a text file is tried first, when only its first rows are wanted.
const FIRST_BYTES: u64 = 1 << 20;
const PARQUET_MAGIC: &[u8] = b"PAR1";

/// A file that can be read in part.
pub trait Source: Read + Seek {}

impl<T: Read + Seek> Source for T {}

/// How to read a file. The default reads all of it, and finds out the rest.
#[derive(Clone, Copy, Default)]
pub struct Reader<'a> {
    pub decimal: Option<Decimal>,
    /// Read only these columns. In a text file they tell the header from a title, and each of
    /// their cells must be a finite number.
    pub only_numbers: &'a [&'a str],
    /// Columns of a text file that stay as they are written.
    pub as_text: &'a [String],
    /// Whether to find [`Reading::lines`], which takes another pass.
    pub wants_lines: bool,
    /// Stop after this many rows.
    pub most_rows: Option<usize>,
    /// Is asked for memory before it is taken.
    pub reserve: Option<&'a dyn Fn(u64) -> Result<()>>,
}

/// A table, and what else its file held.
#[derive(Default)]
pub struct Reading {
    pub table: Table,
    /// With `wants_lines`, the line of a text file that each row came from.
    pub lines: Vec<usize>,
    /// Titles and comments.
    pub skipped: Vec<String>,
    /// Where the file could have meant something else.
    pub warnings: Vec<String>,
}

impl Reader<'_> {
    /// The format is known by the content.
    pub fn read(self, bytes: &[u8]) -> Result<Reading> {
        if bytes.starts_with(PARQUET_MAGIC) {
            return parquet::read(&mut Cursor::new(bytes), self).map(Reading::of);
        }
        ensure!(
            !bytes.starts_with(b"PK\x03\x04"),
            "this is a workbook or an archive; save the sheet as CSV"
        );
        ensure!(
            !bytes.starts_with(b"\x1f\x8b"),
            "this is compressed with gzip; unpack it in a command first"
        );
        let (text, _, is_garbled) = encoding_rs::UTF_8.decode(bytes);
        if json::is_json(&text) {
            ensure!(!is_garbled, "this JSON is not UTF-8 text");
            return json::read(&text, self).map(Reading::of);
        }
        text::read(&text, is_garbled, self)
    }

    /// The first `rows` rows, from little more of `source` than holds them.
    pub fn read_first(mut self, source: &mut dyn Source, rows: usize) -> Result<Reading> {
        self.most_rows = Some(rows);
        let mut bytes = Vec::new();
        source
            .take(PARQUET_MAGIC.len() as u64)
            .read_to_end(&mut bytes)?;
        if bytes == PARQUET_MAGIC {
            return parquet::read(source, self).map(Reading::of);
        }
        // One row more shows that the last of ours was not cut short.
        let further = Self {
            most_rows: Some(rows + 1),
            ..self
        };
        let mut more = FIRST_BYTES;
        while source.take(more).read_to_end(&mut bytes)? as u64 == more {
            let lines = bytes.iter().rposition(|&byte| byte == b'\n').unwrap_or(0);
            if further
                .read(&bytes[..lines])
                .is_ok_and(|start| start.table.len() > rows)
            {
                return self.read(&bytes[..lines]);
            }
            more *= 8;
        }
        self.read(&bytes)
    }

    /// Call it before decoding about this many cells.
    fn make_room(self, cells: usize) -> Result<()> {
        ensure!(
            cells <= MAX_CELLS,
            "the table has more cells than the limit of {MAX_CELLS}"
        );
        let bytes = cells as u64 * BYTES_FOR_A_CELL;
        self.reserve.map_or(Ok(()), |reserve| reserve(bytes))
    }

    fn row_limit(self) -> usize {
        self.most_rows.unwrap_or(usize::MAX)
    }
}

impl Reading {
    fn of(table: Table) -> Self {
        Self {
            table,
            ..Self::default()
        }
    }
}

impl Table {
    /// For each column of a text file that is numbers but for a few cells, what is in the way.
    pub fn nearly_numeric(&self) -> Vec<String> {
        let finding = |(name, column): (&str, Column)| {
            let stray = column.note.stray.as_ref()?;
            let numbers = (0..column.len()).filter(|&row| column.number(row).is_some());
            let is_near = stray.reason.is_some() || 2 * numbers.count() > column.len();
            let error = column.ensure_numbers(name).err().filter(|_| is_near)?;
            Some(error.to_string())
        };
        self.columns().filter_map(finding).collect()
    }

    /// Makes messages about its cells name `origin`, the file or task that they came from.
    pub(crate) fn coming_from(mut self, origin: &str) -> Self {
        for stray in self.notes.iter_mut().filter_map(|note| note.stray.as_mut()) {
            *stray = Arc::new(Stray {
                place: format!("{} of {origin}", stray.place),
                ..Stray::clone(stray)
            });
        }
        self
    }
}
