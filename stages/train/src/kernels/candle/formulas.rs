//! Activations, losses and the optimisers' arithmetic, on tensors.
//!
//! Several are built from simple operations, because candle's own have other gradients than
//! PyTorch's at a kink, or are good to only single precision.

use std::f64::consts::FRAC_1_SQRT_2;

use candle_core::{DType, Error, Result, Tensor};
use candle_nn::ops::{log_softmax, sigmoid};
use respline_data::{Activation, LEAK};

use crate::loss::{Loss, Objective};
use crate::network::NORM_EPSILON;
use crate::optimizer::Values;

pub fn activate(activation: Activation, z: &Tensor) -> Result<Tensor> {
    match activation {
        Activation::Relu => z * is_positive(z)?,
        Activation::LeakyRelu => z * is_positive(z)?.affine(1.0 - LEAK, LEAK)?,
        Activation::Elu => {
            let above = (z * is_positive(z)?)?;
            &above + ((z - &above)?.exp()? - 1.0)?
        }
        Activation::Gelu => z * (z * FRAC_1_SQRT_2)?.erf()?.affine(0.5, 0.5)?,
        Activation::Sigmoid => sigmoid(z),
        Activation::Tanh => z.tanh(),
        _ => activate_on_host(activation, z),
    }
}

/// For an activation with no formula above: its tangent at `z`, which has its value and its slope.
fn activate_on_host(activation: Activation, z: &Tensor) -> Result<Tensor> {
    let numbers = z.flatten_all()?.to_dtype(DType::F64)?.to_vec1()?;
    let (values, slopes): (Vec<_>, Vec<_>) = numbers.into_iter().map(|z| activation.at(z)).unzip();
    let like_z = |numbers| Tensor::from_vec(numbers, z.shape(), z.device())?.to_dtype(z.dtype());
    ((z - z.detach())? * like_z(slopes)?)? + like_z(values)?
}

/// 1 or 0, and a constant to autograd.
fn is_positive(z: &Tensor) -> Result<Tensor> {
    z.detach().gt(0.0)?.to_dtype(z.dtype())
}

/// Each row with a mean of 0 and a variance of 1.
pub fn normalise(z: &Tensor) -> Result<Tensor> {
    let centred = z.broadcast_sub(&z.mean_keepdim(1)?)?;
    let variance = centred.sqr()?.mean_keepdim(1)?;
    centred.broadcast_div(&(variance + NORM_EPSILON)?.sqrt()?)
}

/// The sum of the loss's terms.
pub fn loss_sum(objective: Objective, f: &Tensor, y: &Tensor) -> Result<Tensor> {
    let terms = match objective.loss {
        Loss::Mse => (f - y)?.sqr()?,
        Loss::Mae => {
            let error = (f - y)?;
            (&error * error.detach().sign()?)?
        }
        Loss::Huber => {
            let error = (f - y)?;
            let clipped = error.detach().clamp(-objective.delta, objective.delta)?;
            ((error - (&clipped * 0.5)?)? * clipped)?
        }
        // The right class has the logit yf, against 0 for the other.
        Loss::CrossEntropy if objective.outputs == 1 => {
            let logits = Tensor::cat(&[(f * y)?, f.zeros_like()?], 1)?;
            log_softmax(&logits, 1)?.narrow(1, 0, 1)?.neg()?
        }
        Loss::CrossEntropy => (log_softmax(f, 1)? * y)?.neg()?,
    };
    terms.sum_all()
}

impl Values for Tensor {
    type Error = Error;

    fn scaled(self, factor: f64) -> Result<Self> {
        self * factor
    }

    fn scaled_add(self, factor: f64, other: Self) -> Result<Self> {
        (self * factor)? + other
    }

    fn squared(self) -> Result<Self> {
        self.sqr()
    }

    fn over_root(self, square: Self, factor: f64, offset: f64) -> Result<Self> {
        self / square.sqrt()?.affine(factor, offset)?
    }
}
