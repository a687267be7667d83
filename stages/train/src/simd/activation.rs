//! Vectorised activation functions.

use pulp::Simd;
use respline_univariate::{Activation, LEAK};

use super::Vector;

impl<S: Simd, const N: usize> Vector<S, N> {
    /// φ and φ′, as [`Activation::at`] gives them.
    #[inline(always)]
    pub fn activate(self, activation: Activation) -> (Self, Self) {
        let (z, zero, one) = (self, self.of(0.0), self.of(1.0));
        match activation {
            Activation::Relu => (zero.max(z), z.above(zero, one, zero)),
            Activation::LeakyRelu => {
                let slope = z.above(zero, one, z.of(LEAK));
                (z * slope, slope)
            }
            Activation::Elu => {
                let below = z.clamp(700.0).exp_m1();
                (z.above(zero, z, below), z.above(zero, one, below + one))
            }
            Activation::Gelu => {
                let (cumulative, density) = z.normal();
                (z * cumulative, z.mul_add(density, cumulative))
            }
            Activation::Sigmoid => {
                let value = one / (one + (-z).clamp(700.0).exp());
                (value, value * (one - value))
            }
            Activation::Tanh => {
                let value = z.tanh();
                (value, (-value).mul_add(value, one))
            }
        }
    }
}
