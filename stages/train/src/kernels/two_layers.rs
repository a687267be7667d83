//! Gradient descent on two hidden layers of (leaky) ReLU, with six multiplications for each inner weight, whatever
//! the number of points.
//!
//! A first-layer unit is the line wx + b on the points of its [`pattern`]. So the second layer's inputs are sums of one
//! line for each pattern, and the gradient needs only each pattern's sums of δx and δ, as in the kernel `grouped`.

use anyhow::Result;
use borsh::{BorshDeserialize, BorshSerialize};
use pulp::{Simd, WithSimd};

use super::patterns::pattern;
use super::pointwise::{Line, Pointwise, with_loss};
use super::stepper::Started;
use crate::checkpoint::Tape;
use crate::network::{Layer, Network};
use crate::setup::Setup;
use crate::simd::{LANES, Lanes, Vector, parts};

pub fn start<'a>(network: &Network, setup: Setup<'a>) -> Started<'a> {
    let line = Line::new(network, &setup)?;
    Ok(with_loss(TwoLayers::new(network, line), setup))
}

/// Vectors run along the second layer, in blocks.
struct TwoLayers<'a> {
    line: Line<'a>,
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
    fn new(network: &Network, line: Line<'a>) -> Self {
        let [first, second, last] = [0, 1, 2].map(|index| &network.layers()[index]);
        let (m, size) = (line.x.len(), second.bias.len());
        let unit = |(index, (&w, &b))| {
            let column = second.weights[index..].iter().step_by(second.inputs);
            let out = packed(&Vec::from_iter(column.copied()));
            Unit {
                index,
                w,
                b,
                pattern: pattern(w, b, line.x),
                out,
            }
        };
        let lines = first.weights.iter().zip(&first.bias);
        let mut units = Vec::from_iter(lines.enumerate().map(unit));
        units.sort_by_key(|unit| unit.pattern);
        let c = packed(&second.bias);
        let a = packed(&last.weights);
        let sums = vec![Default::default(); 2 * m * c.len()];
        let mut network = Self {
            line,
            leak: line.leak(),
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
        line.arch.dispatch(Pass {
            network: &mut network,
            step: None,
        });
        network
    }

    /// Steps the biases and output weights, and sets `pulls`.
    #[inline(always)]
    fn step_second<S: Simd>(&mut self, simd: S, gradient: &[f64], rate: f64) {
        let (x, m, blocks) = (self.line.x, self.line.x.len(), self.second.len());
        let zero = Vector::<S>::splat(simd, 0.0);
        self.bias -= rate * gradient.iter().sum::<f64>();
        for (block, (z, [c, a])) in self.z.chunks_exact_mut(m).zip(&mut self.second).enumerate() {
            for part in 0..parts::<S, f64>() {
                let (weight, mut change, mut all) = (Vector::load(simd, a, part), zero, [zero; 2]);
                for j in 0..m {
                    let input = Vector::load(simd, &z[j], part);
                    let (_, slope) = input.leaky_relu(self.leak);
                    let pull = slope * zero.of(-rate * gradient[j]);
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
                let pulls = &self.pulls[unit.pattern * blocks..][..blocks];
                let mut totals = [Lanes::default(); 2];
                for part in 0..parts::<S, f64>() {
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
                unit.pattern = pattern(unit.w, unit.b, self.line.x);
            }
            let lines = &mut self.lines[unit.pattern * blocks..][..blocks];
            for (out, line) in unit.out.iter().zip(lines) {
                for part in 0..parts::<S, f64>() {
                    let (weight, [slope, level]) =
                        (Vector::load(simd, out, part), load_pair(simd, line, part));
                    let slope = weight.mul_add(zero.of(unit.w), slope);
                    let level = weight.mul_add(zero.of(unit.b), level);
                    store_pair([slope, level], line, part);
                }
            }
        }
    }

    /// Sets `z` and the outputs from `lines`.
    #[inline(always)]
    fn forward_second<S: Simd>(&mut self, simd: S) {
        let (x, m, blocks) = (self.line.x, self.line.x.len(), self.second.len());
        let zero = Vector::<S>::splat(simd, 0.0);
        self.totals.fill(Lanes::default());
        for (block, (z, second)) in self.z.chunks_exact_mut(m).zip(&self.second).enumerate() {
            for part in 0..parts::<S, f64>() {
                let [c, a] = load_pair(simd, second, part);
                let mut prefixes = [zero; 2];
                for j in (0..m).rev() {
                    let line = load_pair(simd, &self.lines[(j + 1) * blocks + block], part);
                    prefixes = add_pair(prefixes, line);
                    value_at(prefixes, x[j]).store(&mut z[j], part);
                }
                let mut suffixes = [zero; 2];
                for j in 1..m {
                    let line = load_pair(simd, &self.lines[(m + j) * blocks + block], part);
                    suffixes = add_pair(suffixes, line);
                    let active = Vector::load(simd, &z[j], part) + value_at(suffixes, x[j]);
                    active.store(&mut z[j], part);
                }
                let nowhere = load_pair(simd, &self.lines[block], part);
                let all = add_pair(nowhere, add_pair(prefixes, suffixes));
                for j in 0..m {
                    let leaked = value_at(all, x[j]).mul_add(zero.of(self.leak), c);
                    let active = Vector::load(simd, &z[j], part);
                    let input = active.mul_add(zero.of(1.0 - self.leak), leaked);
                    input.store(&mut z[j], part);
                    let (value, _) = input.leaky_relu(self.leak);
                    value.accumulate(a, &mut self.totals[j], part);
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
        self.line.arch.dispatch(Pass {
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
        Network::new(self.line.form, layers)
    }

    fn keep(&mut self, tape: &mut Tape) -> Result<()> {
        tape.keep(&mut self.units)?;
        tape.keep(&mut self.second)?;
        tape.keep(&mut self.bias)?;
        tape.keep(&mut self.z)?;
        tape.keep(&mut self.outputs)
    }
}

fn packed(values: &[f64]) -> Vec<Lanes> {
    values.chunks(LANES).map(Lanes::of).collect()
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

#[inline(always)]
fn value_at<S: Simd>([slope, level]: [Vector<S>; 2], x: f64) -> Vector<S> {
    slope.mul_add(slope.of(x), level)
}
