//! The cubic smoothing spline, by Reinsch's method (Numerische Mathematik 10, 1967).

use anyhow::{Result, ensure};

/// How far rounding may move a value, as a share of the largest y.
const ACCURACY: f64 = 1e-7;

/// The values at the increasing `x` of the g that minimises Σ(y − g)² + λ∫g″². It is the natural
/// spline through those values.
pub fn smoothed(x: &[f64], y: &[f64], lambda: f64) -> Result<Vec<f64>> {
    let values = solve(x, y, lambda);
    // The system can be ill-conditioned. The mirrored one has the same solution, and other rounding.
    let mirrored_x = Vec::from_iter(x.iter().rev().map(|x| -x));
    let mirrored = solve(
        &mirrored_x,
        &Vec::from_iter(y.iter().rev().copied()),
        lambda,
    );
    let size = y.iter().fold(0.0, |size, y| y.abs().max(size));
    ensure!(
        values
            .iter()
            .zip(mirrored.iter().rev())
            .all(|(a, b)| (a - b).abs() <= ACCURACY * size),
        "these points are too many or too close for so much `smoothing` to be computed accurately"
    );
    Ok(values)
}

/// With Q the second divided differences and R the natural spline's own matrix, the curvatures γ at
/// the inner knots solve (R + λQᵀQ)γ = Qᵀy, and g = y − λQγ.
fn solve(x: &[f64], y: &[f64], lambda: f64) -> Vec<f64> {
    let h = Vec::from_iter(x.windows(2).map(|pair| pair[1] - pair[0]));
    // The column of Q for an inner knot has entries at that knot and its two neighbours.
    let q = Vec::from_iter(
        h.windows(2)
            .map(|h| [1.0 / h[0], -1.0 / h[0] - 1.0 / h[1], 1.0 / h[1]]),
    );
    let row = |i: usize| {
        let [a, b, c] = q[i];
        let [next, second] = [1, 2].map(|step| q.get(i + step).copied().unwrap_or_default());
        [
            (h[i] + h[i + 1]) / 3.0 + lambda * (a * a + b * b + c * c),
            h[i + 1] / 6.0 + lambda * (b * next[0] + c * next[1]),
            lambda * c * second[0],
        ]
    };
    let right = (0..q.len()).map(|i| q[i][0] * y[i] + q[i][1] * y[i + 1] + q[i][2] * y[i + 2]);
    let curvatures = solve_banded((0..q.len()).map(row).collect(), right.collect());
    let mut values = y.to_vec();
    for (i, (column, curvature)) in q.iter().zip(curvatures).enumerate() {
        for (value, entry) in values[i..].iter_mut().zip(column) {
            *value -= lambda * entry * curvature;
        }
    }
    values
}

/// For a positive definite matrix, given by each row's diagonal entry and the two after it.
fn solve_banded(mut rows: Vec<[f64; 3]>, mut right: Vec<f64>) -> Vec<f64> {
    let size = rows.len();
    for i in 0..size {
        let pivot = rows[i];
        for step in (1..3).filter(|step| i + step < size) {
            let factor = pivot[step] / pivot[0];
            for (entry, above) in rows[i + step].iter_mut().zip(&pivot[step..]) {
                *entry -= factor * above;
            }
            right[i + step] -= factor * right[i];
        }
    }
    for i in (0..size).rev() {
        let known: f64 = rows[i][1..]
            .iter()
            .zip(&right[i + 1..])
            .map(|(entry, value)| entry * value)
            .sum();
        right[i] = (right[i] - known) / rows[i][0];
    }
    right
}
