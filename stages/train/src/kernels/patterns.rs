//! Sums of (leaky) ReLU units on a line, by the points on which each is active.

use std::ops::Range;

/// On which of the increasing points x a unit has wx + b > 0. That is always a prefix or a suffix.
///
/// With M points, pattern k ≤ M is the first k of them, and pattern M + k is all but the first k.
#[inline(always)]
pub fn pattern(w: f64, b: f64, x: &[f64]) -> usize {
    let active = |x: f64| w.mul_add(x, b) > 0.0;
    let first = active(x[0]);
    if first == active(x[x.len() - 1]) {
        return usize::from(first) * x.len();
    }
    x.partition_point(|&x| active(x) == first) + usize::from(!first) * x.len()
}

/// The points of a [`pattern`], out of so many `points`.
pub fn points_of(pattern: usize, points: usize) -> Range<usize> {
    match pattern <= points {
        true => 0..pattern,
        false => pattern - points..points,
    }
}

/// The two points at which a unit must keep its sign to keep its [`pattern`].
#[inline(always)]
pub fn edges_of(pattern: usize, points: usize) -> [usize; 2] {
    match pattern % points {
        0 => [0, points - 1],
        after => [after - 1, after],
    }
}

/// Adds to `f` the sum of one line (slope, intercept) for each [`pattern`]: all of it
/// on the pattern's points, and the share `leak` of it on the others.
#[inline(always)]
pub fn add_lines(lines: &[[f64; 2]], x: &[f64], leak: f64, scale: f64, f: &mut [f64]) {
    let m = x.len();
    let (prefixes, suffixes, f) = (&lines[1..=m], &lines[m + 1..2 * m], &mut f[..m]);
    let (kept, leaked) = (scale * (1.0 - leak), scale * leak);
    let mut sum = [0.0; 2];
    for j in (0..m).rev() {
        sum = [sum[0] + prefixes[j][0], sum[1] + prefixes[j][1]];
        f[j] += kept * (sum[0] * x[j] + sum[1]);
    }
    let of_prefixes = sum;
    sum = [0.0; 2];
    for j in 1..m {
        sum = [sum[0] + suffixes[j - 1][0], sum[1] + suffixes[j - 1][1]];
        f[j] += kept * (sum[0] * x[j] + sum[1]);
    }
    if leak != 0.0 {
        let all = [0, 1].map(|k| lines[0][k] + of_prefixes[k] + sum[k]);
        for j in 0..m {
            f[j] += leaked * (all[0] * x[j] + all[1]);
        }
    }
}
