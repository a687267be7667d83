//! Tables as Parquet and CSV. The only module that uses polars.

use std::io::Cursor;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use anyhow::{Result, bail, ensure};
use polars::prelude::{
    Column, CsvReadOptions, CsvWriter, DataFrame, DataType, ParallelStrategy, ParquetCompression,
    ParquetReader, ParquetWriter, SerReader, SerWriter, StatisticsOptions,
};

use super::{Cell, Table};

/// A small compressed file can hold far more than fits in memory.
const MAX_CELLS: usize = 100_000_000;
/// What a cell takes while it is decoded, gathered and worked on.
const BYTES_FOR_A_CELL: u64 = 96;

thread_local! {
    static DECODING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

impl Table {
    pub fn to_parquet(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        ParquetWriter::new(&mut bytes)
            .with_compression(ParquetCompression::Snappy)
            .with_statistics(StatisticsOptions::empty())
            .set_parallel(false)
            .finish(&mut self.to_frame(Cell::to_string)?)?;
        Ok(bytes)
    }

    /// About what a stage needs for the table in this CSV file.
    pub fn memory_for_csv(bytes: &[u8]) -> u64 {
        let cells = bytes.iter().filter(|byte| b",\n".contains(byte)).count();
        cells as u64 * BYTES_FOR_A_CELL + bytes.len() as u64
    }

    /// About what a stage needs for the table in this Parquet file, or 0 if it will be refused.
    pub fn memory_for_parquet(bytes: &[u8]) -> u64 {
        let count = || {
            let mut reader = ParquetReader::new(Cursor::new(bytes));
            Ok(reader.num_rows()?.saturating_mul(reader.schema()?.len()))
        };
        let cells = decoding(count).ok().filter(|&cells| cells <= MAX_CELLS);
        cells.unwrap_or(0) as u64 * BYTES_FOR_A_CELL
    }

    pub fn from_parquet(bytes: &[u8]) -> Result<Self> {
        Self::from_parquet_columns(bytes, |_| true)
    }

    /// Decodes only the `wanted` columns. The others are empty, whatever their type.
    pub fn from_parquet_columns(bytes: &[u8], wanted: impl Fn(&str) -> bool) -> Result<Self> {
        decoding(|| Self::decode_parquet(bytes, wanted))
    }

    fn decode_parquet(bytes: &[u8], wanted: impl Fn(&str) -> bool) -> Result<Self> {
        let mut reader =
            ParquetReader::new(Cursor::new(bytes)).read_parallel(ParallelStrategy::None);
        let (rows, schema) = (reader.num_rows()?, reader.schema()?);
        ensure!(
            rows.saturating_mul(schema.len()) <= MAX_CELLS,
            "the table has more cells than the limit of {MAX_CELLS}"
        );
        let (read, skipped): (Vec<_>, Vec<_>) = schema
            .iter_names()
            .map(|name| name.to_string())
            .partition(|name| wanted(name));
        let mut table = if read.is_empty() {
            Self::new()
        } else {
            Self::from_frame(&reader.with_columns(Some(read)).finish()?)?
        };
        skipped
            .iter()
            .for_each(|name| table.set(name, vec![Cell::Null; rows]));
        Ok(table)
    }

    /// CSV at full precision. Text that a spreadsheet would run as a formula gets a leading `'`.
    pub fn to_csv(&self) -> Result<Vec<u8>> {
        let mut frame = self.to_frame(|cell| inert(&cell.to_string()))?;
        frame.set_column_names(&self.names().into_iter().map(inert).collect::<Vec<_>>())?;
        let mut bytes = Vec::new();
        CsvWriter::new(&mut bytes).finish(&mut frame)?;
        Ok(bytes)
    }

    pub fn from_csv(bytes: &[u8]) -> Result<Self> {
        // Every row decides a column's type: a late 0.5 must not fail a column of integers.
        let options = CsvReadOptions::default().with_infer_schema_length(None);
        Self::from_frame(
            &options
                .into_reader_with_file_handle(Cursor::new(bytes))
                .finish()?,
        )
    }

    fn to_frame(&self, text: impl Fn(&Cell) -> String) -> Result<DataFrame> {
        let columns = self.columns().map(|(name, cells)| {
            let present = || cells.iter().filter(|cell| !cell.is_null());
            let name = name.into();
            if present().next().is_some() && present().all(|cell| matches!(cell, Cell::Int(_))) {
                Column::new(name, cells.iter().map(Cell::whole).collect::<Vec<_>>())
            } else if present().all(|cell| cell.number().is_some()) {
                Column::new(name, cells.iter().map(Cell::number).collect::<Vec<_>>())
            } else if present().all(|cell| matches!(cell, Cell::Bool(_))) {
                let flag =
                    |cell: &Cell| (!cell.is_null()).then_some(matches!(cell, Cell::Bool(true)));
                Column::new(name, cells.iter().map(flag).collect::<Vec<_>>())
            } else {
                Column::new(
                    name,
                    cells
                        .iter()
                        .map(|cell| (!cell.is_null()).then(|| text(cell)))
                        .collect::<Vec<_>>(),
                )
            }
        });
        Ok(DataFrame::new(self.len(), columns.collect())?)
    }

    fn from_frame(frame: &DataFrame) -> Result<Self> {
        let mut table = Self::new();
        for column in frame.columns() {
            let cells = match column.dtype() {
                DataType::Boolean => column.bool()?.iter().map(Cell::from).collect(),
                DataType::String => column.str()?.iter().map(Cell::from).collect(),
                DataType::Null => vec![Cell::Null; column.len()],
                kind if kind.is_integer() => column
                    .strict_cast(&DataType::Int64)?
                    .i64()?
                    .iter()
                    .map(Cell::from)
                    .collect(),
                kind if kind.is_float() => column
                    .cast(&DataType::Float64)?
                    .f64()?
                    .iter()
                    .map(Cell::from)
                    .collect(),
                kind => bail!(
                    "column `{}` holds {kind}; only numbers, text and booleans are read",
                    column.name()
                ),
            };
            table.set(column.name(), cells);
        }
        Ok(table)
    }
}

fn inert(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err() {
        format!("'{text}")
    } else {
        text.to_owned()
    }
}

/// polars panics on some damaged files. That is bad input, so it gets an error and no crash report.
fn decoding<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    static QUIET: Once = Once::new();
    QUIET.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !DECODING.get() {
                report(info)
            }
        }));
    });
    DECODING.set(true);
    let decoded = panic::catch_unwind(AssertUnwindSafe(decode));
    DECODING.set(false);
    decoded
        .unwrap_or_else(|_| bail!("the Parquet data is damaged, or has a type that cannot be read"))
}
