//! Matrix products whose every entry is summed in order, by fused multiply-adds.
//!
//! So neither the CPU nor the threads change a bit. The order of faer and of candle depends on the
//! CPU's registers and caches, and a long run of Adam magnifies that to the third digit.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::blocked::Blocked;
use crate::simd::{Lanes, Real, Vector, array, parts};

/// Multiplications that are worth a thread.
pub const WORK_OF_THREAD: usize = 1 << 22;
/// Terms that are added to all the rows before the next ones are. Their part of the right factor then
/// stays in the nearest cache, and the left factor is read in a few straight runs.
const TERMS: usize = 128;

/// The left factor of a product.
#[derive(Clone, Copy)]
pub enum Left<'a, T: Real> {
    Plain(&'a Blocked<T>),
    Transposed(&'a Blocked<T>),
}

impl<T: Real> Left<'_, T> {
    /// Its rows and columns.
    fn shape(self) -> (usize, usize) {
        match self {
            Self::Plain(a) => (a.rows, a.columns),
            Self::Transposed(a) => (a.columns, a.rows),
        }
    }
}

/// What an entry of a product does to the entry of the result.
#[derive(Clone, Copy)]
pub enum Writing<'a, T: Real> {
    Replace,
    Add,
    /// It replaces it, times the entry of this matrix.
    Times(&'a Blocked<T>),
    /// It replaces it, after a ReLU with this leak.
    Rectify(f64),
    /// It replaces it, times the slope of the ReLU that has this leak and gave these values.
    Gate(f64, &'a Blocked<T>),
}

#[derive(Clone, Copy)]
pub struct Machine {
    pub arch: Arch,
    pub threads: usize,
}

impl Machine {
    /// Writes ab to the first rows of `result`. If b has a row more than a has columns, that row is
    /// what each of ab's starts from.
    pub fn multiply<T: Real>(
        self,
        a: Left<T>,
        b: &Blocked<T>,
        result: &mut Blocked<T>,
        writing: Writing<T>,
    ) {
        let (rows, terms) = a.shape();
        let stride = result.rows;
        let blocks = self.blocks_of_thread(result, rows * terms * b.columns);
        let shares = result.lanes.chunks_mut(blocks * stride).enumerate();
        self.share_out(shares.map(|(index, result)| Product {
            a,
            b,
            first_block: index * blocks,
            result,
            stride,
            writing,
        }));
    }

    /// How many of the `matrix`'s blocks a thread takes, if all take so much `work`. A thread then
    /// meets the same weights in each pass, and finds them in its core's cache.
    pub fn blocks_of_thread<T: Real>(self, matrix: &Blocked<T>, work: usize) -> usize {
        let threads = work.div_ceil(WORK_OF_THREAD).min(self.threads);
        matrix.columns.div_ceil(T::LANES).div_ceil(threads)
    }

    pub fn share_out<W: WithSimd<Output = ()> + Send>(
        self,
        shares: impl ExactSizeIterator<Item = W>,
    ) {
        let run = |share| self.arch.dispatch(share);
        match shares.len() {
            1 => shares.for_each(run),
            _ => Vec::from_iter(shares).into_par_iter().for_each(run),
        }
    }
}

/// Some blocks of ab.
struct Product<'p, T: Real> {
    a: Left<'p, T>,
    b: &'p Blocked<T>,
    first_block: usize,
    result: &'p mut [Lanes<T>],
    /// The rows of the result.
    stride: usize,
    writing: Writing<'p, T>,
}

/// `R` rows of `W` registers, which are all summed side by side.
type Tile<S, T, const R: usize, const W: usize> = [[Vector<S, 1, T>; W]; R];

/// The block of one register's columns, and their part of it.
type Place = (usize, usize);

impl<T: Real> WithSimd for Product<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let parts = parts::<S, T>();
        let mut first = self.first_block * parts;
        let end = first + self.result.len() / self.stride * parts;
        while first < end {
            // A tile of one register is the slowest, so four go as two and two.
            first += match end - first {
                _ if const { S::REGISTER_COUNT < 32 } => self.columns::<S, 2>(simd, first),
                1 => self.columns::<S, 1>(simd, first),
                2 | 4 => self.columns::<S, 2>(simd, first),
                _ => self.columns::<S, 3>(simd, first),
            };
        }
    }
}

