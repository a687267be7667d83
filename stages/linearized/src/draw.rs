//! Random matrices. They are filled by column, so the first columns do not depend on how many there are.

use faer::Mat;
use respline_stage::{Positive, Seed};
use respline_univariate::{Distribution, Source};

/// What is drawn. Each has a stream of its own, so changing one size leaves the other draws as they were.
#[derive(Clone, Copy)]
pub enum Stream {
    Inputs,
    Weights,
    OutputWeights,
    Noise,
    Target,
    Order,
}

pub struct Draw(Source);

impl Draw {
    pub fn new(seed: Seed, stream: Stream) -> Self {
        Self(Source::new(seed.0, stream as u64))
    }

    pub fn normal(&mut self) -> f64 {
        self.0.sample(Distribution::Normal(Positive(1.0)))
    }

    /// Uniform on 0, 1, …, `bound` − 1.
    pub fn below(&mut self, bound: usize) -> usize {
        (self.0.unit() * bound as f64) as usize
    }

    pub fn gaussian(&mut self, rows: usize, columns: usize, deviation: f64) -> Mat<f64> {
        let mut matrix = Mat::zeros(rows, columns);
        for j in 0..columns {
            matrix
                .col_as_slice_mut(j)
                .fill_with(|| deviation * self.normal());
        }
        matrix
    }

    /// Columns that are uniform on a sphere in `d` dimensions.
    pub fn sphere(&mut self, d: usize, columns: usize, radius: f64) -> Mat<f64> {
        let mut matrix = self.gaussian(d, columns, 1.0);
        (0..columns).for_each(|j| rescale(matrix.col_as_slice_mut(j), radius));
        matrix
    }
}

/// Zero stays zero.
pub fn rescale(vector: &mut [f64], length: f64) {
    let factor = length / vector.iter().map(|x| x * x).sum::<f64>().sqrt().max(1e-150);
    vector.iter_mut().for_each(|x| *x *= factor);
}
