//! Vectorised elementary functions, good to 1e-14.

use std::f64::consts::{LN_2, LOG2_E};

use pulp::Simd;

use super::vector::Vector;

/// ln 2 − `LN_2`.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
/// 1/√(2π).
const DENSITY_AT_ZERO: f64 = 0.398_942_280_401_432_7;
/// Adding and removing 1.5·2⁵² rounds to a whole number.
const ROUNDING_SHIFT: f64 = 6_755_399_441_055_744.0;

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

/// An exponential as power·(even + odd)/(even − odd). Each function below needs a division anyway, and folds this one
/// into it, so the rational form costs half of what a polynomial would.
struct Ratio<V> {
    power: V,
    even: V,
    odd: V,
}

impl<S: Simd, const N: usize> Vector<S, N> {
    /// exp(self) − 1, accurate near zero too, for |self| ≤ 700 with one register, and 160 with four.
    #[inline(always)]
    pub fn exp_m1(self) -> Self {
        let Ratio { power, even, odd } = self.exp_times(1.0, true);
        (power - self.of(1.0))
            .mul_add(even, power.mul_add(odd, odd))
            .over(even - odd)
    }

    /// 1/(1 + exp(−self)). Below −160 it stays at 3e-70.
    #[inline(always)]
    pub fn logistic(self) -> Self {
        let Ratio { power, even, odd } = self.clamp(160.0).exp_times(1.0, false);
        let above = power * (even + odd);
        above.over(above + (even - odd))
    }

    #[inline(always)]
    pub fn tanh(self) -> Self {
        let Ratio { power, even, odd } = self.clamp(20.0).exp_times(2.0, false);
        let (less, more) = (power - self.of(1.0), power + self.of(1.0));
        less.mul_add(even, more * odd)
            .over(more.mul_add(even, less * odd))
    }

    /// The standard normal distribution function and density, which share one exponential and one division.
    #[inline(always)]
    pub fn normal(self) -> (Self, Self) {
        let x = self.abs();
        let x = x.above(self.of(37.0), self.of(37.0), x);
        let Ratio { power, even, odd } = (x * x).exp_times(-0.5, false);
        let (below, shifted) = (even - odd, x.mul_add(self.of(0.25), self.of(1.0)));
        let inverse = self.of(1.0).over(below * shifted);
        let bell = power * (even + odd) * (shifted * inverse);
        let tail = bell
            * below
                .mul_add(inverse, self.of(-0.625))
                .polynomial(&NORMAL_TAIL);
        (
            self.above(self.of(0.0), self.of(1.0) - tail, tail),
            bell * self.of(DENSITY_AT_ZERO),
        )
    }

    /// exp(c·self), for c a signed power of two. It is 2ᵏ·exp(r) with |r| ≤ ½ ln 2, and exp(r) has the [5/5] Padé
    /// approximant, whose error is below 1e-15. Unless `far`, the relative error also grows by 2e-17 with each k.
    #[inline(always)]
    fn exp_times(self, c: f64, far: bool) -> Ratio<Self> {
        let shift = self.of(ROUNDING_SHIFT);
        let k = self.mul_add(self.of(c * LOG2_E), shift) - shift;
        let h = k.mul_add(self.of(-LN_2 / c), self);
        let h = if far {
            k.mul_add(self.of(-LN_2_REST / c), h)
        } else {
            h
        };
        let (square, c2) = (h * h, c * c);
        Ratio {
            power: k.exp2_whole(),
            even: square.polynomial(&[c2 * c2 / 1008.0, c2 / 9.0, 1.0]),
            odd: h * square.polynomial(&[c * c2 * c2 / 30_240.0, c * c2 / 72.0, c / 2.0]),
        }
    }

    /// Horner's rule. The `N` registers are independent chains, which keep the CPU busy.
    #[inline(always)]
    fn polynomial<const TERMS: usize>(self, coefficients: &[f64; TERMS]) -> Self {
        let mut sum = self.of(coefficients[0]);
        for &coefficient in &coefficients[1..] {
            sum = sum.mul_add(self, self.of(coefficient));
        }
        sum
    }
}
