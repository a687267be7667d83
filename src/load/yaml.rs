//! Text to [`Node`]s. The only module that uses the YAML library.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use respline_stage::Cell;
use serde::{Deserialize, Deserializer, de};
use serde_saphyr::{
    Error, Location, MessageFormatter, NonFiniteFloatPolicy, Options, Spanned, UserMessageFormatter,
};

use super::node::{Entry, Node, Value, is_identifier};
use crate::problem::{Document, Problem, Span};

/// Parses the value of a command-line option, in which paths start from the current folder.
pub fn parse_option(name: &str, text: &str) -> Result<Node, Problem> {
    parse(Document::new(name.to_owned(), text, PathBuf::new()))
}

pub fn parse(document: Document) -> Result<Node, Problem> {
    let document = Arc::new(document);
    let mut options = Options::default();
    // Otherwise the keys `y` and `n` are booleans.
    options.strict_booleans = true;
    options.allow_numeric_underscores = true;
    options.non_finite_float_policy = NonFiniteFloatPolicy::PassThrough;
    options.with_snippet = false;
    match serde_saphyr::from_str_with_options(&document.text, options) {
        Ok(raw) => convert(raw, &document),
        Err(error) => {
            let message = match &error {
                Error::DuplicateMappingKey { key: Some(key), .. } => {
                    format!("duplicate key `{key}`")
                }
                error => UserMessageFormatter.format_message(error).into_owned(),
            };
            Err(Problem::at(
                &span(error.location().unwrap_or(Location::UNKNOWN), &document),
                message,
            ))
        }
    }
}

fn span(location: Location, document: &Arc<Document>) -> Span {
    let (text, span) = (&document.text, location.span());
    let bytes = match span.byte_offset().zip(span.byte_len()) {
        Some((start, length)) => start as usize..(start + length) as usize,
        // Syntax errors count characters only.
        None => {
            let byte = |index: u64| {
                text.char_indices()
                    .nth(index as usize)
                    .map_or(text.len(), |(byte, _)| byte)
            };
            byte(span.offset())..byte(span.offset() + span.len())
        }
    };
    Span {
        document: document.clone(),
        bytes: text.floor_char_boundary(bytes.start)..text.floor_char_boundary(bytes.end),
    }
}

fn convert(raw: Spanned<Raw>, document: &Arc<Document>) -> Result<Node, Problem> {
    let span = span(raw.defined, document);
    let value = match raw.value {
        Raw::Scalar(Cell::Float(number)) if !number.is_finite() => {
            return Err(Problem::at(
                &span,
                format!("`{}` is not a finite number", span.text()),
            ));
        }
        Raw::Scalar(cell) => match cell.text().and_then(|text| text.strip_prefix('$')) {
            Some(name) if is_reference(name) => Value::Reference(name.to_owned()),
            Some(escaped) if is_reference(escaped.trim_start_matches('$')) => {
                Value::Scalar(escaped.into())
            }
            _ => return Ok(Node::scalar(cell, &span)),
        },
        Raw::List(items) => Value::List(
            items
                .into_iter()
                .map(|item| convert(item, document))
                .collect::<Result<_, _>>()?,
        ),
        Raw::Map(pairs) => {
            let mut entries = Vec::with_capacity(pairs.len());
            let mut names = std::collections::HashSet::new();
            for (key, value) in pairs {
                let (key, mut value) = (convert(key, document)?, convert(value, document)?);
                let name = key.text()?;
                // The library tells `1` from `"1"`.
                if !names.insert(name.clone()) {
                    return Err(Problem::at(&key.span, format!("duplicate key `{name}`")));
                }
                // A block has no text of its own to point at.
                if value.span.text().trim().is_empty() {
                    value.span = key.span.clone();
                }
                entries.push(Entry { name, key, value });
            }
            Value::Map(entries)
        }
    };
    Ok(Node { value, span })
}

/// `name`, or `port.column`.
fn is_reference(text: &str) -> bool {
    text.splitn(2, '.').all(is_identifier)
}

enum Raw {
    Scalar(Cell),
    List(Vec<Spanned<Raw>>),
    Map(Vec<(Spanned<Raw>, Spanned<Raw>)>),
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RawVisitor)
    }
}

struct RawVisitor;

macro_rules! visit_raw {
    ($($method:ident: $scalar:ty),*) => {$(
        fn $method<E>(self, value: $scalar) -> Result<Raw, E> {
            Ok(Raw::Scalar(value.into()))
        }
    )*};
}

impl<'de> de::Visitor<'de> for RawVisitor {
    type Value = Raw;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number, text, a list or a map")
    }

    visit_raw!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    // A command gets such a number as it was typed.
    fn visit_u128<E>(self, value: u128) -> Result<Raw, E> {
        Ok(Raw::Scalar(Cell::Float(value as f64)))
    }

    fn visit_i128<E>(self, value: i128) -> Result<Raw, E> {
        Ok(Raw::Scalar(Cell::Float(value as f64)))
    }

    fn visit_unit<E>(self) -> Result<Raw, E> {
        Ok(Raw::Scalar(Cell::Null))
    }

    fn visit_none<E>(self) -> Result<Raw, E> {
        Ok(Raw::Scalar(Cell::Null))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Raw::List)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut entries: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Raw::Map)
    }
}
