//! Exact gradient descent for (leaky) ReLU, at a cost per step that does not depend on the width.
//!
//! Units that are active on the same points all take the same linear step, so a
//! [`Groups`] entry stands for any number of them. A unit whose kink may be about
//! to cross a point is taken out first, and stepped among the [`Singles`].
//! docs/explanation/performance.md has the derivation.

mod groups;
mod singles;
mod watch;

use anyhow::Result;
use pulp::{Simd, WithSimd};

use self::groups::{Groups, Step};
use self::singles::{ON_POINT, Singles};
use self::watch::Watch;
use super::patterns::{add_lines, pattern, patterns, points_of};
use super::pointwise::{Line, Pointwise, with_loss};
use super::stepper::Started;
use crate::checkpoint::Tape;
use crate::network::Network;
use crate::optimizer::Optimizer;
use crate::setup::Setup;
use crate::simd::with_fma;

/// Marks a unit that is in no group.
const SINGLE: u32 = u32::MAX;

// Work is counted in steps of one block of singles.
/// Sorting the singles takes as long as so many of their steps.
const STEPS_IN_SORTING: usize = 20;
/// The work of regrouping, for each unit and each group.
const REGROUPING_OF_UNIT: usize = 12;
const REGROUPING_OF_GROUP: usize = 96;
/// Once singles have taken the work of so many regroupings, one clears out those that have come to rest.
const REGROUPINGS_TO_CLEAR: usize = 8;

pub fn start<'a>(network: &Network, setup: Setup<'a>) -> Started<'a> {
    let line = Line::new(network, &setup)?;
    Ok(match setup.rule.optimizer {
        Optimizer::Momentum => with_loss(Grouped::<6>::new(network, line), setup),
        _ => with_loss(Grouped::<3>::new(network, line), setup),
    })
}

/// A unit's state has `K` numbers: w, b and a, and with momentum their velocities.
pub struct Grouped<'a, const K: usize> {
    line: Line<'a>,
    leak: f64,
    /// Each unit's state at the last regrouping.
    units: Vec<[f64; K]>,
    group_of: Vec<u32>,
    groups: Groups<K>,
    watch: Watch,
    singles: Singles<'a, K>,
    /// The steps since the last regrouping, and the work on singles in them.
    steps: usize,
    spent: usize,
    outputs: Vec<f64>,
}

impl<'a, const K: usize> Grouped<'a, K> {
    pub fn new(network: &Network, line: Line<'a>) -> Self {
        let at_rest = |unit: [f64; 3]| std::array::from_fn(|k| unit.get(k).copied().unwrap_or(0.0));
        let mut grouped = Self {
            line,
            leak: line.leak(),
            units: network.units().map(at_rest).collect(),
            group_of: vec![SINGLE; network.unit_count()],
            groups: Groups::new(line.x),
            watch: Watch::new(),
            singles: Singles::new(line.x),
            steps: 0,
            spent: 0,
            outputs: vec![0.0; line.x.len()],
        };
        grouped.regroup();
        line.arch.dispatch(Pass {
            grouped: &mut grouped,
            step: None,
        });
        grouped
    }

    /// K = JJᵀ at the points. A unit adds φ′(s)φ′(t)·((ws + b)(wt + b) + a²(st + 1)) to K(s, t).
    pub fn tangent_kernel(&self) -> Vec<Vec<f64>> {
        let x = self.line.x;
        let points = x.len();
        // For each pattern: the factors of st, of s + t, and of 1.
        let of_group = |group: usize| {
            let [[ww, wb, _], [_, bb, _], [_, _, aa]] = self.groups.moments(group);
            [ww + aa, wb, bb + aa]
        };
        let mut factors = Vec::from_iter((0..self.groups.len()).map(of_group));
        for (_, unit) in self.singles.iter() {
            let [w, b, a] = [unit[0], unit[1], unit[2]];
            let sums = &mut factors[pattern(w, b, x)];
            sums[0] += w * w + a * a;
            sums[1] += w * b;
            sums[2] += b * b + a * a;
        }
        // A unit that is held on a point p cannot move its w and b along (p, 1).
        for (p, unit) in self.singles.held() {
            let lost = unit[2] * unit[2] / (1.0 + p * p);
            let sums = &mut factors[pattern(unit[0], unit[1], x)];
            sums[0] -= lost * p * p;
            sums[1] -= lost * p;
            sums[2] -= lost;
        }
        let mut kernel = vec![vec![0.0; points]; points];
        for (pattern, [product, sum, one]) in factors.into_iter().enumerate() {
            let active = points_of(pattern, points);
            let slope = |j: usize| if active.contains(&j) { 1.0 } else { self.leak };
            let slopes = Vec::from_iter((0..points).map(|j| self.line.form.scale * slope(j)));
            for (i, row) in kernel.iter_mut().enumerate() {
                for (j, entry) in row.iter_mut().enumerate() {
                    let units = product * (x[i] * x[j]) + sum * (x[i] + x[j]) + one;
                    *entry += slopes[i] * slopes[j] * units;
                }
            }
        }
        kernel
    }

