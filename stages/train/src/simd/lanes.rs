//! How numbers lie in memory.

use std::array::from_fn;

use borsh::{BorshDeserialize, BorshSerialize};

use super::real::Real;

/// Of f64.
pub const LANES: usize = f64::LANES;

/// One cache line of numbers.
#[derive(Clone, Copy, Default, BorshSerialize, BorshDeserialize)]
#[repr(align(64))]
pub struct Lanes<T: Real = f64>(#[borsh(bound(serialize = "", deserialize = ""))] pub T::Array);

impl<T: Real> Lanes<T> {
    #[inline(always)]
    pub fn sum(&self) -> T {
        T::sum(&self.0)
    }

    /// The sum by halves, which takes fewer instructions.
    #[inline(always)]
    pub fn fold(&self) -> T {
        T::fold(&self.0)
    }
}

/// Lays out units of `K` numbers each, one unit to a lane. A *block* has a row of `N` [`Lanes`] for
/// each of those numbers. The last block is padded with zeros.
pub fn blocks_of<T: Real, const K: usize, const N: usize>(
    units: impl ExactSizeIterator<Item = [f64; K]>,
) -> Vec<[[Lanes<T>; N]; K]> {
    let in_block = N * T::LANES;
    let mut blocks = vec![[[Lanes::<T>::default(); N]; K]; units.len().div_ceil(in_block)];
    for (index, unit) in units.enumerate() {
        for (row, value) in blocks[index / in_block].iter_mut().zip(unit) {
            row[index / T::LANES % N].0[index % T::LANES] = T::near(value);
        }
    }
    blocks
}

/// The inverse of [`blocks_of`], for one unit.
#[inline(always)]
pub fn unit_in<T: Real, const K: usize, const N: usize>(
    blocks: &[[[Lanes<T>; N]; K]],
    index: usize,
) -> [f64; K] {
    let block = &blocks[index / (N * T::LANES)];
    from_fn(|k| block[k][index / T::LANES % N].0[index % T::LANES].widened())
}
