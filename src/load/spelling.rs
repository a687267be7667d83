//! Values as they were typed. To a program `1.0` may not be `1`, and `3.10` is not `3.1`.

use respline_stage::Cell;
use serde_json::json;

use super::{Node, Value};
use crate::problem::Problem;

impl Node {
    /// The text of a number or a boolean, unless it has none of its own, as within a range.
    pub fn literal(&self) -> Option<&str> {
        let typed = self.span.text();
        let is_its_own = match self.cell().ok()? {
            Cell::Bool(flag) => typed.eq_ignore_ascii_case(&flag.to_string()),
            cell => {
                let number = cell.number()?;
                let has_radix = ["0x", "0o", "0b"].iter().any(|it| typed.starts_with(it));
                has_radix || typed.replace('_', "").parse() == Ok(number)
            }
        };
        is_its_own.then_some(typed)
    }

    /// What a command gets: a scalar as it was typed, and a list or a map as JSON.
    pub fn as_typed(&self) -> Result<String, Problem> {
        match (&self.value, self.literal()) {
            // Programs that want a count seldom take `1e3`.
            (Value::Scalar(Cell::Int(count)), Some(typed)) if has_exponent(typed) => {
                Ok(count.to_string())
            }
            (_, Some(typed)) => Ok(typed.to_owned()),
            (Value::Scalar(cell), None) => Ok(cell.to_string()),
            _ => self.as_json(),
        }
    }

    /// Whether it is a number such as `007`, `3.10` or `2024_01`, whose spelling may make it a name.
    /// `1e-3`, `2.0` and `1_000` only spell a number.
    pub fn may_be_a_name(&self) -> bool {
        let Some(typed) = self.literal().filter(|typed| *typed != self.to_string()) else {
            return false;
        };
        if let Some((whole, fraction)) = typed.split_once('.') {
            return is_digits(whole) && is_digits(fraction) && fraction != "0";
        }
        if let Some((first, rest)) = typed.split_once('_') {
            return first.len() > 3 || rest.split('_').any(|group| group.len() != 3);
        }
        is_digits(typed) || typed.starts_with("0x")
    }

    pub(super) fn as_json(&self) -> Result<String, Problem> {
        match &self.value {
            Value::List(items) => {
                let items: Result<Vec<_>, _> = items.iter().map(Self::as_json).collect();
                Ok(format!("[{}]", items?.join(",")))
            }
            Value::Map(entries) => {
                let mut entries = Vec::from_iter(entries);
                entries.sort_by_key(|entry| &entry.name);
                let mut pairs = Vec::new();
                for entry in entries {
                    pairs.push(format!("{}:{}", json!(entry.name), entry.value.as_json()?));
                }
                Ok(format!("{{{}}}", pairs.join(",")))
            }
            Value::Scalar(cell) if cell.number().is_some() => self.number_as_json(cell),
            Value::Scalar(cell) => Ok(json!(cell).to_string()),
            Value::Reference(_) | Value::Formula(_) => Err(self.expected("a value")),
        }
    }

    /// JSON has no `007`, `.5` or `1.`, so a name becomes text, and a number gets JSON's spelling.
    fn number_as_json(&self, number: &Cell) -> Result<String, Problem> {
        let typed = self.as_typed()?;
        Ok(if typed.parse::<serde_json::Number>().is_ok() {
            typed
        } else if typed.contains('.') {
            json!(number.number()).to_string()
        } else if self.may_be_a_name() {
            json!(typed).to_string()
        } else {
            number.to_string()
        })
    }
}

fn has_exponent(number: &str) -> bool {
    number.contains(['e', 'E']) && !number.starts_with("0x")
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
