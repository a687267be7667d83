//! The `spline` stage.

use anyhow::Result;
use respline_stage::{Context, Inputs, Outputs, Port, Stage};
use respline_univariate::{Data, Fit};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::cubic::{Boundary, Cubic, Outside};

/// The cubic spline through the training points.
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
}

impl Stage for Spline {
    const KIND: &'static str = "spline";
    const PORTS: &'static [Port] = &[Port::one("data")];

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let data = inputs.read("data", Data::read)?;
        let (x, y) = data.training();
        let outside = self.outside.unwrap_or(match self.boundary {
            Boundary::Natural => Outside::Linear,
            Boundary::NotAKnot => Outside::Cubic,
        });
        let cubic = Cubic::through(x, y, self.boundary);
        let (grid, points) = Fit::of(&data, |x| {
            Ok(x.iter().map(|&x| cubic.at(x, outside)).collect())
        })?
        .tables(&data);
        Outputs::new()
            .table("grid", &grid)?
            .table("points", &points)
    }
}
