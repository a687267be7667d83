//! The learning rate as users write it.

use std::borrow::Cow;

use respline_stage::Cell;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// A number, or `c/n` for c divided by the width.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "Cell", into = "Cell")]
pub enum Rate {
    Fixed(f64),
    OverWidth(f64),
}

impl Rate {
    pub fn one_over_width() -> Self {
        Self::OverWidth(1.0)
    }

    pub fn at(self, width: usize) -> f64 {
        match self {
            Self::Fixed(rate) => rate,
            Self::OverWidth(c) => c / width as f64,
        }
    }
}

impl TryFrom<Cell> for Rate {
    type Error = String;

    fn try_from(cell: Cell) -> Result<Self, String> {
        let text = cell.to_string();
        let positive = |text: &str| {
            text.trim()
                .parse()
                .ok()
                .filter(|c: &f64| *c > 0.0 && c.is_finite())
        };
        let rate = match text.split_once('/') {
            None => positive(&text).map(Self::Fixed),
            Some((c, n)) if n.trim().eq_ignore_ascii_case("n") => positive(c).map(Self::OverWidth),
            Some(_) => None,
        };
        rate.ok_or_else(|| {
            format!("must be a number above 0, or c/n such as `0.5/n`, not `{text}`")
        })
    }
}

impl From<Rate> for Cell {
    fn from(rate: Rate) -> Self {
        match rate {
            Rate::Fixed(rate) => rate.into(),
            Rate::OverWidth(c) => format!("{}/n", Self::from(c)).into(),
        }
    }
}

impl JsonSchema for Rate {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Rate".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "number", "exclusiveMinimum": 0}, {"type": "string"}]})
    }
}
