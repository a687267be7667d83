//! Vectorised elementary functions, good to 1e-14.

use std::f64::consts::{LN_2, LOG2_E};

use pulp::Simd;

use super::Vector;

/// ln 2 − `LN_2`.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;

/// 1/12!, 1/11!, …, 1/2!.
const INVERSE_FACTORIALS: [f64; 11] = {
    let mut terms = [0.5; 11];
    let mut i = 10;
    while i > 0 {
        terms[i - 1] = terms[i] / (13 - i) as f64;
        i -= 1;
    }
    terms
};

/// Φ(−x)·exp(x²/2) on 0 ≤ x ≤ 9 as a polynomial in 4/(x + 4) − 5/8, highest power first.
/// Interpolated at Chebyshev nodes with mpmath's `chebyfit`; the relative error is under 7e-15.
const NORMAL_TAIL: [f64; 17] = [
    0.003_749_666_594_150_123_2,
    -0.004_967_816_033_456_616,
    -0.004_188_343_046_381_926,
    0.011_905_699_066_435_444,
    0.001_416_326_782_412_876_8,
    -0.022_666_060_409_375_872,
    0.003_818_544_453_751_967,
    0.045_963_811_404_993_955,
    -0.005_872_940_444_055_312,
    -0.110_822_952_123_040_01,
    -0.054_885_825_103_175_16,
    0.264_959_076_258_403_15,
    0.664_994_873_313_649_7,
    0.863_535_510_885_709,
    0.764_305_922_222_676_5,
    0.496_258_395_508_488_4,
    0.146_033_144_360_440_38,
];

impl<S: Simd, const N: usize> Vector<S, N> {
    /// For |self| ≤ 700.
    #[inline(always)]
    pub fn exp(self) -> Self {
        let (scale, rest) = self.split_exp();
        scale.mul_add(rest, scale)
    }

    /// exp(self) − 1, accurate near zero too, for |self| ≤ 700.
    #[inline(always)]
    pub fn exp_m1(self) -> Self {
        let (scale, rest) = self.split_exp();
        scale.mul_add(rest, scale - self.of(1.0))
    }

    #[inline(always)]
    pub fn tanh(self) -> Self {
        let e = (self + self).clamp(40.0).exp_m1();
        e / (e + self.of(2.0))
    }

    /// The standard normal distribution function and density, which share one exponential.
    #[inline(always)]
    pub fn normal(self) -> (Self, Self) {
        let x = self.abs().clamp(37.0);
        let bell = (x * x * self.of(-0.5)).exp();
        let tail = bell * (self.of(4.0) / (x + self.of(4.0)) - self.of(0.625)).polynomial(&NORMAL_TAIL);
        (self.above(self.of(0.0), self.of(1.0) - tail, tail), bell * self.of(0.398_942_280_401_432_7))
    }

    /// 2ᵏ and exp(r) − 1, where self = k·ln 2 + r and |r| ≤ ½ ln 2.
    #[inline(always)]
    fn split_exp(self) -> (Self, Self) {
        // Adding and removing 1.5·2⁵² rounds to a whole number.
        let shift = self.of(6_755_399_441_055_744.0);
        let k = self.mul_add(self.of(LOG2_E), shift) - shift;
        let r = k.mul_add(self.of(-LN_2_REST), k.mul_add(self.of(-LN_2), self));
        (k.exp2_whole(), (r * r).mul_add(r.polynomial(&INVERSE_FACTORIALS), r))
    }

    /// Horner's rule in x⁴ on four interleaved polynomials. One long chain would leave the CPU waiting.
    #[inline(always)]
    fn polynomial<const TERMS: usize>(self, coefficients: &[f64; TERMS]) -> Self {
        let square = self * self;
        let fourth = square * square;
        let mut sums = [self; 4];
        for (i, &coefficient) in coefficients.iter().enumerate() {
            let sum = &mut sums[(TERMS - 1 - i) % 4];
            *sum = if i < 4 { self.of(coefficient) } else { sum.mul_add(fourth, self.of(coefficient)) };
        }
        sums[3].mul_add(self, sums[2]).mul_add(square, sums[1].mul_add(self, sums[0]))
    }
}
