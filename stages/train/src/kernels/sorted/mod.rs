//! Shallow ReLU networks in f32, whose rounding no group could reproduce.
//!
//! Every unit is stepped, but not at every point. The units are sorted by their kinks, so those of one
//! *block* agree at most points on whether they are active, and there the block is a line. Only its
//! few *doubtful* points, at which its units disagree, are visited one by one.

mod stretch;

use std::iter::repeat_n;

use anyhow::Result;
use pulp::{Simd, WithSimd};

use self::stretch::{Activity, Block, Pulls, Single, Stretch, Sums, Visit, count_active};
use super::job::Job;
use super::pointwise::{Line, Pointwise, with_loss};
use super::stepper::Started;
use crate::checkpoint::Tape;
use crate::network::Network;
use crate::optimizer::Update;
use crate::setup::Setup;
use crate::simd::{Lanes, Real, blocks_of, parts, unit_in};

/// Units in a block.
const BLOCK: usize = f32::LANES;
/// For each unit, sorting costs about as much as this many visits of a block to a doubtful point.
const COST_OF_SORTING: usize = 16;

pub fn start<'a>(network: &Network, setup: Setup<'a>) -> Started<'a> {
    let line = Line::new(network, &setup)?;
    Ok(with_loss(Sorted::new(network, line), setup))
}

/// A point has a sum of its own, two for each of its two patterns, and their pulls.
pub fn memory(job: &Job) -> usize {
    6 * size_of::<Lanes<f32>>() * job.points
}

struct Sorted<'a> {
    line: Line<'a>,
    x: Vec<f32>,
    update: Update,
    blocks: Vec<Block>,
    /// The optimiser's, for each block, parameter and slot.
    memory: Vec<[Lanes<f32>; 1]>,
    /// Each unit's place in the network.
    places: Vec<u32>,
    stretches: Vec<Stretch>,
    /// A pass's visits to doubtful points: now, and just after the last sorting.
    visits: usize,
    least_visits: usize,
    /// The visits since then that a fresh sorting might have saved.
    wasted: usize,
    pulls: Pulls,
    sums: Sums,
    outputs: Vec<f64>,
}

impl<'a> Sorted<'a> {
    fn new(network: &Network, line: Line<'a>) -> Self {
        let points = line.x.len();
        let count = network.unit_count();
        let blocks = blocks_of(network.units());
        let mut sorted = Self {
            line,
            x: line.x.iter().map(|x| *x as f32).collect(),
            update: Update::new(line.rule),
            memory: vec![Default::default(); 3 * line.rule.slots() * blocks.len()],
            blocks,
            places: (0..count as u32).collect(),
            stretches: Vec::new(),
            visits: 0,
            least_visits: 0,
            wasted: 0,
            pulls: Pulls {
                of_patterns: vec![[0.0; 2]; 2 * points],
                of_points: vec![[0.0; 2]; points],
            },
            sums: Sums {
                of_patterns: vec![Default::default(); 2 * points],
                of_points: vec![Lanes::default(); points],
            },
            outputs: vec![0.0; points],
        };
        line.arch.dispatch(Pass {
            sorted: &mut sorted,
            gradient: None,
        });
        sorted
    }

    /// It is stable, so ASI's twins stay side by side.
    fn sort(&mut self) {
        let together = if self.line.form.tied { 2 } else { 1 };
        let keyed = |i: usize| (direction(unit_in(&self.blocks, i - i % together)), i);
        let mut order = Vec::from_iter((0..self.places.len()).map(keyed));
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        let order = Vec::from_iter(order.into_iter().map(|(_, from)| from));
        let slots = self.line.rule.slots();
        reorder(self.blocks.as_flattened_mut(), 3, &order);
        reorder(&mut self.memory, 3 * slots, &order);
        self.places = order.iter().map(|&from| self.places[from]).collect();
        self.stretches.clear();
    }

