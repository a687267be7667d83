//! The distributions of a network's starting weights.

use std::f64::consts::TAU;

use respline_stage::Positive;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Independent distributions for each hidden unit's weight and bias.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Init {
    /// For weights: `{uniform: a}` is U(−a, a), and `{normal: σ}` is N(0, σ²).
    pub w: Distribution,
    /// The same for biases.
    pub b: Distribution,
    /// The same for the output weights, before they are divided by √n. By default `{uniform: 1}`, and 0 is allowed.
    /// Only `train` reads it.
    pub a: Option<OutputInit>,
}

/// Like a [`Distribution`], but it may be all at zero.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OutputInit {
    Uniform(f64),
    Normal(f64),
}

/// A distribution that is symmetric about zero.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Distribution {
    /// U(−a, a), given a.
    Uniform(Positive),
    /// N(0, σ²), given σ.
    Normal(Positive),
}

impl Default for Init {
    fn default() -> Self {
        Self {
            w: Distribution::Uniform(Positive(1.0)),
            b: Distribution::Uniform(Positive(2.0)),
            a: None,
        }
    }
}

impl Init {
    /// Of each output weight of a network with `width` units.
    pub fn output(&self, width: usize) -> Distribution {
        let narrowed = |scale: f64| Positive(scale / (width as f64).sqrt());
        match self.a.unwrap_or(OutputInit::Uniform(1.0)) {
            OutputInit::Uniform(scale) => Distribution::Uniform(narrowed(scale)),
            OutputInit::Normal(scale) => Distribution::Normal(narrowed(scale)),
        }
    }

    /// ζ(x) = ∫ |W|³ p(W, −Wx) dW (Jin and Montúfar 2023, Theorem 1). Curvature at x is penalised by 1/ζ(x).
    pub fn zeta(&self, x: f64) -> f64 {
        // Each density is c·exp(−k·t²) on |t| ≤ m, so their product along B = −Wx has that form too.
        let (cw, kw, mw) = self.w.shape();
        let (cb, kb, mb) = self.b.shape();
        let (k, m) = (kw + kb * x * x, mw.min(mb / x.abs()));
        let u = k * m * m;
        // ∫₀ᵐ t³·exp(−k·t²) dt, by its series where the closed form would cancel.
        let integral = if u < 0.5 {
            let terms = (0..20).scan(1.0, |power: &mut f64, i| {
                let term = *power / f64::from(2 * i + 4);
                *power *= -u / f64::from(i + 1);
                Some(term)
            });
            (m * m) * (m * m) * terms.sum::<f64>()
        } else if u < 700.0 {
            (1.0 - (1.0 + u) * libm::exp(-u)) / (2.0 * k * k)
        } else {
            1.0 / (2.0 * k * k)
        };
        2.0 * cw * cb * integral
    }

    /// Where ζ has a corner or a peak.
    pub fn landmarks(&self) -> [f64; 3] {
        let ratio = self.b.scale() / self.w.scale();
        [-ratio, 0.0, ratio]
    }

    pub fn label(&self) -> String {
        format!("{{w: {}, b: {}}}", self.w.label(), self.b.label())
    }
}

impl Distribution {
    fn scale(self) -> f64 {
        let (Self::Uniform(Positive(scale)) | Self::Normal(Positive(scale))) = self;
        scale
    }

    pub(crate) fn density(self, t: f64) -> f64 {
        let (c, k, _) = self.shape();
        c * libm::exp(-k * t * t)
    }

    /// Where its mass ends, and how many panels of a quadrature its own shape needs.
    pub(crate) fn extent(self) -> (f64, f64) {
        match self {
            Self::Uniform(Positive(a)) => (a, 1.0),
            Self::Normal(Positive(sigma)) => (8.0 * sigma, 8.0),
        }
    }

    fn shape(self) -> (f64, f64, f64) {
        match self {
            Self::Uniform(Positive(a)) => (0.5 / a, 0.0, a),
            Self::Normal(Positive(sigma)) => (
                1.0 / (sigma * TAU.sqrt()),
                0.5 / (sigma * sigma),
                f64::INFINITY,
            ),
        }
    }

    fn label(self) -> String {
        match self {
            Self::Uniform(Positive(a)) => format!("{{uniform: {a}}}"),
            Self::Normal(Positive(sigma)) => format!("{{normal: {sigma}}}"),
        }
    }
}
