//! Formulas such as `a / sqrt(b)`.
//!
//! evalexpr parses them. They are evaluated here, since it would divide integers as integers and
//! use the platform's maths library.

mod functions;
mod parse;

use anyhow::Result;
use respline_stage::{Column, Number, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::functions::Function;

/// A formula that is known to be well formed.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(inline, description = "")]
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
        Ok((0..table.len()).map(at).collect())
    }
}

fn bind(name: &str, table: &Table) -> Result<Binding> {
    Ok(match (name, table.column(name)) {
        ("pi", _) if !table.has(name) => Binding::Constant(std::f64::consts::PI),
        ("e", _) if !table.has(name) => Binding::Constant(std::f64::consts::E),
        (_, Ok(flags)) if flags.is_boolean() => Binding::Column(as_numbers(&flags)),
        _ => Binding::Column(table.numeric(name)?),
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