    /// Gives each pair of twins the sum of their changes of w and b, since they were as `before`.
    #[inline(always)]
    fn tie(&mut self, before: &[Block]) {
        for (block, before) in self.blocks.iter_mut().zip(before) {
            for ([row], [before]) in block[..2].iter_mut().zip(before) {
                let pairs = row.0.as_chunks_mut().0.iter_mut();
                for (pair, [_, twin_before]) in pairs.zip(before.0.as_chunks().0) {
                    let [own, twin] = pair.map(f64::from);
                    *pair = [(own + (twin - f64::from(*twin_before))) as f32; 2];
                }
            }
        }
    }

    /// Finds the stretches anew.
    #[inline(always)]
    fn survey<S: Simd>(&mut self, simd: S) {
        let old = std::mem::take(&mut self.stretches);
        let of_blocks = |it: &Stretch| repeat_n(it.activity.doubtful.clone(), it.blocks.len());
        let mut doubted = old.iter().flat_map(of_blocks);
        self.visits = 0;
        let mut active = vec![0; self.x.len()];
        for (index, block) in self.blocks.iter().enumerate() {
            for (count, &x) in active.iter_mut().zip(&self.x) {
                *count = count_active(simd, block, x);
            }
            let units = (self.places.len() - index * BLOCK).min(BLOCK);
            let before = doubted.next().unwrap_or_default();
            let activity = Activity::of(&active, units, &before, &self.x);
            self.visits += activity.doubtful.len();
            match self.stretches.last_mut() {
                Some(last) if last.activity == activity => last.blocks.end += 1,
                _ => self.stretches.push(Stretch {
                    blocks: index..index + 1,
                    activity,
                }),
            }
        }
    }

    #[inline(always)]
    fn set_pulls(&mut self, gradient: &[f64]) {
        let Line { x, form, .. } = self.line;
        let points = x.len();
        let mut prefix = [0.0; 2];
        let mut suffix = [0.0; 2];
        for (j, k) in (0..points).zip((0..points).rev()) {
            let [from_left, from_right] = [form.scale * gradient[j], form.scale * gradient[k]];
            prefix = [prefix[0] + from_left * x[j], prefix[1] + from_left];
            suffix = [suffix[0] + from_right * x[k], suffix[1] + from_right];
            self.pulls.of_points[j] = [(from_left * x[j]) as f32, from_left as f32];
            // The suffix of all the points is the last prefix, which overwrites it.
            self.pulls.of_patterns[points + k] = [suffix[0] as f32, suffix[1] as f32];
            self.pulls.of_patterns[j + 1] = [prefix[0] as f32, prefix[1] as f32];
        }
    }

    /// Takes a step by the `update`, if there is one, and the sums. Returns whether a unit has passed a guard.
    #[inline(always)]
    fn visit_all<S: Simd>(&mut self, simd: S, update: Option<&Update>) -> bool {
        self.sums.of_patterns.fill(Default::default());
        self.sums.of_points.fill(Lanes::default());
        let in_block = 3 * self.line.rule.slots();
        let moves_the_inactive = update.is_some_and(|update| !update.rule.is_plain());
        let mut passed = Single::splat(simd, 0.0);
        for Stretch { blocks, activity } in &self.stretches {
            if activity.is_nowhere() && !moves_the_inactive {
                continue;
            }
            let visit = Visit {
                activity,
                blocks: &mut self.blocks[blocks.clone()],
                memory: &mut self.memory[in_block * blocks.start..],
                x: &self.x,
                pulls: &self.pulls,
                sums: &mut self.sums,
            };
            // A constant range lets the compiler drop the loops over points from the common case.
            passed = passed.quick_max(match activity.doubtful.is_empty() {
                true => visit.run(simd, update, 0..0),
                false => visit.run(simd, update, activity.doubtful.clone()),
            });
        }
        passed.largest() > 0.0
    }

    /// Each point gets the lines of the patterns that hold it.
    #[inline(always)]
    fn set_outputs<S: Simd>(&mut self, simd: S) {
        let points = self.x.len();
        for part in 0..parts::<S, f32>() {
            let mut prefixes = [Single::splat(simd, 0.0); 2];
            let mut suffixes = prefixes;
            for j in (0..points).rev() {
                self.sums
                    .add_line(simd, part, &mut prefixes, j + 1, (j, self.x[j]));
            }
            for j in 1..points {
                self.sums
                    .add_line(simd, part, &mut suffixes, points + j, (j, self.x[j]));
            }
        }
        for (output, total) in self.outputs.iter_mut().zip(&self.sums.of_points) {
            *output = self.line.form.scale * f64::from(total.sum());
        }
    }
}

