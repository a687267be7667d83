//! The `spline` stage.

use anyhow::Result;
use respline_stage::{Context, Count, Inputs, Invalid, Outputs, Port, Stage};
use respline_table::prelude::*;
use respline_univariate::{Data, Fit};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::cubic::{Boundary, Cubic, Outside};
use crate::smoothing::smoothed;

/// The spline through the training points, by default cubic.
///
/// Tables: `grid` (`x`, `y`) and `points` (`x`, `y`, and the data's y as `target`).
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Spline {
    /// `natural` has no curvature at its ends. `not-a-knot` is SciPy's default.
    boundary: Boundary,
    /// How it continues beyond the training points. By default a natural spline continues as a line, and a
    /// not-a-knot spline with its end cubic, as in SciPy.
    outside: Option<Outside>,
    /// 3 by default. 1 joins the points by straight lines.
    degree: Option<Count<1, 3>>,
    /// λ. The natural cubic spline then need not pass through the points, and minimises Σ(y − g)² + λ∫g″², with x as
    /// `dataset` maps it.
    smoothing: Option<f64>,
}

impl Stage for Spline {
    const KIND: &'static str = "spline";
    const PORTS: &'static [Port] = &[Port::one("data")];

    fn check(&self, _: &[&str]) -> Result<(), Invalid> {
        let degree = self.degree.map_or(3, Count::get);
        let is_natural = self.boundary == Boundary::Natural;
        Invalid::when(degree == 2, "degree", "must be 1 or 3")?;
        Invalid::when(
            degree == 1 && !is_natural,
            "boundary",
            "this applies to `degree: 3` only",
        )?;
        let is_misplaced = self.smoothing.is_some() && (degree == 1 || !is_natural);
        Invalid::when(
            is_misplaced,
            "smoothing",
            "this applies to the natural cubic spline only",
        )?;
        let is_negative = self.smoothing.is_some_and(|weight| weight < 0.0);
        Invalid::when(is_negative, "smoothing", "cannot be negative")
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let data = inputs.read("data", Data::read)?;
        let outside = self.outside.unwrap_or(match self.boundary {
            Boundary::Natural => Outside::Linear,
            Boundary::NotAKnot => Outside::Cubic,
        });
        let (x, y) = match self.smoothing {
            Some(weight) => {
                let (x, y) = data.training();
                smoothed(&x, &y, weight)?
            }
            None => data.to_interpolate()?,
        };
        let cubic = match self.degree {
            Some(Count(1)) => Cubic::straight(x, y),
            _ => Cubic::through(x, y, self.boundary),
        };
        let (grid, points) = Fit::of(&data, |x| {
            Ok(x.iter().map(|&x| cubic.at(x, outside)).collect())
        })?
        .tables(&data);
        Outputs::new()
            .table("grid", &grid)?
            .table("points", &points)
    }
}
