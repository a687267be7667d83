//! Shallow networks, unit by unit. One pass over the units takes a step and computes the next outputs.

use std::array::from_fn;

use anyhow::Result;
use pulp::{Simd, WithSimd};
use rayon::prelude::*;
use respline_univariate::Activation;

use super::pointwise::{Line, Pointwise};
use crate::checkpoint::Tape;
use crate::network::Network;
use crate::optimizer::{Optimizer, Update};
use crate::simd::{LANES, Lanes, Vector, parts};

/// Registers worked on side by side. It sets the order of summation, so it is the same on every CPU.
const DEPTH: usize = 4;
/// Units in a block.
const BLOCK: usize = DEPTH * LANES;
/// The fewest units in a chunk, and the most chunks. Each chunk has sums of its own, and they are added in order, so
/// that threads can share them out without changing a bit.
const CHUNK: usize = 32 * BLOCK;
const MAX_CHUNKS: usize = 256;
/// Smooth activations are kept from one step to the next up to this size, and beyond it computed twice.
const KEEP_BYTES: usize = 256 << 20;
/// The row of a block at which momentum's memory starts.
const VELOCITY: usize = 3;

/// One number for each unit of a block.
type Row = [Lanes; DEPTH];
type Wide<S> = Vector<S, DEPTH>;

pub struct Dense<'a> {
    shared: Shared<'a>,
    chunks: Vec<Chunk>,
    threads: usize,
    /// The chunks are visited back and forth, so that each pass starts with those still in the CPU's cache.
    backwards: bool,
    outputs: Vec<f64>,
}

struct Shared<'a> {
    line: Line<'a>,
    update: Update,
    /// scale·∂L/∂f(xⱼ), and that times xⱼ. It is empty until the first step.
    pulls: Vec<[f64; 2]>,
}

struct Chunk {
    len: usize,
    /// For each block: w, b and a, then the optimiser's memory for each of the three.
    rows: Vec<Row>,
    /// 1 for the units of the last block and 0 for its padding.
    live: Row,
    /// For each block and point: φ, and φ′ too if it does not follow from φ. It may be empty.
    kept: Vec<Row>,
    totals: Vec<Lanes>,
}

impl<'a> Dense<'a> {
    pub fn new(network: &Network, line: Line<'a>) -> Self {
        let points = line.x.len();
        let units = network.unit_count();
        let in_chunk = units.div_ceil(MAX_CHUNKS).next_multiple_of(CHUNK);
        let chunk = |first: usize| {
            let len = in_chunk.min(units - first);
            let blocks = len.div_ceil(BLOCK);
            let last = len - (blocks - 1) * BLOCK;
            Chunk {
                len,
                rows: vec![Row::default(); blocks * stride(&line)],
                live: from_fn(|i| Lanes(from_fn(|lane| f64::from(i * LANES + lane < last)))),
                kept: Vec::new(),
                totals: vec![Lanes::default(); points],
            }
        };
        let mut dense = Self {
            shared: Shared {
                line,
                update: Update::new(line.rule),
                pulls: Vec::new(),
            },
            chunks: (0..units).step_by(in_chunk).map(chunk).collect(),
            threads: 1,
            backwards: false,
            outputs: vec![0.0; points],
        };
        dense.write(0, network);
        dense.pass();
        dense
    }

    /// With momentum, from this `velocity`, which has the shape of a network.
    pub fn resume(network: &Network, velocity: Option<&Network>, line: Line<'a>) -> Self {
        let mut dense = Self::new(network, line);
        if let Some(velocity) = velocity {
            dense.write(VELOCITY, velocity);
        }
        dense
    }

    pub fn velocity(&self) -> Option<Network> {
        let has_momentum = self.shared.line.rule.optimizer == Optimizer::Momentum;
        has_momentum.then(|| self.read(VELOCITY))
    }

