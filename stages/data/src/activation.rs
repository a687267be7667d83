//! Activation functions, one value at a time.
//!
//! Every stage and every backend takes an activation that is added here. The trainer has faster
//! forms of the common ones, and uses [`Activation::at`] for the others.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Leaky ReLU's slope below zero.
pub const LEAK: f64 = 0.2;
/// Where the shifted ReLU turns.
const SHIFT: f64 = 0.5;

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
    ShiftedRelu,
    ExpQuarter,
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

    /// Whether its slope has no jump.
    pub fn is_smooth(self) -> bool {
        !matches!(self, Self::Relu | Self::LeakyRelu | Self::ShiftedRelu)
    }

    /// It has every derivative on both sides of this point.
    pub fn kink(self) -> f64 {
        match self {
            Self::ShiftedRelu => SHIFT,
            _ => 0.0,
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
            Self::ShiftedRelu if z > SHIFT => (z - SHIFT, 1.0),
            Self::ShiftedRelu => (0.0, 0.0),
            Self::ExpQuarter => {
                let value = libm::exp(0.25 * z);
                (value, 0.25 * value)
            }
        }
    }
}
