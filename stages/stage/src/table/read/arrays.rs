//! The many types of a Parquet column, as the four of ours.

use anyhow::{Context, Result, bail};
use polars_arrow::array::{
    Array, BinaryViewArray, BooleanArray, FixedSizeBinaryArray, ListArray, PrimitiveArray,
    StructArray, Utf8ViewArray,
};
use polars_arrow::datatypes::{ArrowDataType as Type, TimeUnit};
use polars_arrow::temporal_conversions as time;
use polars_arrow::types::NativeType;
use polars_utils::float16::pf16;

use super::json::{Value, push_row};
use crate::table::column::Values;
use crate::table::{Cell, Column, Number, Rows, Table};

/// One column called `name`, or for a struct one for each of its fields.
pub fn table(name: &str, array: &dyn Array) -> Result<Table> {
    let values = match array.dtype() {
        Type::Boolean => Values::Flags(cast::<BooleanArray>(array)?.clone()),
        Type::Int64 => Values::Whole(cast::<PrimitiveArray<i64>>(array)?.clone()),
        Type::Float64 => Values::Real(cast::<PrimitiveArray<f64>>(array)?.clone()),
        Type::Utf8View => Values::Text(cast::<Utf8ViewArray>(array)?.clone()),
        _ if array.is_empty() => return Ok(Table::of([(name, Column::of(&[]))])),
        _ => {
            let mut rows = Rows::default();
            for row in 0..array.len() {
                let field = (name.to_owned(), value(array, row)?);
                push_row(&mut rows, Value::Object(vec![field]))?;
            }
            return Ok(rows.finish());
        }
    };
    Ok(Table::of([(name, Column::new(values))]))
}

fn value(array: &dyn Array, row: usize) -> Result<Value> {
    let is_null = array.dtype() == &Type::Null || array.is_null(row);
    match array.dtype() {
        Type::Struct(fields) => {
            let children = cast::<StructArray>(array)?.values();
            let mut named = Vec::new();
            for (field, child) in fields.iter().zip(children) {
                named.push((field.name.to_string(), value(child.as_ref(), row)?));
            }
            Ok(Value::Object(named))
        }
        _ if is_null => Ok(Value::Scalar(Cell::Null)),
        Type::LargeList(_) => {
            let items = cast::<ListArray<i64>>(array)?.value(row);
            let items = (0..items.len()).map(|index| value(items.as_ref(), index));
            Ok(Value::List(items.collect::<Result<_>>()?))
        }
        _ => scalar(array, row).map(Value::Scalar),
    }
}

/// Dates and times become ISO 8601 text, which sorts in their order.
fn scalar(array: &dyn Array, row: usize) -> Result<Cell> {
    let whole = |whole: i128| Number::Whole(whole).cell();
    Ok(match array.dtype() {
        Type::Boolean => cast::<BooleanArray>(array)?.value(row).into(),
        Type::Utf8View => cast::<Utf8ViewArray>(array)?.value(row).into(),
        Type::Int8 => whole(at::<i8>(array, row)?.into()),
        Type::Int16 => whole(at::<i16>(array, row)?.into()),
        Type::Int32 => whole(at::<i32>(array, row)?.into()),
        Type::Int64 => whole(at::<i64>(array, row)?.into()),
        Type::UInt8 => whole(at::<u8>(array, row)?.into()),
        Type::UInt16 => whole(at::<u16>(array, row)?.into()),
        Type::UInt32 => whole(at::<u32>(array, row)?.into()),
        Type::UInt64 => whole(at::<u64>(array, row)?.into()),
        Type::Float16 => f64::from(f32::from(at::<pf16>(array, row)?)).into(),
        Type::Float32 => f64::from(at::<f32>(array, row)?).into(),
        Type::Float64 => at::<f64>(array, row)?.into(),
        Type::Decimal(_, 0) => whole(at(array, row)?),
        Type::Decimal(_, scale) => format!("{}e-{scale}", at::<i128>(array, row)?)
            .parse::<f64>()?
            .into(),
        Type::Date32 => time::date32_to_date(at(array, row)?).to_string().into(),
        Type::Time32(_) => time::time32ms_to_time(at(array, row)?).to_string().into(),
        Type::Time64(TimeUnit::Microsecond) => {
            time::time64us_to_time(at(array, row)?).to_string().into()
        }
        Type::Time64(_) => time::time64ns_to_time(at(array, row)?).to_string().into(),
        Type::Timestamp(unit, zone) => {
            let count = at(array, row)?;
            let moment = match unit {
                TimeUnit::Second => time::timestamp_s_to_datetime(count),
                TimeUnit::Millisecond => time::timestamp_ms_to_datetime(count),
                TimeUnit::Microsecond => time::timestamp_us_to_datetime(count),
                TimeUnit::Nanosecond => time::timestamp_ns_to_datetime(count),
            };
            let zone = if zone.is_some() { " UTC" } else { "" };
            format!("{moment}{zone}").into()
        }
        Type::Duration(unit) => {
            let in_a_second = match unit {
                TimeUnit::Second => 1.0,
                TimeUnit::Millisecond => 1e3,
                TimeUnit::Microsecond => 1e6,
                TimeUnit::Nanosecond => 1e9,
            };
            (at::<i64>(array, row)? as f64 / in_a_second).into()
        }
        Type::BinaryView => bytes(cast::<BinaryViewArray>(array)?.value(row)),
        Type::FixedSizeBinary(_) => bytes(cast::<FixedSizeBinaryArray>(array)?.value(row)),
        other => bail!("{other:?} is not read"),
    })
}

/// With what is not printable spelt out, so that different bytes give different text.
fn bytes(bytes: &[u8]) -> Cell {
    bytes.escape_ascii().to_string().into()
}

fn at<T: NativeType>(array: &dyn Array, row: usize) -> Result<T> {
    Ok(cast::<PrimitiveArray<T>>(array)?.value(row))
}

fn cast<A: Array>(array: &dyn Array) -> Result<&A> {
    let typed = array.as_any().downcast_ref();
    typed.context("the array is not of its stated type")
}
