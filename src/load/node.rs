//! A YAML value that remembers where it was written.

use std::fmt;

use respline_stage::Cell;

use crate::problem::{Problem, Span};

#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Value {
    /// A whole number is always an `Int`, so `1e6` is a count and every number has one form.
    Scalar(Cell),
    /// `$name`, without the `$`.
    Reference(String),
    /// The texts and references that make up a formula.
    Formula(Vec<Node>),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// The key as text.
    pub name: String,
    pub key: Node,
    pub value: Node,
}

impl Node {
    pub fn scalar(cell: Cell, span: &Span) -> Self {
        Self {
            value: Value::Scalar(cell.whole().map_or(cell, Cell::Int)),
            span: span.clone(),
        }
    }

    pub fn map(entries: Vec<Entry>, span: &Span) -> Self {
        Self {
            value: Value::Map(entries),
            span: span.clone(),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Scalar(Cell::Null))
    }

    pub fn get(&self, name: &str) -> Option<&Self> {
        self.entries()
            .ok()?
            .iter()
            .find(|entry| entry.name == name)
            .map(|entry| &entry.value)
    }

    /// The entries of a map. A key with nothing after it is an empty map.
    pub fn entries(&self) -> Result<&[Entry], Problem> {
        match &self.value {
            Value::Map(entries) => Ok(entries),
            _ if self.is_null() => Ok(&[]),
            _ => Err(self.expected("a map")),
        }
    }

    /// The values of the keys `names`, in that order. Any other key is an error, and an empty value
    /// is absent.
    pub fn fields<const N: usize>(&self, names: [&str; N]) -> Result<[Option<&Self>; N], Problem> {
        if let Some(entry) = self
            .entries()?
            .iter()
            .find(|entry| !names.contains(&entry.name.as_str()))
        {
            return Err(Problem::unknown(
                Some(&entry.key.span),
                "key",
                &entry.name,
                &names,
            ));
        }
        Ok(names.map(|name| self.get(name).filter(|node| !node.is_null())))
    }

    /// The items of a list. Anything else is a list of one.
    pub fn items(&self) -> &[Self] {
        match &self.value {
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn cell(&self) -> Result<&Cell, Problem> {
        match &self.value {
            Value::Scalar(cell) if !cell.is_null() => Ok(cell),
            _ => Err(self.expected("a number or text")),
        }
    }

    /// A scalar as text. A number keeps its spelling, so the name `5.10` is not `5.1`.
    pub fn text(&self) -> Result<String, Problem> {
        let cell = self.cell().map_err(|_| self.expected("text"))?;
        Ok(self
            .literal()
            .map_or_else(|| cell.to_string(), str::to_owned))
    }

    pub fn expected(&self, what: &str) -> Problem {
        let found = match &self.value {
            Value::Scalar(Cell::Null) => "nothing".to_owned(),
            Value::Scalar(Cell::Text(text)) => format!("the text `{text}`"),
            Value::Scalar(cell) => format!("`{cell}`"),
            Value::Reference(name) => format!("`${name}`"),
            Value::Formula(_) => format!("the formula `{self}`"),
            Value::List(_) => "a list".to_owned(),
            Value::Map(_) => "a map".to_owned(),
        };
        Problem::at(&self.span, format!("expected {what}, found {found}"))
    }

    /// A copy in which `replace` has had its say on each reference. It returns `None` to keep one.
    pub fn substitute<E>(
        &self,
        replace: &mut impl FnMut(&str, &Span) -> Result<Option<Self>, E>,
    ) -> Result<Self, E> {
        let mut each = |nodes: &[Self]| -> Result<_, E> {
            nodes.iter().map(|node| node.substitute(replace)).collect()
        };
        let value = match &self.value {
            Value::Scalar(_) => self.value.clone(),
            Value::Reference(name) => {
                return Ok(replace(name, &self.span)?.unwrap_or_else(|| self.clone()));
            }
            Value::Formula(pieces) => Value::of_pieces(each(pieces)?),
            Value::List(items) => Value::List(each(items)?),
            Value::Map(entries) => {
                let entry = |entry: &Entry| {
                    Ok(Entry {
                        name: entry.name.clone(),
                        key: entry.key.clone(),
                        value: entry.value.substitute(replace)?,
                    })
                };
                Value::Map(entries.iter().map(entry).collect::<Result<_, _>>()?)
            }
        };
        Ok(Self {
            value,
            span: self.span.clone(),
        })
    }

    /// This node and all those inside it.
    pub fn walk(&self) -> Vec<&Self> {
        let mut nodes = vec![self];
        let mut next = 0;
        while let Some(node) = nodes.get(next) {
            match &node.value {
                Value::List(items) | Value::Formula(items) => nodes.extend(items),
                Value::Map(entries) => nodes.extend(entries.iter().map(|entry| &entry.value)),
                Value::Scalar(_) | Value::Reference(_) => {}
            }
            next += 1;
        }
        nodes
    }

    pub fn references(&self) -> impl Iterator<Item = &str> {
        self.walk()
            .into_iter()
            .filter_map(|node| match &node.value {
                Value::Reference(name) => Some(name.as_str()),
                _ => None,
            })
    }
}

/// On one line, in the manner of YAML but with no quotes.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.value {
            Value::Scalar(Cell::Null) => write!(f, "null"),
            Value::Scalar(cell) => write!(f, "{cell}"),
            Value::Reference(name) => write!(f, "${name}"),
            Value::Formula(pieces) => pieces.iter().try_for_each(|piece| piece.fmt(f)),
            Value::List(items) => {
                let items = Vec::from_iter(items.iter().map(Self::to_string));
                write!(f, "[{}]", items.join(", "))
            }
            Value::Map(entries) => {
                let pair = |entry: &Entry| format!("{}: {}", entry.name, entry.value);
                write!(
                    f,
                    "{{{}}}",
                    Vec::from_iter(entries.iter().map(pair)).join(", ")
                )
            }
        }
    }
}

/// Whether `name` can name a param, an axis or a port, and so follow a `$`.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "_-".contains(c))
}

/// Refuses `name`, written at `span`, unless it is an identifier.
pub fn check_identifier(name: &str, span: &Span, what: &str) -> Result<(), Problem> {
    match is_identifier(name) {
        true => Ok(()),
        false => Err(Problem::at(span, format!("`{name}` cannot name {what}"))
            .hint("use letters, digits, `_` and `-`, and start with a letter")),
    }
}
