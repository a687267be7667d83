//! Passes over a chunk of units. Their sums lack the model's scale.
//!
//! For a unit with z = wx + b, J's entries at the point x are s·aφ′(z)·x, s·aφ′(z) and s·φ(z), where
//! s is the model's scale.

use pulp::{Simd, WithSimd};
use respline_data::Activation;

use crate::kernels::pointwise::Line;
use crate::simd::{Lanes, Vector, parts};

/// Registers worked on side by side. It sets the order of summation, so it is the same on every CPU.
const DEPTH: usize = 4;

/// One number for each unit of a block.
type Row = [Lanes; DEPTH];
type Wide<S> = Vector<S, DEPTH>;
/// w, b and a, and then 1 for a unit and 0 for padding.
pub type Block = [Row; 4];

/// φ and aφ′ at `x`, which are 0 for padding.
#[inline(always)]
fn features<S: Simd>(
    [w, b, a, live]: [Wide<S>; 4],
    x: f64,
    activation: Activation,
) -> (Wide<S>, Wide<S>) {
    let (value, slope) = w.mul_add(w.of(x), b).activate(activation);
    (value * live, a * slope)
}

/// Adds to `total` the `unit`'s part of J·(θ − θ₀) at `x`, where it has these [`features`].
#[inline(always)]
fn add_change<S: Simd>(
    [w, b, a, _]: [Wide<S>; 4],
    [w0, b0, a0, _]: [Wide<S>; 4],
    x: f64,
    (value, slope): (Wide<S>, Wide<S>),
    total: &mut Lanes,
    part: usize,
) {
    value.accumulate(a - a0, total, part);
    slope.accumulate((w - w0).mul_add(w.of(x), b - b0), total, part);
}

pub struct Change<'p> {
    pub line: Line<'p>,
    pub blocks: &'p [Block],
    pub origins: &'p [Block],
}

impl WithSimd for Change<'_> {
    type Output = Vec<Lanes>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<Lanes> {
        let Line { x, form, .. } = self.line;
        let mut totals = vec![Lanes::default(); x.len()];
        for (block, origin) in self.blocks.iter().zip(self.origins) {
            for part in 0..parts::<S, f64>() {
                let unit = Wide::load_block(simd, block, part);
                let origin = Wide::load_block(simd, origin, part);
                for (&point, total) in x.iter().zip(&mut totals) {
                    let here = features(unit, point, form.activation);
                    add_change(unit, origin, point, here, total, part);
                }
            }
        }
        totals
    }
}

/// Its sums are the M outputs, the M changes, and then at i·M + j for j ≤ i the pair Σ φᵢφⱼ and Σ aφ′ᵢ·aφ′ⱼ.
pub struct Linearise<'p> {
    pub line: Line<'p>,
    pub blocks: &'p [Block],
    pub origins: &'p [Block],
}

impl WithSimd for Linearise<'_> {
    type Output = Vec<Lanes>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<Lanes> {
        let Line { x, form, .. } = self.line;
        let mut sums = vec![Lanes::default(); 2 * x.len() * (1 + x.len())];
        let (outputs, rest) = sums.split_at_mut(x.len());
        let (changes, products) = rest.split_at_mut(x.len());
        let products = products.as_chunks_mut().0;
        let zero = Wide::splat(simd, 0.0);
        let mut at_points = vec![(zero, zero); x.len()];
        for (block, origin) in self.blocks.iter().zip(self.origins) {
            for part in 0..parts::<S, f64>() {
                let unit = Wide::load_block(simd, block, part);
                let origin = Wide::load_block(simd, origin, part);
                for (i, &point) in x.iter().enumerate() {
                    let (value, slope) = features(unit, point, form.activation);
                    at_points[i] = (value, slope);
                    value.accumulate(unit[2], &mut outputs[i], part);
                    add_change(unit, origin, point, at_points[i], &mut changes[i], part);
                    let row = &mut products[i * x.len()..][..=i];
                    for ([outer, inner], other) in row.iter_mut().zip(&at_points) {
                        value.accumulate(other.0, outer, part);
                        slope.accumulate(other.1, inner, part);
                    }
                }
            }
        }
        sums
    }
}

pub struct Move<'p> {
    pub line: Line<'p>,
    pub blocks: &'p mut [Block],
    pub at: &'p [Block],
    pub pulls: &'p [f64],
}

impl WithSimd for Move<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Line { x, form, .. } = self.line;
        for (block, at) in self.blocks.iter_mut().zip(self.at) {
            for part in 0..parts::<S, f64>() {
                let unit = Wide::load_block(simd, at, part);
                // The pulls may be huge and cancel, so they are summed apart from the weights.
                let mut moves = [Wide::splat(simd, 0.0); 3];
                for (&point, &pull) in x.iter().zip(self.pulls) {
                    let (value, slope) = features(unit, point, form.activation);
                    moves[0] = slope.mul_add(value.of(pull * point), moves[0]);
                    moves[1] = slope.mul_add(value.of(pull), moves[1]);
                    moves[2] = value.mul_add(value.of(pull), moves[2]);
                }
                for (row, change) in block.iter_mut().zip(moves) {
                    (Wide::load_all(simd, row, part) + change).store_all(row, part);
                }
            }
        }
    }
}
