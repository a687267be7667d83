//! The activations of `train`, and two that have a part of every degree.

use respline_univariate::Activation as Trainable;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    /// σ(u) and σ′(u).
    pub fn at(self, u: f64) -> (f64, f64) {
        match self {
            Self::Relu => Trainable::Relu.at(u),
            Self::LeakyRelu => Trainable::LeakyRelu.at(u),
            Self::Elu => Trainable::Elu.at(u),
            Self::Gelu => Trainable::Gelu.at(u),
            Self::Sigmoid => Trainable::Sigmoid.at(u),
            Self::Tanh => Trainable::Tanh.at(u),
            Self::ShiftedRelu => Trainable::Relu.at(u - SHIFT),
            Self::ExpQuarter => {
                let value = libm::exp(0.25 * u);
                (value, 0.25 * value)
            }
        }
    }

    /// It is smooth on both sides of this point.
    pub fn kink(self) -> f64 {
        if self == Self::ShiftedRelu {
            SHIFT
        } else {
            0.0
        }
    }
}
