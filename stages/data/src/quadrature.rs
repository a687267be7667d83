//! Gauss–Legendre quadrature.

use std::f64::consts::PI;

const NEWTON_STEPS: u32 = 5;
const MOST_HALVINGS: u32 = 14;
/// Halving gains a factor of 2¹⁰, so halves that agree this well with the whole are exact to about rounding error.
const AGREEMENT: f64 = 1e-11;

/// The nodes and weights of the rule with `count` points on [−1, 1], by Newton's method.
pub fn legendre(count: u32) -> Vec<(f64, f64)> {
    let n = f64::from(count);
    let value_and_slope = |x: f64| {
        let step = |(before, p): (f64, f64), k: f64| {
            (p, ((2.0 * k + 1.0) * x * p - k * before) / (k + 1.0))
        };
        let (before, p) = (0..count).map(f64::from).fold((0.0, 1.0), step);
        (p, n * (before - x * p) / (1.0 - x * x))
    };
    let node = |i: u32| {
        let mut x = libm::cos(PI * (f64::from(i) + 0.75) / (n + 0.5));
        for _ in 0..NEWTON_STEPS {
            let (p, slope) = value_and_slope(x);
            x -= p / slope;
        }
        (x, 2.0 / ((1.0 - x * x) * value_and_slope(x).1.powi(2)))
    };
    (0..count).map(node).collect()
}

/// ∫ₐᵇ f to about 1e-14 relative, for an f of one sign that is smooth between the sorted `breaks`.
pub fn integrate(f: &dyn Fn(f64) -> f64, a: f64, b: f64, breaks: &[f64]) -> f64 {
    let inside = breaks
        .iter()
        .copied()
        .filter(|&point| a < point && point < b);
    let mut from = a;
    let mut sum = 0.0;
    for to in inside.chain([b]) {
        sum += refine(f, from, to, gauss(f, from, to), MOST_HALVINGS);
        from = to;
    }
    sum
}

fn refine(f: &dyn Fn(f64) -> f64, a: f64, b: f64, whole: f64, depth: u32) -> f64 {
    let middle = 0.5 * (a + b);
    let (left, right) = (gauss(f, a, middle), gauss(f, middle, b));
    if depth > 0 && (left + right - whole).abs() > AGREEMENT * whole.abs() {
        refine(f, a, middle, left, depth - 1) + refine(f, middle, b, right, depth - 1)
    } else {
        left + right
    }
}

/// The five-point rule, exact to degree 9.
fn gauss(f: &dyn Fn(f64) -> f64, a: f64, b: f64) -> f64 {
    let (middle, half) = (0.5 * (a + b), 0.5 * (b - a));
    let mut sum = 128.0 / 225.0 * f(middle);
    for sign in [-1.0, 1.0] {
        let node = (5.0 + sign * 2.0 * (10.0_f64 / 7.0).sqrt()).sqrt() / 3.0;
        let weight = (322.0 - sign * 13.0 * 70.0_f64.sqrt()) / 900.0;
        sum += weight * (f(middle - half * node) + f(middle + half * node));
    }
    half * sum
}
