//! The law of one coordinate u of a point on the sphere of radius √d, and expansions in its orthonormal polynomials.

use std::sync::LazyLock;

use respline_data::sphere::orthonormal;
use respline_data::{Activation, legendre};

/// A smaller coefficient is rounding error.
pub const NEGLIGIBLE: f64 = 1e-13;
/// The highest degree of an expansion.
pub const DEGREE: usize = 40;
/// Beyond this |u|, no polynomial up to that degree has any weight.
const REACH: f64 = 20.0;
/// For each smooth piece.
static LEGENDRE: LazyLock<Vec<(f64, f64)>> = LazyLock::new(|| legendre(200));

/// A quadrature rule for u.
pub struct Marginal {
    pub d: f64,
    /// Each u with its probability.
    pub nodes: Vec<(f64, f64)>,
}

impl Marginal {
    /// For functions that are smooth between the `kinks`. An infinite `d` gives the standard normal law.
    pub fn new(d: f64, kinks: &[f64]) -> Self {
        // With u = √d·sin φ, the density of φ is proportional to cos φ to the power d − 2, which is smooth at the poles.
        let (radius, gaussian) = (d.sqrt(), d.is_infinite());
        let reach = radius.min(REACH);
        let inside = kinks.iter().copied().filter(|u| u.abs() < reach);
        let mut ends = Vec::from_iter(inside.chain([-reach, reach]));
        ends.sort_by(f64::total_cmp);
        ends.dedup();
        let mut nodes = Vec::new();
        for ends in ends.windows(2) {
            let [a, b] =
                [ends[0], ends[1]].map(|u| if gaussian { u } else { libm::asin(u / radius) });
            for (x, weight) in LEGENDRE.iter() {
                let at = 0.5 * (a + b + (b - a) * x);
                let sine = libm::sin(at);
                let (u, log_density) = match gaussian {
                    true => (at, -0.5 * at * at),
                    false => (radius * sine, 0.5 * (d - 2.0) * libm::log1p(-sine * sine)),
                };
                nodes.push((u, weight * (b - a) * libm::exp(log_density)));
            }
        }
        let total: f64 = nodes.iter().map(|(_, weight)| weight).sum();
        nodes.iter_mut().for_each(|(_, weight)| *weight /= total);
        Self { d, nodes }
    }

    pub fn mean(&self, function: impl Fn(f64) -> f64) -> f64 {
        self.nodes
            .iter()
            .map(|&(u, weight)| weight * function(u))
            .sum()
    }

    /// E[f(u)qₖ(u)] up to [`DEGREE`], without the last ones if they are rounding error.
    pub fn expand(&self, function: impl Fn(f64) -> f64) -> Vec<f64> {
        let mut coefficients = vec![0.0; DEGREE + 1];
        for &(u, weight) in &self.nodes {
            let weighted = weight * function(u);
            for (sum, q) in coefficients.iter_mut().zip(orthonormal(self.d, u)) {
                *sum += weighted * q;
            }
        }
        let last = coefficients.iter().rposition(|c| c.abs() > NEGLIGIBLE);
        coefficients.truncate(1 + last.unwrap_or(0));
        coefficients
    }
}

/// An activation on the sphere.
pub struct Expansion {
    pub law: Marginal,
    /// cₖ = E[σ(u)qₖ(u)].
    pub c: Vec<f64>,
    /// Eσ².
    pub square: f64,
}

impl Expansion {
    pub fn new(activation: Activation, d: f64) -> Self {
        let law = Marginal::new(d, &[activation.kink()]);
        Self {
            c: law.expand(|u| activation.at(u).0),
            square: law.mean(|u| activation.at(u).0.powi(2)),
            law,
        }
    }
}
