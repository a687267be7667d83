//! Tables from Parquet, whatever the types of its columns.
//!
//! It decodes to polars' arrays and not to its series, which would need a feature for each type.

use std::collections::BTreeSet;
use std::io::{Cursor, Read, SeekFrom};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use anyhow::{Context, Result, anyhow, ensure};
use polars_arrow::array::Array;
use polars_arrow::datatypes::{Field, TimeUnit};
use polars_parquet::parquet::page::CompressedPage;
use polars_parquet::parquet::schema::types::{ParquetType, PhysicalType};
use polars_parquet::read::{
    BasicDecompressor, Filter, PageReader, RowGroupMetadata, column_iter_to_arrays, infer_schema,
    read_metadata,
};
use respline_stage::Seekable;

use super::schema::TypeFinder;
use super::{Reader, Reading, arrays};
use crate::columns::names::Names;
use crate::columns::note::METADATA_KEY;
use crate::{Column, Table};

const DAMAGED: &str = "the Parquet data is damaged, or has a type that cannot be read";
/// What polars gives for an INT96 time that nanoseconds cannot hold.
const OUT_OF_RANGE: &str = "2262-04-11 23:47:16.854775807";

thread_local! {
    static DECODING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// A column that cannot be decoded is left out, and named in the reading.
pub fn read(mut source: &mut dyn Seekable, reader: Reader) -> Result<Reading> {
    let metadata = decoding(|| Ok(read_metadata(&mut source)?))?;
    let noted = decoding(|| Ok(infer_schema(&metadata)?)).unwrap_or_default();
    let fields = wanted(metadata.schema().fields(), reader.only);

    // Each group of rows that is needed, with how many of its rows are.
    let mut left = reader.row_limit();
    let mut groups = Vec::new();
    let mut cells: usize = 0;
    for group in &metadata.row_groups {
        let rows = group.num_rows().min(left);
        if rows == 0 {
            continue;
        }
        left -= rows;
        groups.push((group, rows));
        let leaves = fields
            .iter()
            .filter_map(|field| group.columns_under_root_iter(field.name()));
        for leaf in leaves.flatten() {
            let in_a_row = (leaf.num_values() as usize).div_ceil(group.num_rows());
            cells = cells.saturating_add(rows.saturating_mul(in_a_row.max(1)));
        }
    }
    reader.make_room(cells)?;

    let mut reading = Reading::default();
    for field in fields {
        let name = field.name();
        let mut decode_with = |old_times| {
            decoding(|| {
                let field = TypeFinder::field_of(field, noted.get(name), old_times)?;
                decode_all(source, &groups, &field)
            })
        };
        let mut decoded = decode_with(TimeUnit::Nanosecond);
        if decoded
            .as_ref()
            .is_ok_and(|table| has_old_times(field) && is_out_of_range(table))
        {
            decoded = decode_with(TimeUnit::Microsecond);
        }
        let Ok(decoded) = decoded else {
            let warning = format!("column `{name}` is left out, as {DAMAGED}");
            reading.warnings.push(warning);
            reading.unreadable.push(name.to_owned());
            continue;
        };
        for (name, column) in decoded.columns() {
            ensure!(
                !reading.table.has(name),
                "two of its columns are called `{name}`"
            );
            reading.table.set(name, column);
        }
    }
    if let Some(name) = reading.unreadable.first() {
        let is_of_use = reader.only.is_empty() && !reading.table.names().is_empty();
        ensure!(is_of_use, "column `{name}`: {DAMAGED}");
    }
    let entries = metadata.key_value_metadata.iter().flatten();
    for entry in entries.filter(|entry| entry.key == METADATA_KEY) {
        let notes = entry.value.as_deref().unwrap_or_default();
        reading.table.restore_notes(notes);
    }
    Ok(reading)
}

fn has_old_times(field: &ParquetType) -> bool {
    match field {
        ParquetType::PrimitiveType(leaf) => leaf.physical_type == PhysicalType::Int96,
        ParquetType::GroupType { fields, .. } => fields.iter().any(has_old_times),
    }
}

fn is_out_of_range(table: &Table) -> bool {
    let mut texts = table
        .columns()
        .flat_map(|(_, column)| column.distinct_texts());
    texts.any(|text| text.contains(OUT_OF_RANGE))
}

/// The fields called `names`. If one is not there, all are read, for the message that says so.
fn wanted<'a>(fields: &'a [ParquetType], names: &[&str]) -> Vec<&'a ParquetType> {
    let known = Vec::from_iter(fields.iter().map(ParquetType::name));
    let known = Names::of(&known);
    let found = names.iter().map(|name| known.find(name).ok()?);
    match found.collect::<Option<BTreeSet<_>>>() {
        Some(found) if !found.is_empty() => found.iter().map(|&index| &fields[index]).collect(),
        _ => fields.iter().collect(),
    }
}

/// One column, or for a struct several, from the given number of rows of each group.
fn decode_all(
    source: &mut dyn Seekable,
    groups: &[(&RowGroupMetadata, usize)],
    field: &Field,
) -> Result<Table> {
    let mut pieces = Vec::new();
    for &(group, rows) in groups {
        for array in decode(source, group, field, rows)? {
            pieces.push(arrays::table(&field.name, array.as_ref())?);
        }
    }
    if pieces.is_empty() {
        return Ok(Table::of([(&field.name, Column::of(&[]))]));
    }
    let table = Table::concat(pieces);
    let expected: usize = groups.iter().map(|(_, rows)| rows).sum();
    ensure!(table.len() == expected, DAMAGED);
    Ok(table)
}

/// The first `rows` of one field in one group of rows.
fn decode(
    source: &mut dyn Seekable,
    group: &RowGroupMetadata,
    field: &Field,
    rows: usize,
) -> Result<Vec<Box<dyn Array>>> {
    let mut pages = Vec::new();
    let mut types = Vec::new();
    for leaf in group
        .columns_under_root_iter(&field.name)
        .context(DAMAGED)?
    {
        let range = leaf.byte_range();
        let mut bytes = Vec::new();
        source.seek(SeekFrom::Start(range.start))?;
        source
            .take(range.end - range.start)
            .read_to_end(&mut bytes)?;
        let bytes = Cursor::new(bytes.into());
        let reader = || PageReader::new(bytes.clone(), leaf, Vec::new(), usize::MAX);
        ensure!(!reader().map_while(Result::ok).any(is_negative), DAMAGED);
        pages.push(BasicDecompressor::new(reader(), Vec::new()));
        types.push(&leaf.descriptor().descriptor.primitive_type);
    }
    let first_rows = Some(Filter::new_limited(rows));
    Ok(column_iter_to_arrays(pages, types, field.clone(), first_rows)?.0)
}

/// polars takes a negative count of values for a huge one, and aborts for want of memory.
fn is_negative(page: CompressedPage) -> bool {
    matches!(page, CompressedPage::Data(page) if i32::try_from(page.num_values()).is_err())
}

/// polars panics on some damaged files, and its errors are about its own workings. That is bad
/// input, so it gets one plain message and no crash report.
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
        .ok()
        .and_then(Result::ok)
        .ok_or_else(|| anyhow!(DAMAGED))
}
