//! Gradient flow of a population of ReLU units, which stands for the mean over all ASI networks of one width.
//!
//! The units are quasi-random, and each stands for a share of the network's n, which is its *mass*. Its twin has the
//! opposite output weight, so the output is Σ mass·a·relu(wx + b)/√2. The width enters only through the masses and the
//! size of the starting output weights.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};
use std::ops::Range;

use anyhow::Result;
use faer::{Col, Mat};
use respline_data::{Distribution, Init, Prior};
use respline_stage::{Context, Positive};

use crate::algebra::{eigen, increasing_root};

/// The first leap lasts this share of the time of the kernel's fastest mode, and a later one this share of the time so far.
const FIRST_LEAP: f64 = 0.01;
const GROWTH: f64 = 0.1;
/// A leap may move the weights by this share of their size.
const LONGEST_MOVE: f64 = 0.005;
/// Beyond this ratio of a kernel's eigenvalues, the smaller has under three digits, and counts as zero.
pub const MAX_CONDITION: f64 = 1e13;
/// The flow has ended when this share of the targets is left for it to learn.
const LEFT: f64 = 1e-10;
/// Or it has stalled, when in so many leaps that share has not fallen by this factor.
const PATIENCE: usize = 300;
const PROGRESS: f64 = 0.99;

#[derive(Clone, Copy)]
struct Unit {
    a: f64,
    w: f64,
    b: f64,
    mass: f64,
}

#[derive(Clone)]
pub struct Population(Vec<Unit>);

#[derive(Clone, Copy, PartialEq)]
enum Hidden {
    Frozen,
    Trained,
}

impl Population {
    /// So many `pairs` of twins, from Halton's sequence, for networks of this `width`.
    pub fn new(prior: &Prior, init: Init, width: f64, pairs: usize) -> Self {
        let mass = width / pairs as f64;
        let twins = |index| {
            let [for_b, for_w, for_a] = [2, 3, 5].map(|base| halton(index, base));
            let [w, b] = match prior {
                Prior::Independent(init) => [quantile(init.w, for_w), quantile(init.b, for_b)],
                Prior::Kinks(density) => {
                    let w = 1.0f64.copysign(for_w - 0.5);
                    [w, -w * density.quantile(for_b)]
                }
            };
            let a = quantile(init.output(width.sqrt()), for_a);
            [a, -a].map(|a| Unit { a, w, b, mass })
        };
        Self((1..=pairs).flat_map(twins).collect())
    }

    pub fn pairs(&self) -> usize {
        self.0.len() / 2
    }

    /// Of the pairs, between any two neighbours of the increasing `x`.
    pub fn fewest_kinks(&self, x: &[f64]) -> usize {
        let mut counts = vec![0; x.len() + 1];
        for unit in self.0.iter().step_by(2) {
            counts[x.partition_point(|&x| x < -unit.b / unit.w)] += 1;
        }
        counts[1..x.len()].iter().copied().min().unwrap_or(0)
    }

    /// The same units, with each pair's mass multiplied by the next `factor`.
    pub fn reweighted(&self, mut factor: impl FnMut() -> f64) -> Self {
        let mut units = self.0.clone();
        for twins in units.chunks_mut(2) {
            let factor = factor();
            twins.iter_mut().for_each(|unit| unit.mass *= factor);
        }
        Self(units)
    }

    /// At the increasing `x`.
    pub fn output(&self, x: &[f64]) -> Col<f64> {
        Groups::new(self, x).output()
    }

    /// Where it ends if only the output weights learn. That model is linear, so one endless leap is exact.
    pub fn frozen_end(&self, x: &[f64], y: &Col<f64>) -> Result<Self> {
        Ok(Tangent::new(self, x, Hidden::Frozen)?.leap(self, y, f64::INFINITY))
    }

