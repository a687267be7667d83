//! The one layout of all the kernel's matrices, which lets a product read its factors where they lie.

use std::ops::{Index, IndexMut};

use crate::simd::{Lanes, Real};

/// A matrix whose columns are cut into *blocks*. A block has one [`Lanes`] for each row.
///
/// The last block is padded. No sum runs over the padding, so it need not hold zeros.
#[derive(Clone)]
pub struct Blocked<T: Real> {
    pub rows: usize,
    pub columns: usize,
    /// Block after block.
    pub lanes: Vec<Lanes<T>>,
}

impl<T: Real> Blocked<T> {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self {
            rows,
            columns,
            lanes: vec![Lanes::default(); rows * columns.div_ceil(T::LANES)],
        }
    }

    /// Leaves the entries in no order.
    pub fn set_rows(&mut self, rows: usize) {
        self.rows = rows;
        let len = rows * self.columns.div_ceil(T::LANES);
        self.lanes.resize(len, Lanes::default());
    }

    #[inline(always)]
    pub fn block(&self, index: usize) -> &[Lanes<T>] {
        &self.lanes[index * self.rows..][..self.rows]
    }

    /// Becomes the transpose of as many of the `other`'s rows as it has columns.
    pub fn transpose(&mut self, other: &Self) {
        self.set_rows(other.columns);
        for (block, to) in self.lanes.chunks_mut(self.rows).enumerate() {
            for (index, to) in to.chunks_mut(T::LANES).enumerate() {
                let from = &other.block(index)[block * T::LANES..self.columns];
                for (row, to) in to.iter_mut().enumerate() {
                    for (to, from) in to.0.as_mut().iter_mut().zip(from) {
                        *to = from.0[row];
                    }
                }
            }
        }
    }
}

impl<T: Real> Index<(usize, usize)> for Blocked<T> {
    type Output = T;

    fn index(&self, (row, column): (usize, usize)) -> &T {
        &self.lanes[column / T::LANES * self.rows + row].0[column % T::LANES]
    }
}

impl<T: Real> IndexMut<(usize, usize)> for Blocked<T> {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut T {
        &mut self.lanes[column / T::LANES * self.rows + row].0[column % T::LANES]
    }
}
