//! Gradient descent on a shallow ReLU network with a few inputs, unit by unit.

use std::array::from_fn;

use anyhow::Result;
use pulp::{Arch, Simd, WithSimd};

use super::Setup;
use super::pointwise::Pointwise;
use crate::checkpoint::Tape;
use crate::network::{Form, Network};
use crate::simd::{LANES, Lanes, Vector, parts};

/// Registers worked on side by side. It sets the order of summation, so it is the same on every CPU.
const DEPTH: usize = 2;
const BLOCK: usize = DEPTH * LANES;

/// A unit has `K` numbers: its weights, b and a.
pub struct Planar<const K: usize> {
    form: Form,
    arch: Arch,
    count: usize,
    /// Padding is all zeros, and stays so.
    blocks: Vec<[[Lanes; DEPTH]; K]>,
    /// Each point's coordinates, and then ones.
    x: Vec<[f64; K]>,
    /// `x` times the point's −rate·scale·∂L/∂f. It is empty until the first step.
    pulls: Vec<[f64; K]>,
    totals: Vec<Lanes>,
    outputs: Vec<f64>,
}

impl<const K: usize> Planar<K> {
    pub fn new(network: &Network, setup: &Setup) -> Self {
        let count = network.unit_count();
        let mut blocks = vec![[[Lanes::default(); DEPTH]; K]; count.div_ceil(BLOCK)];
        for (i, unit) in network.units::<K>().enumerate() {
            for (row, value) in blocks[i / BLOCK].iter_mut().zip(unit) {
                row[i % BLOCK / LANES].0[i % LANES] = value;
            }
        }
        let points = setup.x.count();
        let with_ones = |x: &[f64]| from_fn(|k| x.get(k).copied().unwrap_or(1.0));
        let x = setup.x.to_numbers(0..points);
        let mut planar = Self {
            form: network.form,
            arch: setup.arch,
            count,
            blocks,
            x: x.chunks(K - 2).map(with_ones).collect(),
            pulls: Vec::new(),
            totals: vec![Lanes::default(); points],
            outputs: vec![0.0; points],
        };
        planar.pass();
        planar
    }

    fn pass(&mut self) {
        self.totals.fill(Lanes::default());
        self.arch.dispatch(Pass(self));
        for (output, total) in self.outputs.iter_mut().zip(&self.totals) {
            *output = self.form.scale * total.sum();
        }
    }
}

impl<const K: usize> Pointwise for Planar<K> {
    fn outputs(&self) -> &[f64] {
        &self.outputs
    }

    fn step(&mut self, gradient: &[f64], rate: f64) {
        let factor = -rate * self.form.scale;
        let pull = |(x, gradient): (&[f64; K], &f64)| x.map(|x| factor * gradient * x);
        self.pulls.clear();
        self.pulls.extend(self.x.iter().zip(gradient).map(pull));
        self.pass();
    }

    fn network(&self) -> Network {
        let unit =
            |i: usize| from_fn(|k| self.blocks[i / BLOCK][k][i % BLOCK / LANES].0[i % LANES]);
        Network::of_units::<K>(self.form, self.count, (0..self.count).map(unit))
    }

    fn keep(&mut self, tape: &mut Tape) -> Result<()> {
        tape.keep(&mut self.blocks)?;
        tape.keep(&mut self.outputs)
    }
}

/// Takes a step, and sums the outputs after it.
struct Pass<'p, const K: usize>(&'p mut Planar<K>);

impl<const K: usize> WithSimd for Pass<'_, K> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Planar {
            blocks,
            x,
            pulls,
            totals,
            ..
        } = self.0;
        let zero = Vector::<S, DEPTH>::splat(simd, 0.0);
        for block in blocks {
            for part in 0..parts::<S>() {
                let mut unit = [zero; K];
                for k in 0..K {
                    unit[k] = Vector::load_all(simd, &block[k], part);
                }
                let mut sums = [zero; K];
                for (x, pull) in x.iter().zip(pulls.iter()) {
                    let active = input(&unit, x).above(zero, zero.of(1.0), zero);
                    for k in 0..K - 1 {
                        sums[k] = active.mul_add(zero.of(pull[k]), sums[k]);
                    }
                }
                let a = unit[K - 1];
                for k in 0..K - 1 {
                    unit[K - 1] = unit[k].mul_add(sums[k], unit[K - 1]);
                    unit[k] = a.mul_add(sums[k], unit[k]);
                }
                for k in 0..K {
                    unit[k].store_all(&mut block[k], part);
                }
                for (x, total) in x.iter().zip(totals.iter_mut()) {
                    let value = zero.max(input(&unit, x));
                    value.accumulate(unit[K - 1], total, part);
                }
            }
        }
    }
}

/// w·x + b.
#[inline(always)]
fn input<S: Simd, const K: usize>(unit: &[Vector<S, DEPTH>; K], x: &[f64; K]) -> Vector<S, DEPTH> {
    let mut z = unit[K - 2];
    for k in (0..K - 2).rev() {
        z = unit[k].mul_add(z.of(x[k]), z);
    }
    z
}
