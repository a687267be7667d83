//! Units whose kinks are near a point, stepped one to a lane.
//!
//! Such a unit's sign is in doubt at that point alone. Units that share the point and the side on which they are
//! active form a bin, so a step costs the same for any number of points.

use std::array::from_fn;

use anyhow::Result;
use borsh::{BorshDeserialize, BorshSerialize};
use pulp::Simd;

use super::groups::{Groups, Step};
use crate::checkpoint::Tape;
use crate::kernels::patterns::{edges_of, pattern};
use crate::simd::{LANES, Lanes, Vector, parts};

/// A bin's own work in a step, in blocks.
const LOAD_OF_BIN: usize = 2;
/// A kink is on a point if wx + b is below this there, beside the unit's size. It is only rounding then.
pub const ON_POINT: f64 = 1e-13;

pub struct Singles<'a, const K: usize> {
    x: &'a [f64],
    /// Bin j is active before point j, and bin M + j after it.
    bins: Vec<Bin<K>>,
    /// The bins that have units.
    used: Vec<usize>,
    /// The work of one step, in blocks.
    load: usize,
}

#[derive(BorshSerialize, BorshDeserialize)]
struct Bin<const K: usize> {
    /// Padding is all zeros, and stays so.
    blocks: Vec<[Lanes; K]>,
    /// Each unit's place in the network.
    units: Vec<u32>,
    point: usize,
    /// The [`pattern`] of a unit that is off at the point, and of one that is on.
    patterns: [usize; 2],
    /// Two more x, each with the sign that wx + b must not have there. They settle its sign at all other points.
    guards: [(f64, f64); 2],
    /// Σ aw, Σ ab, and Σ a·max(wx + b, 0) at the point.
    sums: [f64; 3],
}

impl<const K: usize> Bin<K> {
    fn states(&self) -> impl Iterator<Item = [f64; K]> {
        (0..self.units.len()).map(|i| from_fn(|k| self.blocks[i / LANES][k].0[i % LANES]))
    }
}

impl<'a, const K: usize> Singles<'a, K> {
    pub fn new(x: &'a [f64]) -> Self {
        let m = x.len();
        let bin = |index: usize| {
            let (j, before) = (index % m, index < m);
            let after = |j: usize| if j + 1 == m { 0 } else { m + j + 1 };
            let guard = |k: usize| (x[k], if (k < j) == before { -1.0 } else { 1.0 });
            Bin {
                blocks: Vec::new(),
                units: Vec::new(),
                point: j,
                patterns: if before {
                    [j, j + 1]
                } else {
                    [after(j), m + j]
                },
                guards: [guard((j + m - 1) % m), guard((j + 1) % m)],
                sums: [0.0; 3],
            }
        };
        Self {
            x,
            bins: (0..2 * m).map(bin).collect(),
            used: Vec::new(),
            load: 0,
        }
    }

    pub fn keep(&mut self, tape: &mut Tape) -> Result<()> {
        tape.keep(&mut self.bins)?;
        tape.keep(&mut self.used)?;
        tape.keep(&mut self.load)
    }

    pub fn load(&self) -> usize {
        self.load
    }

    /// Its sums count from the next [`pass`](Self::pass).
    #[inline(always)]
    pub fn push(&mut self, unit: u32, state: &[f64; K]) {
        let m = self.x.len();
        let pattern = pattern(state[0], state[1], self.x);
        let [low, high] = edges_of(pattern, m);
        let distance = |j: usize| state[0].mul_add(self.x[j], state[1]).abs();
        let point = if distance(low) <= distance(high) {
            low
        } else {
            high
        };
        let index = if self.bins[point].patterns.contains(&pattern) {
            point
        } else {
            m + point
        };
        let bin = &mut self.bins[index];
        if bin.units.is_empty() {
            self.used.push(index);
            self.load += LOAD_OF_BIN;
        }
        if bin.units.len().is_multiple_of(LANES) {
            bin.blocks.push([Lanes::default(); K]);
            self.load += 1;
        }
        for (lanes, &value) in bin.blocks[bin.units.len() / LANES].iter_mut().zip(state) {
            lanes.0[bin.units.len() % LANES] = value;
        }
        bin.units.push(unit);
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, [f64; K])> {
        let bins = self.used.iter().map(|&index| &self.bins[index]);
        bins.flat_map(|bin| bin.units.iter().copied().zip(bin.states()))
    }

    /// The units whose kinks a leap has left on their point, each with its x.
    pub fn held(&self) -> impl Iterator<Item = (f64, [f64; K])> {
        let bins = self.used.iter().map(|&index| &self.bins[index]);
        let units = bins.flat_map(|bin| bin.states().map(|state| (self.x[bin.point], state)));
        units.filter(|&(x, unit)| {
            let size = unit[0].abs() + unit[1].abs();
            (unit[0] * x + unit[1]).abs() < ON_POINT * size
        })
    }

