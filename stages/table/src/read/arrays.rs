//! The many types of a Parquet column, as the four of ours.

use anyhow::{Context, Result, bail, ensure};
use polars_arrow::array::{
    Array, BinaryViewArray, BooleanArray, FixedSizeBinaryArray, ListArray, PrimitiveArray,
    StructArray, Utf8ViewArray,
};
use polars_arrow::compute::utils::combine_validities_and;
use polars_arrow::datatypes::{ArrowDataType as Type, TimeUnit};
use polars_arrow::temporal_conversions as time;
use polars_arrow::types::NativeType;
use respline_stage::Cell;

use super::json::Value;
use super::schema::INT96;
use crate::columns::column::Values;
use crate::number::{from_half, from_single};
use crate::{Column, Number, Table};

const MICROSECONDS_IN_A_DAY: i64 = 86_400 * 1_000_000;
/// The calendar repeats itself every 400 years.
const MICROSECONDS_IN_400_YEARS: i64 = 146_097 * MICROSECONDS_IN_A_DAY;
/// INT96 counts days from this many before 1970.
const JULIAN_DAYS: i64 = 2_440_588;

/// One column called `name`, or for a struct one for each of its fields.
pub fn table(name: &str, array: &dyn Array) -> Result<Table> {
    let values = match array.dtype() {
        Type::Boolean => Values::Flags(cast::<BooleanArray>(array)?.clone()),
        Type::Int64 => Values::Whole(cast::<PrimitiveArray<i64>>(array)?.clone()),
        Type::Float64 => Values::Real(cast::<PrimitiveArray<f64>>(array)?.clone()),
        Type::Utf8View => Values::Text(cast::<Utf8ViewArray>(array)?.clone()),
        Type::Struct(fields) => {
            let mut all = Table::new();
            for (field, child) in fields.iter().zip(cast::<StructArray>(array)?.values()) {
                // Under a null, a field that cannot be null itself holds whatever came to hand.
                let child =
                    child.with_validity(combine_validities_and(array.validity(), child.validity()));
                let own = table(&format!("{name}.{}", field.name), child.as_ref())?;
                for (name, column) in own.columns() {
                    ensure!(!all.has(name), "it has two values for `{name}`");
                    all.set(name, column);
                }
            }
            return Ok(all);
        }
        _ => {
            let cell = |row| match value(array, row)? {
                Value::Scalar(cell) => Ok(cell),
                nested => Ok(nested.to_string().into()),
            };
            let cells: Vec<_> = (0..array.len()).map(cell).collect::<Result<_>>()?;
            return Ok(Table::of([(name, Column::of(&cells))]));
        }
    };
    Ok(Table::of([(name, Column::new(values))]))
}

fn value(array: &dyn Array, row: usize) -> Result<Value> {
    match array.dtype() {
        _ if array.is_null(row) => Ok(Value::Scalar(Cell::Null)),
        Type::Struct(fields) => {
            let children = cast::<StructArray>(array)?.values();
            let mut named = Vec::new();
            for (field, child) in fields.iter().zip(children) {
                named.push((field.name.to_string(), value(child.as_ref(), row)?));
            }
            Ok(Value::Object(named))
        }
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
        Type::Float16 => from_half(at(array, row)?).into(),
        Type::Float32 => from_single(at(array, row)?).into(),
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
        Type::Timestamp(unit, Some(zone)) if zone == INT96 => {
            moment(with_signed_day(at(array, row)?, *unit), *unit).into()
        }
        Type::Timestamp(unit, zone) => {
            let zone = if zone.is_some() { " UTC" } else { "" };
            format!("{}{zone}", moment(at(array, row)?, *unit)).into()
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

/// For the latest times Spark's count of days overflows to below zero, and polars takes it as unsigned.
fn with_signed_day(count: i64, unit: TimeUnit) -> i64 {
    match unit == TimeUnit::Microsecond && count < -JULIAN_DAYS * MICROSECONDS_IN_A_DAY {
        true => count.wrapping_sub(MICROSECONDS_IN_A_DAY.wrapping_shl(32)),
        false => count,
    }
}

fn moment(count: i64, unit: TimeUnit) -> String {
    match unit {
        TimeUnit::Second => time::timestamp_s_to_datetime(count).to_string(),
        TimeUnit::Millisecond => time::timestamp_ms_to_datetime(count).to_string(),
        TimeUnit::Nanosecond => time::timestamp_ns_to_datetime(count).to_string(),
        TimeUnit::Microsecond => {
            // The library stops short of the latest times, with which some programs mean "never".
            let cycles = count.max(0) / MICROSECONDS_IN_400_YEARS;
            let near = time::timestamp_us_to_datetime(count - cycles * MICROSECONDS_IN_400_YEARS);
            let near = near.to_string();
            match near
                .split_once('-')
                .map(|(year, rest)| (year.parse::<i64>(), rest))
            {
                Some((Ok(year), rest)) => format!("{:04}-{rest}", year + 400 * cycles),
                _ => near,
            }
        }
    }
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