    /// Where it ends if all weights learn. Each leap follows the tangent model of its own midpoint.
    ///
    /// Very large targets can drive all kinks from between some points, or pin them to one. The flow then ends
    /// without fitting those points, as trained networks do.
    pub fn end(&self, x: &[f64], y: &Col<f64>, context: &Context) -> Result<Self> {
        let mut now = self.clone();
        // In this order the units are quick to group.
        let angle = |unit: &Unit| (unit.b / (unit.w.abs() + unit.b.abs()) + 1.0).copysign(unit.w);
        now.0.sort_by(|s, t| angle(s).total_cmp(&angle(t)));
        let (mut time, mut last) = (0.0, 0.0);
        let (mut least, mut waited) = (f64::INFINITY, 0);
        loop {
            context.proceed()?;
            let tangent = Tangent::new(&now, x, Hidden::Trained)?;
            let residual = y - tangent.groups.output();
            let left = (tangent.vectors.transpose() * &residual).norm_l2();
            waited += 1;
            if left < PROGRESS * least {
                (least, waited) = (left, 0);
            }
            if left <= LEFT * y.norm_l2() || waited == PATIENCE {
                return Ok(now);
            }
            let mut length = match time > 0.0 {
                true => f64::min(GROWTH * time, 2.0 * last),
                false => FIRST_LEAP / tangent.values.norm_max(),
            };
            let middle = loop {
                let middle = tangent.leap(&now, &residual, 0.5 * length);
                if 2.0 * now.relative_distance(&middle) > LONGEST_MOVE {
                    length *= 0.5;
                } else {
                    break middle;
                }
            };
            now = Tangent::new(&middle, x, Hidden::Trained)?.leap(&now, &residual, length);
            time += length;
            last = length;
        }
    }

    fn relative_distance(&self, other: &Self) -> f64 {
        let (mut distance, mut size) = (0.0, 0.0);
        for (from, to) in self.0.iter().zip(&other.0) {
            distance += (to.a - from.a).powi(2) + (to.w - from.w).powi(2) + (to.b - from.b).powi(2);
            size += from.a.powi(2) + from.w.powi(2) + from.b.powi(2);
        }
        (distance / size).sqrt()
    }
}

/// The units, grouped by the points on which they are active. Those are the first few or the last few of the increasing
/// points, so there are few groups, and the sums over their units give the output and the kernel.
struct Groups<'a> {
    units: &'a [Unit],
    x: &'a [f64],
    of_unit: Vec<usize>,
    /// For each group, the sums of aw, ab, w², wb, b² and a², weighted by mass.
    sums: Vec<[f64; 6]>,
}

impl<'a> Groups<'a> {
    fn new(Population(units): &'a Population, x: &'a [f64]) -> Self {
        let mut before: usize = 0;
        let group = |&Unit { w, b, .. }: &Unit| {
            let is_before_kink = |x: &f64| (w * x + b > 0.0) == (w < 0.0);
            // A unit mostly has its kink between the same two points as the last one.
            let (left, right) = x.split_at(before);
            if !left.last().is_none_or(is_before_kink) || right.first().is_some_and(is_before_kink)
            {
                before = x.partition_point(is_before_kink);
            }
            if w < 0.0 { before } else { x.len() + before }
        };
        let of_unit = Vec::from_iter(units.iter().map(group));
        let mut sums = vec![[0.0; 6]; 2 * x.len() + 1];
        let mut rest = units.iter();
        for neighbours in of_unit.chunk_by(usize::eq) {
            let mut own = sums[neighbours[0]];
            for &Unit { a, w, b, mass } in rest.by_ref().take(neighbours.len()) {
                let terms = [a * w, a * b, w * w, w * b, b * b, a * a];
                own = std::array::from_fn(|k| own[k] + mass * terms[k]);
            }
            sums[neighbours[0]] = own;
        }
        Self {
            units,
            x,
            of_unit,
            sums,
        }
    }

    /// Each group's points.
    fn active(&self) -> impl Iterator<Item = Range<usize>> {
        let count = self.x.len();
        (0..=2 * count).map(move |group| group.saturating_sub(count)..group.min(count))
    }

