//! The `adjust` stage.

use anyhow::Result;
use respline_stage::{Context, Inputs, Invalid, Outputs, Port, Stage};
use respline_table::Table;
use respline_table::prelude::*;
use respline_univariate::{Data, Init, Prior, Variational};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Subtracts a line ux + v, fitted on the training points alone, from `y` everywhere.
///
/// Tables: `points` and `grid` as from `dataset`, and `line` (`u`, `v`, and the `init` that `kernel` assumed).
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Adjust {
    /// `least-squares` is the thesis's line. `kernel` is the one for which an infinitely wide ASI network ends
    /// exactly on the variational solution.
    method: Method,
    /// The initialisation that `kernel` assumes, unless there is an input `zeta`. Give `train` the same one.
    init: Init,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Method {
    None,
    #[default]
    LeastSquares,
    Kernel,
}

impl Stage for Adjust {
    const KIND: &'static str = "adjust";
    const PORTS: &'static [Port] = &[Port::one("data"), Prior::PORT];

    fn check(&self, ports: &[&str]) -> Result<(), Invalid> {
        Prior::check(self.init, ports)
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let mut data = inputs.read("data", Data::read)?;
        let (x, y) = match self.method {
            Method::Kernel => data.to_interpolate()?,
            Method::None | Method::LeastSquares => data.training(),
        };
        let prior = Prior::read(self.init, inputs, &x)?;
        let (u, v) = match self.method {
            Method::None => (0.0, 0.0),
            Method::LeastSquares => least_squares(&x, &y),
            Method::Kernel => kernel_line(&prior, &x, &y)?,
        };
        for samples in [&mut data.points, &mut data.grid] {
            for (x, y) in samples.x.iter().zip(&mut samples.y) {
                *y = y.map(|y| y - (u * x + v));
            }
        }
        let init = match self.method {
            // The data is as it was, and so is what it assumes.
            Method::None => inputs.read("data", |files| Prior::assumed_by(files, "line"))?,
            Method::LeastSquares => None,
            Method::Kernel => Some(prior.label()),
        };
        data.outputs()?.table(
            "line",
            &Table::row([("u", u.into()), ("v", v.into()), ("init", init.into())]),
        )
    }
}

fn least_squares(x: &[f64], y: &[f64]) -> (f64, f64) {
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let (mean_x, mean_y) = (mean(x), mean(y));
    let covariance: f64 = x
        .iter()
        .zip(y)
        .map(|(x, y)| (x - mean_x) * (y - mean_y))
        .sum();
    let u = covariance / x.iter().map(|x| (x - mean_x) * (x - mean_x)).sum::<f64>();
    (u, mean_y - u * mean_x)
}

/// (u, v) = (PᵀK⁻¹P)⁻¹PᵀK⁻¹y, with P = [x 1] and K(s, t) = E[relu(Ws + B)·relu(Wt + B)].
///
/// K is too ill-conditioned to invert beyond a few dozen points, and need not be. Regression with K
/// and a free line gives the variational solution g, as g(x) = ux + v + ½∫ g″(c)·|x − c| dc. Integrating
/// by parts at both ends shows that the line is the mean of g's two end tangents.
fn kernel_line(prior: &Prior, x: &[f64], y: &[f64]) -> Result<(f64, f64)> {
    let (first, last) = Variational::solve(prior, x, y)?.end_slopes();
    let end = x.len() - 1;
    Ok((
        0.5 * (first + last),
        0.5 * ((y[0] - first * x[0]) + (y[end] - last * x[end])),
    ))
}
