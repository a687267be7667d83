//! The thesis's seven target functions, and where it samples them.

use std::f64::consts::PI;

use anyhow::Result;
use respline_table::Formula;
use respline_table::Table;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Function {
    Sine,
    Parabola,
    Piecewise,
    Chebyshev,
    Linear,
    Constant,
    Square,
}

impl Function {
    pub fn at(self, x: f64) -> f64 {
        match self {
            Self::Sine => libm::sin(x),
            Self::Parabola => x * x,
            Self::Piecewise if x < 0.0 => x * x,
            Self::Piecewise => x * x * x - x,
            Self::Chebyshev => (16.0 * x * x - 12.0) * x * x + 1.0,
            Self::Linear => 2.0 * x + 3.0,
            Self::Constant => 1.0,
            Self::Square => f64::from((3.0..6.0).contains(&x)),
        }
    }

    /// The ten x values, increasing.
    pub fn ten_points(self) -> Vec<f64> {
        let mirrored = |half: [f64; 5]| half.iter().rev().map(|x| -x).chain(half).collect();
        match self {
            Self::Sine => [0, 1, 2, 3, 4, 6, 8, 9, 10, 12]
                .map(|sixths| PI * f64::from(sixths) / 6.0)
                .to_vec(),
            Self::Parabola => mirrored([1.0, 2.0, 3.0, 4.0, 5.0]),
            Self::Piecewise => mirrored([1.0, 1.25, 1.5, 1.75, 2.0]),
            Self::Chebyshev => mirrored([0.2, 0.4, 0.6, 0.8, 1.0]),
            Self::Linear | Self::Constant | Self::Square => (0..10).map(f64::from).collect(),
        }
    }
}

/// A user's formula at some places, which have a column for each of `names`. A value is missing where
/// it is undefined, or too large to square.
pub fn values_of(
    formula: &Formula,
    names: &[&str],
    columns: &[Vec<f64>],
) -> Result<Vec<Option<f64>>> {
    let mut places = Table::new();
    for (name, column) in names.iter().zip(columns) {
        places = places.with(name, column);
    }
    let values = formula.over(&places)?.cells();
    Ok(values
        .iter()
        .map(|value| value.number().filter(|y| y.abs() <= 1e150))
        .collect())
}
