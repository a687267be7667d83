//! The groups' moments and accumulated maps, stepped eight groups at a time.
//!
//! A unit that was u at the last regrouping is now Tu, where T is its group's.
//! The group's output on its active points is (Σ aw)x + Σ ab, and both sums are
//! entries of TSTᵀ, where S = Σ uuᵀ.

use std::array::from_fn;

use borsh::{BorshDeserialize, BorshSerialize};
use pulp::Simd;

use crate::kernels::patterns::edges_of;
use crate::simd::{LANES, Lanes, Vector, parts};

const W: usize = 0;
const B: usize = 1;
const A: usize = 2;

/// An empty group's map is reset at this drift, so that it never overflows.
const EMPTY_LIMIT: f64 = 1.0;
/// Keeps a margin from growing when it is rounded to f32.
const ROUNDING_DOWN: f64 = 1.0 - 1e-6;

/// How far a step goes.
#[derive(Clone, Copy)]
pub struct Step {
    pub rate: f64,
    pub momentum: f64,
    /// Whether it stands for many steps. Those hold a kink on a point that draws it from both sides.
    pub is_leap: bool,
}

/// One group for each [`pattern`](crate::kernels::patterns::pattern).
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Groups<const K: usize> {
    blocks: Vec<Block<K>>,
    members: Vec<usize>,
    /// The x at each group's [edges](edges_of).
    edges: Vec<[f64; 2]>,
    /// The mean size of each component of the state, which is the unit it is measured in.
    sizes: [f64; K],
    lines: Vec<[f64; 2]>,
}

#[derive(Clone, BorshSerialize, BorshDeserialize)]
struct Block<const K: usize> {
    /// As in [`Map`].
    map: [[Lanes; K]; K],
    moments: [[Lanes; K]; K],
    edges: [Lanes; 2],
    /// g = Σ rⱼxⱼφ′ and h = Σ rⱼφ′, where rⱼ is ∂L/∂f(xⱼ) times the model's scale.
    pull: [Lanes; 2],
    line: [Lanes; 2],
    drift: Lanes,
    limit: Lanes,
}

/// T − I in the rows of w, b and a, so that small steps are not lost to rounding, and T in those of the velocities.
pub struct Map<const K: usize>([[f64; K]; K]);

impl<const K: usize> Map<K> {
    #[inline(always)]
    pub fn apply(&self, unit: &[f64; K]) -> [f64; K] {
        from_fn(|i| {
            let product: f64 = self.0[i]
                .iter()
                .zip(unit)
                .map(|(entry, value)| entry * value)
                .sum();
            if i <= A { unit[i] + product } else { product }
        })
    }
}

/// The groups' members as they are counted during a regrouping.
pub struct Census<const K: usize> {
    groups: Vec<(usize, [[f64; K]; K])>,
    edges: Vec<[f64; 2]>,
    sizes: [f64; K],
    weights: [f64; K],
}

impl<const K: usize> Census<K> {
    /// Counts `unit` in `group`, and returns its margin: the drift below which its pattern cannot change.
    ///
    /// At an edge x, wx + b has moved by Σₖ cₖuₖ, where cₖ = x(T − I)[w][k] + (T − I)[b][k]. That is at most
    /// the drift, maxₖ |cₖ|·sizeₖ, times Σₖ |uₖ|/sizeₖ.
    #[inline(always)]
    pub fn add(&mut self, group: usize, unit: &[f64; K]) -> f32 {
        let (members, moments) = &mut self.groups[group];
        *members += 1;
        let mut norm = f64::MIN_POSITIVE;
        for i in 0..K {
            norm += unit[i].abs() * self.weights[i];
            for k in 0..K {
                moments[i][k] += unit[i] * unit[k];
            }
        }
        let [p, q] = self.edges[group].map(|x| unit[W].mul_add(x, unit[B]).abs());
        (p.min(q) / norm * ROUNDING_DOWN) as f32
    }
}

