//! Arithmetic on a CPU's registers.

use std::array::{from_mut, from_ref};
use std::ops::{Add, Div, Mul, Neg, Sub};
use std::slice;

use pulp::bytemuck::{cast, cast_slice, cast_slice_mut};
use pulp::{Arch, Simd, WithSimd};

use super::lanes::Lanes;
use super::real::Real;

/// Runs scalar code with the CPU's fused multiply-add. The closure must be marked `inline(always)`.
pub fn with_fma<T>(arch: Arch, work: impl FnMut() -> T) -> T {
    // pulp's own dispatch of a closure goes through a shim that is not inlined.
    struct Work<F>(F);
    impl<T, F: FnMut() -> T> WithSimd for Work<F> {
        type Output = T;

        #[inline(always)]
        fn with_simd<S: Simd>(mut self, _: S) -> T {
            (self.0)()
        }
    }
    arch.dispatch(Work(work))
}

/// How many registers make up one [`Lanes`].
#[inline(always)]
pub const fn parts<S: Simd, T: Real>() -> usize {
    size_of::<T::Array>() / size_of::<T::Register<S>>()
}

/// `N` registers. More than one hides the latency of a long chain of operations.
#[derive(Clone, Copy)]
pub struct Vector<S: Simd, const N: usize = 1, T: Real = f64> {
    pub(super) simd: S,
    pub(super) registers: [T::Register<S>; N],
}

/// `$result` with each register replaced by `$value`, in which `$i` is its index.
macro_rules! each {
    ($result:expr, $i:ident => $value:expr) => {{
        let mut result = $result;
        for $i in 0..N {
            result.registers[$i] = $value;
        }
        result
    }};
}

impl<S: Simd, const N: usize, T: Real> Vector<S, N, T> {
    #[inline(always)]
    pub fn splat(simd: S, value: T) -> Self {
        let registers = [T::splat(simd, value); N];
        Self { simd, registers }
    }

    #[inline(always)]
    pub fn join(singles: [Vector<S, 1, T>; N]) -> Self {
        each!(Self::splat(singles[0].simd, T::default()), i => singles[i].registers[0])
    }

    /// A constant of the same shape as `self`.
    #[inline(always)]
    pub fn of(self, value: f64) -> Self {
        Self::splat(self.simd, T::near(value))
    }

    #[inline(always)]
    pub fn load_all(simd: S, from: &[Lanes<T>; N], part: usize) -> Self {
        each!(Self::splat(simd, T::default()), i => cast_slice(slice::from_ref(&from[i].0))[part])
    }

    /// Each row of a [block](super::blocks_of).
    #[inline(always)]
    pub fn load_block<const K: usize>(
        simd: S,
        block: &[[Lanes<T>; N]; K],
        part: usize,
    ) -> [Self; K] {
        let mut rows = [Self::splat(simd, T::default()); K];
        for k in 0..K {
            rows[k] = Self::load_all(simd, &block[k], part);
        }
        rows
    }

    #[inline(always)]
    pub fn store_all(self, to: &mut [Lanes<T>; N], part: usize) {
        for (lanes, register) in to.iter_mut().zip(self.registers) {
            cast_slice_mut(slice::from_mut(&mut lanes.0))[part] = register;
        }
    }

    /// `total += self·factor`, one register after another.
    #[inline(always)]
    pub fn accumulate(self, factor: Self, total: &mut Lanes<T>, part: usize) {
        let total = &mut cast_slice_mut(slice::from_mut(&mut total.0))[part];
        for i in 0..N {
            *total = T::fused(self.simd, self.registers[i], factor.registers[i], *total);
        }
    }

    /// `self·b + c` with one rounding.
    #[inline(always)]
    pub fn mul_add(self, b: Self, c: Self) -> Self {
        each!(self, i => T::fused(self.simd, self.registers[i], b.registers[i], c.registers[i]))
    }

