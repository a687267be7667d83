//! Shallow networks with a few inputs, one unit to a lane. One pass over the units takes a step and
//! computes the next outputs.

use std::array::from_fn;

use anyhow::Result;
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;
use respline_data::Activation;

use super::job::Job;
use super::pointwise::{Pointwise, with_loss};
use super::stepper::Started;
use crate::checkpoint::Tape;
use crate::network::{Form, Network};
use crate::optimizer::{Optimizer, Update};
use crate::setup::Setup;
use crate::simd::{LANES, Lanes, Vector, blocks_of, parts, unit_in};

pub const MOST_INPUTS: usize = 5;
/// The fewest units in a chunk, and the most chunks. Each chunk has sums of its own, and they are
/// added in order, so that threads can share them out without changing a bit.
const CHUNK: usize = 1024;
const MAX_CHUNKS: usize = 256;
/// Smooth activations are kept from one step to the next up to this size, and beyond it computed twice.
const KEEP_BYTES: usize = 256 << 20;

pub type UnitsOnLine = Units<3, 4>;

pub fn start<'a>(network: &Network, setup: Setup<'a>) -> Started<'a> {
    Ok(match setup.x.inputs() {
        1 => with_loss(UnitsOnLine::new(network, &setup), setup),
        2 => with_loss(Units::<4, 2>::new(network, &setup), setup),
        3 => with_loss(Units::<5, 2>::new(network, &setup), setup),
        4 => with_loss(Units::<6, 2>::new(network, &setup), setup),
        _ => with_loss(Units::<7, 2>::new(network, &setup), setup),
    })
}

pub fn threads(job: &Job) -> usize {
    job.units.div_ceil(CHUNK).min(MAX_CHUNKS)
}

/// A point has its coordinates, its pulls, a total in each chunk, and the activations if they are kept.
pub fn memory(job: &Job) -> usize {
    let of_point = (2 + threads(job)) * size_of::<Lanes>();
    of_point * job.points + kept_bytes(job.units, job.points, job.form.activation).unwrap_or(0)
}

pub fn seconds(job: &Job) -> f64 {
    let for_parameter = if job.is_kinked() { 8e-10 } else { 2.5e-9 };
    1e-7 + for_parameter * job.parameters
}

/// `None` if no activations are kept.
fn kept_bytes(units: usize, points: usize, activation: Activation) -> Option<usize> {
    let bytes = units * points * kept_rows(activation) * size_of::<f64>();
    (1..=KEEP_BYTES).contains(&bytes).then_some(bytes)
}

/// What is kept for each point: φ, and φ′ too if it does not follow from φ.
#[inline(always)]
fn kept_rows(activation: Activation) -> usize {
    match activation {
        Activation::Relu | Activation::LeakyRelu => 0,
        Activation::Elu | Activation::Sigmoid | Activation::Tanh => 1,
        _ => 2,
    }
}

/// A unit has `K` numbers: its weights, b and a. `N` registers are worked on side by side. That
/// sets the order of summation, so it is the same on every CPU.
pub struct Units<const K: usize, const N: usize> {
    shared: Shared<K>,
    chunks: Vec<Chunk<K, N>>,
    /// The units that no step can change, each with its place in the network. They are in no chunk.
    dead: Vec<(usize, [f64; K])>,
    threads: usize,
    /// The chunks are visited back and forth, so that each pass starts with those still in the CPU's cache.
    backwards: bool,
    outputs: Vec<f64>,
}

struct Shared<const K: usize> {
    form: Form,
    arch: Arch,
    update: Update,
    /// Each point's coordinates, and then ones.
    x: Vec<[f64; K]>,
    /// `x` times the point's scale·∂L/∂f. It is empty until the first step.
    pulls: Vec<[f64; K]>,
}

/// One number for each unit of a block.
type Row<const N: usize> = [Lanes; N];