    pub fn clear(&mut self) {
        for index in self.used.drain(..) {
            self.bins[index].blocks.clear();
            self.bins[index].units.clear();
        }
        self.load = 0;
    }

    /// Puts each unit in the bin that suits it now.
    #[inline(always)]
    pub fn sort(&mut self) {
        let all: Vec<_> = self.iter().collect();
        self.clear();
        for (unit, state) in &all {
            self.push(*unit, state);
        }
    }

    /// Takes the `step`, if there is one, and then the sums. Returns whether a unit has passed a guard.
    #[inline(always)]
    pub fn pass<S: Simd>(&mut self, simd: S, groups: &Groups<K>, step: Option<Step>) -> bool {
        let zero = Vector::<S>::splat(simd, 0.0);
        let mut passed = zero;
        for &index in &self.used {
            let bin = &mut self.bins[index];
            let point = self.x[bin.point];
            let x = zero.of(point);
            let off = groups.pull_of(bin.patterns[0]);
            let on = groups.pull_of(bin.patterns[1]);
            let [(p, wrong_p), (q, wrong_q)] = bin.guards;
            let mut totals = [Lanes::default(); 3];
            for part in 0..parts::<S, f64>() {
                let mut sums = [zero; 3];
                for block in &mut bin.blocks {
                    let mut state = [zero; 3];
                    for i in 0..3 {
                        state[i] = Vector::load(simd, &block[i], part);
                    }
                    if let Some(step) = step {
                        let [w, b, a] = state;
                        let z = w.mul_add(x, b);
                        let mut g = z.above(zero, zero.of(on[0]), zero.of(off[0]));
                        let mut h = z.above(zero, zero.of(on[1]), zero.of(off[1]));
                        if step.is_leap {
                            let moves = [off, on].map(|[g, h]| -step.rate * (g * point + h));
                            let share = share_of_time_on(z, a, moves);
                            g = share.mul_add(x.of(on[0] - off[0]), x.of(off[0]));
                            h = share.mul_add(x.of(on[1] - off[1]), x.of(off[1]));
                        }
                        let gradient = [g * a, h * a, g.mul_add(w, h * b)];
                        for (i, mut direction) in gradient.into_iter().enumerate() {
                            if let Some(velocity) = block.get_mut(i + 3) {
                                direction = Vector::load(simd, velocity, part)
                                    .mul_add(x.of(step.momentum), direction)
                                    .flush();
                                direction.store(velocity, part);
                            }
                            state[i] = direction.mul_add(x.of(-step.rate), state[i]);
                            state[i].store(&mut block[i], part);
                        }
                    }
                    let [w, b, a] = state;
                    let first = w.mul_add(w.of(p), b) * w.of(wrong_p);
                    let second = w.mul_add(w.of(q), b) * w.of(wrong_q);
                    passed = passed.quick_max(first.quick_max(second));
                    let value = zero.quick_max(w.mul_add(x, b));
                    sums = [
                        a.mul_add(w, sums[0]),
                        a.mul_add(b, sums[1]),
                        a.mul_add(value, sums[2]),
                    ];
                }
                for i in 0..3 {
                    sums[i].store(&mut totals[i], part);
                }
            }
            bin.sums = [totals[0].fold(), totals[1].fold(), totals[2].fold()];
        }
        passed.largest() > 0.0
    }

    /// Adds the units to the lines of their patterns, and `kept` times their part at the doubtful points to `f`.
    #[inline(always)]
    pub fn add_to(&self, lines: &mut [[f64; 2]], kept: f64, f: &mut [f64]) {
        for bin in self.used.iter().map(|&index| &self.bins[index]) {
            let line = &mut lines[bin.patterns[0]];
            *line = [line[0] + bin.sums[0], line[1] + bin.sums[1]];
            f[bin.point] += kept * bin.sums[2];
        }
    }
}

/// The share of a leap for which a unit is on at its point, where it starts with wx + b = `z`. The leap
/// would add a times the first of `moves` to z if the unit were off, and a times the second if it were on.
///
/// If both lead towards zero, plain steps cross the point back and forth. They then average to the
/// share that leaves z at zero, which is Filippov's sliding motion.
#[inline(always)]
fn share_of_time_on<S: Simd>(z: Vector<S>, a: Vector<S>, [off, on]: [f64; 2]) -> Vector<S> {
    let (zero, one) = (z.of(0.0), z.of(1.0));
    let attraction = a * z.of(off - on);
    let sliding = zero.max(a.mul_add(z.of(off), z) / attraction);
    attraction.above(
        zero,
        sliding.above(one, one, sliding),
        z.above(zero, one, zero),
    )
}
