//! Exact gradient descent for (leaky) ReLU, at a cost per step that does not depend on the width.
//!
//! Units that are active on the same points all take the same linear step, so a
//! [`Groups`] entry stands for any number of them. A unit whose kink may be about
//! to cross a point is taken out first, and stepped singly by the dense kernel.
//! docs/training.md has the derivation.

mod groups;
mod watch;

use anyhow::Result;

use self::groups::Groups;
use self::watch::Watch;
use super::dense::Dense;
use super::{Backend, Setup};
use crate::network::{Network, Shallow, add_lines, pattern};
use crate::simd::with_fma;

/// Marks a unit that is in no group.
const SINGLE: u32 = u32::MAX;

/// A unit's state has `K` numbers: w, b and a, and with momentum their velocities.
pub struct Grouped<'a, const K: usize> {
    setup: Setup<'a>,
    leak: f64,
    asi: bool,
    scale: f64,
    /// Each unit's state at the last regrouping.
    units: Vec<[f64; K]>,
    group_of: Vec<u32>,
    groups: Groups<K>,
    watch: Watch,
    singles: Dense<'a>,
    /// The index in `units` of each unit in `singles`.
    single_units: Vec<u32>,
    /// Work on singles since the last regrouping, in units × points.
    spent: usize,
    outputs: Vec<f64>,
}

impl<'a, const K: usize> Grouped<'a, K> {
    pub fn new(network: &Shallow, leak: f64, setup: Setup<'a>) -> Self {
        let at_rest = |unit: &[f64; 3]| std::array::from_fn(|k| unit.get(k).copied().unwrap_or(0.0));
        let mut grouped = Self {
            setup,
            leak,
            asi: network.asi,
            scale: network.scale(),
            units: network.units.iter().map(at_rest).collect(),
            group_of: vec![SINGLE; network.units.len()],
            groups: Groups::new(setup.x),
            watch: Watch::new(),
            singles: Dense::empty(network, setup),
            single_units: Vec::new(),
            spent: 0,
            outputs: vec![0.0; setup.x.len()],
        };
        grouped.regroup();
        grouped.add_groups_to_outputs();
        grouped
    }

    /// Brings every unit up to date and puts it in the group of its present pattern.
    fn regroup(&mut self) {
        with_fma(
            self.setup.arch,
            #[inline(always)]
            || {
                let maps = self.groups.maps();
                let mut sizes = [0.0; K];
                for (index, &unit) in self.single_units.iter().enumerate() {
                    self.units[unit as usize] = self.singles.unit(index);
                }
                for (unit, &group) in self.units.iter_mut().zip(&self.group_of) {
                    if group != SINGLE {
                        *unit = maps[group as usize].apply(unit);
                    }
                    for k in 0..K {
                        sizes[k] += unit[k].abs();
                    }
                }
                let mut census = self.groups.census(sizes.map(|sum| sum / self.units.len() as f64));
                self.watch.margins.clear();
                for (unit, group) in self.units.iter().zip(&mut self.group_of) {
                    let pattern = pattern(unit[0], unit[1], self.setup.x);
                    *group = pattern as u32;
                    self.watch.margins.push(census.add(pattern, unit));
                }
                self.groups.restart(census);
            },
        );
        self.watch.sort(&self.group_of, self.groups.len());
        for group in 0..self.groups.len() {
            self.groups.set_limit(group, self.watch.limit(group));
        }
        self.singles.clear();
        self.single_units.clear();
        self.spent = 0;
        self.outputs.fill(0.0);
        self.groups.refresh(self.setup.arch);
    }

    /// Takes out every unit whose pattern may have changed. Returns false if one of them is not on the watch list.
    fn release(&mut self) -> bool {
        for group in 0..self.groups.len() {
            let Some(drift) = self.groups.drift_past_limit(group) else { continue };
            let map = self.groups.map(group);
            while let Some(index) = self.watch.pop(group, drift) {
                let before = &self.units[index as usize];
                let now = map.apply(before);
                self.groups.remove(group, before);
                self.group_of[index as usize] = SINGLE;
                self.singles.push(&now);
                self.single_units.push(index);
                for (output, x) in self.outputs.iter_mut().zip(self.setup.x) {
                    let z = now[0] * x + now[1];
                    *output += self.scale * now[2] * if z > 0.0 { z } else { self.leak * z };
                }
            }
            if !self.groups.forget_if_empty(group) && self.watch.limit(group) <= drift {
                return false;
            }
            self.groups.set_limit(group, self.watch.limit(group));
        }
        true
    }

    fn add_groups_to_outputs(&mut self) {
        add_lines(self.groups.lines(), self.setup.x, self.leak, self.scale, &mut self.outputs);
    }
}

impl<const K: usize> Backend for Grouped<'_, K> {
    fn outputs(&self) -> &[f64] {
        &self.outputs
    }

    fn step(&mut self, gradient: &[f64], rate: f64) -> Result<()> {
        self.groups.pull(gradient, self.setup.x, self.leak, self.scale);
        let drifted = self.groups.step(self.setup.arch, rate);
        if self.single_units.is_empty() {
            self.outputs.fill(0.0);
        } else {
            self.singles.step(gradient, rate)?;
            self.outputs.copy_from_slice(self.singles.outputs());
            self.spent += self.single_units.len() * self.outputs.len();
        }
        // Regrouping costs about as much for each unit as stepping it singly on 300 points.
        if self.spent > 300 * (self.units.len() + 8 * self.groups.len()) {
            self.regroup();
        } else if drifted {
            if self.release() {
                self.groups.refresh(self.setup.arch);
            } else {
                self.watch.widen();
                self.regroup();
            }
        }
        self.add_groups_to_outputs();
        Ok(())
    }

    fn network(&self) -> Result<Network> {
        let maps = self.groups.maps();
        let current = |(unit, &group): (&[f64; K], &u32)| {
            let state = if group == SINGLE { *unit } else { maps[group as usize].apply(unit) };
            [state[0], state[1], state[2]]
        };
        let mut units: Vec<[f64; 3]> = self.units.iter().zip(&self.group_of).map(current).collect();
        for (index, &unit) in self.single_units.iter().enumerate() {
            units[unit as usize] = self.singles.unit(index);
        }
        Ok(Network::Shallow(Shallow { units, asi: self.asi }))
    }
}