impl<const K: usize> Groups<K> {
    pub fn new(x: &[f64]) -> Self {
        let m = x.len();
        let edges = Vec::from_iter((0..2 * m).map(|group| edges_of(group, m).map(|j| x[j])));
        let zero = Lanes::default();
        let block = Block {
            map: [[zero; K]; K],
            moments: [[zero; K]; K],
            edges: [zero; 2],
            pull: [zero; 2],
            line: [zero; 2],
            drift: zero,
            limit: Lanes([EMPTY_LIMIT; LANES]),
        };
        let mut blocks = vec![block; edges.len().div_ceil(LANES)];
        for (group, edges) in edges.iter().enumerate() {
            for (lanes, &edge) in blocks[group / LANES].edges.iter_mut().zip(edges) {
                lanes.0[group % LANES] = edge;
            }
        }
        Self {
            members: vec![0; 2 * m],
            edges,
            sizes: [0.0; K],
            lines: vec![[0.0; 2]; blocks.len() * LANES],
            blocks,
        }
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// Each group's (Σ aw, Σ ab), as of the last [`pass`](Self::pass).
    pub fn lines(&mut self) -> &mut [[f64; 2]] {
        &mut self.lines
    }

    /// Its g and h.
    #[inline(always)]
    pub fn pull_of(&self, group: usize) -> [f64; 2] {
        let pull = &self.blocks[group / LANES].pull;
        [pull[0].0[group % LANES], pull[1].0[group % LANES]]
    }

    pub fn map(&self, group: usize) -> Map<K> {
        let map = &self.blocks[group / LANES].map;
        Map(from_fn(|i| from_fn(|k| map[i][k].0[group % LANES])))
    }

    /// TSTᵀ: the sums of the products of w, b and a over the `group`'s units, as they are now.
    pub fn moments(&self, group: usize) -> [[f64; 3]; 3] {
        let map = self.map(group);
        let before = &self.blocks[group / LANES].moments;
        let row = |i: usize| before[i].each_ref().map(|entry| entry.0[group % LANES]);
        let half: [[f64; K]; K] = from_fn(|i| map.apply(&row(i)));
        [W, B, A].map(|k| {
            let whole = map.apply(&half.map(|row| row[k]));
            [whole[W], whole[B], whole[A]]
        })
    }

    pub fn maps(&self) -> Vec<Map<K>> {
        (0..self.len()).map(|group| self.map(group)).collect()
    }

    pub fn census(&self, sizes: [f64; K]) -> Census<K> {
        // A component that is zero in every unit, as velocities are at the start, moves nothing.
        let weights = sizes.map(|size| if size > 0.0 { 1.0 / size } else { 0.0 });
        Census {
            groups: vec![(0, [[0.0; K]; K]); self.len()],
            edges: self.edges.clone(),
            sizes,
            weights,
        }
    }

    pub fn restart(&mut self, census: Census<K>) {
        self.sizes = census.sizes;
        for (group, (members, moments)) in census.groups.iter().enumerate() {
            self.members[group] = *members;
            self.reset(group, moments);
        }
    }

    /// Gives `group` these moments and T = I.
    fn reset(&mut self, group: usize, moments: &[[f64; K]; K]) {
        let (block, lane) = (&mut self.blocks[group / LANES], group % LANES);
        for (i, k) in (0..K * K).map(|entry| (entry / K, entry % K)) {
            block.moments[i][k].0[lane] = moments[i][k];
            block.map[i][k].0[lane] = f64::from(i > A && i == k);
        }
    }

    /// Takes out a unit, given as it was at the last regrouping.
    pub fn remove(&mut self, group: usize, unit: &[f64; K]) {
        self.members[group] -= 1;
        for (i, k) in (0..K * K).map(|entry| (entry / K, entry % K)) {
            self.blocks[group / LANES].moments[i][k].0[group % LANES] -= unit[i] * unit[k];
        }
    }

    /// Whether `group` is empty. If so, clears what rounding has left in it.
    pub fn forget_if_empty(&mut self, group: usize) -> bool {
        let empty = self.members[group] == 0;
        if empty {
            self.reset(group, &[[0.0; K]; K]);
        }
        empty
    }

    pub fn set_limit(&mut self, group: usize, limit: f64) {
        let is_empty = self.members[group] == 0;
        self.blocks[group / LANES].limit.0[group % LANES] =
            if is_empty { EMPTY_LIMIT } else { limit };
    }

    pub fn drift_past_limit(&self, group: usize) -> Option<f64> {
        let (block, lane) = (&self.blocks[group / LANES], group % LANES);
        (block.drift.0[lane] >= block.limit.0[lane]).then_some(block.drift.0[lane])
    }

    /// Sets every group's g and h, by running sums over the points.
    #[inline(always)]
    pub fn pull(&mut self, gradient: &[f64], x: &[f64], leak: f64, scale: f64) {
        let m = x.len();
        let (gradient, kept) = (&gradient[..m], scale * (1.0 - leak));
        let leaked = match leak {
            0.0 => [0.0; 2],
            _ => (0..m)
                .fold([0.0; 2], |[g, h], j| {
                    [g + gradient[j] * x[j], h + gradient[j]]
                })
                .map(|sum| scale * leak * sum),
        };
        let mut set = |group: usize, sums: [f64; 2]| {
            let pull = &mut self.blocks[group / LANES].pull;
            pull[0].0[group % LANES] = leaked[0] + kept * sums[0];
            pull[1].0[group % LANES] = leaked[1] + kept * sums[1];
        };
        let (mut prefix, mut suffix) = ([0.0; 2], [0.0; 2]);
        set(0, prefix);
        for j in 0..m {
            prefix = [prefix[0] + gradient[j] * x[j], prefix[1] + gradient[j]];
            set(j + 1, prefix);
        }
        for j in (1..m).rev() {
            suffix = [suffix[0] + gradient[j] * x[j], suffix[1] + gradient[j]];
            set(m + j, suffix);
        }
    }

    /// Takes the `step`, if there is one, and then the lines. Returns whether a group has drifted to its limit.
    #[inline(always)]
    pub fn pass<S: Simd>(&mut self, simd: S, step: Option<Step>) -> bool {
        let Groups {
            blocks,
            sizes,
            lines,
            ..
        } = self;
        let mut excess = Vector::<S>::splat(simd, -1.0);
        for (block, lines) in blocks.iter_mut().zip(lines.as_chunks_mut::<LANES>().0) {
            for part in 0..parts::<S, f64>() {
                if let Some(step) = step {
                    block.step(simd, part, step);
                    excess = excess.quick_max(block.measure_drift(simd, part, sizes));
                }
                block.measure_line(simd, part);
            }
            for (lane, line) in lines.iter_mut().enumerate() {
                *line = [block.line[0].0[lane], block.line[1].0[lane]];
            }
        }
        excess.largest() >= 0.0
    }
}

impl<const K: usize> Block<K> {
    /// A unit's gradient is (ga, ha, gw + hb). Each column of T takes that step as if it were a unit.
    #[inline(always)]
    fn step<S: Simd>(&mut self, simd: S, part: usize, step: Step) {
        let g = Vector::load(simd, &self.pull[0], part);
        let h = Vector::load(simd, &self.pull[1], part);
        for k in 0..K {
            let mut column = [g; 3];
            for (i, entry) in column.iter_mut().enumerate() {
                *entry = Vector::load(simd, &self.map[i][k], part);
                if i == k {
                    *entry = *entry + g.of(1.0);
                }
            }
            let gradient = [
                g * column[A],
                h * column[A],
                g.mul_add(column[W], h * column[B]),
            ];
            for (i, mut direction) in gradient.into_iter().enumerate() {
                if let Some(velocity) = self.map.get_mut(i + 3) {
                    direction = Vector::load(simd, &velocity[k], part)
                        .mul_add(g.of(step.momentum), direction)
                        .flush();
                    direction.store(&mut velocity[k], part);
                }
                direction
                    .mul_add(g.of(-step.rate), Vector::load(simd, &self.map[i][k], part))
                    .store(&mut self.map[i][k], part);
            }
        }
    }

