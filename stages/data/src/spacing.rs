//! Where a function is sampled.

use anyhow::{Result, ensure};
use respline_stage::Positive;
use respline_univariate::{Distribution, Source};

pub fn evenly(from: f64, to: f64, count: usize) -> Vec<f64> {
    let inner = (0..count - 1).map(|i| from + (to - from) * i as f64 / (count - 1) as f64);
    inner.chain([to]).collect()
}

/// `count` points: an even grid in which each `own` point replaces its nearest neighbour.
///
/// Adding a grid to them instead would leave near-duplicates, which ruin the conditioning of training.
pub fn densify(own: &[f64], count: usize) -> Vec<f64> {
    let (from, to) = (own[0], own[own.len() - 1]);
    let mut x = evenly(from, to, count);
    let mut free = 0;
    for (i, &point) in own.iter().enumerate() {
        let nearest = ((point - from) / (to - from) * (count - 1) as f64).round() as usize;
        let slot = nearest.clamp(free, count - (own.len() - i));
        x[slot] = point;
        free = slot + 1;
    }
    x.sort_by(f64::total_cmp);
    x
}

/// The two ends, and between them points drawn around random centres. `spread` is a share of the whole range.
pub fn clustered(
    [from, to]: [f64; 2],
    count: usize,
    clusters: usize,
    spread: Positive,
    random: &mut Source,
) -> Result<Vec<f64>> {
    let centres: Vec<f64> = (0..clusters).map(|_| random.unit()).collect();
    let mut x = vec![from, to];
    for centre in centres.iter().cycle().take(count - 2) {
        // Reflection at the ends keeps a draw in range.
        let share = 1.0
            - (1.0 - (centre + random.sample(Distribution::Normal(spread))).rem_euclid(2.0)).abs();
        x.push(from + share * (to - from));
    }
    x.sort_by(f64::total_cmp);
    ensure!(
        x.is_sorted_by(|a, b| a < b),
        "`spread` is so extreme that points coincide"
    );
    Ok(x)
}
