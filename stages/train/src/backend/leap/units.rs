//! A shallow network's outputs and its Jacobian J, which is never stored.
//!
//! For a unit with z = wx + b, J's entries at the point x are s·aφ′(z)·x, s·aφ′(z) and s·φ(z), where
//! s is the model's scale.

use pulp::{Simd, WithSimd};
use respline_univariate::Activation;

use crate::backend::pointwise::Line;
use crate::network::Network;
use crate::simd::{LANES, Lanes, Vector, parts};

/// Registers worked on side by side. It sets the order of summation, so it is the same on every CPU.
const DEPTH: usize = 4;
const BLOCK: usize = DEPTH * LANES;

/// One number for each unit of a block.
type Row = [Lanes; DEPTH];
type Wide<S> = Vector<S, DEPTH>;
/// w, b and a, and then 1 for a unit and 0 for padding.
type Block = [Row; 4];

#[derive(Clone)]
pub struct Units<'a> {
    line: Line<'a>,
    blocks: Vec<Block>,
    count: usize,
}

/// The network to first order about some weights θ, at the training points.
pub struct Tangent {
    pub outputs: Vec<f64>,
    /// K = JJᵀ.
    pub kernel: Vec<Vec<f64>>,
    /// J·(θ − θ₀), for the weights θ₀ that it was asked for.
    pub change: Vec<f64>,
}

impl<'a> Units<'a> {
    pub fn new(network: &Network, line: Line<'a>) -> Self {
        let count = network.unit_count();
        let mut blocks = vec![Block::default(); count.div_ceil(BLOCK)];
        for (i, [w, b, a]) in network.units().enumerate() {
            for (row, value) in blocks[i / BLOCK].iter_mut().zip([w, b, a, 1.0]) {
                row[i % BLOCK / LANES].0[i % LANES] = value;
            }
        }
        Self {
            line,
            blocks,
            count,
        }
    }

    pub fn network(&self) -> Network {
        let unit =
            |i: usize| [0, 1, 2].map(|k| self.blocks[i / BLOCK][k][i % BLOCK / LANES].0[i % LANES]);
        Network::of_units(self.line.form, self.count, (0..self.count).map(unit))
    }

    pub fn outputs_at(&self, x: &[f64]) -> Vec<f64> {
        self.scaled_sums(&self.line.arch.dispatch(Outputs { units: self, x }))
    }

    pub fn tangent(&self, origin: &Self) -> Tangent {
        let sums = self.line.arch.dispatch(Linearise {
            units: self,
            origin,
        });
        let x = self.line.x;
        let scale = self.line.form.scale;
        let entry = |i: usize, j: usize| {
            let [outer, inner] = &sums.products[i.max(j) * x.len() + i.min(j)];
            scale * scale * (outer.sum() + (1.0 + x[i] * x[j]) * inner.sum())
        };
        let row = |i| Vec::from_iter((0..x.len()).map(|j| entry(i, j)));
        Tangent {
            outputs: self.scaled_sums(&sums.outputs),
            kernel: (0..x.len()).map(row).collect(),
            change: self.scaled_sums(&sums.changes),
        }
    }

    /// θ − Jᵀv, with J taken at the weights `at`.
    pub fn moved(&self, at: &Self, v: &[f64]) -> Self {
        let mut moved = self.clone();
        let pulls = Vec::from_iter(v.iter().map(|v| -self.line.form.scale * v));
        self.line.arch.dispatch(Move {
            blocks: &mut moved.blocks,
            at,
            pulls: &pulls,
        });
        moved
    }

    /// Each weight replaced by `combine` of it and its like in `other`. Two zeros must give zero.
    pub fn combined(mut self, other: &Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        for (own, other) in self.blocks.iter_mut().zip(&other.blocks) {
            let own = own[..3].iter_mut().flatten();
            for (own, other) in own.zip(other.iter().flatten()) {
                for (own, other) in own.0.iter_mut().zip(other.0) {
                    *own = combine(*own, other);
                }
            }
        }
        self
    }

    fn scaled_sums(&self, totals: &[Lanes]) -> Vec<f64> {
        Vec::from_iter(
            totals
                .iter()
                .map(|total| self.line.form.scale * total.sum()),
        )
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, block: &Block, part: usize) -> [Wide<S>; 4] {
    // A closure would not be compiled for the chosen instruction set.
    [
        Wide::load_all(simd, &block[0], part),
        Wide::load_all(simd, &block[1], part),
        Wide::load_all(simd, &block[2], part),
        Wide::load_all(simd, &block[3], part),
    ]
}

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

struct Outputs<'p, 'a> {
    units: &'p Units<'a>,
    x: &'p [f64],
}

impl WithSimd for Outputs<'_, '_> {
    type Output = Vec<Lanes>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<Lanes> {
        let mut totals = vec![Lanes::default(); self.x.len()];
        for block in &self.units.blocks {
            for part in 0..parts::<S>() {
                let unit = load(simd, block, part);
                for (&x, total) in self.x.iter().zip(&mut totals) {
                    let (value, _) = features(unit, x, self.units.line.form.activation);
                    value.accumulate(unit[2], total, part);
                }
            }
        }
        totals
    }
}

struct Linearise<'p, 'a> {
    units: &'p Units<'a>,
    origin: &'p Units<'a>,
}

/// Sums over the units, without the model's scale.
struct Sums {
    outputs: Vec<Lanes>,
    changes: Vec<Lanes>,
    /// At i·M + j for j ≤ i: Σ φᵢφⱼ and Σ aφ′ᵢ·aφ′ⱼ.
    products: Vec<[Lanes; 2]>,
}

impl WithSimd for Linearise<'_, '_> {
    type Output = Sums;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Sums {
        let Line { x, form, .. } = self.units.line;
        let mut sums = Sums {
            outputs: vec![Lanes::default(); x.len()],
            changes: vec![Lanes::default(); x.len()],
            products: vec![Default::default(); x.len() * x.len()],
        };
        let zero = Wide::splat(simd, 0.0);
        let mut at_points = vec![(zero, zero); x.len()];
        for (block, origin) in self.units.blocks.iter().zip(&self.origin.blocks) {
            for part in 0..parts::<S>() {
                let unit @ [w, b, a, _] = load(simd, block, part);
                let [w0, b0, a0, _] = load(simd, origin, part);
                for (i, &point) in x.iter().enumerate() {
                    let (value, slope) = features(unit, point, form.activation);
                    at_points[i] = (value, slope);
                    value.accumulate(a, &mut sums.outputs[i], part);
                    let inner_change = (w - w0).mul_add(w.of(point), b - b0);
                    value.accumulate(a - a0, &mut sums.changes[i], part);
                    slope.accumulate(inner_change, &mut sums.changes[i], part);
                    let row = &mut sums.products[i * x.len()..][..=i];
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

struct Move<'p, 'a> {
    blocks: &'p mut [Block],
    at: &'p Units<'a>,
    pulls: &'p [f64],
}

impl WithSimd for Move<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Line { x, form, .. } = self.at.line;
        for (block, at) in self.blocks.iter_mut().zip(&self.at.blocks) {
            for part in 0..parts::<S>() {
                let unit = load(simd, at, part);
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
