//! Vectorised activation functions.

use pulp::Simd;
use pulp::bytemuck::cast_slice_mut;
use respline_data::{Activation, LEAK};

use super::real::Real;
use super::vector::Vector;

impl<S: Simd, const N: usize, T: Real> Vector<S, N, T> {
    /// φ and φ′, where φ′ is `leak` up to zero and 1 above.
    #[inline(always)]
    pub fn leaky_relu(self, leak: f64) -> (Self, Self) {
        let slope = self.above(self.of(0.0), self.of(1.0), self.of(leak));
        (self * slope, slope)
    }
}

impl<S: Simd, const N: usize> Vector<S, N> {
    /// φ and φ′, as [`Activation::at`] gives them.
    #[inline(always)]
    pub fn activate(self, activation: Activation) -> (Self, Self) {
        let (z, zero, one) = (self, self.of(0.0), self.of(1.0));
        let value = match activation {
            Activation::Relu => return (zero.max(z), z.above(zero, one, zero)),
            Activation::LeakyRelu => return z.leaky_relu(LEAK),
            Activation::Gelu => {
                let (cumulative, density) = z.normal();
                return (z * cumulative, z.mul_add(density, cumulative));
            }
            Activation::Elu => z.above(zero, z, z.clamp(40.0).exp_m1()),
            Activation::Sigmoid => z.logistic(),
            Activation::Tanh => z.tanh(),
            _ => return z.activate_each_lane(activation),
        };
        (value, value.slope_from_value(activation).unwrap_or(zero))
    }

    /// For the activations that have no vectorised form.
    #[inline(always)]
    fn activate_each_lane(self, activation: Activation) -> (Self, Self) {
        let mut value = self;
        let mut slope = self;
        let values: &mut [f64] = cast_slice_mut(&mut value.registers);
        let slopes: &mut [f64] = cast_slice_mut(&mut slope.registers);
        for (value, slope) in values.iter_mut().zip(slopes) {
            (*value, *slope) = activation.at(*value);
        }
        (value, slope)
    }

    /// φ′ where φ is `self`, for the smooth activations that allow it.
    #[inline(always)]
    pub fn slope_from_value(self, activation: Activation) -> Option<Self> {
        let one = self.of(1.0);
        match activation {
            Activation::Elu => Some(self.above(self.of(0.0), one, self + one)),
            Activation::Sigmoid => Some((-self).mul_add(self, self)),
            Activation::Tanh => Some((-self).mul_add(self, one)),
            _ => None,
        }
    }
}
