//! Splines of several inputs.

use anyhow::{Result, ensure};
use faer::linalg::solvers::Solve;
use faer::{Col, Mat};
use respline_data::Samples;
use respline_data::sphere::squared_distance;
use respline_stage::Context;

use crate::affine::Affine;

/// The time grows as the cube of their number.
const MAX_POINTS: usize = 5000;
/// How far rounding may move a value, as a share of the largest y.
const ACCURACY: f64 = 1e-6;
/// With one input, ∫g″² is this many times Σ cᵢcⱼ|xᵢ − xⱼ|³.
const BENDING: f64 = 12.0;

/// Σ cⱼ|x − xⱼ|^degree + u·x + v, with Σ cⱼ = 0 and Σ cⱼxⱼ = 0. With one input and degree 3 it would be the
/// natural cubic spline.
pub struct Polyharmonic<'a> {
    centres: &'a Samples,
    degree: i32,
    weights: Vec<f64>,
    pub affine: Affine,
}

impl<'a> Polyharmonic<'a> {
    /// It passes through the points, unless `smoothing` is above 0.
    pub fn fit(
        centres: &'a Samples,
        degree: i32,
        smoothing: f64,
        context: &Context,
    ) -> Result<Self> {
        let Samples { inputs, x, y, .. } = centres;
        let count = y.len();
        ensure!(
            count <= MAX_POINTS,
            "a spline of several inputs takes up to {MAX_POINTS} training points, and there are {count}"
        );
        // The conditions on c determine u and v only if least squares would.
        Affine::least_squares(centres)?;
        let size = count + inputs + 1;
        context.reserve((2 * size_of::<f64>() * size * size) as u64)?;
        let mut system = Mat::zeros(size, size);
        for (i, point) in x.chunks(*inputs).enumerate() {
            let affine_terms = point.iter().copied().chain([1.0]);
            let terms = radial(centres, degree, point).chain(affine_terms);
            for (j, term) in terms.enumerate() {
                system[(i, j)] = term;
                system[(j, i)] = term;
            }
            system[(i, i)] = BENDING * smoothing;
        }
        let right = Col::from_fn(size, |i| y.get(i).copied().unwrap_or(0.0));
        let solved = system.partial_piv_lu().solve(&right);
        let misses = (&system * &solved - &right).subrows(0, count).to_owned();
        ensure!(
            misses.is_all_finite() && misses.norm_max() <= ACCURACY * right.norm_max(),
            "some points are so close together that rounding error spoils the spline"
        );
        let solved = Vec::from_iter(solved.iter().copied());
        Ok(Self {
            centres,
            degree,
            weights: solved[..count].to_vec(),
            affine: Affine {
                u: solved[count..size - 1].to_vec(),
                v: solved[size - 1],
            },
        })
    }

    pub fn at(&self, x: &[f64]) -> f64 {
        let terms = radial(self.centres, self.degree, x).zip(&self.weights);
        terms.map(|(term, weight)| term * weight).sum::<f64>() + self.affine.at(x)
    }
}

/// |x − xⱼ|^degree, for each of the centres.
fn radial(centres: &Samples, degree: i32, x: &[f64]) -> impl Iterator<Item = f64> {
    let term = move |centre| squared_distance(x, centre).sqrt().powi(degree);
    centres.x.chunks(centres.inputs).map(term)
}
