//! Sums of (leaky) ReLU units on a line, by the points on which each is active.

use std::hint::select_unpredictable;
use std::ops::Range;

/// Enough to keep the CPU busy while each waits for its point.
const SEARCHES: usize = 32;

/// On which of the increasing points x a unit has wx + b > 0. That is always a prefix or a suffix.
///
/// With M points, pattern k ≤ M is the first k of them, and pattern M + k is all but the first k.
#[inline(always)]
pub fn pattern(w: f64, b: f64, x: &[f64]) -> usize {
    side_by_side([w], [b], x)[0]
}

/// The [`pattern`] of each of so many `units`, whose w and b come `of_unit`.
#[inline(always)]
pub fn patterns(units: usize, of_unit: impl Fn(usize) -> [f64; 2], x: &[f64]) -> Vec<u32> {
    let mut patterns = Vec::with_capacity(units + SEARCHES);
    for first in (0..units).step_by(SEARCHES) {
        let (mut w, mut b) = ([0.0; SEARCHES], [0.0; SEARCHES]);
        for i in 0..SEARCHES.min(units - first) {
            [w[i], b[i]] = of_unit(first + i);
        }
        patterns.extend(side_by_side(w, b, x).map(|pattern| pattern as u32));
    }
    patterns.truncate(units);
    patterns
}

/// Binary searches for the kinks. They go in step and have no branches, so the CPU overlaps them.
#[inline(always)]
fn side_by_side<const N: usize>(w: [f64; N], b: [f64; N], x: &[f64]) -> [usize; N] {
    let points = x.len();
    let mut found = [0; N];
    // The number of points before the kink is one of so many candidates, from the one found.
    let mut candidates = points + 1;
    while candidates > 1 {
        let half = candidates / 2;
        for i in 0..N {
            let point = x[(found[i] + half - 1).min(points - 1)];
            let is_before = (w[i].mul_add(point, b[i]) > 0.0) == (w[i] < 0.0);
            found[i] += select_unpredictable(is_before, half, 0);
        }
        candidates -= half;
    }
    for i in 0..N {
        let of_suffix = select_unpredictable(found[i] == points, 0, points + found[i]);
        found[i] = select_unpredictable(w[i] < 0.0, found[i], of_suffix);
    }
    found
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

#[cfg(test)]
mod tests {
    use respline_data::Random;

    use super::*;

    #[test]
    fn a_pattern_holds_the_points_at_which_its_unit_is_active() {
        let mut random = Random::new(0, 0);
        for points in 1..40 {
            let x = Vec::from_iter((0..points).map(|j| (j * j) as f64 / 4.0 - 9.0));
            // Small whole numbers put many kinks on a point, and make some w zero.
            let mut whole = |size: usize| random.below(2 * size + 1) as f64 - size as f64;
            let units = Vec::from_iter((0..500).map(|_| [whole(2), whole(points * points)]));
            for ([w, b], found) in units.iter().zip(patterns(units.len(), |i| units[i], &x)) {
                let active = (0..points).filter(|&j| w * x[j] + b > 0.0);
                assert!(active.eq(points_of(found as usize, points)), "{w}, {b}");
                assert!((found as usize) < 2 * points);
            }
        }
    }
}
