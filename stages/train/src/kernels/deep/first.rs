//! The first hidden layer, whose weights to the second take six multiplications each, whatever the
//! number of points.
//!
//! Its unit is the line wx + b on the points of its [`pattern`]. So the second layer's z is a sum of one
//! line for each pattern, and the gradient needs only each pattern's sums of δx and δ, as in the kernel `grouped`.

use pulp::Simd;

use super::at_points::AtPoints;
use super::weights::Weights;
use crate::kernels::patterns::pattern;
use crate::kernels::pointwise::Line;
use crate::network::Layer;
use crate::optimizer::Update;
use crate::simd::{Lanes, Real, Vector, parts};

pub struct FirstLayer<T: Real> {
    /// The units' w and b.
    pub own: Weights<T>,
    /// Their weights W to the second layer.
    pub out: Weights<T>,
    /// The points, rounded to the precision.
    x: Vec<f64>,
    leak: f64,
    units: Vec<Unit>,
    /// For each pattern and block of the second layer. In the pass forward, Σ Ww and Σ Wb over the
    /// pattern's units. In the pass back, Σ δxφ′ and Σ δφ′ over the points, where δ = ∂L/∂z.
    sums: Vec<[[Lanes<T>; 1]; 2]>,
}

#[derive(Clone, Copy)]
struct Unit {
    w: f64,
    b: f64,
    pattern: usize,
}

/// The factors of x and of 1.
type Pair<S, T> = [Vector<S, 1, T>; 2];

impl<T: Real> FirstLayer<T> {
    pub fn new(first: &Layer, second: &Layer, line: &Line) -> Self {
        let out = Weights::new(second, line.rule);
        let constant = Unit {
            w: 0.0,
            b: 1.0,
            pattern: line.x.len(),
        };
        Self {
            own: Weights::new(first, line.rule),
            x: line.x.iter().map(|&x| T::near(x).widened()).collect(),
            leak: line.leak(),
            units: vec![constant; out.rows],
            sums: vec![Default::default(); 2 * line.x.len() * out.blocks()],
            out,
        }
    }

    /// Writes the second layer's `z`.
    #[inline(always)]
    pub fn forward<S: Simd>(&mut self, simd: S, z: &mut AtPoints<T>) {
        for (index, unit) in self.units[..self.own.outputs].iter_mut().enumerate() {
            let (w, b) = (self.own.at(0, index), self.own.at(1, index));
            let pattern = pattern(w, b, &self.x);
            *unit = Unit { w, b, pattern };
        }
        self.sum_lines(simd);
        self.evaluate_lines(simd, z);
    }

    #[inline(always)]
    fn sum_lines<S: Simd>(&mut self, simd: S) {
        let blocks = self.out.blocks();
        self.sums.fill(Default::default());
        for (row, unit) in self.units.iter().enumerate() {
            if unit.pattern == 0 && self.leak == 0.0 {
                continue;
            }
            let [w, b] = [
                Vector::splat(simd, T::near(unit.w)),
                Vector::splat(simd, T::near(unit.b)),
            ];
            let lines = &mut self.sums[unit.pattern * blocks..];
            for (weights, line) in self.out.row(row).iter().zip(lines) {
                for part in 0..parts::<S, T>() {
                    let weight = Vector::load(simd, weights, part);
                    let [slope, level] = Vector::load_block(simd, line, part);
                    store(
                        [weight.mul_add(w, slope), weight.mul_add(b, level)],
                        line,
                        part,
                    );
                }
            }
        }
    }

    #[inline(always)]
    fn evaluate_lines<S: Simd>(&self, simd: S, z: &mut AtPoints<T>) {
        let (x, m, blocks) = (&self.x, self.x.len(), self.out.blocks());
        let zero = Vector::splat(simd, T::default());
        for block in 0..blocks {
            let z = &mut z.block_mut(block)[..m];
            let line = |pattern: usize| &self.sums[pattern * blocks + block];
            for part in 0..parts::<S, T>() {
                let mut prefixes = [zero; 2];
                for j in (0..m).rev() {
                    prefixes = add(prefixes, Vector::load_block(simd, line(j + 1), part));
                    value_at(prefixes, x[j]).store(&mut z[j], part);
                }
                let mut suffixes = [zero; 2];
                for j in 1..m {
                    suffixes = add(suffixes, Vector::load_block(simd, line(m + j), part));
                    let z = &mut z[j];
                    (Vector::load(simd, z, part) + value_at(suffixes, x[j])).store(z, part);
                }
                if self.leak == 0.0 {
                    continue;
                }
                let nowhere = Vector::load_block(simd, line(0), part);
                let all = add(nowhere, add(prefixes, suffixes));
                for (z, &x) in z.iter_mut().zip(x) {
                    let active = Vector::load(simd, z, part) * zero.of(1.0 - self.leak);
                    value_at(all, x)
                        .mul_add(zero.of(self.leak), active)
                        .store(z, part);
                }
            }
        }
    }

