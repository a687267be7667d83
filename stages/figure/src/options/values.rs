//! The values of the options.

use indexmap::IndexMap;
use respline_stage::Cell;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::style::Colour;

/// A length on paper, such as `3.25in` or `8 cm`.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Cell", into = "String")]
#[schemars(with = "String", description = "")]
pub struct Length {
    pub inches: f64,
}

impl TryFrom<Cell> for Length {
    type Error = String;

    fn try_from(cell: Cell) -> Result<Self, String> {
        const IN_AN_INCH: [(&str, f64); 4] =
            [("in", 1.0), ("cm", 2.54), ("mm", 25.4), ("pt", 72.0)];
        let text = cell.to_string().to_lowercase();
        let inches = IN_AN_INCH.iter().find_map(|(unit, count)| {
            let number: f64 = text.trim().strip_suffix(unit)?.trim().parse().ok()?;
            Some(number / count)
        });
        match inches {
            Some(inches @ 0.5..=30.0) => Ok(Self { inches }),
            Some(_) => Err(format!("must be from 0.5in to 30in, not `{cell}`")),
            None => Err(format!(
                "needs a number and `in`, `cm`, `mm` or `pt`, such as `3.25in`, not `{cell}`"
            )),
        }
    }
}

impl From<Length> for String {
    fn from(length: Length) -> Self {
        format!("{}in", length.inches)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Legend {
    #[default]
    Top,
    Bottom,
    Right,
    TopLeft,
    TopRight,
    BottomLeft,
    BottomRight,
    None,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a list of series, or a map from series to colour"
)]
pub enum Colours {
    InOrder(Vec<Cell>),
    Chosen(IndexMap<String, String>),
}

impl Colours {
    /// Each series' name and colour, in the order given.
    pub fn assignments(&self) -> Result<Vec<(String, Colour)>, String> {
        match self {
            Self::InOrder(names) => {
                let colour = |index| Colour::of_series(index, names.len());
                Ok(names
                    .iter()
                    .map(Cell::to_string)
                    .zip((0..).map(colour))
                    .collect())
            }
            Self::Chosen(colours) => {
                let parsed =
                    |(name, colour): (&String, &String)| Ok((name.clone(), colour.parse()?));
                colours.iter().map(parsed).collect()
            }
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected `true`, or a list of the values in their order"
)]
pub enum Categories {
    Whether(bool),
    InOrder(Vec<Cell>),
}

/// The columns of the input `overlay`, and its name in the legend.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Overlay {
    /// Its name in the legend. By default "published".
    pub label: Option<String>,
    /// By default the figure's `x`.
    pub x: Option<String>,
    /// By default the figure's `y`.
    pub y: Option<String>,
}
