//! The words for columns and their values.

use indexmap::IndexMap;
use respline_stage::{Cell, Context};
use respline_table::Number;

use crate::{axis, markup};

/// Only what the pipeline says is typeset. Text from a table is printed as it is.
pub struct Names<'a> {
    pub given: &'a IndexMap<String, String>,
    pub context: &'a Context,
}

impl Names<'_> {
    /// The stage's `check` has refused unknown commands.
    pub fn typeset(&self, label: &str) -> String {
        markup::typeset(label, &mut Vec::new())
    }

    pub fn of_axis(&self, label: &Option<String>, column: &str) -> String {
        label
            .as_deref()
            .map_or_else(|| self.of_column(column), |label| self.typeset(label))
    }

    pub fn of_column(&self, name: &str) -> String {
        self.replacement(name)
            .unwrap_or_else(|| name.replace('_', " "))
    }

    pub fn of_value(&self, value: &Cell) -> String {
        self.replacement(&value.to_string())
            .unwrap_or_else(|| written(value))
    }

    /// For a panel or a series. Text stands for itself, and a number needs its column's name.
    pub fn of_group(&self, columns: &[String], values: &[Cell]) -> String {
        let part = |(column, value): (&String, &Cell)| {
            let is_word = value
                .text()
                .is_some_and(|text| !text.starts_with(|c: char| c.is_ascii_digit()));
            if is_word || self.replacement(&value.to_string()).is_some() {
                return self.of_value(value);
            }
            format!("{} = {}", self.of_column(column), written(value))
        };
        let known = columns
            .iter()
            .zip(values)
            .filter(|(_, value)| !value.is_null());
        Vec::from_iter(known.map(part)).join(", ")
    }

    fn replacement(&self, text: &str) -> Option<String> {
        let label = self.given.get(text).or_else(|| {
            let mut all = self.given.iter();
            all.find(|(key, _)| is_same(key, text))
                .map(|(_, label)| label)
        });
        label.map(|label| self.typeset(label))
    }
}

/// Whether a key of a map in the pipeline means the value that is displayed as `text`.
pub fn is_same(key: &str, text: &str) -> bool {
    let number = Number::parse_plain(key).map(|number| number.cell().to_string());
    key == text || number.as_deref() == Some(text)
}

fn written(value: &Cell) -> String {
    match value {
        // Twelve digits are enough for a measurement, but not for an identifier.
        Cell::Int(whole) if whole.unsigned_abs() >= 1_000_000_000_000 && whole % 1000 != 0 => {
            whole.to_string()
        }
        _ => value
            .number()
            .map_or_else(|| value.to_string(), axis::number),
    }
}
