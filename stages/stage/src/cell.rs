//! One value of a table, or of an axis.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A scalar. Numbers compare by value, so `Int(1)` equals `Float(1.0)`.
#[derive(Clone, Debug)]
pub enum Cell {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Arc<str>),
}

impl Cell {
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether it is empty or NaN.
    pub fn is_missing(&self) -> bool {
        self.is_null() || self.number().is_some_and(f64::is_nan)
    }

    pub fn flag(&self) -> Option<bool> {
        match *self {
            Self::Bool(flag) => Some(flag),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Int(value) => Some(value as f64),
            Self::Float(value) => Some(value),
            _ => None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The value as an integer, if it is exactly one.
    pub fn whole(&self) -> Option<i64> {
        match *self {
            Self::Int(value) => Some(value),
            Self::Float(value) if value.fract() == 0.0 && value.abs() < i64::MAX as f64 => {
                Some(value as i64)
            }
            _ => None,
        }
    }

    /// For people: a number rounded to `digits` significant digits, anything else as it is.
    pub fn rounded(&self, digits: usize) -> String {
        match *self {
            Self::Float(value) if value.is_finite() && value != 0.0 => {
                let scientific = format!("{value:.*e}", digits - 1);
                let exponent = scientific
                    .rsplit('e')
                    .next()
                    .and_then(|e| e.parse::<i32>().ok())
                    .unwrap_or(0);
                if self.whole().is_some() && exponent < 9 {
                    self.to_string()
                } else if (-4..6).contains(&exponent) {
                    format!("{value:.*}", (digits as i32 - 1 - exponent).max(0) as usize)
                } else {
                    scientific
                }
            }
            _ => self.to_string(),
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Bool(_) => 0,
            Self::Int(_) | Self::Float(_) => 1,
            Self::Text(_) => 2,
            Self::Null => 3,
        }
    }
}

impl Ord for Cell {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            _ => match (self.number(), other.number()) {
                // Adding zero turns -0 into 0. Integers beyond 2⁵³ tie as floats.
                (Some(a), Some(b)) => (a + 0.0)
                    .total_cmp(&(b + 0.0))
                    .then(self.whole().cmp(&other.whole())),
                _ => self.rank().cmp(&other.rank()),
            },
        }
    }
}

impl PartialOrd for Cell {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Cell {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Cell {}

impl Hash for Cell {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Bool(value) => value.hash(state),
            Self::Text(text) => text.hash(state),
            _ => self
                .number()
                .map(|number| (number + 0.0).to_bits())
                .hash(state),
        }
    }
}

/// The shortest text that reads back as the same value.
impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) if *value == 0.0 || (1e-4..1e16).contains(&value.abs()) => {
                value.fmt(f)
            }
            Self::Float(value) => write!(f, "{value:e}"),
            Self::Text(text) => text.fmt(f),
        }
    }
}

macro_rules! cell_from {
    ($($value:ident: $type:ty => $cell:expr),* $(,)?) => {$(
        impl From<$type> for Cell {
            fn from($value: $type) -> Self {
                $cell
            }
        }
    )*};
}

cell_from! {
    value: bool => Self::Bool(value),
    value: i64 => Self::Int(value),
    value: u64 => i64::try_from(value).map_or(Self::Float(value as f64), Self::Int),
    value: usize => Self::from(value as u64),
    value: f64 => Self::Float(value),
    value: &f64 => Self::Float(*value),
    value: &str => Self::Text(value.into()),
    value: String => Self::Text(value.into()),
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl Serialize for Cell {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_none(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Int(value) => serializer.serialize_i64(*value),
            Self::Float(value) => serializer.serialize_f64(*value),
            Self::Text(text) => serializer.serialize_str(text),
        }
    }
}

impl<'de> Deserialize<'de> for Cell {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(CellVisitor)
    }
}

struct CellVisitor;

macro_rules! visit_scalars {
    ($($method:ident: $scalar:ty),*) => {$(
        fn $method<E>(self, value: $scalar) -> Result<Cell, E> {
            Ok(value.into())
        }
    )*};
}

impl de::Visitor<'_> for CellVisitor {
    type Value = Cell;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number, text or a boolean")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Cell, E> {
        Ok(Cell::Null)
    }
}

impl JsonSchema for Cell {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Cell".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["number", "string", "boolean", "null"]})
    }
}
