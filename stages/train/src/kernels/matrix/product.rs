//! Matrix products whose every entry is summed in order, by fused multiply-adds.
//!
//! So neither the CPU nor the threads change a bit. The order of faer and of candle depends on the
//! CPU's registers and caches, and a long run of Adam magnifies that to the third digit.

use std::ops::Range;

use pulp::bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use crate::simd::{Instructions, Real};

/// Multiplications that are worth a thread.
pub const WORK_OF_THREAD: usize = 1 << 22;
/// A *tile* of the result has this many rows of two registers, which are all summed side by side.
const ROWS: usize = 6;
/// Terms that are added to a tile at a time, so that their factors stay in the CPU's cache.
const TERMS: usize = 256;

/// A matrix that is stored row by row, or its transpose.
#[derive(Clone, Copy)]
pub struct View<'a, T> {
    values: &'a [T],
    stored_columns: usize,
    is_transposed: bool,
}

impl<'a, T: Real> View<'a, T> {
    pub fn new(values: &'a [T], columns: usize) -> Self {
        Self {
            values,
            stored_columns: columns,
            is_transposed: false,
        }
    }

    pub fn transposed(mut self) -> Self {
        self.is_transposed = !self.is_transposed;
        self
    }

    fn columns(self) -> usize {
        match self.is_transposed {
            true => self.values.len() / self.stored_columns,
            false => self.stored_columns,
        }
    }

    /// Copies a part to `panel`, whose rows have `width` entries. Any others are left as they are.
    #[inline(always)]
    fn pack(self, rows: Range<usize>, columns: Range<usize>, panel: &mut [T], width: usize) {
        let stored = |row: usize, part: &Range<usize>| {
            &self.values[row * self.stored_columns..][part.clone()]
        };
        if self.is_transposed {
            for (place, column) in columns.enumerate() {
                for (to, &value) in panel.chunks_exact_mut(width).zip(stored(column, &rows)) {
                    to[place] = value;
                }
            }
        } else {
            for (to, row) in panel.chunks_exact_mut(width).zip(rows) {
                copy(stored(row, &columns), to, width);
            }
        }
    }
}

/// Whether a product takes the place of what its result held, or is added to it.
#[derive(Clone, Copy, PartialEq)]
pub enum Writing {
    Replace,
    Add,
}

#[derive(Clone, Copy)]
pub struct Machine {
    pub arch: Arch,
    pub threads: usize,
}

impl Machine {
    /// Writes ab to `result`, row by row.
    pub fn multiply<T: Real>(self, a: View<T>, b: View<T>, result: &mut [T], writing: Writing) {
        let threads = (result.len() * a.columns()).div_ceil(WORK_OF_THREAD);
        let threads = threads.min(self.threads);
        let rows = (result.len() / b.columns()).div_ceil(threads);
        let share = |(index, result)| {
            self.arch.dispatch(Product {
                a,
                b,
                first_row: index * rows,
                result,
                writing,
            });
        };
        match threads {
            1 => share((0, result)),
            _ => result
                .par_chunks_mut(rows * b.columns())
                .enumerate()
                .for_each(share),
        }
    }
}

/// Some rows of ab.
struct Product<'p, T> {
    a: View<'p, T>,
    b: View<'p, T>,
    first_row: usize,
    result: &'p mut [T],
    writing: Writing,
}

type Pair<T, S> = [<T as Instructions>::Register<S>; 2];

impl<T: Real> WithSimd for Product<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let width = size_of::<Pair<T, S>>() / size_of::<T>();
        let columns = self.b.columns();
        let rows = self.first_row..self.first_row + self.result.len() / columns;
        let most_terms = self.a.columns().min(TERMS);
        let mut a_panels = vec![[T::default(); ROWS]; rows.len().div_ceil(ROWS) * most_terms];
        let mut b_panel = vec![<Pair<T, S>>::zeroed(); most_terms];
        for terms in pieces(0..self.a.columns(), TERMS) {
            let is_first = terms.start == 0 && self.writing == Writing::Replace;
            for (rows, panel) in pieces(rows.clone(), ROWS).zip(a_panels.chunks_mut(most_terms)) {
                let by_term = self.a.transposed();
                by_term.pack(terms.clone(), rows, panel.as_flattened_mut(), ROWS);
            }
            for part in pieces(0..columns, width) {
                let b_panel = &mut b_panel[..terms.len()];
                self.b
                    .pack(terms.clone(), part.clone(), cast_slice_mut(b_panel), width);
                let bands = self.result.chunks_mut(ROWS * columns);
                for (band, a_panel) in bands.zip(a_panels.chunks(most_terms)) {
                    let mut tile = [<Pair<T, S>>::zeroed(); ROWS];
                    if !is_first {
                        for (sums, row) in tile.iter_mut().zip(band.chunks(columns)) {
                            copy(&row[part.clone()], cast_slice_mut(sums), width);
                        }
                    }
                    let tile = add_terms(simd, tile, a_panel, b_panel);
                    for (sums, row) in tile.iter().zip(band.chunks_mut(columns)) {
                        copy(
                            &cast_slice(sums)[..part.len()],
                            &mut row[part.clone()],
                            width,
                        );
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn add_terms<T: Real, S: Simd>(
    simd: S,
    mut tile: [Pair<T, S>; ROWS],
    a: &[[T; ROWS]],
    b: &[Pair<T, S>],
) -> [Pair<T, S>; ROWS] {
    for (a, b) in a.iter().zip(b) {
        for row in 0..ROWS {
            let factor = T::splat(simd, a[row]);
            for half in 0..2 {
                tile[row][half] = T::fused(simd, factor, b[half], tile[row][half]);
            }
        }
    }
    tile
}

/// Copies `from` to the start of `to`. The `usual` length is a constant, and so needs no call.
#[inline(always)]
fn copy<T: Copy>(from: &[T], to: &mut [T], usual: usize) {
    if from.len() == usual {
        to[..usual].copy_from_slice(&from[..usual]);
    } else {
        for (to, from) in to.iter_mut().zip(from).take(usual) {
            *to = *from;
        }
    }
}

fn pieces(all: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let end = all.end;
    all.step_by(size)
        .map(move |start| start..end.min(start + size))
}
