//! Gradient descent on two hidden layers of (leaky) ReLU, with six multiplications for each inner weight, whatever
//! the number of points.
//!
//! A first-layer unit is the line wx + b on the points of its [`pattern`]. So the second layer's inputs are sums of one
//! line for each pattern, and the gradient needs only each pattern's sums of δx and δ, as in the grouped backend.

use anyhow::Result;
use borsh::{BorshDeserialize, BorshSerialize};
use pulp::{Simd, WithSimd};

use super::patterns::pattern;
use super::pointwise::{Line, Pointwise};
use crate::checkpoint::Tape;
use crate::network::{Layer, Network};
use crate::simd::{LANES, Lanes, Vector, parts};

/// Vectors run along the second layer, in blocks.
pub struct TwoLayers<'a> {
    setup: Line<'a>,
    leak: f64,
    /// By their pattern at the start, so that the sums in use stay in the CPU's cache.
    units: Vec<Unit>,
    /// The second layer's size.
    size: usize,
    /// Its biases and output weights.
    second: Vec<[Lanes; 2]>,
    bias: f64,
    /// For each pattern and block: Σ Ww and Σ Wb over the pattern's units.
    lines: Vec<[Lanes; 2]>,
    /// For each pattern and block: Σ δxφ′ and Σ δφ′ over the points, where δ is the rate times −∂L/∂z.
    pulls: Vec<[Lanes; 2]>,
    /// For each block and point: the second layer's z, and during a step its δ.
    z: Vec<Lanes>,
    totals: Vec<Lanes>,
    outputs: Vec<f64>,
}

#[derive(BorshSerialize, BorshDeserialize)]
struct Unit {
    index: usize,
    w: f64,
    b: f64,
    pattern: usize,
    /// Its weights W to the second layer.
    out: Vec<Lanes>,
}

impl<'a> TwoLayers<'a> {
    pub fn new(network: &Network, setup: Line<'a>) -> Self {
        let [first, second, last] = [0, 1, 2].map(|index| &network.layers()[index]);
        let (m, size) = (setup.x.len(), second.bias.len());
        let unit = |(index, (&w, &b))| {
            let out = Lanes::pack(
                second
                    .weights
                    .iter()
                    .copied()
                    .skip(index)
                    .step_by(second.inputs),
            );
            Unit {
                index,
                w,
                b,
                pattern: pattern(w, b, setup.x),
                out,
            }
        };
        let mut units: Vec<Unit> = first
            .weights
            .iter()
            .zip(&first.bias)
            .enumerate()
            .map(unit)
            .collect();
        units.sort_by_key(|unit| unit.pattern);
        let [c, a] =
            [&second.bias, &last.weights].map(|values| Lanes::pack(values.iter().copied()));
        let sums = vec![Default::default(); 2 * m * c.len()];
        let mut network = Self {
            setup,
            leak: setup.leak(),
            units,
            size,
            bias: last.bias[0],
            lines: sums.clone(),
            pulls: sums,
            z: vec![Lanes::default(); m * c.len()],
            second: c.into_iter().zip(a).map(Into::into).collect(),
            totals: vec![Lanes::default(); m],
            outputs: vec![0.0; m],
        };
        setup.arch.dispatch(Pass {
            network: &mut network,
            step: None,
        });
        network
    }

