//! Tables from JSON and JSON Lines. The parser is JSON5's, which knows Python's NaN and Infinity.

use std::fmt;

use anyhow::{Context, Result, anyhow, bail, ensure};
use indexmap::IndexMap;
use respline_stage::Cell;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess};
use serde::{Deserialize, Deserializer};

use super::Reader;
use crate::{Number, Rows, Table};

const MAX_DEPTH: usize = 64;

/// A value that may be nested.
pub enum Value {
    Scalar(Cell),
    List(Vec<Value>),
    Object(Vec<(String, Value)>),
}

/// An object, or a list of them. `[s],[m]` and `{a},{b}` are the headers of delimited text.
pub fn is_json(text: &str) -> bool {
    let mut marks = text.chars().filter(|c| !c.is_whitespace());
    match (marks.next(), marks.next()) {
        (Some('{'), Some('"' | '\'' | '}')) => true,
        (Some('['), Some(next)) => {
            next == '{' || text.trim_end().ends_with(']') && "[]\"-0123456789".contains(next)
        }
        _ => false,
    }
}

pub fn read(text: &str, reader: Reader) -> Result<Table> {
    reader.make_room(text.matches([':', ',']).count())?;
    let mut rows = Rows::default();
    let lines = || {
        (1..)
            .zip(text.lines())
            .filter(|(_, line)| !line.trim().is_empty())
    };
    let is_object = |line: &str| matches!(json5::from_str(line), Ok(Value::Object(_)));
    let has_many_lines = lines().nth(1).is_some();
    if has_many_lines && lines().next().is_some_and(|(_, line)| is_object(line)) {
        for (number, line) in lines().take(reader.row_limit()) {
            let row = parse(line, number)?;
            push_row(&mut rows, row).with_context(|| format!("row {number}"))?;
        }
        return Ok(rows.finish());
    }
    let items = match parse(text, 1)? {
        Value::List(items) => items,
        object => vec![object],
    };
    for (number, item) in (1..).zip(items).take(reader.row_limit()) {
        push_row(&mut rows, item).with_context(|| format!("item {number}"))?;
    }
    Ok(rows.finish())
}

/// `text` starts on `first_line` of its file.
fn parse(text: &str, first_line: usize) -> Result<Value> {
    json5::from_str(text).map_err(|error| {
        let last = text.lines().count().saturating_sub(1);
        let line = first_line + error.position().map_or(last, |position| position.line);
        let message = error.to_string();
        let cause = message.split(" at line ").next().unwrap_or_default();
        anyhow!("row {line} is not valid JSON: {cause}")
    })
}

/// Adds an object as a row, with nested keys joined by dots.
fn push_row(rows: &mut Rows, row: Value) -> Result<()> {
    let Value::Object(fields) = row else {
        bail!("it is not an object, so its values have no names")
    };
    let mut cells = IndexMap::new();
    for (name, value) in fields {
        flatten(name, value, &mut cells)?;
    }
    rows.push(cells);
    Reader::default().make_room(rows.cell_count())
}

fn flatten(name: String, value: Value, cells: &mut IndexMap<String, Cell>) -> Result<()> {
    let cell = match value {
        Value::Scalar(cell) if cell.is_missing() => Cell::Null,
        Value::Scalar(cell) => cell,
        Value::List(_) => value.to_string().into(),
        Value::Object(fields) => {
            for (key, value) in fields {
                flatten(format!("{name}.{key}"), value, cells)?;
            }
            return Ok(());
        }
    };
    ensure!(!cells.contains_key(&name), "it has two values for `{name}`");
    cells.insert(name, cell);
    Ok(())
}

/// As JSON, on one line.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let quoted = |text: &str| serde_json::Value::from(text);
        match self {
            Self::Scalar(Cell::Null) => f.write_str("null"),
            Self::Scalar(Cell::Text(text)) => quoted(text).fmt(f),
            Self::Scalar(cell) => cell.fmt(f),
            Self::List(items) => {
                let items: Vec<_> = items.iter().map(Self::to_string).collect();
                write!(f, "[{}]", items.join(", "))
            }
            Self::Object(fields) => {
                let field = |(key, value): &(String, Self)| format!("{}: {value}", quoted(key));
                write!(
                    f,
                    "{{{}}}",
                    Vec::from_iter(fields.iter().map(field)).join(", ")
                )
            }
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Nested(0).deserialize(deserializer)
    }
}

/// Reads a value at this depth.
#[derive(Clone, Copy)]
struct Nested(usize);

impl<'de> DeserializeSeed<'de> for Nested {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        if self.0 > MAX_DEPTH {
            return Err(de::Error::custom(format!(
                "it is nested more than {MAX_DEPTH} deep"
            )));
        }
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($method:ident($value:ident: $scalar:ty) => $cell:expr),* $(,)?) => {$(
        fn $method<E>(self, $value: $scalar) -> Result<Value, E> {
            Ok(Value::Scalar($cell))
        }
    )*};
}

impl<'de> de::Visitor<'de> for Nested {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value")
    }

    visit_scalars! {
        visit_bool(value: bool) => value.into(),
        visit_i64(value: i64) => value.into(),
        visit_u64(value: u64) => Number::Whole(value.into()).cell(),
        visit_i128(value: i128) => Number::Whole(value).cell(),
        visit_u128(value: u128) => value.to_string().into(),
        visit_f64(value: f64) => value.into(),
        visit_str(value: &str) => value.into(),
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Scalar(Cell::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(Self(self.0 + 1))? {
            items.push(item);
        }
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Value, A::Error> {
        let mut fields = Vec::new();
        while let Some(key) = object.next_key()? {
            fields.push((key, object.next_value_seed(Self(self.0 + 1))?));
        }
        Ok(Value::Object(fields))
    }
}