    /// `then` where `self > bound`, and `otherwise` elsewhere, NaN included.
    #[inline(always)]
    pub fn above(self, bound: Self, then: Self, otherwise: Self) -> Self {
        each!(self, i => T::above(
            self.simd,
            [self.registers[i], bound.registers[i], then.registers[i], otherwise.registers[i]],
        ))
    }

    /// The larger of the two, or `other` if either is NaN. CPUs' own instructions disagree on that.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        self.above(other, self, other)
    }

    /// The larger of the two in one instruction, for where a NaN ends the run anyway and a zero's sign is of no account.
    #[inline(always)]
    pub fn quick_max(self, other: Self) -> Self {
        each!(self, i => T::larger(self.simd, self.registers[i], other.registers[i]))
    }

    /// `self` limited to ±`bound`. NaN stays NaN.
    #[inline(always)]
    pub fn clamp(self, bound: f64) -> Self {
        let raised = self.of(-bound).max(self);
        raised.above(self.of(bound), self.of(bound), raised)
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        let sign = T::splat(self.simd, T::near(-0.0));
        let signs = each!(self, i => T::and(self.simd, self.registers[i], sign));
        each!(self, i => T::xor(self.simd, self.registers[i], signs.registers[i]))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        each!(self, i => T::root(self.simd, self.registers[i]))
    }

    /// Zero where `self` is [negligible](Real::NEGLIGIBLE).
    #[inline(always)]
    pub fn flush(self) -> Self {
        self.of(T::NEGLIGIBLE).above(self.abs(), self.of(0.0), self)
    }
}

impl<S: Simd, const N: usize> Vector<S, N> {
    /// `self/below`, with one division for all the registers, as a division costs as much as thirty multiplications.
    /// The product of `below`'s registers must be finite.
    #[inline(always)]
    pub fn over(self, below: Self) -> Self {
        let (simd, mut result) = (self.simd, self);
        let mut product = below.registers[0];
        for i in 1..N {
            result.registers[i] = simd.mul_f64s(result.registers[i], product);
            product = simd.mul_f64s(product, below.registers[i]);
        }
        let mut inverse = simd.div_f64s(simd.splat_f64s(1.0), product);
        for i in (0..N).rev() {
            result.registers[i] = simd.mul_f64s(result.registers[i], inverse);
            inverse = simd.mul_f64s(inverse, below.registers[i]);
        }
        result
    }

    /// 2 to the power `self`, which must be a whole number from −1022 to 1023.
    #[inline(always)]
    pub(super) fn exp2_whole(self) -> Self {
        // Adding 2²⁰ puts the biased exponent at bit 32, and pulp can shift 32-bit lanes from there.
        let (simd, placed) = (self.simd, self + self.of(1023.0 + 1_048_576.0));
        if S::F64_LANES == 1 {
            return each!(self, i => cast(cast::<_, u64>(placed.registers[i]) << 20));
        }
        each!(self, i => cast(simd.wrapping_dyn_shl_u32s(cast(placed.registers[i]), simd.splat_u32s(20))))
    }
}

impl<S: Simd, T: Real> Vector<S, 1, T> {
    #[inline(always)]
    pub fn load(simd: S, from: &Lanes<T>, part: usize) -> Self {
        Self::load_all(simd, from_ref(from), part)
    }

    #[inline(always)]
    pub fn store(self, to: &mut Lanes<T>, part: usize) {
        self.store_all(from_mut(to), part);
    }

    #[inline(always)]
    pub fn largest(self) -> T {
        T::largest(self.simd, self.registers[0])
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $instruction:ident),*) => {$(
        impl<S: Simd, const N: usize, T: Real> $trait for Vector<S, N, T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                each!(self, i => T::$instruction(self.simd, self.registers[i], other.registers[i]))
            }
        }
    )*};
}

operators!(Add add plus, Sub sub minus, Mul mul times, Div div over);

impl<S: Simd, const N: usize, T: Real> Neg for Vector<S, N, T> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        let sign = T::splat(self.simd, T::near(-0.0));
        each!(self, i => T::xor(self.simd, self.registers[i], sign))
    }
}
