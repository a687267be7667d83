//! The interpolant of least weighted curvature, which is where an infinitely wide ReLU network ends.

use anyhow::{Result, ensure};
use respline_data::Prior;

use crate::affine::Affine;
use crate::tridiagonal::Tridiagonal;

/// The g that minimises ∫ g″²/ζ subject to g(xⱼ) = yⱼ.
///
/// It has g″ = ζλ, with λ linear between the points and zero at both ends. A
/// constant ζ makes it the natural cubic spline.
pub struct Variational<'a> {
    prior: &'a Prior,
    x: &'a [f64],
    y: &'a [f64],
    /// λ at each point.
    lambda: Vec<f64>,
    /// The chord's slope on each interval.
    chords: Vec<f64>,
    /// On each interval, ∫ ζ(1−t)², ∫ ζ(1−t)t and ∫ ζt², where t runs from 0 to 1 across it.
    moments: Vec<[f64; 3]>,
}

impl<'a> Variational<'a> {
    /// `x` must be increasing and hold at least two points.
    pub fn solve(prior: &'a Prior, x: &'a [f64], y: &'a [f64]) -> Result<Self> {
        let chords: Vec<f64> = x
            .windows(2)
            .zip(y.windows(2))
            .map(|(x, y)| (y[1] - y[0]) / (x[1] - x[0]))
            .collect();
        let moments: Vec<[f64; 3]> = x
            .windows(2)
            .map(|x| {
                let moment = |weight: fn(f64) -> f64| prior.weighted(x[0], x[1], &weight);
                [
                    moment(|t| (1.0 - t) * (1.0 - t)),
                    moment(|t| (1.0 - t) * t),
                    moment(|t| t * t),
                ]
            })
            .collect();
        // g′ is continuous at each inner point.
        let mut system = Tridiagonal::default();
        for (moments, chords) in moments.windows(2).zip(chords.windows(2)) {
            system.push(
                moments[0][1],
                moments[0][2] + moments[1][0],
                moments[1][1],
                chords[1] - chords[0],
            );
        }
        let lambda = [vec![0.0], system.solve(), vec![0.0]].concat();
        ensure!(
            lambda.iter().all(|l| l.is_finite()),
            "`init` {} puts no kinks among the data",
            prior.label()
        );
        Ok(Self {
            prior,
            x,
            y,
            lambda,
            chords,
            moments,
        })
    }

    /// The line of generalised least squares: (u, v) = (PᵀK⁻¹P)⁻¹PᵀK⁻¹y, with P = [x 1] and
    /// K(s, t) = E[relu(Ws + B)·relu(Wt + B)].
    ///
    /// K is too ill-conditioned to invert beyond a few dozen points, and need not be. Regression with K
    /// and a free line gives g, as g(x) = ux + v + ½∫ g″(c)·|x − c| dc. Integrating by parts at both
    /// ends shows that the line is the mean of g's two end tangents.
    pub fn line(&self) -> Affine {
        let Self { x, y, .. } = self;
        let (first, last) = self.end_slopes();
        let end = x.len() - 1;
        Affine {
            u: vec![0.5 * (first + last)],
            v: 0.5 * ((y[0] - first * x[0]) + (y[end] - last * x[end])),
        }
    }

    /// g′ at the first point and at the last.
    fn end_slopes(&self) -> (f64, f64) {
        let last = self.chords.len() - 1;
        (
            self.chords[0] - self.moments[0][1] * self.lambda[1],
            self.chords[last] + self.moments[last][1] * self.lambda[last],
        )
    }

    /// Beyond the points, g is a line.
    pub fn at(&self, x: f64) -> f64 {
        let (last, (before, after)) = (self.x.len() - 1, self.end_slopes());
        if x <= self.x[0] {
            return self.y[0] + before * (x - self.x[0]);
        } else if x >= self.x[last] {
            return self.y[last] + after * (x - self.x[last]);
        }
        let i = self.x.partition_point(|&point| point <= x) - 1;
        let (a, b) = (self.x[i], self.x[i + 1]);
        let t = (x - a) / (b - a);
        let middle = self.lambda[i] + (x - a) / (b - a) * (self.lambda[i + 1] - self.lambda[i]);
        // The chord, less g″ integrated against the hat that peaks at x. On each side, λ is linear between its ends.
        let side = |from: f64, to: f64, end: f64, toward: fn(f64) -> f64| {
            let moment = |weight: &dyn Fn(f64) -> f64| self.prior.weighted(from, to, weight);
            end * moment(&|u| toward(u) * (1.0 - toward(u)))
                + middle * moment(&|u| toward(u) * toward(u))
        };
        let bend = side(a, x, self.lambda[i], |u| u) + side(x, b, self.lambda[i + 1], |u| 1.0 - u);
        self.y[i] + self.chords[i] * (x - a) - t * (b - x) * bend
    }
}
