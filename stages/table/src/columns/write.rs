//! Tables as Parquet and CSV.

use anyhow::Result;
use polars_arrow::array::Utf8ViewArray;
use polars_core::prelude::{DataFrame, IntoColumn};
use polars_io::SerWriter;
use polars_io::csv::write::CsvWriter;
use polars_io::parquet::write::{
    KeyValueMetadata, ParquetCompression, ParquetWriter, StatisticsOptions,
};

use super::column::Values;
use super::note::METADATA_KEY;
use super::{Column, Table};

impl Table {
    pub fn to_parquet(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let entry = |json| KeyValueMetadata::from_static(vec![(METADATA_KEY.to_owned(), json)]);
        ParquetWriter::new(&mut bytes)
            .with_key_value_metadata(self.saved_notes().map(entry))
            .with_compression(ParquetCompression::Snappy)
            .with_statistics(StatisticsOptions::empty())
            .set_parallel(false)
            .finish(&mut self.settled())?;
        Ok(bytes)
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
