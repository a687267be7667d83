//! Neighbouring blocks whose units are active at the same points, but for a few.

use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};
use pulp::Simd;

use crate::optimizer::Update;
use crate::simd::{Lanes, Vector, parts};

/// The [`pattern`](crate::kernels::patterns::pattern) of a unit that is active nowhere.
const NOWHERE: usize = 0;

pub type Single<S> = Vector<S, 1, f32>;
/// w, b and a. Padding is all zeros, and stays so.
pub type Block = [[Lanes<f32>; 1]; 3];

/// Σ rⱼxⱼ and Σ rⱼ, with rⱼ = scale·∂L/∂f(xⱼ): over each pattern's points, and for each point alone.
pub struct Pulls {
    pub of_patterns: Vec<[f32; 2]>,
    pub of_points: Vec<[f32; 2]>,
}

pub struct Sums {
    /// Σ aw and Σ ab.
    pub of_patterns: Vec<[Lanes<f32>; 2]>,
    /// Σ a·max(wx + b, 0), over the blocks for which the point is doubtful.
    pub of_points: Vec<Lanes<f32>>,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub struct Stretch {
    pub blocks: Range<usize>,
    pub activity: Activity,
}

/// Where the units of a block are active.
#[derive(PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Activity {
    pub doubtful: Range<usize>,
    /// The pattern of the other points.
    pattern: usize,
    /// Two x, each with the sign that wx + b must not have there. They settle its sign at all those points.
    guards: [(f32, f32); 2],
}

impl Activity {
    /// `active` has, for each point, how many of a block's `units` are active there. The points that
    /// were doubtful `before` stay so, as a kink that sits on a point crosses it again and again.
    pub fn of(active: &[usize], units: usize, before: &Range<usize>, x: &[f32]) -> Self {
        let points = x.len();
        let is_mixed = |j: &usize| (1..units).contains(&active[*j]);
        let doubtful = hull(points, |j| before.contains(j) || is_mixed(j))
            .filter(|doubtful| holds_the_only_change(doubtful, active))
            .or_else(|| hull(points, is_mixed))
            .unwrap_or_else(|| {
                let change = active.iter().position(|count| *count != active[0]);
                change.map_or(0..0, |point| point..point)
            });
        let pattern = if doubtful.start > 0 && active[0] > 0 {
            doubtful.start
        } else if doubtful.end < points && active[points - 1] > 0 {
            points + doubtful.end
        } else {
            NOWHERE
        };
        let guard = |j: usize| match (doubtful.contains(&j), active[j]) {
            (true, _) => (x[j], 0.0),
            (false, 0) => (x[j], 1.0),
            (false, _) => (x[j], -1.0),
        };
        let before = doubtful.start.checked_sub(1).unwrap_or(points - 1);
        let after = if doubtful.end < points {
            doubtful.end
        } else {
            0
        };
        Self {
            guards: [guard(before), guard(after)],
            doubtful,
            pattern,
        }
    }

    pub fn is_nowhere(&self) -> bool {
        self.pattern == NOWHERE && self.doubtful.is_empty()
    }
}

/// The least range that holds all the chosen ones of so many `points`.
fn hull(points: usize, is_chosen: impl Fn(&usize) -> bool) -> Option<Range<usize>> {
    let first = (0..points).find(&is_chosen)?;
    Some(first..(0..points).rfind(&is_chosen)? + 1)
}

/// Whether the units are alike at all points before the `range`, and the opposite at all after it.
fn holds_the_only_change(range: &Range<usize>, active: &[usize]) -> bool {
    let (before, after) = (&active[..range.start], &active[range.end..]);
    let is_even = |side: &[usize]| side.first() == side.last();
    is_even(before) && is_even(after) && (before.is_empty() || before.first() != after.first())
}

/// How many of a `block`'s units are active at `x`.
#[inline(always)]
pub fn count_active<S: Simd>(simd: S, block: &Block, x: f32) -> usize {
    let x = Single::splat(simd, x);
    let mut ones = Lanes::default();
    for part in 0..parts::<S, f32>() {
        let [w, b, _] = Single::load_block(simd, block, part);
        let (_, slope) = w.mul_add(x, b).leaky_relu(0.0);
        slope.store(&mut ones, part);
    }
    ones.sum() as usize
}

/// One pass over a stretch.
pub struct Visit<'v> {
    pub activity: &'v Activity,
    pub blocks: &'v mut [Block],
    /// For each block, parameter and slot of the optimiser.
    pub memory: &'v mut [[Lanes<f32>; 1]],
    pub x: &'v [f32],
    pub pulls: &'v Pulls,
    pub sums: &'v mut Sums,
}

impl Visit<'_> {
    /// Takes a step by the `update`, if there is one, and adds the units to the sums. The result is
    /// positive in some lane if a unit has passed a guard.
    #[inline(always)]
    pub fn run<S: Simd>(
        self,
        simd: S,
        update: Option<&Update>,
        doubtful: Range<usize>,
    ) -> Single<S> {
        let splat = Single::splat;
        let zero = splat(simd, 0.0);
        let x = &self.x[doubtful.clone()];
        let point_pulls = &self.pulls.of_points[doubtful.clone()];
        let totals = &mut self.sums.of_points[doubtful];
        let line = &mut self.sums.of_patterns[self.activity.pattern];
        let [sure_g, sure_h] = self.pulls.of_patterns[self.activity.pattern];
        let [(p, wrong_p), (q, wrong_q)] = self.activity.guards;
        let mut passed = zero;
        for part in 0..parts::<S, f32>() {
            let mut slope = Single::load(simd, &line[0], part);
            let mut level = Single::load(simd, &line[1], part);
            for (index, block) in self.blocks.iter_mut().enumerate() {
                let [mut w, mut b, mut a] = Single::load_block(simd, block, part);
                if let Some(update) = update {
                    // The sums of the pulls over the points at which a unit is active.
                    let mut g = splat(simd, sure_g);
                    let mut h = splat(simd, sure_h);
                    for (&x, pull) in x.iter().zip(point_pulls) {
                        let z = w.mul_add(splat(simd, x), b);
                        g = z.above(zero, g + splat(simd, pull[0]), g);
                        h = z.above(zero, h + splat(simd, pull[1]), h);
                    }
                    let slots = update.rule.slots();
                    let memory = &mut self.memory[3 * slots * index..];
                    let of_a = g.mul_add(w, h * b);
                    w = w.updated(update, g * a, memory, part);
                    b = b.updated(update, h * a, &mut memory[slots..], part);
                    a = a.updated(update, of_a, &mut memory[2 * slots..], part);
                    w.store_all(&mut block[0], part);
                    b.store_all(&mut block[1], part);
                    a.store_all(&mut block[2], part);
                    let first = w.mul_add(splat(simd, p), b) * splat(simd, wrong_p);
                    let second = w.mul_add(splat(simd, q), b) * splat(simd, wrong_q);
                    passed = passed.quick_max(first.quick_max(second));
                }
                slope = a.mul_add(w, slope);
                level = a.mul_add(b, level);
                for (&x, total) in x.iter().zip(totals.iter_mut()) {
                    let value = zero.quick_max(w.mul_add(splat(simd, x), b));
                    let sum = a.mul_add(value, Single::load(simd, total, part));
                    sum.store(total, part);
                }
            }
            slope.store(&mut line[0], part);
            level.store(&mut line[1], part);
        }
        passed
    }
}
