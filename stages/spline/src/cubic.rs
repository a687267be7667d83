//! Interpolating cubic splines.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::tridiagonal::Tridiagonal;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Boundary {
    #[default]
    Natural,
    NotAKnot,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outside {
    Linear,
    Cubic,
}

/// A spline, as its values `y` and second derivatives `m` at the knots `x`.
pub struct Cubic {
    x: Vec<f64>,
    y: Vec<f64>,
    m: Vec<f64>,
}

impl Cubic {
    /// `x` must be increasing and hold at least two points.
    ///
    /// A continuous slope at each inner knot gives, with hᵢ = xᵢ₊₁ − xᵢ and dᵢ = (yᵢ₊₁ − yᵢ)/hᵢ,
    /// hᵢ₋₁mᵢ₋₁ + 2(hᵢ₋₁ + hᵢ)mᵢ + hᵢmᵢ₊₁ = 6(dᵢ − dᵢ₋₁).
    pub fn through(x: Vec<f64>, y: Vec<f64>, boundary: Boundary) -> Self {
        let n = x.len();
        let h: Vec<f64> = x.windows(2).map(|x| x[1] - x[0]).collect();
        let d: Vec<f64> = y
            .windows(2)
            .zip(&h)
            .map(|(y, h)| (y[1] - y[0]) / h)
            .collect();
        let not_a_knot = boundary == Boundary::NotAKnot && n > 2;
        if not_a_knot && n == 3 {
            // Both end conditions are the same one; the parabola is the usual choice.
            return Self {
                m: vec![2.0 * (d[1] - d[0]) / (h[0] + h[1]); 3],
                x,
                y,
            };
        }
        let mut system = Tridiagonal::default();
        for i in 1..n - 1 {
            let (mut below, mut diagonal, mut above) = (h[i - 1], 2.0 * (h[i - 1] + h[i]), h[i]);
            // Not-a-knot makes m linear over the two end intervals, which eliminates the end value.
            if not_a_knot && i == 1 {
                let ratio = h[0] / h[1];
                (diagonal, above) = (diagonal + below * (1.0 + ratio), above - below * ratio);
            }
            if not_a_knot && i == n - 2 {
                let ratio = h[i] / h[i - 1];
                (diagonal, below) = (diagonal + above * (1.0 + ratio), below - above * ratio);
            }
            system.push(below, diagonal, above, 6.0 * (d[i] - d[i - 1]));
        }
        let mut m = [vec![0.0], system.solve(), vec![0.0]].concat();
        if not_a_knot {
            m[0] = m[1] + (m[1] - m[2]) * h[0] / h[1];
            m[n - 1] = m[n - 2] + (m[n - 2] - m[n - 3]) * h[n - 2] / h[n - 3];
        }
        Self { x, y, m }
    }

    /// Straight lines from point to point.
    pub fn straight(x: Vec<f64>, y: Vec<f64>) -> Self {
        let m = vec![0.0; x.len()];
        Self { x, y, m }
    }

    pub fn at(&self, point: f64, outside: Outside) -> f64 {
        let Self { x, y, m } = self;
        let i = x
            .partition_point(|&knot| knot <= point)
            .clamp(1, x.len() - 1)
            - 1;
        let h = x[i + 1] - x[i];
        let t = if outside == Outside::Linear {
            point.clamp(x[0], x[x.len() - 1])
        } else {
            point
        };
        let (a, b) = ((x[i + 1] - t) / h, (t - x[i]) / h);
        let value = a * y[i]
            + b * y[i + 1]
            + ((a * a - 1.0) * a * m[i] + (b * b - 1.0) * b * m[i + 1]) * h * h / 6.0;
        let slope = (y[i + 1] - y[i]) / h
            + ((1.0 - 3.0 * a * a) * m[i] + (3.0 * b * b - 1.0) * m[i + 1]) * h / 6.0;
        value + slope * (point - t)
    }
}
