//! Tables from Parquet, whatever the types of its columns.
//!
//! It decodes to polars' arrays and not to its series, which would need a feature for each type.

use std::io::{Cursor, Read, SeekFrom};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use anyhow::{Context, Result, anyhow, ensure};
use polars_arrow::array::Array;
use polars_arrow::datatypes::{ArrowDataType, ArrowSchema, Field};
use polars_parquet::read::schema::parquet_to_arrow_schema;
use polars_parquet::read::{
    BasicDecompressor, FileMetadata, Filter, PageReader, RowGroupMetadata, column_iter_to_arrays,
    infer_schema, read_metadata,
};

use super::{Reader, Source, arrays};
use crate::table::{Column, Table, find_name};

const DAMAGED: &str = "the Parquet data is damaged, or has a type that cannot be read";

thread_local! {
    static DECODING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

pub fn read(mut source: &mut dyn Source, reader: Reader) -> Result<Table> {
    let (metadata, schema) = decoding(|| {
        let metadata = read_metadata(&mut source)?;
        let schema = schema_of(&metadata);
        Ok((metadata, schema))
    })?;
    let fields = wanted(schema.iter_values().collect(), reader.only_numbers);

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
            .filter_map(|field| group.columns_under_root_iter(&field.name));
        for leaf in leaves.flatten() {
            let in_a_row = (leaf.num_values() as usize).div_ceil(group.num_rows());
            cells = cells.saturating_add(rows.saturating_mul(in_a_row.max(1)));
        }
    }
    reader.make_room(cells)?;

    let mut columns = Vec::new();
    for field in fields {
        let table = decoding(|| {
            let mut pieces = Vec::new();
            for &(group, rows) in &groups {
                for array in decode(source, group, field, rows)? {
                    pieces.push(arrays::table(&field.name, array.as_ref())?);
                }
            }
            if pieces.is_empty() {
                return Ok(Table::of([(&field.name, Column::of(&[]))]));
            }
            Ok(Table::concat(pieces))
        });
        let table = table.with_context(|| format!("column `{}`", field.name))?;
        ensure!(
            table.len() == groups.iter().map(|(_, rows)| rows).sum::<usize>(),
            DAMAGED
        );
        columns.extend(
            table
                .columns()
                .map(|(name, column)| (name.to_owned(), column)),
        );
    }
    let count = columns.len();
    let table = Table::of(columns);
    ensure!(
        table.names().len() == count,
        "two of its columns have one name"
    );
    Ok(table)
}

/// Parquet's own types, in which a category is plain text. The writer's note of its types in Arrow
/// is taken only where it alone has the meaning.
fn schema_of(metadata: &FileMetadata) -> ArrowSchema {
    let mut schema = parquet_to_arrow_schema(metadata.schema().fields());
    for noted in infer_schema(metadata)
        .iter()
        .flat_map(ArrowSchema::iter_values)
    {
        if matches!(
            noted.dtype,
            ArrowDataType::Float16 | ArrowDataType::Duration(_)
        ) && let Some(field) = schema.get_mut(&noted.name)
        {
            field.dtype = noted.dtype.clone();
        }
    }
    schema
}

/// The fields called `names`. If one is not there, all are read, for the message that says so.
fn wanted<'a>(fields: Vec<&'a Field>, names: &[&str]) -> Vec<&'a Field> {
    let known: Vec<_> = fields.iter().map(|field| field.name.as_str()).collect();
    let found = names.iter().map(|name| find_name(&known, name).ok()?);
    let Some(found) = found
        .collect::<Option<Vec<_>>>()
        .filter(|found| !found.is_empty())
    else {
        return fields;
    };
    let fields = fields.into_iter().enumerate();
    let chosen = fields.filter(|(index, _)| found.contains(index));
    chosen.map(|(_, field)| field).collect()
}

/// The first `rows` of one field in one group of rows.
fn decode(
    source: &mut dyn Source,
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
        let reader = PageReader::new(Cursor::new(bytes.into()), leaf, Vec::new(), usize::MAX);
        pages.push(BasicDecompressor::new(reader, Vec::new()));
        types.push(&leaf.descriptor().descriptor.primitive_type);
    }
    let first_rows = Some(Filter::new_limited(rows));
    Ok(column_iter_to_arrays(pages, types, field.clone(), first_rows)?.0)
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
