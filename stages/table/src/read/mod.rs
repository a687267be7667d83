//! The one reader of tables: delimited text, Parquet, JSON, JSON Lines and NumPy's arrays.

mod arrays;
mod decimal;
mod footer;
mod header;
mod json;
mod layout;
mod locale;
mod npy;
mod parquet;
mod preview;
mod records;
mod schema;
mod text;
mod typing;

use std::io::{Cursor, Read};

use anyhow::{Result, ensure};
use respline_stage::Seekable;

pub use self::decimal::Decimal;
pub use self::layout::Layout;
use crate::{Column, Table};

/// A small compressed file can hold far more than fits in memory.
const MAX_CELLS: usize = 500_000_000;
/// What a cell takes while it is decoded, gathered, worked on and written.
const BYTES_FOR_A_CELL: u64 = 64;
/// How much of a text file is tried first, when only its first rows are wanted.
const FIRST_BYTES: u64 = 1 << 20;
const PARQUET_MAGIC: &[u8] = b"PAR1";

/// How to read a file. The default reads all of it, and finds out the rest.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub layout: &'a Layout,
    /// No other columns are needed. In a text file they tell the header from a title.
    pub only: &'a [&'a str],
    /// Columns that are meant as numbers, however a text file writes them.
    pub as_numbers: &'a [&'a str],
    /// Columns that are [labels](Column::is_label), and stay as a text file writes them.
    pub as_text: &'a [String],
    /// Whether to find [`Reading::lines`], which takes another pass.
    pub wants_lines: bool,
    /// Stop after this many rows.
    pub most_rows: Option<usize>,
    /// Is asked for memory before it is taken.
    pub reserve: Option<&'a dyn Fn(u64) -> Result<()>>,
}

impl Default for Reader<'_> {
    fn default() -> Self {
        Self {
            layout: &Layout::UNSAID,
            only: &[],
            as_numbers: &[],
            as_text: &[],
            wants_lines: false,
            most_rows: None,
            reserve: None,
        }
    }
}

/// A table, and what else its file held.
#[derive(Default)]
pub struct Reading {
    pub table: Table,
    /// With `wants_lines`, the line of a text file that each row came from.
    pub lines: Vec<usize>,
    /// Titles, comments and footers.
    pub skipped: Vec<String>,
    /// How many rows among numbers are empty, and so may stand for missing values.
    pub empty_rows: usize,
    /// The columns that the table lacks, as they could not be decoded.
    pub unreadable: Vec<String>,
    pub warnings: Vec<String>,
}

impl Reader<'_> {
    /// For a file that is only shown or compared. See [`Layout::AS_IT_STANDS`].
    pub fn as_it_stands() -> Self {
        Self {
            layout: &Layout::AS_IT_STANDS,
            ..Self::default()
        }
    }

    /// The format is known by the content.
    pub fn read(self, bytes: &[u8]) -> Result<Reading> {
        let mut reading = self.decode(bytes)?;
        for name in self.as_text {
            reading.table.change(name, Column::into_label)?;
        }
        for name in self.as_numbers {
            reading.table.change(name, |mut column| {
                column.note.tenths = None;
                column
            })?;
        }
        Ok(reading)
    }

    fn decode(self, bytes: &[u8]) -> Result<Reading> {
        if bytes.starts_with(PARQUET_MAGIC) {
            self.layout.ensure_no_rows_are_named("Parquet")?;
            return parquet::read(&mut Cursor::new(bytes), self);
        }
        if bytes.starts_with(npy::MAGIC) {
            ensure!(
                self.layout.footer.unwrap_or(0) == 0,
                "`footer` does not apply to an array"
            );
            return npy::read(bytes, self).map(Reading::of);
        }
        ensure!(
            !bytes.starts_with(b"PK\x03\x04"),
            "this is a workbook or an archive; save the sheet as CSV, or the array as `.npy`"
        );
        ensure!(
            !bytes.starts_with(b"\x1f\x8b"),
            "this is compressed with gzip; unpack it in a command first"
        );
        let (text, encoding, is_garbled) = self.layout.encoding().decode(bytes);
        let advice = format!(
            "is not {} text; set `encoding`, for example to `windows-1252`, {}",
            encoding.name(),
            layout::WHERE
        );
        ensure!(
            memchr::memchr(0, text.as_bytes()).is_none(),
            "the file has a NUL byte, so it {advice}"
        );
        if json::is_json(&text) {
            ensure!(!is_garbled, "the file {advice}");
            self.layout.ensure_no_rows_are_named("JSON")?;
            return json::read(&text, self).map(Reading::of);
        }
        text::read(&text, is_garbled.then_some(&advice), self)
    }

    /// The first `rows` rows, from little more of `source` than holds them.
    pub fn read_first(mut self, source: &mut dyn Seekable, rows: usize) -> Result<Reading> {
        self.most_rows = Some(rows);
        let mut bytes = Vec::new();
        source
            .take(PARQUET_MAGIC.len() as u64)
            .read_to_end(&mut bytes)?;
        if bytes == PARQUET_MAGIC {
            return parquet::read(source, self);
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