    /// Steps its own weights and those to the second layer, given that layer's `deltas`.
    #[inline(always)]
    pub fn learn<S: Simd>(&mut self, simd: S, deltas: &AtPoints<T>, update: Update) {
        self.sum_deltas(simd, deltas);
        let (blocks, slots) = (self.out.blocks(), update.rule.slots());
        let zero = Vector::splat(simd, T::default());
        for (row, unit) in self.units.iter().enumerate() {
            if unit.pattern == 0 && self.leak == 0.0 && update.rule.is_plain() {
                continue;
            }
            let [w, b] = [zero.of(unit.w), zero.of(unit.b)];
            let pulls = &self.sums[unit.pattern * blocks..];
            let (weights, memory) = self.out.row_mut(row);
            let mut totals = [[Lanes::default()]; 2];
            for part in 0..parts::<S, T>() {
                let mut sums = [zero; 2];
                for (block, (weights, pull)) in weights.iter_mut().zip(pulls).enumerate() {
                    let weight = Vector::load(simd, weights, part);
                    let [g, h] = Vector::load_block(simd, pull, part);
                    sums = [weight.mul_add(g, sums[0]), weight.mul_add(h, sums[1])];
                    weight
                        .updated(
                            &update,
                            g.mul_add(w, h * b),
                            &mut memory[block * slots..],
                            part,
                        )
                        .store(weights, part);
                }
                store(sums, &mut totals, part);
            }
            if row < self.own.outputs {
                for (k, [total]) in totals.iter().enumerate() {
                    let (_, gradient) = self.own.row_and_gradient(k);
                    gradient[row / T::LANES].0[row % T::LANES] = total.fold();
                }
            }
        }
        self.own.descend(simd, update);
    }

    #[inline(always)]
    fn sum_deltas<S: Simd>(&mut self, simd: S, deltas: &AtPoints<T>) {
        let (x, m, blocks) = (&self.x, self.x.len(), self.out.blocks());
        let zero = Vector::splat(simd, T::default());
        let (leak, rest) = (zero.of(self.leak), zero.of(1.0 - self.leak));
        for block in 0..blocks {
            let deltas = &deltas.block(block)[..m];
            for part in 0..parts::<S, T>() {
                let mut leaked = [zero; 2];
                if self.leak != 0.0 {
                    for (delta, &x) in deltas.iter().zip(x) {
                        let delta = Vector::load(simd, delta, part);
                        leaked = add_point(leaked, delta * leak, x);
                    }
                }
                store(leaked, &mut self.sums[block], part);
                let (mut prefix, mut suffix) = (leaked, leaked);
                for (j, k) in (0..m).zip((0..m).rev()) {
                    for (sums, j) in [(&mut prefix, j), (&mut suffix, k)] {
                        let delta = Vector::load(simd, &deltas[j], part);
                        *sums = add_point(*sums, delta * rest, x[j]);
                    }
                    // The suffix of all the points is the last prefix, which overwrites it.
                    store(suffix, &mut self.sums[(m + k) * blocks + block], part);
                    store(prefix, &mut self.sums[(j + 1) * blocks + block], part);
                }
            }
        }
    }
}

#[inline(always)]
fn store<S: Simd, T: Real>(pair: Pair<S, T>, to: &mut [[Lanes<T>; 1]; 2], part: usize) {
    pair[0].store_all(&mut to[0], part);
    pair[1].store_all(&mut to[1], part);
}

#[inline(always)]
fn add<S: Simd, T: Real>(a: Pair<S, T>, b: Pair<S, T>) -> Pair<S, T> {
    [a[0] + b[0], a[1] + b[1]]
}

#[inline(always)]
fn add_point<S: Simd, T: Real>(sums: Pair<S, T>, delta: Vector<S, 1, T>, x: f64) -> Pair<S, T> {
    [delta.mul_add(delta.of(x), sums[0]), delta + sums[1]]
}

#[inline(always)]
fn value_at<S: Simd, T: Real>([slope, level]: Pair<S, T>, x: f64) -> Vector<S, 1, T> {
    slope.mul_add(slope.of(x), level)
}
