//! Activation functions, one value at a time.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    #[inline]
    pub fn at(self, z: f64) -> (f64, f64) {
        match self {
            Self::Relu | Self::LeakyRelu | Self::Elu if z > 0.0 => (z, 1.0),
            Self::Relu => (0.0, 0.0),
            Self::LeakyRelu => (LEAK * z, LEAK),
            Self::Elu => (libm::expm1(z), libm::exp(z)),
            Self::Gelu => {
                let cumulative = 0.5 * libm::erfc(-z * FRAC_1_SQRT_2);
                (
                    z * cumulative,
                    cumulative + z * libm::exp(-0.5 * z * z) / TAU.sqrt(),
                )
            }
            Self::Sigmoid => {
                let value = 1.0 / (1.0 + libm::exp(-z));
                (value, value * (1.0 - value))
            }
            Self::Tanh => {
                let value = libm::tanh(z);
                (value, 1.0 - value * value)
            }
        }
    }
}