    /// Brings every unit up to date and puts it in the group of its present pattern.
    fn regroup(&mut self) {
        with_fma(
            self.line.arch,
            #[inline(always)]
            || {
                let maps = self.groups.maps();
                let mut sizes = [0.0; K];
                for (unit, state) in self.singles.iter() {
                    self.units[unit as usize] = state;
                }
                for (unit, &group) in self.units.iter_mut().zip(&self.group_of) {
                    if group != SINGLE {
                        *unit = maps[group as usize].apply(unit);
                    }
                    for k in 0..K {
                        sizes[k] += unit[k].abs();
                    }
                }
                let mut census = self
                    .groups
                    .census(sizes.map(|sum| sum / self.units.len() as f64));
                let units = self.units.as_slice();
                self.group_of = patterns(units.len(), |i| [units[i][0], units[i][1]], self.line.x);
                self.watch.margins.resize(units.len(), 0.0);
                let margins = self.watch.margins.iter_mut();
                for ((unit, &group), margin) in units.iter().zip(&self.group_of).zip(margins) {
                    *margin = census.add(group as usize, unit);
                }
                self.groups.restart(census);
            },
        );
        self.watch.sort(&self.group_of, self.groups.len());
        self.singles.clear();
        for group in 0..self.groups.len() {
            // A leap would throw a kink that is held on a point far past it, if it were in a group.
            self.release_from(group, ON_POINT);
        }
        (self.steps, self.spent) = (0, 0);
    }

    /// Takes out every unit whose pattern may have changed. Returns false if one of them is not on the watch list.
    #[inline(always)]
    fn release(&mut self) -> bool {
        for group in 0..self.groups.len() {
            let Some(drift) = self.groups.drift_past_limit(group) else {
                continue;
            };
            if !self.release_from(group, drift) {
                return false;
            }
        }
        true
    }

    /// Takes out the `group`'s listed units whose margins this `drift` has reached. Returns false if it
    /// may have reached another's too.
    #[inline(always)]
    fn release_from(&mut self, group: usize, drift: f64) -> bool {
        let map = self.groups.map(group);
        while let Some(index) = self.watch.pop(group, drift) {
            let before = &self.units[index as usize];
            let now = map.apply(before);
            self.groups.remove(group, before);
            self.group_of[index as usize] = SINGLE;
            self.singles.push(index, &now);
        }
        let limit = self.watch.limit(group);
        self.groups.set_limit(group, limit);
        self.groups.forget_if_empty(group) || limit > drift
    }

    /// Moves the weights by −Jᵀ·`pull`, as the many steps of a leap do.
    pub fn pull_by(&mut self, pull: &[f64]) {
        self.advance(pull, 1.0, true);
    }

    fn advance(&mut self, gradient: &[f64], rate: f64, is_leap: bool) {
        let step = Step {
            rate,
            momentum: self.line.rule.momentum,
            is_leap,
        };
        self.line.arch.dispatch(Pass {
            grouped: self,
            step: Some((gradient, step)),
        });
    }

    /// Does what a step has made necessary. Returns whether any unit has changed its place.
    #[inline(always)]
    fn rearrange(&mut self, drifted: bool, passed_guard: bool) -> bool {
        let load = self.singles.load();
        self.steps += 1;
        self.spent += if passed_guard {
            STEPS_IN_SORTING * load
        } else {
            load
        };
        let regrouping =
            REGROUPING_OF_UNIT * self.units.len() + REGROUPING_OF_GROUP * self.groups.len();
        // The mean cost of a step is least if we regroup when the present cost reaches it. Kinks that
        // sit on a point come straight back, and this rule ignores them.
        let is_above_mean = self.steps * load > self.spent + regrouping;
        if is_above_mean || self.spent > REGROUPINGS_TO_CLEAR * regrouping {
            self.regroup();
            return true;
        }
        if passed_guard {
            self.singles.sort();
        }
        if drifted && !self.release() {
            self.watch.widen();
            self.regroup();
        }
        drifted || passed_guard
    }
}

struct Pass<'p, 'a, const K: usize> {
    grouped: &'p mut Grouped<'a, K>,
    step: Option<(&'p [f64], Step)>,
}

impl<const K: usize> WithSimd for Pass<'_, '_, K> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { grouped, step } = self;
        let (x, leak, scale) = (grouped.line.x, grouped.leak, grouped.line.form.scale);
        let stale = match step {
            Some((gradient, step)) => {
                let step = Some(step);
                grouped.groups.pull(gradient, x, leak, scale);
                let drifted = grouped.groups.pass(simd, step);
                let passed_guard = grouped.singles.pass(simd, &grouped.groups, step);
                grouped.rearrange(drifted, passed_guard)
            }
            None => true,
        };
        if stale {
            grouped.groups.pass(simd, None);
            grouped.singles.pass(simd, &grouped.groups, None);
        }
        grouped.outputs.fill(0.0);
        grouped.singles.add_to(
            grouped.groups.lines(),
            scale * (1.0 - leak),
            &mut grouped.outputs,
        );
        add_lines(grouped.groups.lines(), x, leak, scale, &mut grouped.outputs);
    }
}

impl<const K: usize> Pointwise for Grouped<'_, K> {
    fn outputs(&self) -> &[f64] {
        &self.outputs
    }

    fn step(&mut self, gradient: &[f64], rate: f64) {
        self.advance(gradient, rate, false);
    }

    fn network(&self) -> Network {
        let maps = self.groups.maps();
        let current = |(unit, &group): (&[f64; K], &u32)| {
            let state = if group == SINGLE {
                *unit
            } else {
                maps[group as usize].apply(unit)
            };
            [state[0], state[1], state[2]]
        };
        let units = self.units.iter().zip(&self.group_of).map(current);
        let mut network = Network::of_units(self.line.form, self.units.len(), units);
        for (unit, state) in self.singles.iter() {
            network.set_unit(unit as usize, [state[0], state[1], state[2]]);
        }
        network
    }

    fn keep(&mut self, tape: &mut Tape) -> Result<()> {
        self.singles.keep(tape)?;
        tape.keep(&mut self.units)?;
        tape.keep(&mut self.group_of)?;
        tape.keep(&mut self.groups)?;
        tape.keep(&mut self.watch)?;
        tape.keep(&mut self.steps)?;
        tape.keep(&mut self.spent)?;
        tape.keep(&mut self.outputs)
    }
}
