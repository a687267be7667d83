//! Formulas such as `a / sqrt(b)`.
//!
//! evalexpr parses them. They are evaluated here, since it would divide integers as integers and
//! use the platform's maths library.

mod functions;
mod parse;

use std::borrow::Cow;
use std::fmt;

use anyhow::Result;
use respline_stage::{Cell, FORMULA_FORMAT};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use self::functions::Function;
use crate::{Column, Number, Table};

/// A formula that is known to be well formed.
#[derive(Clone, Serialize)]
#[serde(into = "String")]
pub struct Formula {
    text: String,
    root: Term,
    /// The variables, by their number in a `Term`.
    names: Vec<String>,
}

#[derive(Clone)]
enum Term {
    Constant(f64),
    Variable(usize),
    Call(Function, Vec<Term>),
}

/// What a name stands for.
enum Binding {
    Column(Column),
    Constant(f64),
}

impl Formula {
    /// Its value in each row of `table`. That is missing where it is undefined, or rests on a
    /// missing value.
    pub fn over(&self, table: &Table) -> Result<Column> {
        let bindings = self.names.iter().map(|name| bind(name, table));
        let bindings: Vec<_> = bindings.collect::<Result<_>>()?;
        let at = |row: usize| {
            let value = self.root.value(&|variable| bindings[variable].at(row));
            (!value.is_nan()).then_some(value)
        };
        let column: Column = (0..table.len()).map(at).collect();
        let is_label = |binding: &Binding| match binding {
            Binding::Column(column) => column.is_label(),
            Binding::Constant(_) => true,
        };
        Ok(match bindings.iter().all(is_label) {
            true => column.into_label(),
            false => column,
        })
    }
}

fn bind(name: &str, table: &Table) -> Result<Binding> {
    Ok(match name {
        "pi" if !table.has(name) => Binding::Constant(std::f64::consts::PI),
        "e" if !table.has(name) => Binding::Constant(std::f64::consts::E),
        _ => match table.column(name)? {
            flags if flags.is_boolean() => Binding::Column(as_numbers(&flags)),
            _ => Binding::Column(table.numeric(name)?),
        },
    })
}

fn as_numbers(flags: &Column) -> Column {
    let number = |row| flags.cell(row).flag().map(f64::from);
    (0..flags.len()).map(number).collect()
}

impl Binding {
    fn at(&self, row: usize) -> f64 {
        match self {
            Self::Column(column) => column.number(row).map_or(f64::NAN, Number::real),
            Self::Constant(value) => *value,
        }
    }
}

impl Term {
    /// NaN stands for a missing value.
    fn value(&self, variable: &dyn Fn(usize) -> f64) -> f64 {
        match self {
            Self::Constant(value) => *value,
            Self::Variable(number) => variable(*number),
            Self::Call(function, arguments) => {
                function.apply(|index| arguments[index].value(variable))
            }
        }
    }
}

impl TryFrom<String> for Formula {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (root, names) = parse::formula(&text)
            .map_err(|error| format!("the formula `{text}` cannot be read: {error}"))?;
        Ok(Self { text, root, names })
    }
}

impl From<Formula> for String {
    fn from(formula: Formula) -> Self {
        formula.text
    }
}

impl JsonSchema for Formula {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Formula".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "number"], "format": FORMULA_FORMAT})
    }
}

impl<'de> Deserialize<'de> for Formula {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FormulaVisitor)
    }
}

struct FormulaVisitor;

impl<'de> Visitor<'de> for FormulaVisitor {
    type Value = Formula;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a formula")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Formula, E> {
        Formula::try_from(text.to_owned()).map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Formula, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Formula, E> {
        self.visit_str(&Cell::from(number).to_string())
    }

    fn visit_map<A: MapAccess<'de>>(self, _: A) -> Result<Formula, A::Error> {
        Err(de::Error::custom(
            "expected a formula; for `{ratio: [a, b]}` write `a / b`, and for `sum`, `difference` \
             and `product` write `+`, `-` and `*`",
        ))
    }
}
