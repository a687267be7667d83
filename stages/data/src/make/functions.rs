//! The built-in functions, and users' formulas.

use std::f64::consts::PI;

use anyhow::Result;
use respline_table::Formula;
use respline_table::Table;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::file::LARGEST;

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
    Wave,
    Bump,
}

impl Function {
    pub fn inputs(self) -> usize {
        match self {
            Self::Wave | Self::Bump => 2,
            _ => 1,
        }
    }

    pub fn at(self, place: &[f64]) -> f64 {
        let x = place[0];
        match self {
            Self::Sine => libm::sin(x),
            Self::Parabola => x * x,
            Self::Piecewise if x < 0.0 => x * x,
            Self::Piecewise => x * x * x - x,
            Self::Chebyshev => (16.0 * x * x - 12.0) * x * x + 1.0,
            Self::Linear => 2.0 * x + 3.0,
            Self::Constant => 1.0,
            Self::Square => f64::from((3.0..6.0).contains(&x)),
            Self::Wave => libm::sin(2.0 * x) * libm::cos(2.0 * place[1]),
            Self::Bump => libm::exp(-2.0 * (x * x + place[1] * place[1])),
        }
    }

    /// The increasing x at which the thesis samples it.
    pub fn ten_points(self) -> Option<Vec<f64>> {
        let mirrored = |half: [f64; 5]| half.iter().rev().map(|x| -x).chain(half).collect();
        Some(match self {
            Self::Sine => [0, 1, 2, 3, 4, 6, 8, 9, 10, 12]
                .map(|sixths| PI * f64::from(sixths) / 6.0)
                .to_vec(),
            Self::Parabola => mirrored([1.0, 2.0, 3.0, 4.0, 5.0]),
            Self::Piecewise => mirrored([1.0, 1.25, 1.5, 1.75, 2.0]),
            Self::Chebyshev => mirrored([0.2, 0.4, 0.6, 0.8, 1.0]),
            Self::Linear | Self::Constant | Self::Square => (0..10).map(f64::from).collect(),
            Self::Wave | Self::Bump => return None,
        })
    }
}

/// A user's formula at some places, which have a column for each of `names`. A value is missing where
/// it is undefined, or too large to square.
pub fn values_of(
    formula: &Formula,
    names: &[String],
    columns: &[Vec<f64>],
) -> Result<Vec<Option<f64>>> {
    let mut places = Table::new();
    for (name, column) in names.iter().zip(columns) {
        places = places.with(name, column);
    }
    let values = formula.over(&places)?.cells();
    Ok(values
        .iter()
        .map(|value| value.number().filter(|y| y.abs() <= LARGEST))
        .collect())
}