    /// Puts the units' w, b and a in each block's rows from `first` on.
    fn write(&mut self, first: usize, network: &Network) {
        let stride = stride(&self.shared.line);
        let mut units = network.units::<3>();
        for chunk in &mut self.chunks {
            for (i, unit) in units.by_ref().take(chunk.len).enumerate() {
                for (row, value) in chunk.rows[i / BLOCK * stride + first..]
                    .iter_mut()
                    .zip(unit)
                {
                    row[i % BLOCK / LANES].0[i % LANES] = value;
                }
            }
        }
    }

    /// The inverse of [`write`](Self::write).
    fn read(&self, first: usize) -> Network {
        let stride = stride(&self.shared.line);
        let unit = |chunk: &Chunk, i: usize| {
            let rows = &chunk.rows[i / BLOCK * stride + first..];
            [0, 1, 2].map(|k| rows[k][i % BLOCK / LANES].0[i % LANES])
        };
        let chunks = self.chunks.iter();
        let count = chunks.clone().map(|chunk| chunk.len).sum();
        let units = chunks.flat_map(|chunk| (0..chunk.len).map(move |i| unit(chunk, i)));
        Network::of_units(self.shared.line.form, count, units)
    }

    /// The most threads that so many units can keep busy.
    pub fn useful_threads(units: usize) -> usize {
        units.div_ceil(CHUNK).min(MAX_CHUNKS)
    }

    /// The bytes of each chunk's totals, and of the activations if they are kept.
    pub fn memory_for_points(units: usize, points: usize, activation: Activation) -> usize {
        let totals = Self::useful_threads(units) * size_of::<Lanes>();
        let rows = units.div_ceil(BLOCK) * kept_rows(activation);
        let kept = rows * size_of::<Row>() * points;
        totals * points + if kept <= KEEP_BYTES { kept } else { 0 }
    }

    /// Not done at the start, as a network that only predicts has no use for it.
    fn start_keeping(&mut self) {
        let rows = self.shared.line.x.len() * kept_rows(self.shared.line.form.activation);
        let blocks: usize = self
            .chunks
            .iter()
            .map(|chunk| chunk.len.div_ceil(BLOCK))
            .sum();
        if (1..=KEEP_BYTES).contains(&(blocks * rows * size_of::<Row>())) {
            self.chunks.iter_mut().for_each(|chunk| {
                chunk.kept = vec![Row::default(); chunk.len.div_ceil(BLOCK) * rows]
            });
            self.pass();
        }
    }

    fn pass(&mut self) {
        self.backwards = !self.backwards;
        let (shared, backwards) = (&self.shared, self.backwards);
        let visit = |chunks: &mut [Chunk]| {
            for i in 0..chunks.len() {
                let chunk = &mut chunks[if backwards { chunks.len() - 1 - i } else { i }];
                shared.line.arch.dispatch(Pass { shared, chunk });
            }
        };
        match self.chunks.len().div_ceil(self.threads) {
            share if share < self.chunks.len() => self.chunks.par_chunks_mut(share).for_each(visit),
            _ => visit(&mut self.chunks),
        }
        self.outputs.fill(0.0);
        for chunk in &self.chunks {
            self.outputs
                .iter_mut()
                .zip(&chunk.totals)
                .for_each(|(output, total)| *output += shared.line.form.scale * total.sum());
        }
    }
}

fn stride(line: &Line) -> usize {
    3 * (1 + line.rule.slots())
}

#[inline(always)]
fn kept_rows(activation: Activation) -> usize {
    match activation {
        Activation::Relu | Activation::LeakyRelu => 0,
        Activation::Elu | Activation::Sigmoid | Activation::Tanh => 1,
        _ => 2,
    }
}

