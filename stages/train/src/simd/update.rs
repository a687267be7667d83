//! An optimiser's step on vectors.

use std::convert::Infallible;

use pulp::Simd;

use super::lanes::Lanes;
use super::real::Real;
use super::vector::Vector;
use crate::optimizer::{Update, Values};

impl<S: Simd, const N: usize, T: Real> Vector<S, N, T> {
    /// These parameters after the `update`. `memory` has an entry for each of the rule's slots.
    #[inline(always)]
    pub fn updated(
        self,
        update: &Update,
        gradient: Self,
        memory: &mut [[Lanes<T>; N]],
        part: usize,
    ) -> Self {
        let Ok(value) = update.apply(
            self,
            gradient,
            #[inline(always)]
            |slot, factor, new| {
                let old = Self::load_all(new.simd, &memory[slot], part);
                let value = old.mul_add(new.of(factor), new).flush();
                value.store_all(&mut memory[slot], part);
                Ok(value)
            },
        );
        value
    }
}

impl<S: Simd, const N: usize, T: Real> Values for Vector<S, N, T> {
    type Error = Infallible;

    #[inline(always)]
    fn scaled(self, factor: f64) -> Result<Self, Infallible> {
        Ok(self * self.of(factor))
    }

    #[inline(always)]
    fn scaled_add(self, factor: f64, other: Self) -> Result<Self, Infallible> {
        Ok(self.mul_add(self.of(factor), other))
    }

    #[inline(always)]
    fn squared(self) -> Result<Self, Infallible> {
        Ok(self * self)
    }

    #[inline(always)]
    fn over_root(self, square: Self, factor: f64, offset: f64) -> Result<Self, Infallible> {
        Ok(self / square.sqrt().mul_add(self.of(factor), self.of(offset)))
    }
}
