//! The risk of random features as d → ∞ with N/d → ψ₁ and n/d → ψ₂ (Mei and Montanari 2019).
//!
//! Their polynomials in χ cancel badly near ψ₁ = ψ₂, so these are the same ratios in t = −χ with only positive terms.

use respline_data::Activation;

use crate::algebra::increasing_root;
use crate::sphere::Marginal;

/// For the search for the best λ, in powers of ten.
const LARGEST_EXPONENT: f64 = 12.0;
const SCAN_STEP: f64 = 0.5;
const TRISECTIONS: u32 = 45;
/// Risks that differ by this share are the same.
const ROUNDING: f64 = 1e-13;

/// An activation and a target.
pub struct Model {
    /// μ*² = Eσ² − μ₀² − μ₁², where μ₀ = Eσ(G) and μ₁ = E[Gσ(G)] for a standard normal G.
    pub mu_star_sq: f64,
    /// ζ² = μ₁²/μ*².
    pub z: f64,
    /// F₁², F*² and τ²: the squared norms of the target's linear and nonlinear parts, and the noise's variance.
    signal: f64,
    nonlinear: f64,
    noise: f64,
}

pub struct Limit {
    pub bias: f64,
    pub variance: f64,
    pub test_error: f64,
    pub train_error: f64,
    /// |a|².
    pub norm_sq: f64,
    pub chi: f64,
}

impl Model {
    pub fn new(activation: Activation, signal: f64, nonlinear: f64, noise: f64) -> Self {
        let law = Marginal::new(f64::INFINITY, &[activation.kink()]);
        let sigma = |u| activation.at(u).0;
        let (mu0, mu1) = (law.mean(sigma), law.mean(|u| u * sigma(u)));
        let mu_star_sq = law.mean(|u| (sigma(u) - mu0 - mu1 * u).powi(2));
        Self {
            mu_star_sq,
            z: mu1 * mu1 / mu_star_sq,
            signal,
            nonlinear,
            noise,
        }
    }

    /// `psi1` may be infinite. With ψ₁ = ψ₂ and λ = 0, the risk is infinite.
    pub fn at(&self, psi1: f64, psi2: f64, lambda: f64) -> Limit {
        let z = self.z;
        let ridge = lambda / self.mu_star_sq;
        let m = psi1.min(psi2);
        let gap = (psi1 - psi2).abs();
        let g = |t: f64| z * t / (1.0 + z * t);
        let p = |t: f64| match psi2 * ridge * t {
            wide if psi1.is_infinite() || wide == 0.0 => wide,
            wide => 2.0 * psi1 * wide / (gap + (gap * gap + 4.0 * psi1 * wide).sqrt()),
        };
        let t = increasing_root(|t| t + g(t) + p(t) - m, m);
        let (q, g, p) = (1.0 + z * t, g(t), p(t));
        let (s, h, p1, p2) = (t + g, t + g / q, p + (psi1 - m), p + (psi2 - m));
        let e = self.noise + self.nonlinear;
        let (bias, variance, norm) = if psi1.is_infinite() {
            (psi2 / (q * q * (p2 + h)), g * g / (p2 + h), 0.0)
        } else {
            let denominator = p1 * p2 + (p1 + p2) * h;
            (
                psi2 * (psi1 + z * t * t) / (q * q * denominator),
                (s * h + p1 * g * g) / denominator,
                times(
                    t * (self.signal * (h + p2 * g) / q + e * h),
                    1.0 / denominator,
                ),
            )
        };
        let test_error = times(self.signal, bias) + times(e, variance) + self.nonlinear;
        let train_error = times((p2 / psi2).powi(2), test_error + self.noise);
        Limit {
            bias,
            variance,
            test_error,
            train_error,
            norm_sq: norm / self.mu_star_sq,
            chi: -t,
        }
    }

    /// The λ of least test error, from 0 to 10¹².
    pub fn best_lambda(&self, psi1: f64, psi2: f64) -> f64 {
        let risk = |exponent: f64| self.at(psi1, psi2, libm::exp10(exponent)).test_error;
        // A scan finds the valley, and trisection its floor.
        let steps = (LARGEST_EXPONENT / SCAN_STEP) as i32;
        let exponents = (-steps..=steps).map(|step| SCAN_STEP * f64::from(step));
        let scan = exponents.map(|exponent| (risk(exponent), exponent));
        let least = scan.min_by(|a, b| a.0.total_cmp(&b.0));
        let nearest = least.map_or(0.0, |(_, exponent)| exponent);
        let mut low = nearest - SCAN_STEP;
        let mut high = (nearest + SCAN_STEP).min(LARGEST_EXPONENT);
        for _ in 0..TRISECTIONS {
            let third = (high - low) / 3.0;
            if risk(low + third) < risk(high - third) {
                high -= third
            } else {
                low += third
            }
        }
        let ridgeless = self.at(psi1, psi2, 0.0).test_error;
        if ridgeless <= risk(low) * (1.0 + ROUNDING) {
            0.0
        } else {
            libm::exp10(low)
        }
    }
}

/// None of an infinite quantity is zero.
fn times(weight: f64, value: f64) -> f64 {
    if weight == 0.0 { 0.0 } else { weight * value }
}