struct Chunk<const K: usize, const N: usize> {
    len: usize,
    blocks: Vec<[Row<N>; K]>,
    /// The optimiser's, for each block, number and slot.
    memory: Vec<Row<N>>,
    /// 1 for the units of the last block and 0 for its padding.
    live: Row<N>,
    /// The [`kept_rows`] of each block and point. It may be empty.
    kept: Vec<Row<N>>,
    /// Its part of each point's output.
    totals: Vec<Lanes>,
}

impl<const K: usize, const N: usize> Units<K, N> {
    pub fn new(network: &Network, setup: &Setup) -> Self {
        let points = setup.x.count();
        let with_ones = |x: &[f64]| from_fn(|k| x.get(k).copied().unwrap_or(1.0));
        let coordinates = setup.x.to_numbers(0..points);
        let x = Vec::from_iter(coordinates.chunks(K - 2).map(with_ones));
        let can_die = network.form.activation == Activation::Relu && setup.rule.weight_decay == 0.0;
        let bounds = bounds(&x);
        let (mut dead, mut living) = (Vec::new(), Vec::new());
        for (place, unit) in network.units::<K>().enumerate() {
            match can_die && is_off_within(&bounds, &unit) {
                true => dead.push((place, unit)),
                false => living.push(unit),
            }
        }
        let mut units = living.into_iter();
        let in_chunk = units.len().div_ceil(MAX_CHUNKS).next_multiple_of(CHUNK);
        let mut chunks = Vec::new();
        while units.len() > 0 {
            let len = in_chunk.min(units.len());
            let blocks = blocks_of(units.by_ref().take(len));
            let in_last = len - (blocks.len() - 1) * N * LANES;
            chunks.push(Chunk {
                len,
                memory: vec![[Lanes::default(); N]; blocks.len() * K * setup.rule.slots()],
                blocks,
                live: from_fn(|i| Lanes(from_fn(|lane| f64::from(i * LANES + lane < in_last)))),
                kept: Vec::new(),
                totals: vec![Lanes::default(); points],
            });
        }
        let mut units = Self {
            shared: Shared {
                form: network.form,
                arch: setup.arch,
                update: Update::new(setup.rule),
                x,
                pulls: Vec::new(),
            },
            chunks,
            dead,
            threads: 1,
            backwards: false,
            outputs: vec![0.0; points],
        };
        units.pass();
        units
    }

    /// Under momentum: the optimiser's memory, in the shape of a network.
    pub fn velocity(&self) -> Option<Network> {
        let has_momentum = self.shared.update.rule.optimizer == Optimizer::Momentum;
        has_momentum.then(|| self.network_of(|chunk| chunk.memory.as_chunks().0))
    }

    pub fn set_velocity(&mut self, velocity: &Network) {
        let mut units = velocity.units::<K>();
        for chunk in &mut self.chunks {
            chunk.memory = blocks_of(units.by_ref().take(chunk.len)).into_flattened();
        }
    }

    fn network_of(&self, blocks: fn(&Chunk<K, N>) -> &[[Row<N>; K]]) -> Network {
        let chunks = self.chunks.iter();
        let mut living =
            chunks.flat_map(|chunk| (0..chunk.len).map(move |i| unit_in(blocks(chunk), i)));
        let mut dead = self.dead.iter().peekable();
        let count = self.count() + self.dead.len();
        let unit_at = |place| match dead.next_if(|(own, _)| *own == place) {
            Some((_, unit)) => Some(*unit),
            None => living.next(),
        };
        Network::of_units(self.shared.form, count, (0..count).filter_map(unit_at))
    }

