//! The interpolant of least weighted curvature, which is where an infinitely wide ReLU network ends.

use anyhow::{Result, ensure};

use crate::quadrature::integrate;
use crate::{Init, Tridiagonal};

/// The g that minimises ∫ g″²/ζ subject to g(xⱼ) = yⱼ.
///
/// It has g″ = ζλ, with λ linear between the points and zero at both ends. A
/// constant ζ makes it the natural cubic spline.
pub struct Variational {
    /// λ at each point.
    lambda: Vec<f64>,
    /// The chord's slope on each interval.
    chords: Vec<f64>,
    /// On each interval, ∫ ζ(1−t)², ∫ ζ(1−t)t and ∫ ζt², where t runs from 0 to 1 across it.
    moments: Vec<[f64; 3]>,
}

impl Variational {
    /// `x` must be increasing and hold at least two points.
    pub fn solve(init: Init, x: &[f64], y: &[f64]) -> Result<Self> {
        let chords: Vec<f64> = x.windows(2).zip(y.windows(2)).map(|(x, y)| (y[1] - y[0]) / (x[1] - x[0])).collect();
        let moments: Vec<[f64; 3]> = x
            .windows(2)
            .map(|x| {
                let moment = |weight: fn(f64) -> f64| weighted(&init, x[0], x[1], &weight);
                [moment(|t| (1.0 - t) * (1.0 - t)), moment(|t| (1.0 - t) * t), moment(|t| t * t)]
            })
            .collect();
        // g′ is continuous at each inner point.
        let mut system = Tridiagonal::default();
        for (moments, chords) in moments.windows(2).zip(chords.windows(2)) {
            system.push(moments[0][1], moments[0][2] + moments[1][0], moments[1][1], chords[1] - chords[0]);
        }
        let lambda = [vec![0.0], system.solve(), vec![0.0]].concat();
        ensure!(lambda.iter().all(|l| l.is_finite()), "`init` {} puts no kinks among the data", init.label());
        Ok(Self { lambda, chords, moments })
    }

    /// g′ at the first point and at the last.
    pub fn end_slopes(&self) -> (f64, f64) {
        let last = self.chords.len() - 1;
        (
            self.chords[0] - self.moments[0][1] * self.lambda[1],
            self.chords[last] + self.moments[last][1] * self.lambda[last],
        )
    }
}

/// ∫ ζ(x)·weight(t) dx from a to b, where x = a + t(b − a).
fn weighted(init: &Init, a: f64, b: f64, weight: &dyn Fn(f64) -> f64) -> f64 {
    let breaks: Vec<f64> = init.landmarks().iter().map(|x| (x - a) / (b - a)).collect();
    (b - a) * integrate(&|t| init.zeta(a + t * (b - a)) * weight(t), 0.0, 1.0, &breaks)
}