    /// Returns the drift less the limit.
    #[inline(always)]
    fn measure_drift<S: Simd>(&mut self, simd: S, part: usize, sizes: &[f64; K]) -> Vector<S> {
        let p = Vector::load(simd, &self.edges[0], part);
        let q = Vector::load(simd, &self.edges[1], part);
        let mut drift = p.of(0.0);
        for (k, &size) in sizes.iter().enumerate() {
            let w = Vector::load(simd, &self.map[W][k], part);
            let b = Vector::load(simd, &self.map[B][k], part);
            let moved = w.mul_add(p, b).abs().quick_max(w.mul_add(q, b).abs());
            drift = drift.quick_max(moved * p.of(size));
        }
        drift.store(&mut self.drift, part);
        drift - Vector::load(simd, &self.limit, part)
    }

    #[inline(always)]
    fn measure_line<S: Simd>(&mut self, simd: S, part: usize) {
        // Column a of STᵀ.
        let mut column = [Vector::splat(simd, 0.0); K];
        for (entry, moments) in column.iter_mut().zip(&self.moments) {
            *entry = Vector::load(simd, &moments[A], part);
            for (moment, factor) in moments.iter().zip(&self.map[A]) {
                *entry = Vector::load(simd, moment, part)
                    .mul_add(Vector::load(simd, factor, part), *entry);
            }
        }
        for i in [W, B] {
            let mut sum = column[i];
            for (entry, factor) in column.iter().zip(&self.map[i]) {
                sum = entry.mul_add(Vector::load(simd, factor, part), sum);
            }
            sum.store(&mut self.line[i], part);
        }
    }
}