    fn count(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.len).sum()
    }

    /// Not done at the start, as a network that only predicts has no use for it.
    fn start_keeping(&mut self) {
        let activation = self.shared.form.activation;
        let points = self.outputs.len();
        if kept_bytes(self.count(), points, activation).is_some() {
            for chunk in &mut self.chunks {
                let rows = chunk.blocks.len() * points * kept_rows(activation);
                chunk.kept = vec![[Lanes::default(); N]; rows];
            }
            self.pass();
        }
    }

    fn pass(&mut self) {
        self.backwards = !self.backwards;
        let shared = &self.shared;
        let pass = |chunk: &mut Chunk<K, N>| shared.arch.dispatch(Pass { shared, chunk });
        let visit = |chunks: &mut [Chunk<K, N>]| match self.backwards {
            true => chunks.iter_mut().rev().for_each(pass),
            false => chunks.iter_mut().for_each(pass),
        };
        match self.chunks.len().div_ceil(self.threads) {
            share if share < self.chunks.len() => self.chunks.par_chunks_mut(share).for_each(visit),
            _ => visit(&mut self.chunks),
        }
        self.outputs.fill(0.0);
        for chunk in &self.chunks {
            for (output, total) in self.outputs.iter_mut().zip(&chunk.totals) {
                *output += shared.form.scale * total.sum();
            }
        }
    }
}

impl<const K: usize, const N: usize> Pointwise for Units<K, N> {
    fn outputs(&self) -> &[f64] {
        &self.outputs
    }

    fn step(&mut self, gradient: &[f64], rate: f64) {
        if self.shared.pulls.is_empty() {
            self.start_keeping();
        }
        let shared = &mut self.shared;
        let scale = shared.form.scale;
        let pull = |(x, gradient): (&[f64; K], &f64)| x.map(|x| scale * gradient * x);
        shared.pulls.clear();
        shared.pulls.extend(shared.x.iter().zip(gradient).map(pull));
        shared.update.advance(rate);
        self.pass();
    }

    fn network(&self) -> Network {
        self.network_of(|chunk| &chunk.blocks)
    }

    /// The activations that are kept are computed again before the next step.
    fn keep(&mut self, tape: &mut Tape) -> Result<()> {
        for chunk in &mut self.chunks {
            tape.keep(&mut chunk.blocks)?;
            tape.keep(&mut chunk.memory)?;
        }
        tape.keep(&mut self.shared.update.age)?;
        tape.keep(&mut self.outputs)
    }

    fn spread(&mut self, threads: usize) {
        self.threads = threads;
    }
}

/// The least and the greatest value of each coordinate.
fn bounds<const K: usize>(x: &[[f64; K]]) -> [[f64; 2]; K] {
    let none = [f64::INFINITY, f64::NEG_INFINITY];
    from_fn(|k| {
        x.iter()
            .fold(none, |[low, high], x| [low.min(x[k]), high.max(x[k])])
    })
}

/// Whether w·x + b ≤ 0 for every x within the `bounds`, rounded as by [`input`].
fn is_off_within<const K: usize>(bounds: &[[f64; 2]; K], unit: &[f64; K]) -> bool {
    let mut z = unit[K - 2];
    for k in (0..K - 2).rev() {
        z = unit[k].mul_add(bounds[k][usize::from(unit[k] > 0.0)], z);
    }
    z <= 0.0
}

/// Takes a step if there are pulls, and then sums the outputs.
struct Pass<'p, const K: usize, const N: usize> {
    shared: &'p Shared<K>,
    chunk: &'p mut Chunk<K, N>,
}

impl<const K: usize, const N: usize> WithSimd for Pass<'_, K, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // Several inputs come only with ReLU. Every other activation would lengthen the build.
        if const { K > 3 } {
            return self.run(simd, Activation::Relu);
        }
        // A constant activation in each arm lets the compiler drop the others from the inner loops.
        match self.shared.form.activation {
            Activation::Relu => self.run(simd, Activation::Relu),
            Activation::LeakyRelu => self.run(simd, Activation::LeakyRelu),
            Activation::Elu => self.run(simd, Activation::Elu),
            Activation::Gelu => self.run(simd, Activation::Gelu),
            Activation::Sigmoid => self.run(simd, Activation::Sigmoid),
            Activation::Tanh => self.run(simd, Activation::Tanh),
            other => self.run(simd, other),
        }
    }
}

