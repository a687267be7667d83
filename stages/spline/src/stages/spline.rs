//! The `spline` stage.

use anyhow::{Result, ensure};
use respline_data::{Dataset, Samples};
use respline_stage::{Context, Inputs, Invalid, Outputs, Port, Stage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::cubic::{Boundary, Cubic, Outside};
use crate::evaluate::evaluate;
use crate::polyharmonic::Polyharmonic;
use crate::smoothing::smoothed;

/// The spline through the training points, by default cubic. With several inputs it is the polyharmonic spline
/// Σ cⱼ|x − xⱼ|³ + u·x + v, with Σ cⱼ = 0 and Σ cⱼxⱼ = 0, for up to 5,000 points that do not all lie on one line or plane.
///
/// Tables: `grid` if the data has one (`x`, `y`), and `points` (`x`, `y`, and the data's y as `target`).
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Spline {
    /// `natural` has no curvature at its ends. `not-a-knot` is SciPy's default, and is for one input.
    boundary: Boundary,
    /// For one input: how it continues beyond the training points. By default a natural spline continues as a line, and a
    /// not-a-knot spline with its end cubic, as in SciPy.
    outside: Option<Outside>,
    /// 3 by default, or 1, which joins the points by straight lines, and with several inputs has |x − xⱼ| in place of its cube.
    degree: Option<i32>,
    /// λ. The natural cubic spline then need not pass through the points, and minimises Σ(y − g)² + λ∫g″², with x as
    /// `dataset` maps it. With several inputs the penalty is 12λΣ cᵢcⱼ|xᵢ − xⱼ|³, which for one would be the same.
    smoothing: Option<f64>,
}

impl Stage for Spline {
    const KIND: &'static str = "spline";
    const PORTS: &'static [Port] = &[Dataset::PORT];

    fn check(&self, _: &[&str]) -> Result<(), Invalid> {
        let degree = self.degree();
        let is_natural = self.boundary == Boundary::Natural;
        Invalid::when(![1, 3].contains(&degree), "degree", "must be 1 or 3")?;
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

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let data = Dataset::read(inputs, context)?;
        if data.x.inputs() == 1 {
            let curve = self.curve(&data)?;
            let outside = self.outside.unwrap_or(match self.boundary {
                Boundary::Natural => Outside::Linear,
                Boundary::NotAKnot => Outside::Cubic,
            });
            let fit = evaluate(&data, context, |x| curve.at(x[0], outside))?;
            return fit.write(&data, None, Outputs::new());
        }
        ensure!(
            self.boundary == Boundary::Natural && self.outside.is_none(),
            "`boundary: not-a-knot` and `outside` are for one input, and the data has {}",
            data.x.inputs()
        );
        let smoothing = self.smoothing.unwrap_or(0.0);
        let centres = match smoothing > 0.0 {
            true => data.training()?,
            false => data.to_interpolate()?,
        };
        let surface = Polyharmonic::fit(&centres, self.degree(), smoothing, context)?;
        evaluate(&data, context, |x| surface.at(x))?.write(&data, None, Outputs::new())
    }
}

impl Spline {
    fn degree(&self) -> i32 {
        self.degree.unwrap_or(3)
    }

    fn curve(&self, data: &Dataset) -> Result<Cubic> {
        if let Some(weight) = self.smoothing {
            let training = data.training()?;
            let (x, y) = smoothed(&training.x, &training.y, weight)?;
            return Ok(Cubic::through(x, y, self.boundary));
        }
        let Samples { x, y, .. } = data.to_interpolate()?;
        Ok(match self.degree() {
            1 => Cubic::straight(x, y),
            _ => Cubic::through(x, y, self.boundary),
        })
    }
}
