//! Copies the coordinates of some points to a matrix with a row for each.

use pulp::{Simd, WithSimd};
use respline_data::{Coordinates, Points};

use super::blocked::Blocked;
use super::product::Machine;
use crate::simd::{Lanes, Real};

/// Fetching a coordinate from memory takes about as long as so many multiplications.
const WORK_OF_COORDINATE: usize = 64;
/// So many points are read side by side, so that the waits for their memory overlap.
const POINTS_AT_ONCE: usize = 16;

pub fn gather<T: Real>(x: &Points, points: &[usize], matrix: &mut Blocked<T>, machine: Machine) {
    matrix.set_rows(points.len());
    let work = WORK_OF_COORDINATE * points.len() * x.inputs();
    let blocks = machine.blocks_of_thread(matrix, work);
    let shares = matrix.lanes.chunks_mut(blocks * points.len()).enumerate();
    machine.share_out(shares.map(|(index, blocks_of_share)| Gather {
        x,
        points,
        first_column: index * blocks * T::LANES,
        blocks: blocks_of_share,
    }));
}

struct Gather<'p, T: Real> {
    x: &'p Points,
    points: &'p [usize],
    first_column: usize,
    blocks: &'p mut [Lanes<T>],
}

impl<T: Real> WithSimd for Gather<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let share = |pixel: u8| T::near(f64::from(pixel)) / T::near(Points::WHITE);
        match self.x.coordinates() {
            Coordinates::Numbers(numbers) => self.copy(numbers, T::near),
            Coordinates::Pixels(pixels) => self.copy(pixels, share),
        }
    }
}

impl<T: Real> Gather<'_, T> {
    #[inline(always)]
    fn copy<C: Copy>(self, coordinates: &[C], convert: impl Fn(C) -> T) {
        let (rows, inputs) = (self.points.len(), self.x.inputs());
        for (group, points) in self.points.chunks(POINTS_AT_ONCE).enumerate() {
            let columns = (self.first_column..).step_by(T::LANES);
            for (block, column) in self.blocks.chunks_mut(rows).zip(columns) {
                let count = (inputs - column).min(T::LANES);
                for (to, point) in block[group * POINTS_AT_ONCE..].iter_mut().zip(points) {
                    let from = &coordinates[point * inputs + column..][..count];
                    let mut lanes = Lanes::<T>::default();
                    // With a constant length the loop becomes a few vector instructions.
                    if count == T::LANES {
                        (0..T::LANES).for_each(|lane| lanes.0[lane] = convert(from[lane]));
                    } else {
                        (0..count).for_each(|lane| lanes.0[lane] = convert(from[lane]));
                    }
                    *to = lanes;
                }
            }
        }
    }
}
