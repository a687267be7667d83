//! The cubic smoothing spline, by Reinsch's method (Numerische Mathematik 10, 1967).

use anyhow::{Result, ensure};

/// How far rounding may move a value, as a share of the largest y.
const ACCURACY: f64 = 1e-7;

/// The training points at one x.
#[derive(Clone, Copy)]
struct Knot {
    x: f64,
    mean: f64,
    count: f64,
}

/// The distinct values of the sorted `x`, and at them the g that minimises Σ(y − g)² + λ∫g″². It is
/// the natural spline through those values.
pub fn smoothed(x: &[f64], y: &[f64], lambda: f64) -> Result<(Vec<f64>, Vec<f64>)> {
    let points = Vec::from_iter(x.iter().zip(y));
    let knots = Vec::from_iter(points.chunk_by(|a, b| a.0 == b.0).map(|same| Knot {
        x: *same[0].0,
        mean: same.iter().map(|(_, y)| *y).sum::<f64>() / same.len() as f64,
        count: same.len() as f64,
    }));
    let values = solve(&knots, lambda);
    // The system can be ill-conditioned. The mirrored one has the same solution, and other rounding.
    let mirror = knots.iter().rev().map(|knot| Knot {
        x: -knot.x,
        ..*knot
    });
    let mirrored = solve(&Vec::from_iter(mirror), lambda);
    let size = y.iter().fold(0.0, |size, y| y.abs().max(size));
    ensure!(
        values
            .iter()
            .zip(mirrored.iter().rev())
            .all(|(a, b)| (a - b).abs() <= ACCURACY * size),
        "these points are too many or too close for so much `smoothing` to be computed accurately"
    );
    Ok((knots.iter().map(|knot| knot.x).collect(), values))
}

/// With Q the second divided differences, R the natural spline's own matrix and W the counts, the
/// curvatures γ at the inner knots solve (R + λQᵀW⁻¹Q)γ = Qᵀy, and g = y − λW⁻¹Qγ.
fn solve(knots: &[Knot], lambda: f64) -> Vec<f64> {
    let y = Vec::from_iter(knots.iter().map(|knot| knot.mean));
    let h = Vec::from_iter(knots.windows(2).map(|pair| pair[1].x - pair[0].x));
    // The column of Q for an inner knot has entries at that knot and its two neighbours.
    let q = Vec::from_iter(
        h.windows(2)
            .map(|h| [1.0 / h[0], -1.0 / h[0] - 1.0 / h[1], 1.0 / h[1]]),
    );
    let weighted = |i: usize| [0, 1, 2].map(|k| q[i][k] / knots[i + k].count);
    let row = |i: usize| {
        let [a, b, c] = weighted(i);
        let [own, next, second] =
            [0, 1, 2].map(|step| q.get(i + step).copied().unwrap_or_default());
        [
            (h[i] + h[i + 1]) / 3.0 + lambda * (a * own[0] + b * own[1] + c * own[2]),
            h[i + 1] / 6.0 + lambda * (b * next[0] + c * next[1]),
            lambda * c * second[0],
        ]
    };
    let right = (0..q.len()).map(|i| q[i][0] * y[i] + q[i][1] * y[i + 1] + q[i][2] * y[i + 2]);
    let curvatures = solve_banded((0..q.len()).map(row).collect(), right.collect());
    let mut values = y;
    for (i, curvature) in curvatures.into_iter().enumerate() {
        for (value, entry) in values[i..].iter_mut().zip(weighted(i)) {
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
