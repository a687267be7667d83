//! Deep (leaky) ReLU networks. Vectors run along a layer's outputs, and the points are taken ten at a time in registers.

use anyhow::Result;
use borsh::{BorshDeserialize, BorshSerialize};
use pulp::{Simd, WithSimd};

use super::job::Job;
use super::pointwise::{Line, Pointwise, with_loss};
use super::stepper::Started;
use crate::checkpoint::Tape;
use crate::network::{Layer, Network};
use crate::optimizer::Update;
use crate::setup::{Precision, Setup};
use crate::simd::{Lanes, Real, Vector, parts};

/// Points in a tile. The last tile is padded with points that pull on nothing.
const TILE: usize = 10;

pub fn start<'a>(network: &Network, setup: Setup<'a>) -> Started<'a> {
    let line = Line::new(network, &setup)?;
    Ok(match setup.precision {
        Precision::F64 => with_loss(Deep::<f64>::new(network, line), setup),
        Precision::F32 => with_loss(Deep::<f32>::new(network, line), setup),
    })
}

/// A unit has a value and a slope at each point, and at most one more number.
pub fn memory(job: &Job) -> usize {
    3 * size_of::<f64>() * job.units * job.points
}

struct Deep<'a, T: Real> {
    line: Line<'a>,
    update: Update,
    layers: Vec<Packed<T>>,
    outputs: Vec<f64>,
}

/// A layer laid out for the kernels. Its bias is the weight of one more input, which is always 1.
#[derive(BorshSerialize, BorshDeserialize)]
struct Packed<T: Real> {
    /// Rows of `weights`: the inputs and the bias.
    rows: usize,
    outputs: usize,
    /// Blocks in a row. It is odd, so that walking down a column does not thrash one cache set.
    stride: usize,
    weights: Vec<Lanes<T>>,
    /// The optimiser's memory for each entry of `weights`.
    memory: Vec<[Lanes<T>; 1]>,
    /// The gradient of `weights` over the tiles so far, if there are several.
    gradient: Vec<Lanes<T>>,
    /// Indexed [tile][row].
    inputs: Vec<[T; TILE]>,
    /// φ′ after the forward pass and ∂L/∂z in the backward pass. Indexed [tile][block of outputs].
    deltas: Vec<[Lanes<T>; TILE]>,
    /// For each tile, the rows that a pass must visit. A third of a ReLU network's have a value and a
    /// slope of 0 at every point, and add nothing to any sum.
    live_rows: Vec<Vec<usize>>,
}

impl<'a, T: Real> Deep<'a, T> {
    fn new(network: &Network, line: Line<'a>) -> Self {
        let tiles = line.x.len().div_ceil(TILE);
        let mut layers: Vec<Packed<T>> = network
            .layers()
            .iter()
            .map(|layer| Packed::new(layer, tiles, line.rule.slots()))
            .collect();
        let rows = layers[0].rows;
        for (j, &x) in line.x.iter().enumerate() {
            layers[0].inputs[rows * (j / TILE)][j % TILE] = T::near(x);
        }
        let mut deep = Self {
            line,
            update: Update::new(line.rule),
            layers,
            outputs: vec![0.0; line.x.len()],
        };
        line.arch.dispatch(Pass {
            deep: &mut deep,
            gradient: None,
        });
        deep
    }
}

impl<T: Real> Pointwise for Deep<'_, T> {
    fn outputs(&self) -> &[f64] {
        &self.outputs
    }

    fn step(&mut self, gradient: &[f64], rate: f64) {
        self.update.advance(rate);
        self.line.arch.dispatch(Pass {
            deep: self,
            gradient: Some(gradient),
        });
    }

    fn network(&self) -> Network {
        let layers = self.layers.iter().map(Packed::unpack);
        Network::new(self.line.form, layers.collect())
    }

    fn keep(&mut self, tape: &mut Tape) -> Result<()> {
        tape.keep(&mut self.layers)?;
        tape.keep(&mut self.update.age)?;
        tape.keep(&mut self.outputs)
    }
}

struct Pass<'p, 'a, T: Real> {
    deep: &'p mut Deep<'a, T>,
    gradient: Option<&'p [f64]>,
}

