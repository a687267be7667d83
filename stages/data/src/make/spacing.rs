//! Ways to spread points.

use anyhow::{Result, ensure};
use respline_stage::Positive;

use crate::init::Distribution;
use crate::random::Random;
use crate::sphere::squared_distance;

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
    random: &mut Random,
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

/// Mitchell's best-candidate rule: from each group of this `size`, the place that is farthest from those chosen before.
pub fn apart(candidates: Vec<Vec<f64>>, size: usize) -> Vec<Vec<f64>> {
    let mut chosen: Vec<Vec<f64>> = Vec::new();
    for group in candidates.chunks(size) {
        let room = |place: &[f64]| {
            let squares = chosen.iter().map(|other| squared_distance(place, other));
            squares.fold(f64::INFINITY, f64::min)
        };
        let rooms = group.iter().map(|place| (room(place), place));
        let best = rooms.max_by(|a, b| a.0.total_cmp(&b.0));
        chosen.extend(best.map(|(_, place)| place.clone()));
    }
    chosen
}

/// A column for each input, with every combination of `side` even values in its range. The last input changes fastest.
pub fn lattice(ranges: &[[f64; 2]], side: usize) -> Vec<Vec<f64>> {
    let size = side.pow(ranges.len() as u32);
    let mut columns = Vec::new();
    let mut repeats = size;
    for &[from, to] in ranges {
        let values = evenly(from, to, side);
        repeats /= side;
        columns.push((0..size).map(|row| values[row / repeats % side]).collect());
    }
    columns
}