    /// Steps the biases and output weights, and sets `pulls`.
    #[inline(always)]
    fn step_second<S: Simd>(&mut self, simd: S, gradient: &[f64], rate: f64) {
        let (x, m, blocks) = (self.setup.x, self.setup.x.len(), self.second.len());
        let zero = Vector::<S>::splat(simd, 0.0);
        self.bias -= rate * gradient.iter().sum::<f64>();
        for (block, (z, [c, a])) in self.z.chunks_exact_mut(m).zip(&mut self.second).enumerate() {
            for part in 0..parts::<S>() {
                let (weight, mut change, mut all) = (Vector::load(simd, a, part), zero, [zero; 2]);
                for j in 0..m {
                    let input = Vector::load(simd, &z[j], part);
                    let pull = input.above(zero, zero.of(1.0), zero.of(self.leak))
                        * zero.of(-rate * gradient[j]);
                    let delta = pull * weight;
                    delta.store(&mut z[j], part);
                    change = pull.mul_add(input, change);
                    all = [delta.mul_add(zero.of(x[j]), all[0]), delta + all[1]];
                }
                (weight + change).store(a, part);
                (Vector::load(simd, c, part) + all[1]).store(c, part);
                let leaked = [all[0] * zero.of(self.leak), all[1] * zero.of(self.leak)];
                store_pair(leaked, &mut self.pulls[block], part);
                let (mut prefix, mut suffix) = (leaked, leaked);
                for (j, k) in (0..m).zip((0..m).rev()) {
                    for (sums, j) in [(&mut prefix, j), (&mut suffix, k)] {
                        let delta = Vector::load(simd, &z[j], part) * zero.of(1.0 - self.leak);
                        *sums = [delta.mul_add(zero.of(x[j]), sums[0]), delta + sums[1]];
                    }
                    // The suffix of all the points is the last prefix, which overwrites it.
                    store_pair(suffix, &mut self.pulls[(m + k) * blocks + block], part);
                    store_pair(prefix, &mut self.pulls[(j + 1) * blocks + block], part);
                }
            }
        }
    }

    /// Steps the first layer and the inner weights if asked, and sets `lines`.
    #[inline(always)]
    fn pass_first<S: Simd>(&mut self, simd: S, learn: bool) {
        let (blocks, zero) = (self.second.len(), Vector::<S>::splat(simd, 0.0));
        self.lines.fill(Default::default());
        for unit in &mut self.units {
            if unit.pattern == 0 && self.leak == 0.0 {
                continue;
            }
            if learn {
                let (pulls, mut totals) = (
                    &self.pulls[unit.pattern * blocks..][..blocks],
                    [Lanes::default(); 2],
                );
                for part in 0..parts::<S>() {
                    let mut sums = [zero; 2];
                    for (out, pull) in unit.out.iter_mut().zip(pulls) {
                        let (weight, [g, h]) =
                            (Vector::load(simd, out, part), load_pair(simd, pull, part));
                        sums = [weight.mul_add(g, sums[0]), weight.mul_add(h, sums[1])];
                        (weight + g.mul_add(g.of(unit.w), h * h.of(unit.b))).store(out, part);
                    }
                    store_pair(sums, &mut totals, part);
                }
                (unit.w, unit.b) = (unit.w + totals[0].fold(), unit.b + totals[1].fold());
                unit.pattern = pattern(unit.w, unit.b, self.setup.x);
            }
            for (out, line) in unit
                .out
                .iter()
                .zip(&mut self.lines[unit.pattern * blocks..][..blocks])
            {
                for part in 0..parts::<S>() {
                    let (weight, [slope, level]) =
                        (Vector::load(simd, out, part), load_pair(simd, line, part));
                    store_pair(
                        [
                            weight.mul_add(zero.of(unit.w), slope),
                            weight.mul_add(zero.of(unit.b), level),
                        ],
                        line,
                        part,
                    );
                }
            }
        }
    }

