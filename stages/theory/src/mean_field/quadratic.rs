//! Neurons φ(x; w) = (w·x)² − |w|², whose limit stays normal and has a closed form.

use faer::{Col, Mat};
use respline_data::Random;
use statrs::distribution::{Continuous, Normal};

use super::law::{histogram, wasserstein};
use super::neurons::{DIVERGED, Moment, Neurons};

pub struct Quadratic {
    /// The diagonal of A.
    target: Vec<f64>,
    start_variance: f64,
    /// A column for each neuron.
    start: Mat<f64>,
    flow: Flow,
}

impl Quadratic {
    pub fn new(target: Vec<f64>, start_variance: f64, start: Mat<f64>) -> Self {
        Self {
            target,
            start_variance,
            flow: Flow::new(&start * start.transpose() / start.ncols() as f64),
            start,
        }
    }

    /// From the second moments to a diagonal matrix.
    fn distance(&self, diagonal: &[f64]) -> f64 {
        let gap = |i, j| self.flow.moments[(i, j)] - if i == j { diagonal[i] } else { 0.0 };
        Mat::from_fn(diagonal.len(), diagonal.len(), gap).norm_l2()
    }
}

impl Neurons for Quadratic {
    fn step(&mut self, samples: &mut Random, epsilon: f64) {
        let x = Col::from_iter(self.target.iter().map(|_| samples.normal()));
        let terms = self.target.iter().zip(x.iter());
        let y = terms.map(|(a, x)| a * (x * x - 1.0)).sum();
        self.flow.step(&x, y, epsilon);
    }

    fn measure(&mut self, time: f64) -> Option<Moment> {
        let to_target = self.distance(&self.target);
        if !(0.0..DIVERGED).contains(&to_target) {
            return None;
        }
        let in_limit = |&a: &f64| variance(a, self.start_variance, time);
        let limit = Vec::from_iter(self.target.iter().map(in_limit));
        let pairs = limit.iter().zip(&self.target);
        let limit_risk: f64 = pairs.map(|(m, a)| 2.0 * (m - a) * (m - a)).sum();
        let mut first = Vec::from_iter((self.flow.map.row(0) * &self.start).iter().copied());
        first.sort_by(f64::total_cmp);
        let deviation = limit[0].sqrt();
        let normal = |w: f64, _| Normal::standard().pdf(w / deviation) / deviation;
        Some(Moment {
            cells: vec![
                ("risk", (2.0 * to_target.powi(2)).into()),
                ("limit_risk", limit_risk.into()),
                ("moment_error", self.distance(&limit).into()),
                ("wasserstein", wasserstein(&first, deviation).into()),
            ],
            density: histogram(&first, 4.0 * deviation, normal),
        })
    }
}

/// All neurons take the same linear step, so a step costs the same for any number of them.
pub(crate) struct Flow {
    /// It takes each starting w to its present value.
    pub map: Mat<f64>,
    /// M, the mean of wwᵀ.
    pub moments: Mat<f64>,
}

impl Flow {
    pub fn new(moments: Mat<f64>) -> Self {
        Self {
            map: Mat::identity(moments.nrows(), moments.nrows()),
            moments,
        }
    }

    pub fn step(&mut self, x: &Col<f64>, y: f64, epsilon: f64) {
        let f = x.transpose() * &self.moments * x - self.moments.diagonal().column_vector().sum();
        let pull = 2.0 * epsilon * (y - f);
        let step = Mat::from_fn(x.nrows(), x.nrows(), |i, j| {
            pull * x[i] * x[j] + if i == j { 1.0 - pull } else { 0.0 }
        });
        self.map = &step * &self.map;
        self.moments = &step * &self.moments * &step;
    }
}

/// The solution of m′ = 8m(a − m).
pub(crate) fn variance(a: f64, start: f64, time: f64) -> f64 {
    let grown = if a == 0.0 {
        8.0 * time
    } else {
        -libm::expm1(-8.0 * a * time) / a
    };
    start / (libm::exp(-8.0 * a * time) + start * grown)
}