impl Sums {
    /// Adds a `pattern`'s line to the `running` one, and that to the sum at a point.
    #[inline(always)]
    fn add_line<S: Simd>(
        &mut self,
        simd: S,
        part: usize,
        running: &mut [Single<S>; 2],
        pattern: usize,
        (point, x): (usize, f32),
    ) {
        for (sum, own) in running.iter_mut().zip(&self.of_patterns[pattern]) {
            *sum = *sum + Single::load(simd, own, part);
        }
        let total = &mut self.of_points[point];
        let value = running[0].mul_add(Single::splat(simd, x), running[1]);
        (Single::load(simd, total, part) + value).store(total, part);
    }
}

struct Pass<'p, 'a> {
    sorted: &'p mut Sorted<'a>,
    gradient: Option<&'p [f64]>,
}

impl WithSimd for Pass<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let sorted = self.sorted;
        let mut is_outdated = true;
        if let Some(gradient) = self.gradient {
            sorted.set_pulls(gradient);
            let update = sorted.update;
            let before = sorted.line.form.tied.then(|| sorted.blocks.clone());
            is_outdated = match update.as_plain() {
                Some(plain) => sorted.visit_all(simd, Some(&plain)),
                None => sorted.visit_all(simd, Some(&update)),
            };
            if let Some(before) = before {
                sorted.tie(&before);
                is_outdated = true;
            }
            sorted.wasted += sorted.visits.saturating_sub(sorted.least_visits);
        }
        let is_disordered = sorted.wasted > COST_OF_SORTING * (sorted.places.len() + BLOCK);
        let must_sort = is_disordered || self.gradient.is_none();
        if must_sort {
            sorted.sort();
        }
        if must_sort || is_outdated {
            sorted.survey(simd);
            sorted.visit_all(simd, None);
        }
        if must_sort {
            sorted.least_visits = sorted.visits;
            sorted.wasted = 0;
        }
        sorted.set_outputs(simd);
    }
}

impl Pointwise for Sorted<'_> {
    fn outputs(&self) -> &[f64] {
        &self.outputs
    }

    fn step(&mut self, gradient: &[f64], rate: f64) {
        self.update.advance(rate);
        self.line.arch.dispatch(Pass {
            sorted: self,
            gradient: Some(gradient),
        });
    }

    fn network(&self) -> Network {
        let mut units = vec![[0.0; 3]; self.places.len()];
        for (i, &place) in self.places.iter().enumerate() {
            units[place as usize] = unit_in(&self.blocks, i);
        }
        Network::of_units(self.line.form, units.len(), units.into_iter())
    }

    fn keep(&mut self, tape: &mut Tape) -> Result<()> {
        tape.keep(&mut self.blocks)?;
        tape.keep(&mut self.memory)?;
        tape.keep(&mut self.places)?;
        tape.keep(&mut self.stretches)?;
        tape.keep(&mut self.visits)?;
        tape.keep(&mut self.least_visits)?;
        tape.keep(&mut self.wasted)?;
        tape.keep(&mut self.update.age)?;
        tape.keep(&mut self.outputs)
    }
}

/// Puts the unit `order[i]` at place i. `rows` has so many `in_block` for each block.
fn reorder(rows: &mut [[Lanes<f32>; 1]], in_block: usize, order: &[usize]) {
    let before = rows.to_vec();
    for (to, &from) in order.iter().enumerate() {
        for row in 0..in_block {
            let value = before[from / BLOCK * in_block + row][0].0[from % BLOCK];
            rows[to / BLOCK * in_block + row][0].0[to % BLOCK] = value;
        }
    }
}

/// It grows with the angle of (w, b), along which the patterns follow each other.
fn direction(unit: [f64; 3]) -> f32 {
    let [w, b, _] = unit.map(|value| value as f32);
    let from_flat = 1.0 - b / (w.abs() + b.abs()).max(f32::MIN_POSITIVE);
    from_flat.copysign(w)
}