    /// Sets `z` and the outputs from `lines`.
    #[inline(always)]
    fn forward_second<S: Simd>(&mut self, simd: S) {
        let (x, m, blocks) = (self.setup.x, self.setup.x.len(), self.second.len());
        let zero = Vector::<S>::splat(simd, 0.0);
        self.totals.fill(Lanes::default());
        for (block, (z, second)) in self.z.chunks_exact_mut(m).zip(&self.second).enumerate() {
            for part in 0..parts::<S>() {
                let ([c, a], mut prefixes, mut suffixes) =
                    (load_pair(simd, second, part), [zero; 2], [zero; 2]);
                let mut all = load_pair(simd, &self.lines[block], part);
                for j in (0..m).rev() {
                    prefixes = add_pair(
                        prefixes,
                        load_pair(simd, &self.lines[(j + 1) * blocks + block], part),
                    );
                    prefixes[0]
                        .mul_add(zero.of(x[j]), prefixes[1])
                        .store(&mut z[j], part);
                }
                for j in 1..m {
                    suffixes = add_pair(
                        suffixes,
                        load_pair(simd, &self.lines[(m + j) * blocks + block], part),
                    );
                    (Vector::load(simd, &z[j], part)
                        + suffixes[0].mul_add(zero.of(x[j]), suffixes[1]))
                    .store(&mut z[j], part);
                }
                all = add_pair(all, add_pair(prefixes, suffixes));
                for j in 0..m {
                    let leaked = all[0]
                        .mul_add(zero.of(x[j]), all[1])
                        .mul_add(zero.of(self.leak), c);
                    let input =
                        Vector::load(simd, &z[j], part).mul_add(zero.of(1.0 - self.leak), leaked);
                    input.store(&mut z[j], part);
                    input
                        .above(zero, input, input * zero.of(self.leak))
                        .accumulate(a, &mut self.totals[j], part);
                }
            }
        }
        for (output, total) in self.outputs.iter_mut().zip(&self.totals) {
            *output = total.fold() + self.bias;
        }
    }
}

impl Pointwise for TwoLayers<'_> {
    fn outputs(&self) -> &[f64] {
        &self.outputs
    }

    fn step(&mut self, gradient: &[f64], rate: f64) {
        self.setup.arch.dispatch(Pass {
            network: self,
            step: Some((gradient, rate)),
        });
    }

    fn network(&self) -> Network {
        let mut units: Vec<&Unit> = self.units.iter().collect();
        units.sort_by_key(|unit| unit.index);
        let second = |row: usize| {
            (0..self.size)
                .map(|k| self.second[k / LANES][row].0[k % LANES])
                .collect()
        };
        let inner = (0..self.size).flat_map(|k| {
            units
                .iter()
                .map(move |unit| unit.out[k / LANES].0[k % LANES])
        });
        let (w, b) = units.iter().map(|unit| (unit.w, unit.b)).unzip();
        let layers = vec![
            Layer::new(1, w, b),
            Layer::new(units.len(), inner.collect(), second(0)),
            Layer::new(self.size, second(1), vec![self.bias]),
        ];
        Network::new(self.setup.form, layers)
    }

    fn keep(&mut self, tape: &mut Tape) -> Result<()> {
        tape.keep(&mut self.units)?;
        tape.keep(&mut self.second)?;
        tape.keep(&mut self.bias)?;
        tape.keep(&mut self.z)?;
        tape.keep(&mut self.outputs)
    }
}

struct Pass<'p, 'a> {
    network: &'p mut TwoLayers<'a>,
    step: Option<(&'p [f64], f64)>,
}

impl WithSimd for Pass<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        if let Some((gradient, rate)) = self.step {
            self.network.step_second(simd, gradient, rate);
        }
        self.network.pass_first(simd, self.step.is_some());
        self.network.forward_second(simd);
    }
}

#[inline(always)]
fn load_pair<S: Simd>(simd: S, from: &[Lanes; 2], part: usize) -> [Vector<S>; 2] {
    [
        Vector::load(simd, &from[0], part),
        Vector::load(simd, &from[1], part),
    ]
}

#[inline(always)]
fn store_pair<S: Simd>(pair: [Vector<S>; 2], to: &mut [Lanes; 2], part: usize) {
    pair[0].store(&mut to[0], part);
    pair[1].store(&mut to[1], part);
}

#[inline(always)]
fn add_pair<S: Simd>(a: [Vector<S>; 2], b: [Vector<S>; 2]) -> [Vector<S>; 2] {
    [a[0] + b[0], a[1] + b[1]]
}
