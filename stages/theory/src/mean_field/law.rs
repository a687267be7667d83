//! The law of one weight over the neurons.

use respline_table::Table;
use statrs::distribution::{Continuous, ContinuousCDF, Normal};

const BINS: usize = 32;

/// The Wasserstein-1 distance from the sorted `sample` to N(0, deviation²), which pairs equal quantiles.
pub(crate) fn wasserstein(sample: &[f64], deviation: f64) -> f64 {
    let normal = Normal::standard();
    let (mut low, mut sum) = (f64::NEG_INFINITY, 0.0);
    for (rank, w) in (1..).zip(sample.iter().map(|w| w / deviation)) {
        let high = normal.inverse_cdf(f64::from(rank) / sample.len() as f64);
        // An antiderivative of (w − z)φ(z).
        let area = |z: f64| w * normal.cdf(z) + normal.pdf(z);
        sum += 2.0 * area(w.clamp(low, high)) - area(low) - area(high);
        low = high;
    }
    deviation * sum
}

/// The distance from the sorted `sample` to the normal law of its own mean and variance, in standard deviations.
pub fn non_normality(sample: &[f64]) -> Option<f64> {
    let count = sample.len() as f64;
    let mean = sample.iter().sum::<f64>() / count;
    let centred = Vec::from_iter(sample.iter().map(|w| w - mean));
    let deviation = (centred.iter().map(|w| w * w).sum::<f64>() / count).sqrt();
    (deviation > 0.0).then(|| wasserstein(&centred, deviation) / deviation)
}

/// The density of the `sorted` sample, in a bin of this centre and length.
pub fn density(sorted: &[f64], centre: f64, bin: f64) -> f64 {
    let below = |edge: f64| sorted.partition_point(|w| *w < edge) as f64 / sorted.len() as f64;
    (below(centre + 0.5 * bin) - below(centre - 0.5 * bin)) / bin
}

/// The columns `w`, `neurons` and `limit`, from −`reach` to `reach`. `limit` is given a bin's centre and length.
pub fn histogram(sorted: &[f64], reach: f64, limit: impl Fn(f64, f64) -> f64) -> Table {
    let bin = 2.0 * reach / BINS as f64;
    let centres = || (0..BINS).map(|i| (i as f64 + 0.5) * bin - reach);
    Table::new()
        .with("w", centres())
        .with("neurons", centres().map(|w| density(sorted, w, bin)))
        .with("limit", centres().map(|w| limit(w, bin)))
}