    fn output(&self) -> Col<f64> {
        let mut output = Col::zeros(self.x.len());
        for (active, [slope, height, ..]) in self.active().zip(&self.sums) {
            for i in active {
                output[i] += FRAC_1_SQRT_2 * (slope * self.x[i] + height);
            }
        }
        output
    }

    /// The lower triangle of ½ Σ mass·[(ws + b)(wt + b) + a²(st + 1)], over the units that are active at s and t.
    fn kernel(&self, hidden: Hidden) -> Mat<f64> {
        let x = self.x;
        let mut kernel = Mat::zeros(x.len(), x.len());
        for (active, &[_, _, ww, wb, bb, aa]) in self.active().zip(&self.sums) {
            let [ww, bb] = match hidden {
                Hidden::Frozen => [ww, bb],
                Hidden::Trained => [ww + aa, bb + aa],
            };
            for j in active.clone() {
                for i in j..active.end {
                    kernel[(i, j)] += 0.5 * (ww * x[i] * x[j] + wb * (x[i] + x[j]) + bb);
                }
            }
        }
        kernel
    }
}

/// The population as a model that is linear in its weights, with its kernel's positive eigenvalues and their vectors.
struct Tangent<'a> {
    groups: Groups<'a>,
    hidden: Hidden,
    values: Col<f64>,
    vectors: Mat<f64>,
}

impl<'a> Tangent<'a> {
    fn new(at: &'a Population, x: &'a [f64], hidden: Hidden) -> Result<Self> {
        let groups = Groups::new(at, x);
        let (values, vectors) = eigen(groups.kernel(hidden).as_ref())?;
        let least = values.norm_max() / MAX_CONDITION;
        let zeros = values.iter().filter(|value| **value <= least).count();
        Ok(Self {
            groups,
            hidden,
            values: values.get(zeros..).to_owned(),
            vectors: vectors.get(.., zeros..).to_owned(),
        })
    }

    /// Where this model takes `start` in so much `time`. The residual's integral over that time is
    /// K⁻¹(I − exp(−K·time))·residual, and each weight moves by its gradient against that.
    fn leap(&self, start: &Population, residual: &Col<f64>, time: f64) -> Population {
        let gain = |value: &f64| -libm::expm1(-value * time) / value;
        let gains = Col::from_iter(self.values.iter().map(gain));
        let integral =
            &self.vectors * (gains.as_diagonal() * (self.vectors.transpose() * residual));
        let x = self.groups.x;
        let pull = |active: Range<usize>| {
            let on_w: f64 = active.clone().map(|i| integral[i] * x[i]).sum();
            let on_b: f64 = active.map(|i| integral[i]).sum();
            [on_w / SQRT_2, on_b / SQRT_2]
        };
        let pulls = Vec::from_iter(self.groups.active().map(pull));
        let learns = f64::from(self.hidden == Hidden::Trained);
        let moved = |(unit, (at, &group)): (&Unit, (&Unit, &usize))| {
            let [on_w, on_b] = pulls[group];
            Unit {
                a: unit.a + (at.w * on_w + at.b * on_b),
                w: unit.w + learns * at.a * on_w,
                b: unit.b + learns * at.a * on_b,
                mass: unit.mass,
            }
        };
        let gradients = self.groups.units.iter().zip(&self.groups.of_unit);
        Population(start.0.iter().zip(gradients).map(moved).collect())
    }
}

/// The digits of `index`, mirrored about the point.
fn halton(index: usize, base: usize) -> f64 {
    match index {
        0 => 0.0,
        _ => ((index % base) as f64 + halton(index / base, base)) / base as f64,
    }
}

fn quantile(law: Distribution, share: f64) -> f64 {
    let centred = 2.0 * share - 1.0;
    let size = match law {
        Distribution::Uniform(Positive(end)) => end * centred.abs(),
        Distribution::Normal(Positive(sigma)) => {
            let inside = |size: f64| libm::erf(size / (SQRT_2 * sigma));
            increasing_root(|size| inside(size) - centred.abs(), law.reach())
        }
        Distribution::Sphere(Positive(radius)) => radius,
    };
    size.copysign(centred)
}
