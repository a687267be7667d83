//! The kernel K(s, t) = E[φ(W·s + B)·φ(W·t + B)] of a shallow network with several inputs.

use std::f64::consts::{PI, TAU};

use anyhow::{Result, bail};
use faer::Mat;
use respline_data::{Activation, Distribution, Init};
use respline_stage::Positive;

/// The arc-cosine kernel of Cho and Saul (2009), for normal weights and biases.
pub struct ArcCosine {
    inputs: usize,
    leak: f64,
    weight_variance: f64,
    bias_variance: f64,
}

impl ArcCosine {
    pub fn new(activation: Activation, init: Init, inputs: usize) -> Result<Self> {
        let (Some(leak), Distribution::Normal(Positive(w)), Distribution::Normal(Positive(b))) =
            (activation.leak(), init.w, init.b)
        else {
            bail!(
                "the data has {inputs} inputs, and with several the kernel is known only for `relu` or `leaky-relu` \
                 and an `init` whose `w` and `b` are both `normal`"
            );
        };
        Ok(Self {
            inputs,
            leak,
            weight_variance: w * w,
            bias_variance: b * b,
        })
    }

    /// A row for each point of `s`, and a column for each of `t`.
    pub fn between(&self, s: &[f64], t: &[f64]) -> Mat<f64> {
        let [s, t] = [s, t].map(|points| Vec::from_iter(points.chunks(self.inputs)));
        Mat::from_fn(s.len(), t.len(), |i, j| self.at(s[i], t[j]))
    }

    /// For normal u and v at the angle θ, E[relu(u)·relu(v)] = σᵤσᵥ(sin θ + (π − θ)cos θ)/2π. Leaky ReLU
    /// mixes that with E[uv].
    fn at(&self, s: &[f64], t: &[f64]) -> f64 {
        let covariance = self.covariance(s, t);
        let size = (self.covariance(s, s) * self.covariance(t, t)).sqrt();
        let cosine = (covariance / size).clamp(-1.0, 1.0);
        let angle = libm::acos(cosine);
        let of_relu = size * (libm::sin(angle) + (PI - angle) * cosine) / TAU;
        self.leak * covariance + (1.0 - self.leak).powi(2) * of_relu
    }

    fn covariance(&self, s: &[f64], t: &[f64]) -> f64 {
        let product: f64 = s.iter().zip(t).map(|(s, t)| s * t).sum();
        self.weight_variance * product + self.bias_variance
    }
}
