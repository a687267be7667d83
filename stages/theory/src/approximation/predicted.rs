//! The error of random features, predicted from their kernel's spectrum.

use respline_data::Activation;
use respline_data::sphere::harmonics;

use crate::algebra::increasing_root;
use crate::sphere::{Expansion, NEGLIGIBLE};

/// The kernel has Hₖ eigenvalues ξₖ of degree k.
pub struct Spectrum {
    /// Hₖξₖ.
    powers: Vec<f64>,
    eigenvalues: Vec<f64>,
    /// The power of the degrees beyond the expansion, whose eigenvalues are far below any κ.
    rest: f64,
}

impl Spectrum {
    pub fn new(activation: Activation, d: f64) -> Self {
        let Expansion { c, square, .. } = Expansion::new(activation, d);
        // What is left of an even or odd activation's missing degrees is rounding error, and teaches nothing.
        let power = |c: &f64| if c.abs() > NEGLIGIBLE { c * c } else { 0.0 };
        let powers = Vec::from_iter(c.iter().map(power));
        let degrees = powers.iter().zip(harmonics(d));
        let rest = square - powers.iter().sum::<f64>();
        Self {
            eigenvalues: degrees.map(|(power, count)| power / count).collect(),
            rest: if rest > NEGLIGIBLE { rest } else { 0.0 },
            powers,
        }
    }

    /// Σ fₖ²κ/(ξₖ + κ), with κ such that Σ Hₖξₖ/(ξₖ + κ) is the number of `neurons`.
    pub fn error(&self, f: &[f64], neurons: f64) -> f64 {
        let learnt = |kappa: f64| {
            let degrees = self.powers.iter().zip(&self.eigenvalues);
            self.rest / kappa + degrees.map(|(power, xi)| power / (xi + kappa)).sum::<f64>()
        };
        let kappa = increasing_root(|kappa| neurons - learnt(kappa), f64::MAX);
        let missed = |(k, f): (usize, &f64)| {
            let xi = self.eigenvalues.get(k).unwrap_or(&0.0);
            f * f * (kappa / (xi + kappa))
        };
        f.iter().enumerate().map(missed).sum()
    }
}
