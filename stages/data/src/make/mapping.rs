//! From a column's own units to those that a network sees.

use anyhow::{Result, ensure};

/// A line that was fitted to a column's training points.
#[derive(Clone, Copy)]
pub enum Mapping {
    Identity,
    /// To [−1, 1].
    Range {
        low: f64,
        high: f64,
    },
    /// To a mean of 0 and a standard deviation of 1.
    Standard {
        mean: f64,
        deviation: f64,
    },
}

impl Mapping {
    /// For the column `name`, with these `values` at the training points.
    pub fn fit(name: &str, values: &[f64], standardize: bool) -> Result<Self> {
        let [low, high] = extent(values);
        ensure!(
            low < high,
            "`{name}` is {low} at every training point; a constant column cannot be rescaled"
        );
        if !standardize {
            return Ok(Self::Range { low, high });
        }
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        // Squares of tiny values would underflow.
        let shares = values.iter().map(|value| (value - mean) / (high - low));
        let variance = shares.map(|share| share * share).sum::<f64>() / count;
        Ok(Self::Standard {
            mean,
            deviation: (high - low) * variance.sqrt(),
        })
    }

    pub fn apply(self, value: f64) -> f64 {
        match self {
            Self::Identity => value,
            Self::Range { low, high } => 2.0 * (value - low) / (high - low) - 1.0,
            Self::Standard { mean, deviation } => (value - mean) / deviation,
        }
    }

    /// The value that it maps to 0, and the distance that it maps to 1.
    pub fn centre_and_unit(self) -> (f64, f64) {
        match self {
            Self::Identity => (0.0, 1.0),
            Self::Range { low, high } => (low.midpoint(high), (high - low) / 2.0),
            Self::Standard { mean, deviation } => (mean, deviation),
        }
    }
}

/// The least and the greatest.
pub fn extent(values: &[f64]) -> [f64; 2] {
    let low = values.iter().copied().fold(f64::INFINITY, f64::min);
    let high = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    [low, high]
}
