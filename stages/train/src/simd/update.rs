//! An optimiser's step on vectors.

use std::convert::Infallible;

use pulp::{Simd, WithSimd};

use super::lanes::Lanes;
use super::real::Real;
use super::vector::{Vector, parts};
use crate::optimizer::{Update, Values};

/// The optimiser's step on some parameters.
pub struct Descend<'p, T: Real> {
    pub update: Update,
    pub values: &'p mut [Lanes<T>],
    pub gradient: &'p [Lanes<T>],
    /// For each of the `values` and each slot.
    pub memory: &'p mut [[Lanes<T>; 1]],
}

impl<T: Real> WithSimd for Descend<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let update = self.update;
        for (index, (values, gradient)) in self.values.iter_mut().zip(self.gradient).enumerate() {
            let memory = &mut self.memory[index * update.rule.slots()..];
            for part in 0..parts::<S, T>() {
                Vector::load(simd, values, part)
                    .updated(&update, Vector::load(simd, gradient, part), memory, part)
                    .store(values, part);
            }
        }
    }
}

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
