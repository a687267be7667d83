//! Shallow networks, unit by unit. One pass over the units takes a step and computes the next outputs.

use anyhow::Result;
use pulp::{Simd, WithSimd};
use respline_univariate::Activation;

use super::{Backend, Setup};
use crate::network::{Network, Shallow};
use crate::optimizer::Update;
use crate::simd::{LANES, Lanes, Vector, parts};

/// Registers worked on side by side. It sets the order of summation, so it is the same on every CPU.
const DEPTH: usize = 4;
/// Units in a block.
const BLOCK: usize = DEPTH * LANES;
/// Smooth activations are kept from one step to the next up to this size, and beyond it computed twice.
const KEEP_BYTES: usize = 256 << 20;

/// One number for each unit of a block.
type Row = [Lanes; DEPTH];
type Wide<S> = Vector<S, DEPTH>;

pub struct Dense<'a> {
    setup: Setup<'a>,
    asi: bool,
    scale: f64,
    update: Update,
    len: usize,
    /// For each block: w, b and a, then the optimiser's memory for each of the three.
    rows: Vec<Row>,
    /// 1 for the units of the last block and 0 for its padding.
    live: Row,
    /// φ and φ′ at each point, for every block or for just one.
    kept: Vec<[Row; 2]>,
    /// scale·∂L/∂f(xⱼ), and that times xⱼ.
    pulls: Vec<[f64; 2]>,
    totals: Vec<Lanes>,
    outputs: Vec<f64>,
}

impl<'a> Dense<'a> {
    pub fn new(network: &Shallow, setup: Setup<'a>) -> Self {
        let mut dense = Self::empty(network, setup);
        let blocks = network.units.len().div_ceil(BLOCK);
        dense.rows.reserve(blocks * dense.stride());
        for unit in &network.units {
            dense.push(unit);
        }
        if setup.activation.leak().is_none() {
            let all = blocks * setup.x.len();
            dense.kept =
                vec![Default::default(); if all * size_of::<[Row; 2]>() <= KEEP_BYTES { all } else { setup.x.len() }];
        }
        setup.arch.dispatch(Pass { dense: &mut dense, learn: false });
        dense
    }

    /// No units yet, but otherwise like `network`.
    pub fn empty(network: &Shallow, setup: Setup<'a>) -> Self {
        let points = setup.x.len();
        Self {
            setup,
            asi: network.asi,
            scale: network.scale(),
            update: Update::new(setup.optimizer),
            len: 0,
            rows: Vec::new(),
            live: Row::default(),
            kept: Vec::new(),
            pulls: vec![[0.0; 2]; points],
            totals: vec![Lanes::default(); points],
            outputs: vec![0.0; points],
        }
    }

    /// Adds a unit, given as w, b and a and optionally their velocities. The outputs include it after the next step.
    pub fn push(&mut self, state: &[f64]) {
        if self.len.is_multiple_of(BLOCK) {
            self.rows.resize(self.rows.len() + self.stride(), Row::default());
            self.live = Row::default();
        }
        let (first, lanes, lane) = self.place(self.len);
        for (row, &value) in self.rows[first..].iter_mut().zip(state) {
            row[lanes].0[lane] = value;
        }
        self.live[lanes].0[lane] = 1.0;
        self.len += 1;
    }

    /// The state of a unit, in the form that [`push`](Self::push) takes.
    pub fn unit<const K: usize>(&self, index: usize) -> [f64; K] {
        let (first, lanes, lane) = self.place(index);
        std::array::from_fn(|k| self.rows[first + k][lanes].0[lane])
    }

    pub fn clear(&mut self) {
        self.len = 0;
        self.rows.clear();
    }

    fn stride(&self) -> usize {
        3 * (1 + self.setup.optimizer.slots())
    }

    fn place(&self, index: usize) -> (usize, usize, usize) {
        (index / BLOCK * self.stride(), index % BLOCK / LANES, index % LANES)
    }
}

impl Backend for Dense<'_> {
    fn outputs(&self) -> &[f64] {
        &self.outputs
    }

    fn step(&mut self, gradient: &[f64], rate: f64) -> Result<()> {
        for ((pull, gradient), x) in self.pulls.iter_mut().zip(gradient).zip(self.setup.x) {
            *pull = [self.scale * gradient, self.scale * gradient * x];
        }
        self.update.advance(rate);
        self.setup.arch.dispatch(Pass { dense: self, learn: true });
        Ok(())
    }

    fn network(&self) -> Result<Network> {
        Ok(Network::Shallow(Shallow { units: (0..self.len).map(|i| self.unit(i)).collect(), asi: self.asi }))
    }
}

struct Pass<'p, 'a> {
    dense: &'p mut Dense<'a>,
    learn: bool,
}

impl WithSimd for Pass<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // A constant activation in each arm lets the compiler drop the others from the inner loops.
        match self.dense.setup.activation {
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
        let stride = self.dense.stride();
        let Dense { setup: Setup { x, .. }, scale, update, rows, live, kept, pulls, totals, outputs, .. } = self.dense;
        let (x, update, slots) = (*x, *update, update.optimizer.slots());
        let (blocks, smooth) = (rows.len() / stride, activation.leak().is_none());
        let all_kept = kept.len() == blocks * x.len();
        totals.fill(Lanes::default());
        for (index, block) in rows.chunks_exact_mut(stride).enumerate() {
            let (values, memory) = block.split_at_mut(3);
            let kept = if smooth { &mut kept[usize::from(all_kept) * index * x.len()..][..x.len()] } else { &mut [] };
            for part in 0..parts::<S>() {
                let mut w = Wide::load_all(simd, &values[0], part);
                let mut b = Wide::load_all(simd, &values[1], part);
                let mut a = Wide::load_all(simd, &values[2], part);
                if self.learn {
                    // Σ rⱼxⱼφ′, Σ rⱼφ′ and Σ rⱼφ over the points.
                    let (mut g, mut h, mut e) = (w.of(0.0), w.of(0.0), w.of(0.0));
                    for (j, (&x, &[r, rx])) in x.iter().zip(pulls.iter()).enumerate() {
                        let (value, slope) = if smooth && all_kept {
                            (Wide::load_all(simd, &kept[j][0], part), Wide::load_all(simd, &kept[j][1], part))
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
                    if smooth {
                        value.store_all(&mut kept[j][0], part);
                        slope.store_all(&mut kept[j][1], part);
                    }
                }
            }
        }
        for (output, total) in outputs.iter_mut().zip(totals.iter()) {
            *output = *scale * total.sum();
        }
    }
}
