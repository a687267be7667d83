//! Activation functions.

use pulp::Simd;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::simd::Vector;

/// Leaky ReLU's slope below zero.
pub const LEAK: f64 = 0.2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Activation {
    #[default]
    Relu,
    LeakyRelu,
    Elu,
    Gelu,
    Sigmoid,
    Tanh,
}

impl Activation {
    /// The slope below zero, if the function is two straight lines.
    pub fn leak(self) -> Option<f64> {
        match self {
            Self::Relu => Some(0.0),
            Self::LeakyRelu => Some(LEAK),
            _ => None,
        }
    }

    /// φ(z) and φ′(z). At a kink the slope is the left one, as in PyTorch.
    #[inline(always)]
    pub fn apply<S: Simd, const N: usize>(self, z: Vector<S, N>) -> (Vector<S, N>, Vector<S, N>) {
        let (zero, one) = (z.of(0.0), z.of(1.0));
        match self {
            Self::Relu => (zero.max(z), z.above(zero, one, zero)),
            Self::LeakyRelu => {
                let slope = z.above(zero, one, z.of(LEAK));
                (z * slope, slope)
            }
            Self::Elu => {
                let below = z.clamp(700.0).exp_m1();
                (z.above(zero, z, below), z.above(zero, one, below + one))
            }
            Self::Gelu => {
                let (cumulative, density) = z.normal();
                (z * cumulative, z.mul_add(density, cumulative))
            }
            Self::Sigmoid => {
                let value = one / (one + (-z).clamp(700.0).exp());
                (value, value * (one - value))
            }
            Self::Tanh => {
                let value = z.tanh();
                (value, (-value).mul_add(value, one))
            }
        }
    }
}
