//! [`Node`]s to a stage's typed parameters, with errors that point at the node at fault.

use std::fmt;

use respline_stage::{Cell, File, Many};
use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Unexpected, Visitor};

use super::Template;
use super::files::check_parameter_file;
use super::node::{Node, Value};
use crate::problem::Problem;

#[derive(Debug)]
pub struct ParseError {
    pub problem: Problem,
    /// Whether adding a parameter might cure it.
    pub incomplete: bool,
    /// Whether the message already names its parameter.
    named: bool,
}

impl ParseError {
    /// Parameters that do not go together.
    pub fn conflict(problem: Problem) -> Self {
        Self {
            problem,
            incomplete: true,
            named: true,
        }
    }
}

impl From<Problem> for ParseError {
    fn from(problem: Problem) -> Self {
        Self {
            problem,
            incomplete: false,
            named: false,
        }
    }
}

impl From<ParseError> for Problem {
    fn from(error: ParseError) -> Self {
        error.problem
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.problem.message)
    }
}

impl std::error::Error for ParseError {}

impl de::Error for ParseError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Problem::new(message.to_string()).into()
    }

    fn invalid_type(found: Unexpected, expected: &dyn de::Expected) -> Self {
        let found = match found {
            Unexpected::Seq => "a list".to_owned(),
            Unexpected::Map => "a map".to_owned(),
            Unexpected::Unit => "nothing".to_owned(),
            Unexpected::Str(text) => format!("the text `{text}`"),
            other => other.to_string(),
        };
        Self::custom(format!("expected {expected}, found {found}"))
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        Problem::unknown(None, "value", name, known).into()
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Self {
        Self {
            named: true,
            ..Problem::unknown(None, "parameter", name, known).into()
        }
    }

    fn missing_field(name: &'static str) -> Self {
        Self::conflict(Problem::new(format!("missing parameter `{name}`")))
    }
}

impl Node {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ParseError> {
        self.locate(T::deserialize(self))
    }

    /// Places an error here, unless a node inside has claimed it.
    pub(super) fn locate<T>(&self, result: Result<T, ParseError>) -> Result<T, ParseError> {
        result.map_err(|mut error| {
            error.problem.span.get_or_insert_with(|| self.span.clone());
            error
        })
    }
}

impl<'de> Deserializer<'de> for &Node {
    type Error = ParseError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ParseError> {
        self.locate(match &self.value {
            Value::Scalar(Cell::Null) => visitor.visit_unit(),
            Value::Scalar(Cell::Bool(value)) => visitor.visit_bool(*value),
            Value::Scalar(Cell::Int(value)) => visitor.visit_i64(*value),
            Value::Scalar(Cell::Float(value)) => visitor.visit_f64(*value),
            Value::Scalar(Cell::Text(text)) => visitor.visit_str(text),
            Value::Reference(_) => Err(self.expected("a value").into()),
            Value::Formula(_) => Err(self.expected("a number or text for each `$name`").into()),
            Value::List(items) => SeqDeserializer::new(items.iter()).deserialize_any(visitor),
            Value::Map(entries) => visitor.visit_map(Entries {
                rest: entries.iter(),
                current: None,
            }),
        })
    }

    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ParseError> {
        match self.cell() {
            Ok(Cell::Int(value)) => visitor.visit_i64(*value),
            Ok(Cell::Float(value)) if value.fract() == 0.0 => {
                Err(Problem::at(&self.span, "this number is too large").into())
            }
            _ => Err(self.expected("a whole number").into()),
        }
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ParseError> {
        visitor.visit_f64(
            self.cell()
                .ok()
                .and_then(Cell::number)
                .ok_or_else(|| self.expected("a number"))?,
        )
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ParseError> {
        self.locate(visitor.visit_string(self.text()?))
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ParseError> {
        self.deserialize_string(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ParseError> {
        if self.is_null() {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, ParseError> {
        // As an item, a column's name such as `2020` is text, and keeps its spelling.
        if name == Many::SERDE_NAME && self.cell().is_ok() && !self.is_null() {
            return visitor.visit_seq(SeqDeserializer::new([self].into_iter()));
        }
        if name != File::SERDE_NAME {
            return visitor.visit_newtype_struct(self);
        }
        let path = self.span.document.folder.join(self.text()?);
        check_parameter_file(&path).map_err(|message| Problem::at(&self.span, message))?;
        visitor.visit_newtype_struct(Template::placeholder(&path).into_deserializer())
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ParseError> {
        self.locate(visitor.visit_map(Entries {
            rest: self.entries()?.iter(),
            current: None,
        }))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, ParseError> {
        self.deserialize_map(visitor)
    }

    /// A variant is its name, in any letter case, or a map from its name to its content.
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, ParseError> {
        let canonical = |name: &str| {
            let plain = |name: &str| name.to_lowercase().replace(['_', ' '], "-");
            variants
                .iter()
                .copied()
                .find(|variant| plain(variant) == plain(name))
                .ok_or_else(|| de::Error::unknown_variant(name, variants))
        };
        match &self.value {
            Value::Map(entries) if entries.len() == 1 => {
                let pair = (
                    entries[0].key.locate(canonical(&entries[0].name))?,
                    &entries[0].value,
                );
                entries[0]
                    .value
                    .locate(
                        visitor.visit_enum(MapAccessDeserializer::new(MapDeserializer::new(
                            [pair].into_iter(),
                        ))),
                    )
            }
            Value::Scalar(cell) if !cell.is_null() => {
                let name = self.locate(canonical(&cell.to_string()))?;
                let result: Result<_, ParseError> = visitor.visit_enum(name.into_deserializer());
                result.map_err(|_| self.expected(&format!("`{{{name}: …}}`")).into())
            }
            _ => Err(self
                .expected(&format!("one of `{}`", variants.join("`, `")))
                .into()),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 u8 u16 u32 u64 f32 char str bytes byte_buf unit unit_struct
        seq tuple tuple_struct ignored_any
    }
}

impl<'de> IntoDeserializer<'de, ParseError> for &Node {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

struct Entries<'a> {
    rest: std::slice::Iter<'a, super::node::Entry>,
    current: Option<&'a super::node::Entry>,
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = ParseError;

    fn next_key_seed<K: de::DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, ParseError> {
        self.current = self.rest.next();
        self.current
            .map(|entry| entry.key.locate(seed.deserialize(&entry.key)))
            .transpose()
    }

    fn next_value_seed<V: de::DeserializeSeed<'de>>(
        &mut self,
        seed: V,
    ) -> Result<V::Value, ParseError> {
        let entry = self.current.expect("serde asks for a key first");
        // The value may be written far from its key, in `params` or `matrix`, so the message names
        // the key.
        entry
            .value
            .locate(seed.deserialize(&entry.value))
            .map_err(|mut error| {
                if !std::mem::replace(&mut error.named, true) {
                    error.problem.message = format!("`{}`: {}", entry.name, error.problem.message);
                }
                error
            })
    }
}
