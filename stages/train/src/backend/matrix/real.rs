//! The two precisions, and an optimiser's step on arrays of either.

use std::convert::Infallible;
use std::ops::{AddAssign, Div, MulAssign};

use borsh::{BorshDeserialize, BorshSerialize};
use pulp::Simd;
use pulp::bytemuck::Pod;

use crate::optimizer::{Update, Values};

/// Parameters that are stepped together.
pub const BLOCK: usize = 32;

pub trait Real:
    Pod
    + Default
    + PartialOrd
    + Send
    + Sync
    + BorshSerialize
    + BorshDeserialize
    + AddAssign
    + MulAssign
    + Div<Output = Self>
{
    type Register<S: Simd>: Pod;

    /// A decaying value is set to zero below this, before it becomes a slow subnormal number.
    const NEGLIGIBLE: Self;

    fn near(value: f64) -> Self;
    fn widened(self) -> f64;
    fn fused(self, factor: Self, term: Self) -> Self;
    fn root(self) -> Self;
    fn size(self) -> Self;
    /// `self·factors + terms` in every lane, with one rounding.
    fn fused_with_all<S: Simd>(
        self,
        simd: S,
        factors: Self::Register<S>,
        terms: Self::Register<S>,
    ) -> Self::Register<S>;
}

macro_rules! real {
    ($type:ty, $negligible:expr, $register:ident, $splat:ident, $mul_add:ident) => {
        impl Real for $type {
            type Register<S: Simd> = S::$register;

            const NEGLIGIBLE: Self = $negligible;

            #[inline(always)]
            fn near(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn widened(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn fused(self, factor: Self, term: Self) -> Self {
                self.mul_add(factor, term)
            }

            #[inline(always)]
            fn root(self) -> Self {
                self.sqrt()
            }

            #[inline(always)]
            fn size(self) -> Self {
                self.abs()
            }

            #[inline(always)]
            fn fused_with_all<S: Simd>(
                self,
                simd: S,
                factors: S::$register,
                terms: S::$register,
            ) -> S::$register {
                simd.$mul_add(simd.$splat(self), factors, terms)
            }
        }
    };
}

real!(f32, 1e-30, f32s, splat_f32s, mul_add_f32s);
real!(f64, 1e-150, f64s, splat_f64s, mul_add_f64s);

/// Steps the `values`. `memory` has a block for each of the rule's slots, for one block of values
/// after another.
#[inline(always)]
pub fn descend<T: Real>(update: &Update, values: &mut [T], gradients: &[T], memory: &mut [T]) {
    let slots = update.rule.slots();
    let memory = memory.as_chunks_mut::<BLOCK>().0;
    let blocks = values.as_chunks_mut::<BLOCK>().0.iter_mut();
    for (index, (values, gradients)) in blocks.zip(gradients.as_chunks().0).enumerate() {
        let Ok(stepped) = update.apply(
            *values,
            *gradients,
            #[inline(always)]
            |slot, factor, new| {
                let slot = &mut memory[index * slots + slot];
                let sums = slot.scaled_add(factor, new)?;
                for i in 0..BLOCK {
                    let is_negligible = sums[i].size() < T::NEGLIGIBLE;
                    slot[i] = if is_negligible { T::default() } else { sums[i] };
                }
                Ok(*slot)
            },
        );
        *values = stepped;
    }
}

impl<T: Real> Values for [T; BLOCK] {
    type Error = Infallible;

    #[inline(always)]
    fn scaled(mut self, factor: f64) -> Result<Self, Infallible> {
        for value in &mut self {
            *value *= T::near(factor);
        }
        Ok(self)
    }

    #[inline(always)]
    fn scaled_add(mut self, factor: f64, other: Self) -> Result<Self, Infallible> {
        for (value, other) in self.iter_mut().zip(&other) {
            *value = value.fused(T::near(factor), *other);
        }
        Ok(self)
    }

    #[inline(always)]
    fn squared(mut self) -> Result<Self, Infallible> {
        for value in &mut self {
            *value *= *value;
        }
        Ok(self)
    }

    #[inline(always)]
    fn over_root(mut self, square: Self, factor: f64, offset: f64) -> Result<Self, Infallible> {
        for (value, square) in self.iter_mut().zip(&square) {
            *value = *value / square.root().fused(T::near(factor), T::near(offset));
        }
        Ok(self)
    }
}
