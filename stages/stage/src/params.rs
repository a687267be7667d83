//! Building blocks for parameter structs. Each refuses a bad value as it is parsed.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, IntoDeserializer, Visitor, value::SeqAccessDeserializer};
use serde::{Deserialize, Deserializer, Serialize};

/// The `format` in the schema of a formula. In such a text, the engine fills in each `$name`.
pub const FORMULA_FORMAT: &str = "formula";

/// Why [`Stage::check`](crate::Stage::check) refuses, and the parameter to point at.
#[derive(Debug)]
pub struct Invalid {
    pub parameter: &'static str,
    pub message: String,
}

impl Invalid {
    /// Refuses `parameter` if `wrong` holds.
    pub fn when(
        wrong: bool,
        parameter: &'static str,
        message: impl Into<String>,
    ) -> Result<(), Self> {
        if wrong {
            Err(Self {
                parameter,
                message: message.into(),
            })
        } else {
            Ok(())
        }
    }
}

/// A whole number from `MIN` to `MAX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct Count<const MIN: u64, const MAX: u64>(pub u64);

pub type Seed = Count<0, { i64::MAX as u64 }>;

impl<const MIN: u64, const MAX: u64> Count<MIN, MAX> {
    /// For `#[serde(default = "Seed::of::<0>")]`.
    pub fn of<const N: u64>() -> Self {
        const { assert!(MIN <= N && N <= MAX) };
        Self(N)
    }

    pub fn get(self) -> usize {
        self.0 as usize
    }
}

impl<const MIN: u64, const MAX: u64> TryFrom<i64> for Count<MIN, MAX> {
    type Error = String;

    fn try_from(value: i64) -> Result<Self, String> {
        match u64::try_from(value) {
            Ok(count) if count > MAX => Err(format!("must be at most {MAX}, not {value}")),
            Ok(count) if count >= MIN => Ok(Self(count)),
            _ => Err(format!("must be at least {MIN}, not {value}")),
        }
    }
}

impl<const MIN: u64, const MAX: u64> JsonSchema for Count<MIN, MAX> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Count{MIN}To{MAX}").into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "integer", "minimum": MIN, "maximum": MAX})
    }
}

/// A file that the user names. The stage gets its content from
/// [`Context::file`](crate::Context::file).
///
/// The engine keeps a copy of the file before anything runs, and puts its hash here and so in the
/// key.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename = "respline-file")]
#[schemars(inline, description = "")]
pub struct File(pub(crate) String);

impl File {
    /// The name by which a deserialiser recognises this type.
    pub const SERDE_NAME: &str = "respline-file";
}

/// A finite number above zero.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(inline, extend("exclusiveMinimum" = 0))]
pub struct Positive(pub f64);

impl TryFrom<f64> for Positive {
    type Error = String;

    fn try_from(value: f64) -> Result<Self, String> {
        if value > 0.0 && value.is_finite() {
            Ok(Self(value))
        } else {
            Err(format!("must be above 0, not {value}"))
        }
    }
}

/// A number from 0 to 10¹².
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(inline, description = "", extend("minimum" = 0))]
pub struct Amount(pub f64);

impl TryFrom<f64> for Amount {
    type Error = String;

    fn try_from(value: f64) -> Result<Self, String> {
        if (0.0..=1e12).contains(&value) {
            Ok(Self(value))
        } else {
            Err(format!("must be from 0 to 1e12, not {value}"))
        }
    }
}

/// A list that may be written as its one scalar item.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Many<T>(pub Vec<T>);

impl Many<()> {
    /// The name by which a deserialiser recognises this type.
    pub const SERDE_NAME: &str = "respline-many";
}

impl<T> Default for Many<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for Many<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Many<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(Many::SERDE_NAME, ManyVisitor(PhantomData))
    }
}

struct ManyVisitor<T>(PhantomData<T>);

macro_rules! visit_one {
    ($($method:ident: $scalar:ty),*) => {$(
        fn $method<E: de::Error>(self, value: $scalar) -> Result<Many<T>, E> {
            T::deserialize(value.into_deserializer()).map(|item| Many(vec![item]))
        }
    )*};
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for ManyVisitor<T> {
    type Value = Many<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value or a list")
    }

    visit_one!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_newtype_struct<D: Deserializer<'de>>(self, content: D) -> Result<Many<T>, D::Error> {
        content.deserialize_any(self)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Many<T>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items)).map(Many)
    }
}

impl<T: JsonSchema> JsonSchema for Many<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Many{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let item = generator.subschema_for::<T>();
        json_schema!({"anyOf": [item, {"type": "array", "items": item}]})
    }
}