impl<T: Real> Product<'_, T> {
    /// Writes the columns of `W` registers from the `first` on, and returns `W`.
    #[inline(always)]
    fn columns<S: Simd, const W: usize>(&mut self, simd: S, first: usize) -> usize {
        let parts = parts::<S, T>();
        let places = array!(w in W => ((first + w) / parts, (first + w) % parts));
        let (rows, all_terms) = self.a.shape();
        for first_term in (0..all_terms).step_by(TERMS) {
            let mut row = 0;
            while row < rows {
                let terms = first_term..all_terms.min(first_term + TERMS);
                // The rows of a transposed tile must lie in one block.
                let left = match self.a {
                    Left::Plain(_) => rows - row,
                    Left::Transposed(_) => (rows - row).min(T::LANES - row % T::LANES),
                };
                row += match left {
                    8.. if const { S::REGISTER_COUNT >= 32 } => {
                        self.tile::<S, 8, W>(simd, row, places, terms)
                    }
                    6 | 7 | 9.. if const { S::REGISTER_COUNT < 32 } => {
                        self.tile::<S, 6, W>(simd, row, places, terms)
                    }
                    4.. => self.tile::<S, 4, W>(simd, row, places, terms),
                    _ => self.tile::<S, 1, W>(simd, row, places, terms),
                };
            }
        }
        W
    }

    /// Adds the `terms` to `R` rows from this `row` on, and returns `R`.
    #[inline(always)]
    fn tile<S: Simd, const R: usize, const W: usize>(
        &mut self,
        simd: S,
        row: usize,
        places: [Place; W],
        terms: Range<usize>,
    ) -> usize {
        let (_, all_terms) = self.a.shape();
        let first_of = |block: usize| (block - self.first_block) * self.stride + row;
        let mut tile = [[Vector::splat(simd, T::default()); W]; R];
        for (w, (block, part)) in places.into_iter().enumerate() {
            if terms.start > 0 || matches!(self.writing, Writing::Add) {
                let result = &self.result[first_of(block)..][..R];
                for r in 0..R {
                    tile[r][w] = Vector::load(simd, &result[r], part);
                }
            } else if let Some(biases) = self.b.block(block).get(all_terms) {
                for sums in &mut tile {
                    sums[w] = Vector::load(simd, biases, part);
                }
            }
        }
        let writing = if terms.end < all_terms {
            &Writing::Replace
        } else {
            &self.writing
        };
        let tile = self.add_terms(simd, tile, row, places, terms);
        for (w, (block, part)) in places.into_iter().enumerate() {
            let rows_of = |matrix| rows_from::<T, R>(matrix, block, row);
            let sums = Vector::join(array!(r in R => tile[r][w]));
            let written = match *writing {
                Writing::Replace | Writing::Add => sums,
                Writing::Times(factors) => sums * Vector::load_all(simd, rows_of(factors), part),
                Writing::Rectify(leak) => sums.leaky_relu(leak).0,
                Writing::Gate(leak, values) => {
                    sums * Vector::load_all(simd, rows_of(values), part)
                        .leaky_relu(leak)
                        .1
                }
            };
            let result = &mut self.result[first_of(block)..][..R];
            written.store_all(&mut result.as_chunks_mut().0[0], part);
        }
        R
    }

    #[inline(always)]
    fn add_terms<S: Simd, const R: usize, const W: usize>(
        &self,
        simd: S,
        mut sums: Tile<S, T, R, W>,
        row: usize,
        places: [Place; W],
        terms: Range<usize>,
    ) -> Tile<S, T, R, W> {
        let tile = &mut sums;
        let b = array!(w in W => &self.b.block(places[w].0)[terms.clone()]);
        match self.a {
            Left::Plain(a) => {
                let (first, whole) = (terms.start / T::LANES, terms.len() / T::LANES);
                // Whole blocks go apart from the rest, so that their loop has a constant length.
                for index in 0..whole {
                    let b = array!(w in W => &b[w][index * T::LANES..][..T::LANES]);
                    add_block(simd, tile, rows_from(a, first + index, row), b, places);
                }
                if !terms.len().is_multiple_of(T::LANES) {
                    let b = array!(w in W => &b[w][whole * T::LANES..]);
                    add_block(simd, tile, rows_from(a, first + whole, row), b, places);
                }
            }
            Left::Transposed(a) => {
                for (k, a) in a.block(row / T::LANES)[terms].iter().enumerate() {
                    let a = &a.0.as_ref()[row % T::LANES..][..R];
                    add_term(simd, tile, array!(r in R => a[r]), b, k, places);
                }
            }
        }
        sums
    }
}

/// `R` rows of a block, from this `row` on.
#[inline(always)]
fn rows_from<T: Real, const R: usize>(
    matrix: &Blocked<T>,
    block: usize,
    row: usize,
) -> &[Lanes<T>; R] {
    &matrix.lanes[block * matrix.rows + row..][..R].as_chunks().0[0]
}

/// Adds a term for each row of the blocks `b`, from as many columns of `a`.
#[inline(always)]
fn add_block<S: Simd, T: Real, const R: usize, const W: usize>(
    simd: S,
    tile: &mut Tile<S, T, R, W>,
    a: &[Lanes<T>; R],
    b: [&[Lanes<T>]; W],
    places: [Place; W],
) {
    for k in 0..b[0].len().min(T::LANES) {
        add_term(simd, tile, array!(r in R => a[r].0[k]), b, k, places);
    }
}

/// Adds the column `a` times row `k` of the blocks `b`.
#[inline(always)]
fn add_term<S: Simd, T: Real, const R: usize, const W: usize>(
    simd: S,
    tile: &mut Tile<S, T, R, W>,
    a: [T; R],
    b: [&[Lanes<T>]; W],
    k: usize,
    places: [Place; W],
) {
    let factors = array!(w in W => Vector::load(simd, &b[w][k], places[w].1));
    for r in 0..R {
        for w in 0..W {
            tile[r][w] = Vector::splat(simd, a[r]).mul_add(factors[w], tile[r][w]);
        }
    }
}