impl Pointwise for Dense<'_> {
    fn outputs(&self) -> &[f64] {
        &self.outputs
    }

    fn step(&mut self, gradient: &[f64], rate: f64) {
        if self.shared.pulls.is_empty() {
            self.start_keeping();
        }
        let Shared {
            line,
            update,
            pulls,
        } = &mut self.shared;
        let scale = line.form.scale;
        pulls.clear();
        pulls.extend(
            gradient
                .iter()
                .zip(line.x)
                .map(|(gradient, x)| [scale * gradient, scale * gradient * x]),
        );
        update.advance(rate);
        self.pass();
    }

    fn network(&self) -> Network {
        self.read(0)
    }

    /// The activations that are kept are computed again before the next step.
    fn keep(&mut self, tape: &mut Tape) -> Result<()> {
        for chunk in &mut self.chunks {
            tape.keep(&mut chunk.rows)?;
        }
        tape.keep(&mut self.shared.update.age)?;
        tape.keep(&mut self.outputs)
    }

    fn spread(&mut self, threads: usize) {
        self.threads = threads;
    }
}

struct Pass<'p, 'a> {
    shared: &'p Shared<'a>,
    chunk: &'p mut Chunk,
}

impl WithSimd for Pass<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // A constant activation in each arm lets the compiler drop the others from the inner loops.
        match self.shared.line.form.activation {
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

impl Pass<'_, '_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S, activation: Activation) {
        let (
            Shared {
                line,
                update,
                pulls,
            },
            Chunk {
                rows,
                live,
                kept,
                totals,
                ..
            },
        ) = (self.shared, self.chunk);
        let (x, update, slots, stride) = (line.x, *update, update.rule.slots(), stride(line));
        let (blocks, each) = (rows.len() / stride, kept_rows(activation));
        let (smooth, keeps) = (each > 0, each > 0 && !kept.is_empty());
        totals.fill(Lanes::default());
        for (index, block) in rows.chunks_exact_mut(stride).enumerate() {
            let (values, memory) = block.split_at_mut(3);
            let kept = if keeps {
                &mut kept[index * each * x.len()..][..each * x.len()]
            } else {
                &mut []
            };
            for part in 0..parts::<S>() {
                let mut w = Wide::load_all(simd, &values[0], part);
                let mut b = Wide::load_all(simd, &values[1], part);
                let mut a = Wide::load_all(simd, &values[2], part);
                if !pulls.is_empty() {
                    // Σ rⱼxⱼφ′, Σ rⱼφ′ and Σ rⱼφ over the points.
                    let (mut g, mut h, mut e) = (w.of(0.0), w.of(0.0), w.of(0.0));
                    for (j, (&x, &[r, rx])) in x.iter().zip(pulls.iter()).enumerate() {
                        let (value, slope) = if keeps {
                            let value = Wide::load_all(simd, &kept[each * j], part);
                            match value.slope_from_value(activation) {
                                Some(slope) => (value, slope),
                                None => (value, Wide::load_all(simd, &kept[each * j + 1], part)),
                            }
                        } else {
                            w.mul_add(w.of(x), b).activate(activation)
                        };
                        (g, h) = (slope.mul_add(w.of(rx), g), slope.mul_add(w.of(r), h));
                        if smooth {
                            e = value.mul_add(w.of(r), e);
                        }
                    }
                    if !smooth {
                        // For two straight lines through zero, φ(z) = z·φ′(z).
                        e = w.mul_add(g, b * h);
                    } else if index + 1 == blocks {
                        // Padding must keep a = 0 although φ(0) may not be 0.
                        e = e * Wide::load_all(simd, live, part);
                    }
                    w = w.updated(&update, a * g, memory, part);
                    b = b.updated(&update, a * h, &mut memory[slots..], part);
                    a = a.updated(&update, e, &mut memory[2 * slots..], part);
                    w.store_all(&mut values[0], part);
                    b.store_all(&mut values[1], part);
                    a.store_all(&mut values[2], part);
                }
                for (j, (&x, total)) in x.iter().zip(totals.iter_mut()).enumerate() {
                    let (value, slope) = w.mul_add(w.of(x), b).activate(activation);
                    value.accumulate(a, total, part);
                    if keeps {
                        value.store_all(&mut kept[each * j], part);
                        if each == 2 {
                            slope.store_all(&mut kept[each * j + 1], part);
                        }
                    }
                }
            }
        }
    }
}