impl<T: Real> WithSimd for Pass<'_, '_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Deep {
            line,
            update,
            layers,
            outputs,
        } = self.deep;
        let (tiles, last) = (outputs.len().div_ceil(TILE), layers.len() - 1);
        if let Some(gradient) = self.gradient {
            for j in 0..tiles * TILE {
                let delta = &mut layers[last].deltas[j / TILE][j % TILE];
                *delta = Lanes::<T>::default();
                delta.0[0] = T::near(gradient.get(j).copied().unwrap_or(0.0));
            }
            for index in (0..=last).rev() {
                let (below, rest) = layers.split_at_mut(index);
                for tile in 0..tiles {
                    if let Some(below) = below.last_mut() {
                        rest[0].pass_back(simd, tile, below);
                    }
                    match update.as_plain().filter(|_| tiles == 1) {
                        Some(plain) => rest[0].learn(simd, 0, Some(plain)),
                        None => rest[0].learn(simd, tile, (tile + 1 == tiles).then_some(*update)),
                    }
                }
            }
        }
        for index in 0..=last {
            let (below, above) = layers.split_at_mut(index + 1);
            for tile in 0..tiles {
                below[index].forward(simd, tile);
                if let Some(next) = above.first_mut() {
                    below[index].activate(simd, tile, line.leak(), next);
                }
            }
        }
        for (j, output) in outputs.iter_mut().enumerate() {
            *output = layers[last].deltas[j / TILE][j % TILE].0[0].widened();
        }
    }
}

impl<T: Real> Packed<T> {
    fn new(layer: &Layer, tiles: usize, slots: usize) -> Self {
        let (rows, outputs) = (layer.inputs + 1, layer.bias.len());
        let stride = outputs.div_ceil(T::LANES) | 1;
        let mut weights = vec![Lanes::<T>::default(); rows * stride];
        let of_outputs = layer.weights.chunks(layer.inputs).zip(&layer.bias);
        for (output, (row, bias)) in of_outputs.enumerate() {
            for (input, &weight) in row.iter().chain([bias]).enumerate() {
                weights[input * stride + output / T::LANES].0[output % T::LANES] = T::near(weight);
            }
        }
        Self {
            rows,
            outputs,
            stride,
            memory: vec![Default::default(); weights.len() * slots],
            gradient: vec![Lanes::<T>::default(); if tiles > 1 { weights.len() } else { 0 }],
            weights,
            inputs: vec![[T::near(1.0); TILE]; tiles * rows],
            deltas: vec![Default::default(); tiles * outputs.div_ceil(T::LANES)],
            live_rows: vec![(0..rows).collect(); tiles],
        }
    }

    fn unpack(&self) -> Layer {
        let inputs = self.rows - 1;
        let at = |output: usize, input: usize| {
            self.weights[input * self.stride + output / T::LANES].0[output % T::LANES].widened()
        };
        let weights = (0..self.outputs * inputs).map(|i| at(i / inputs, i % inputs));
        let bias = (0..self.outputs).map(|output| at(output, inputs));
        Layer::new(inputs, weights.collect(), bias.collect())
    }

    fn blocks(&self) -> usize {
        self.outputs.div_ceil(T::LANES)
    }

    /// Leaves z in `deltas`.
    #[inline(always)]
    fn forward<S: Simd>(&mut self, simd: S, tile: usize) {
        let blocks = self.blocks();
        let inputs = &self.inputs[tile * self.rows..][..self.rows];
        let all_z = &mut self.deltas[tile * blocks..][..blocks];
        for (block, z) in all_z.iter_mut().enumerate() {
            for part in 0..parts::<S, T>() {
                let mut sums = [Vector::splat(simd, T::default()); TILE];
                for &row in &self.live_rows[tile] {
                    let weight = Vector::load(simd, &self.weights[row * self.stride + block], part);
                    let input = &inputs[row];
                    for j in 0..TILE {
                        sums[j] = weight.mul_add(Vector::splat(simd, input[j]), sums[j]);
                    }
                }
                for j in 0..TILE {
                    sums[j].store(&mut z[j], part);
                }
            }
        }
    }

