//! Shallow networks, unit by unit. One pass over the units takes a step and computes the next outputs.

use std::array::from_fn;

use anyhow::Result;
use pulp::{Simd, WithSimd};
use rayon::prelude::*;
use respline_univariate::Activation;

use super::{Backend, Setup};
use crate::network::{Network, Shallow};
use crate::optimizer::Update;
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

/// One number for each unit of a block.
type Row = [Lanes; DEPTH];
type Wide<S> = Vector<S, DEPTH>;

pub struct Dense<'a> {
    shared: Shared<'a>,
    asi: bool,
    scale: f64,
    chunks: Vec<Chunk>,
    threads: usize,
    /// The chunks are visited back and forth, so that each pass starts with those still in the CPU's cache.
    backwards: bool,
    outputs: Vec<f64>,
}

struct Shared<'a> {
    setup: Setup<'a>,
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
    pub fn new(network: &Shallow, setup: Setup<'a>) -> Self {
        let (units, points) = (network.units.len(), setup.x.len());
        let chunk = |units: &[[f64; 3]]| {
            let (blocks, stride) = (units.len().div_ceil(BLOCK), stride(&setup));
            let mut rows = vec![Row::default(); blocks * stride];
            for (i, unit) in units.iter().enumerate() {
                for (row, &value) in rows[i / BLOCK * stride..].iter_mut().zip(unit) {
                    row[i % BLOCK / LANES].0[i % LANES] = value;
                }
            }
            let last = units.len() - (blocks - 1) * BLOCK;
            let live = from_fn(|i| Lanes(from_fn(|lane| f64::from(i * LANES + lane < last))));
            Chunk {
                len: units.len(),
                rows,
                live,
                kept: Vec::new(),
                totals: vec![Lanes::default(); points],
            }
        };
        let mut dense = Self {
            shared: Shared {
                setup,
                update: Update::new(setup.optimizer),
                pulls: Vec::new(),
            },
            asi: network.asi,
            scale: network.scale(),
            chunks: network
                .units
                .chunks(units.div_ceil(MAX_CHUNKS).next_multiple_of(CHUNK))
                .map(chunk)
                .collect(),
            threads: 1,
            backwards: false,
            outputs: vec![0.0; points],
        };
        dense.pass();
        dense
    }

    pub fn shallow(&self) -> Shallow {
        let stride = stride(&self.shared.setup);
        let unit = |chunk: &Chunk, i: usize| {
            [0, 1, 2].map(|k| chunk.rows[i / BLOCK * stride + k][i % BLOCK / LANES].0[i % LANES])
        };
        let units = self
            .chunks
            .iter()
            .flat_map(|chunk| (0..chunk.len).map(move |i| unit(chunk, i)));
        Shallow {
            units: units.collect(),
            asi: self.asi,
        }
    }

    /// The most threads that so many units can keep busy.
    pub fn useful_threads(units: usize) -> usize {
        units.div_ceil(CHUNK).min(MAX_CHUNKS)
    }

    /// The bytes of each chunk's totals, and of the activations if they are kept.
    pub fn memory_for_points(units: usize, setup: &Setup) -> usize {
        let totals = Self::useful_threads(units) * size_of::<Lanes>();
        let rows = units.div_ceil(BLOCK) * kept_rows(setup.activation);
        let kept = rows * size_of::<Row>() * setup.x.len();
        totals * setup.x.len() + if kept <= KEEP_BYTES { kept } else { 0 }
    }

    /// Not done at the start, as a network that only predicts has no use for it.
    fn start_keeping(&mut self) {
        let rows = self.shared.setup.x.len() * kept_rows(self.shared.setup.activation);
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
                shared.setup.arch.dispatch(Pass { shared, chunk });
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
                .for_each(|(output, total)| *output += self.scale * total.sum());
        }
    }
}

fn stride(setup: &Setup) -> usize {
    3 * (1 + setup.optimizer.slots())
}

#[inline(always)]
fn kept_rows(activation: Activation) -> usize {
    match activation {
        Activation::Relu | Activation::LeakyRelu => 0,
        Activation::Elu | Activation::Sigmoid | Activation::Tanh => 1,
        Activation::Gelu => 2,
    }
}

impl Backend for Dense<'_> {
    fn outputs(&self) -> &[f64] {
        &self.outputs
    }

    fn step(&mut self, gradient: &[f64], rate: f64) -> Result<()> {
        if self.shared.pulls.is_empty() {
            self.start_keeping();
        }
        let Shared {
            setup,
            update,
            pulls,
        } = &mut self.shared;
        pulls.clear();
        pulls.extend(
            gradient
                .iter()
                .zip(setup.x)
                .map(|(gradient, x)| [self.scale * gradient, self.scale * gradient * x]),
        );
        update.advance(rate);
        self.pass();
        Ok(())
    }

    fn network(&self) -> Result<Network> {
        Ok(Network::Shallow(self.shallow()))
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
        match self.shared.setup.activation {
            Activation::Relu => self.run(simd, Activation::Relu),
            Activation::LeakyRelu => self.run(simd, Activation::LeakyRelu),
            Activation::Elu => self.run(simd, Activation::Elu),
            Activation::Gelu => self.run(simd, Activation::Gelu),
            Activation::Sigmoid => self.run(simd, Activation::Sigmoid),
            Activation::Tanh => self.run(simd, Activation::Tanh),
        }
    }
}

impl Pass<'_, '_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S, activation: Activation) {
        let (
            Shared {
                setup,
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
        let (x, update, slots, stride) =
            (setup.x, *update, update.optimizer.slots(), stride(setup));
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
                    w = update.apply(simd, w, a * g, memory, part);
                    b = update.apply(simd, b, a * h, &mut memory[slots..], part);
                    a = update.apply(simd, a, e, &mut memory[2 * slots..], part);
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
