mod variational;

use crate::cubic::{Boundary, Cubic, Outside};
use crate::smoothing::smoothed;

fn uneven(random: &mut fastrand::Rng, count: usize) -> Vec<f64> {
    let gaps: Vec<f64> = (0..count).map(|_| 0.05 + random.f64()).collect();
    gaps.iter()
        .scan(-2.0, |x, gap| {
            Some(std::mem::replace(x, *x + 4.0 * gap / count as f64))
        })
        .collect()
}

#[test]
fn not_a_knot_reproduces_polynomials_inside_and_outside() {
    let mut random = fastrand::Rng::with_seed(1);
    for count in 2..40 {
        let coefficients: Vec<f64> = (0..count.min(4)).map(|_| random.f64() - 0.5).collect();
        let polynomial = |x: f64| coefficients.iter().fold(0.0, |sum, c| sum * x + c);
        let x = uneven(&mut random, count);
        let spline = Cubic::through(
            x.clone(),
            x.iter().map(|&x| polynomial(x)).collect(),
            Boundary::NotAKnot,
        );
        for at in (-25..10).map(|i| f64::from(i) / 10.0) {
            assert!(
                (spline.at(at, Outside::Cubic) - polynomial(at)).abs() < 1e-8,
                "{count} points, at {at}"
            );
        }
    }
}

#[test]
fn a_natural_spline_interpolates_and_leaves_along_its_tangents() {
    let mut random = fastrand::Rng::with_seed(2);
    for count in 2..40 {
        let (x, y): (_, Vec<f64>) = (
            uneven(&mut random, count),
            (0..count).map(|_| random.f64()).collect(),
        );
        let spline = Cubic::through(x.clone(), y.clone(), Boundary::Natural);
        let at = |x| spline.at(x, Outside::Linear);
        assert!(x.iter().zip(&y).all(|(&x, y)| (at(x) - y).abs() < 1e-12));
        for (end, outward) in [(x[0], -1.0), (x[count - 1], 1.0)] {
            // With no curvature at the end, a one-sided difference is accurate to second order.
            let slope = (at(end) - at(end - outward * 1e-6)) / 1e-6;
            assert!(
                (at(end + outward * 3.0) - at(end) - 3.0 * slope).abs()
                    < 1e-5 * (1.0 + slope.abs())
            );
        }
    }
}

/// Σ(y − g)² + λ∫g″², by differences on a fine grid.
fn objective(x: &[f64], y: &[f64], values: &[f64], lambda: f64) -> f64 {
    let spline = Cubic::through(x.to_vec(), values.to_vec(), Boundary::Natural);
    let step = (x[x.len() - 1] - x[0]) / 4000.0;
    let fine =
        Vec::from_iter((0..=4000).map(|i| spline.at(x[0] + step * f64::from(i), Outside::Linear)));
    let bending: f64 = fine
        .windows(3)
        .map(|g| (g[0] - 2.0 * g[1] + g[2]).powi(2) / step.powi(3))
        .sum();
    y.iter()
        .zip(values)
        .map(|(y, g)| (y - g).powi(2))
        .sum::<f64>()
        + lambda * bending
}

#[test]
fn no_nearby_curve_does_better_than_the_smoothing_spline() {
    let mut random = fastrand::Rng::with_seed(3);
    for count in 2..14 {
        let x = uneven(&mut random, count);
        let y = Vec::from_iter((0..count).map(|_| random.f64()));
        assert_eq!(smoothed(&x, &y, 0.0).unwrap().1, y);
        for lambda in [1e-4, 0.03, 10.0] {
            let best = smoothed(&x, &y, lambda).unwrap().1;
            for (point, shift) in (0..count).flat_map(|point| [(point, 1e-3), (point, -1e-3)]) {
                let mut other = best.clone();
                other[point] += shift;
                assert!(objective(&x, &y, &other, lambda) > objective(&x, &y, &best, lambda));
            }
        }
    }
}

#[test]
fn every_point_at_a_repeated_x_counts_in_the_smoothing_spline() {
    let mut random = fastrand::Rng::with_seed(5);
    let knots = uneven(&mut random, 6);
    let knot_of = [0, 0, 0, 1, 2, 2, 3, 4, 4, 4, 4, 5];
    let y = knot_of.map(|_| random.f64());
    let lambda = 0.03;
    let total = |values: &[f64]| {
        let misses = knot_of.iter().zip(y).map(|(&k, y)| (y - values[k]).powi(2));
        misses.sum::<f64>() + objective(&knots, values, values, lambda)
    };
    let (x, best) = smoothed(&knot_of.map(|k| knots[k]), &y, lambda).unwrap();
    assert_eq!(x, knots);
    for (knot, shift) in (0..6).flat_map(|knot| [(knot, 1e-3), (knot, -1e-3)]) {
        let mut other = best.clone();
        other[knot] += shift;
        assert!(total(&other) > total(&best));
    }
}

#[test]
fn smoothing_that_rounding_would_spoil_is_refused() {
    let mut random = fastrand::Rng::with_seed(4);
    let x = uneven(&mut random, 100_000);
    let y = Vec::from_iter(x.iter().map(|x| x * x));
    assert!(smoothed(&x, &y, 1e6).is_err());
}