    /// Hands φ(z) to the `next` layer, and replaces z by φ′(z), or by 0 in the padding.
    #[inline(always)]
    fn activate<S: Simd>(&mut self, simd: S, tile: usize, leak: f64, next: &mut Self) {
        let blocks = self.blocks();
        let inputs = next.inputs[tile * next.rows..][..self.outputs].chunks_mut(T::LANES);
        let live_rows = &mut next.live_rows[tile];
        live_rows.clear();
        let all_z = &mut self.deltas[tile * blocks..][..blocks];
        for (block, (z, inputs)) in all_z.iter_mut().zip(inputs).enumerate() {
            let mut values = [Lanes::<T>::default(); TILE];
            let mut sizes = Lanes::<T>::default();
            for part in 0..parts::<S, T>() {
                let mut size = Vector::splat(simd, T::default());
                for (z, values) in z.iter_mut().zip(&mut values) {
                    let (value, slope) = Vector::load(simd, z, part).leaky_relu(leak);
                    value.store(values, part);
                    slope.store(z, part);
                    size = size + (value.abs() + slope.abs());
                }
                size.store(&mut sizes, part);
            }
            if inputs.len() < T::LANES {
                z.iter_mut()
                    .for_each(|z| z.0.as_mut()[inputs.len()..].fill(T::default()));
            }
            for (lane, input) in inputs.iter_mut().enumerate() {
                for j in 0..TILE {
                    input[j] = values[j].0[lane];
                }
                if sizes.0[lane] != T::default() {
                    live_rows.push(block * T::LANES + lane);
                }
            }
        }
        // The bias.
        live_rows.push(self.outputs);
    }

    /// Passes one tile's ∂L/∂z to the layer `below`.
    #[inline(always)]
    fn pass_back<S: Simd>(&self, simd: S, tile: usize, below: &mut Self) {
        let blocks = self.blocks();
        let deltas = &self.deltas[tile * blocks..][..blocks];
        let live_rows = self.live_rows[tile].iter();
        for &row in live_rows.filter(|row| **row < below.outputs) {
            let weights = &self.weights[row * self.stride..][..blocks];
            let mut totals = [Lanes::<T>::default(); TILE];
            for part in 0..parts::<S, T>() {
                let mut sums = [Vector::splat(simd, T::default()); TILE];
                for (weights, delta) in weights.iter().zip(deltas) {
                    let weight = Vector::load(simd, weights, part);
                    for j in 0..TILE {
                        sums[j] = Vector::load(simd, &delta[j], part).mul_add(weight, sums[j]);
                    }
                }
                for j in 0..TILE {
                    sums[j].store(&mut totals[j], part);
                }
            }
            let at = tile * below.outputs.div_ceil(T::LANES) + row / T::LANES;
            for (slope, total) in below.deltas[at].iter_mut().zip(&totals) {
                slope.0[row % T::LANES] *= total.sum();
            }
        }
    }

    /// Adds one tile's part of the gradient. The last tile brings the `update`, and takes the step.
    #[inline(always)]
    fn learn<S: Simd>(&mut self, simd: S, tile: usize, update: Option<Update>) {
        let blocks = self.blocks();
        let deltas = &self.deltas[tile * blocks..][..blocks];
        let slots = self.memory.len() / self.weights.len();
        let zero = Vector::splat(simd, T::default());
        // Otherwise a row may have earlier tiles' gradient to apply, or move without one.
        let can_skip = tile == 0 && update.is_some_and(|update| update.rule.is_plain());
        let mut live_rows = self.live_rows[tile].iter().peekable();
        for row in 0..self.rows {
            if can_skip && live_rows.next_if_eq(&&row).is_none() {
                continue;
            }
            let first = row * self.stride;
            let mut spread = [zero; TILE];
            for (spread, &input) in spread.iter_mut().zip(&self.inputs[tile * self.rows + row]) {
                *spread = Vector::splat(simd, input);
            }
            let weights = &mut self.weights[first..][..blocks];
            for (block, (weights, delta)) in weights.iter_mut().zip(deltas).enumerate() {
                for part in 0..parts::<S, T>() {
                    let mut gradient = match tile {
                        0 => zero,
                        _ => Vector::load(simd, &self.gradient[first + block], part),
                    };
                    for j in 0..TILE {
                        gradient = Vector::load(simd, &delta[j], part).mul_add(spread[j], gradient);
                    }
                    match &update {
                        Some(update) => {
                            let memory = &mut self.memory[(first + block) * slots..];
                            let weight = Vector::load(simd, weights, part);
                            weight
                                .updated(update, gradient, memory, part)
                                .store(weights, part);
                        }
                        None => gradient.store(&mut self.gradient[first + block], part),
                    }
                }
            }
        }
    }
}
