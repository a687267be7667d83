//! Losses, as means over the points.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Loss {
    #[default]
    Mse,
    Mae,
    Huber,
}

impl Loss {
    /// Returns L and writes ∂L/∂f(xⱼ) to `gradient`. Only Huber's loss uses `delta`.
    pub fn evaluate(self, delta: f64, f: &[f64], y: &[f64], gradient: &mut [f64]) -> f64 {
        match self {
            Self::Mse => mean(f, y, gradient, |e| (e * e, 2.0 * e)),
            Self::Mae => mean(f, y, gradient, |e| {
                (e.abs(), if e == 0.0 { 0.0 } else { e.signum() })
            }),
            Self::Huber => mean(f, y, gradient, |e| {
                let clipped = e.clamp(-delta, delta);
                (clipped * (e - 0.5 * clipped), clipped)
            }),
        }
    }
}

fn mean(f: &[f64], y: &[f64], gradient: &mut [f64], pointwise: impl Fn(f64) -> (f64, f64)) -> f64 {
    let weight = 1.0 / y.len() as f64;
    let mut sum = 0.0;
    for ((f, y), gradient) in f.iter().zip(y).zip(gradient) {
        let (loss, slope) = pointwise(f - y);
        sum += loss;
        *gradient = slope * weight;
    }
    sum * weight
}
