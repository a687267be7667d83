//! The `spline-2d` and `adjust-2d` stages.

use anyhow::{Result, ensure};
use faer::linalg::solvers::Solve;
use faer::{Col, Mat};
use respline_stage::{Context, Cost, Inputs, Outputs, Port, Stage};
use respline_table::Table;
use respline_table::prelude::*;
use respline_univariate::Scatter;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Enough for the most points.
const COST: Cost = Cost {
    seconds: Cost::SMALL.seconds,
    bytes: 128 << 20,
};

/// The polyharmonic spline Σ λⱼ|x − xⱼ|³ + u·x + v through the points of a `dataset-2d`, with Σ λⱼ = 0 and Σ λⱼxⱼ = 0.
///
/// Tables: `grid` (`x1`, `x2`, `y`) and `points` (the same, and the data's y as `target`).
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Spline2d {}

impl Stage for Spline2d {
    const KIND: &'static str = "spline-2d";
    const PORTS: &'static [Port] = &[Port::one("data")];

    fn cost(&self) -> Cost {
        COST
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let data = inputs.read("data", Scatter::read)?;
        let spline = Polyharmonic::through(&data)?;
        data.fitted(Outputs::new(), |x| {
            x.iter().map(|&x| spline.at(x)).collect()
        })
    }
}

/// Subtracts from a `dataset-2d` the plane for which an infinitely wide `train-2d` ends exactly on the `spline-2d`. This
/// is the `kernel` method of `adjust`.
///
/// Tables: `points` and `grid` as from `dataset-2d`, and `plane` (`u1`, `u2`, `v`).
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Adjust2d {}

impl Stage for Adjust2d {
    const KIND: &'static str = "adjust-2d";
    const PORTS: &'static [Port] = &[Port::one("data")];

    fn cost(&self) -> Cost {
        COST
    }

    /// The network's kernel is a multiple of |s − t|³ plus a polynomial of low degree, which the conditions on λ remove.
    /// So the plane of generalised least squares under that kernel is the spline's own.
    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let mut data = inputs.read("data", Scatter::read)?;
        let weights = Polyharmonic::through(&data)?.weights;
        let [u1, u2, v] = [3, 2, 1].map(|from_end| weights[weights.nrows() - from_end]);
        for field in [&mut data.points, &mut data.grid] {
            field
                .x
                .iter()
                .zip(&mut field.y)
                .for_each(|(x, y)| *y = y.map(|y| y - (u1 * x[0] + u2 * x[1] + v)));
        }
        data.outputs()?.table(
            "plane",
            &Table::row([("u1", u1.into()), ("u2", u2.into()), ("v", v.into())]),
        )
    }
}

struct Polyharmonic<'a> {
    centres: &'a [[f64; 2]],
    /// λ, then u and v.
    weights: Col<f64>,
}

impl<'a> Polyharmonic<'a> {
    fn through(data: &'a Scatter) -> Result<Self> {
        let (centres, y) = (&data.points.x[..], data.targets());
        let mut system = Mat::zeros(y.len() + 3, y.len() + 3);
        for (i, &x) in centres.iter().enumerate() {
            basis(centres, x)
                .enumerate()
                .for_each(|(j, value)| (system[(i, j)], system[(j, i)]) = (value, value));
        }
        let weights = system
            .partial_piv_lu()
            .solve(Col::from_iter(y.iter().copied().chain([0.0; 3])));
        let (spline, size) = (
            Self { centres, weights },
            y.iter().fold(0.0, |size, y| y.abs().max(size)),
        );
        let fits = centres
            .iter()
            .zip(&y)
            .all(|(&x, y)| (spline.at(x) - y).abs() <= 1e-6 * size);
        ensure!(
            fits,
            "some points are so close together that rounding error spoils the spline"
        );
        Ok(spline)
    }

    fn at(&self, x: [f64; 2]) -> f64 {
        basis(self.centres, x)
            .zip(self.weights.iter())
            .map(|(value, weight)| value * weight)
            .sum()
    }
}

fn basis(centres: &[[f64; 2]], x: [f64; 2]) -> impl Iterator<Item = f64> {
    let squares = centres
        .iter()
        .map(move |c| (x[0] - c[0]).powi(2) + (x[1] - c[1]).powi(2));
    squares
        .map(|square| square * square.sqrt())
        .chain([x[0], x[1], 1.0])
}