impl<const K: usize, const N: usize> Pass<'_, K, N> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S, activation: Activation) {
        let Self { shared, chunk } = self;
        let update = shared.update;
        let slots = update.rule.slots();
        let rows = kept_rows(activation);
        let is_smooth = rows > 0;
        let keeps = is_smooth && !chunk.kept.is_empty();
        let kept_of_block = if keeps { rows * shared.x.len() } else { 0 };
        let last = chunk.blocks.len() - 1;
        let zero = Vector::<S, N>::splat(simd, 0.0);
        chunk.totals.fill(Lanes::default());
        for (index, block) in chunk.blocks.iter_mut().enumerate() {
            let kept = &mut chunk.kept[index * kept_of_block..][..kept_of_block];
            let memory = &mut chunk.memory[index * K * slots..];
            for part in 0..parts::<S, f64>() {
                if !shared.pulls.is_empty() {
                    let unit = Vector::load_block(simd, block, part);
                    // With the pulls rⱼ: Σ rⱼxⱼφ′ for each input, Σ rⱼφ′, and Σ rⱼφ.
                    let mut sums = [zero; K];
                    for (j, (x, pull)) in shared.x.iter().zip(&shared.pulls).enumerate() {
                        let (value, slope) = match keeps {
                            true => recall(simd, &kept[rows * j..], activation, part),
                            false => input(&unit, x).activate(activation),
                        };
                        for k in 0..K - 1 {
                            sums[k] = slope.mul_add(zero.of(pull[k]), sums[k]);
                        }
                        if is_smooth {
                            sums[K - 1] = value.mul_add(zero.of(pull[K - 1]), sums[K - 1]);
                        }
                    }
                    let mut gradient = gradient(&unit, sums, is_smooth);
                    if is_smooth && index == last {
                        // Padding must keep a = 0 although φ(0) may not be 0.
                        gradient[K - 1] =
                            gradient[K - 1] * Vector::load_all(simd, &chunk.live, part);
                    }
                    for (k, row) in block.iter_mut().enumerate() {
                        Vector::load_all(simd, row, part)
                            .updated(&update, gradient[k], &mut memory[k * slots..], part)
                            .store_all(row, part);
                    }
                }
                let unit = Vector::load_block(simd, block, part);
                for (j, (x, total)) in shared.x.iter().zip(&mut chunk.totals).enumerate() {
                    let (value, slope) = input(&unit, x).activate(activation);
                    value.accumulate(unit[K - 1], total, part);
                    if keeps {
                        value.store_all(&mut kept[rows * j], part);
                    }
                    if keeps && rows == 2 {
                        slope.store_all(&mut kept[rows * j + 1], part);
                    }
                }
            }
        }
    }
}

/// w·x + b.
#[inline(always)]
fn input<S: Simd, const K: usize, const N: usize>(
    unit: &[Vector<S, N>; K],
    x: &[f64; K],
) -> Vector<S, N> {
    let mut z = unit[K - 2];
    for k in (0..K - 2).rev() {
        z = unit[k].mul_add(z.of(x[k]), z);
    }
    z
}

/// φ and φ′, from a point's [`kept_rows`].
#[inline(always)]
fn recall<S: Simd, const N: usize>(
    simd: S,
    kept: &[Row<N>],
    activation: Activation,
    part: usize,
) -> (Vector<S, N>, Vector<S, N>) {
    let value = Vector::load_all(simd, &kept[0], part);
    match value.slope_from_value(activation) {
        Some(slope) => (value, slope),
        None => (value, Vector::load_all(simd, &kept[1], part)),
    }
}

/// A unit's gradient, from its `sums` over the points.
#[inline(always)]
fn gradient<S: Simd, const K: usize, const N: usize>(
    unit: &[Vector<S, N>; K],
    mut sums: [Vector<S, N>; K],
    is_smooth: bool,
) -> [Vector<S, N>; K] {
    if !is_smooth {
        // For two straight lines through zero, φ(z) = z·φ′(z), so the last sum follows from the others.
        sums[K - 1] = unit[K - 2] * sums[K - 2];
        for k in 0..K - 2 {
            sums[K - 1] = unit[k].mul_add(sums[k], sums[K - 1]);
        }
    }
    for sum in &mut sums[..K - 1] {
        *sum = unit[K - 1] * *sum;
    }
    sums
}
