//! Tables as Parquet and CSV.

use std::sync::Arc;

use anyhow::Result;
use polars_arrow::array::Utf8ViewArray;
use polars_arrow::datatypes::{ArrowSchema, Field};
use polars_arrow::record_batch::RecordBatch;
use polars_core::prelude::{DataFrame, IntoColumn};
use polars_io::SerWriter;
use polars_io::csv::write::CsvWriter;
use polars_parquet::write::{
    CompressionOptions, Encoding, FileWriter, KeyValue, StatisticsOptions, Version, WriteOptions,
    row_group_iter,
};

use super::column::Values;
use super::note::METADATA_KEY;
use super::{Column, Table};

const ROWS_IN_A_GROUP: usize = 1 << 18;
/// polars takes as long to decide on a dictionary as to write some thousands of values.
const ROWS_FOR_A_DICTIONARY: usize = 1 << 12;

impl Table {
    /// It has no copy of the schema in Arrow's terms, as Parquet's own says all about our types.
    pub fn to_parquet(&self) -> Result<Vec<u8>> {
        let columns = Vec::from_iter(self.columns().map(|(_, column)| column.settled()));
        let field = |(name, column): (&String, &Column)| {
            Field::new(name.into(), column.array().dtype().clone(), true)
        };
        let schema = ArrowSchema::from_iter(self.columns.keys().zip(&columns).map(field));
        let options = WriteOptions {
            statistics: StatisticsOptions::empty(),
            version: Version::V1,
            compression: CompressionOptions::Snappy,
            data_page_size: None,
        };
        let mut writer = FileWriter::try_new(Vec::new(), schema.clone(), options)?;
        let schema = Arc::new(schema);
        for start in (0..self.len()).step_by(ROWS_IN_A_GROUP) {
            let rows = ROWS_IN_A_GROUP.min(self.len() - start);
            let encoding =
                |column: &Column| match rows < ROWS_FOR_A_DICTIONARY || column.is_boolean() {
                    true => vec![Encoding::Plain],
                    false => vec![Encoding::RleDictionary],
                };
            let arrays = columns.iter().map(|it| it.array().sliced(start, rows));
            let batch = RecordBatch::try_new(rows, schema.clone(), arrays.collect())?;
            let encodings = columns.iter().map(encoding).collect();
            let types = writer.parquet_schema().fields().to_vec();
            writer.write(
                rows as u64,
                row_group_iter(batch, encodings, types, options),
            )?;
        }
        let notes = self.saved_notes();
        let notes = notes.map(|json| KeyValue::new(METADATA_KEY.to_owned(), json));
        writer.end(Some(Vec::from_iter(notes)))?;
        Ok(writer.into_inner())
    }

    /// CSV at full precision, for programs.
    pub fn to_csv(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        CsvWriter::new(&mut bytes).finish(&mut self.settled())?;
        Ok(bytes)
    }

    /// CSV for people: text that a spreadsheet would run as a formula gets a leading `'`.
    pub fn to_guarded_csv(&self) -> Result<Vec<u8>> {
        self.guarded().as_ref().unwrap_or(self).to_csv()
    }

    /// The table with its formulas made harmless, if it has any.
    pub(crate) fn guarded(&self) -> Option<Self> {
        let has_formula = |column: &Column| {
            let mut texts = (0..column.len()).filter_map(|row| column.text(row));
            texts.any(is_formula)
        };
        let mut columns = self.columns();
        if !columns.any(|(name, column)| is_formula(name) || has_formula(&column)) {
            return None;
        }
        Some(Self::of(self.columns().map(|(name, mut column)| {
            if let Values::Text(texts) = &mut column.values {
                let guarded: Vec<_> = texts.iter().map(|text| text.map(guard)).collect();
                *texts = Utf8ViewArray::from_slice(guarded);
            }
            let mut header = guard(name);
            while header != name && self.has(&header) {
                header.insert(0, '\'');
            }
            (header, column)
        })))
    }

    fn settled(&self) -> DataFrame {
        let columns = self.columns();
        let series = columns.map(|(name, column)| column.settled().series(name).into_column());
        DataFrame::new(self.len(), series.collect()).expect("its columns are equally long")
    }
}

fn is_formula(text: &str) -> bool {
    text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err()
}

fn guard(text: &str) -> String {
    let quote = if is_formula(text) { "'" } else { "" };
    format!("{quote}{text}")
}
