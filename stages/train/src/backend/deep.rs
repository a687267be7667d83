//! Deep networks. Vectors run along a layer's outputs, and the points are taken ten at a time in registers.

use anyhow::Result;
use pulp::{Simd, WithSimd};
use respline_univariate::Activation;

use super::{Backend, Setup};
use crate::network::{Layer, Network};
use crate::optimizer::Update;
use crate::simd::{LANES, Lanes, Vector, parts};

/// Points in a tile. The last tile is padded with points that pull on nothing.
const TILE: usize = 10;

pub struct Deep<'a> {
    setup: Setup<'a>,
    update: Update,
    layers: Vec<Packed>,
    outputs: Vec<f64>,
}

/// A layer laid out for the kernels. Its bias is the weight of one more input, which is always 1.
struct Packed {
    /// Rows of `weights`: the inputs and the bias.
    rows: usize,
    outputs: usize,
    /// [`Lanes`] in a row. It is odd, so that walking down a column does not thrash one cache set.
    stride: usize,
    weights: Vec<Lanes>,
    /// The optimiser's memory for each entry of `weights`.
    memory: Vec<[Lanes; 1]>,
    /// The gradient of `weights` over the tiles so far, if there are several.
    gradient: Vec<Lanes>,
    /// Indexed [tile][row].
    inputs: Vec<[f64; TILE]>,
    /// φ′ after the forward pass and ∂L/∂z in the backward pass. Indexed [tile][block of outputs].
    deltas: Vec<[Lanes; TILE]>,
}

impl<'a> Deep<'a> {
    pub fn new(layers: &[Layer], setup: Setup<'a>) -> Self {
        let tiles = setup.x.len().div_ceil(TILE);
        let mut layers: Vec<_> = layers
            .iter()
            .map(|layer| Packed::new(layer, tiles, setup.optimizer.slots()))
            .collect();
        for (j, &x) in setup.x.iter().enumerate() {
            layers[0].inputs[2 * (j / TILE)][j % TILE] = x;
        }
        let mut deep = Self {
            setup,
            update: Update::new(setup.optimizer),
            layers,
            outputs: vec![0.0; setup.x.len()],
        };
        setup.arch.dispatch(Pass {
            deep: &mut deep,
            gradient: None,
        });
        deep
    }
}

impl Backend for Deep<'_> {
    fn outputs(&self) -> &[f64] {
        &self.outputs
    }

    fn step(&mut self, gradient: &[f64], rate: f64) -> Result<()> {
        self.update.advance(rate);
        self.setup.arch.dispatch(Pass {
            deep: self,
            gradient: Some(gradient),
        });
        Ok(())
    }

    fn network(&self) -> Result<Network> {
        Ok(Network::Deep(
            self.layers.iter().map(Packed::unpack).collect(),
        ))
    }
}

struct Pass<'p, 'a> {
    deep: &'p mut Deep<'a>,
    gradient: Option<&'p [f64]>,
}

impl WithSimd for Pass<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Deep {
            setup,
            update,
            layers,
            outputs,
        } = self.deep;
        let (tiles, last) = (outputs.len().div_ceil(TILE), layers.len() - 1);
        if let Some(gradient) = self.gradient {
            for j in 0..tiles * TILE {
                let delta = &mut layers[last].deltas[j / TILE][j % TILE];
                *delta = Lanes::default();
                delta.0[0] = gradient.get(j).copied().unwrap_or(0.0);
            }
            for index in (0..=last).rev() {
                let (below, rest) = layers.split_at_mut(index);
                for tile in 0..tiles {
                    rest[0].backward(
                        simd,
                        tile,
                        (tile + 1 == tiles).then_some(*update),
                        below.last_mut(),
                    );
                }
            }
        }
        for index in 0..=last {
            let (below, above) = layers.split_at_mut(index + 1);
            for tile in 0..tiles {
                below[index].forward(simd, tile);
                if let Some(next) = above.first_mut() {
                    below[index].activate(simd, tile, setup.activation, next);
                }
            }
        }
        for (j, output) in outputs.iter_mut().enumerate() {
            *output = layers[last].deltas[j / TILE][j % TILE].0[0];
        }
    }
}

impl Packed {
    fn new(layer: &Layer, tiles: usize, slots: usize) -> Self {
        let (rows, outputs) = (layer.inputs + 1, layer.bias.len());
        let stride = outputs.div_ceil(LANES) | 1;
        let mut weights = vec![Lanes::default(); rows * stride];
        for (output, (row, bias)) in layer
            .weights
            .chunks(layer.inputs)
            .zip(&layer.bias)
            .enumerate()
        {
            for (input, &weight) in row.iter().chain([bias]).enumerate() {
                weights[input * stride + output / LANES].0[output % LANES] = weight;
            }
        }
        Self {
            rows,
            outputs,
            stride,
            memory: vec![Default::default(); weights.len() * slots],
            gradient: vec![Lanes::default(); if tiles > 1 { weights.len() } else { 0 }],
            weights,
            inputs: vec![[1.0; TILE]; tiles * rows],
            deltas: vec![Default::default(); tiles * outputs.div_ceil(LANES)],
        }
    }

    fn unpack(&self) -> Layer {
        let inputs = self.rows - 1;
        let at = |output: usize, input: usize| {
            self.weights[input * self.stride + output / LANES].0[output % LANES]
        };
        Layer {
            inputs,
            weights: (0..self.outputs * inputs)
                .map(|i| at(i / inputs, i % inputs))
                .collect(),
            bias: (0..self.outputs).map(|output| at(output, inputs)).collect(),
        }
    }

    fn blocks(&self) -> usize {
        self.outputs.div_ceil(LANES)
    }

    /// Leaves z in `deltas`.
    #[inline(always)]
    fn forward<S: Simd>(&mut self, simd: S, tile: usize) {
        let blocks = self.blocks();
        let inputs = &self.inputs[tile * self.rows..][..self.rows];
        for (block, z) in self.deltas[tile * blocks..][..blocks]
            .iter_mut()
            .enumerate()
        {
            for part in 0..parts::<S>() {
                let mut sums = [Vector::<S>::splat(simd, 0.0); TILE];
                for (input, row) in inputs.iter().zip(self.weights.chunks_exact(self.stride)) {
                    let weight = Vector::load(simd, &row[block], part);
                    for j in 0..TILE {
                        sums[j] = weight.mul_add(weight.of(input[j]), sums[j]);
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
    fn activate<S: Simd>(&mut self, simd: S, tile: usize, activation: Activation, next: &mut Self) {
        let blocks = self.blocks();
        let inputs = next.inputs[tile * next.rows..][..self.outputs].chunks_mut(LANES);
        for (z, inputs) in self.deltas[tile * blocks..][..blocks]
            .iter_mut()
            .zip(inputs)
        {
            let mut values = [Lanes::default(); TILE];
            for (z, values) in z.iter_mut().zip(&mut values) {
                for part in 0..parts::<S>() {
                    let (value, slope) = Vector::load(simd, z, part).activate(activation);
                    value.store(values, part);
                    slope.store(z, part);
                }
                if inputs.len() < LANES {
                    z.0[inputs.len()..].fill(0.0);
                }
            }
            for (lane, input) in inputs.iter_mut().enumerate() {
                for j in 0..TILE {
                    input[j] = values[j].0[lane];
                }
            }
        }
    }

    /// Passes one tile's ∂L/∂z to the layer `below`. The last tile brings the `update`, and takes the step.
    #[inline(always)]
    fn backward<S: Simd>(
        &mut self,
        simd: S,
        tile: usize,
        update: Option<Update>,
        mut below: Option<&mut Self>,
    ) {
        let blocks = self.blocks();
        let deltas = &self.deltas[tile * blocks..][..blocks];
        let slots = self.memory.len() / self.weights.len();
        let zero = Vector::<S>::splat(simd, 0.0);
        for (row, input) in self.inputs[tile * self.rows..][..self.rows]
            .iter()
            .enumerate()
        {
            let first = row * self.stride;
            let mut totals = [Lanes::default(); TILE];
            let mut spread = [zero; TILE];
            for j in 0..TILE {
                spread[j] = zero.of(input[j]);
            }
            for part in 0..parts::<S>() {
                let mut sums = [zero; TILE];
                for (block, (weights, delta)) in self.weights[first..][..blocks]
                    .iter_mut()
                    .zip(deltas)
                    .enumerate()
                {
                    let weight = Vector::load(simd, weights, part);
                    let mut gradient = if tile == 0 {
                        zero
                    } else {
                        Vector::load(simd, &self.gradient[first + block], part)
                    };
                    for j in 0..TILE {
                        let delta = Vector::load(simd, &delta[j], part);
                        sums[j] = delta.mul_add(weight, sums[j]);
                        gradient = delta.mul_add(spread[j], gradient);
                    }
                    match &update {
                        Some(update) => {
                            let memory = &mut self.memory[(first + block) * slots..];
                            update
                                .apply(simd, weight, gradient, memory, part)
                                .store(weights, part);
                        }
                        None => gradient.store(&mut self.gradient[first + block], part),
                    }
                }
                for j in 0..TILE {
                    sums[j].store(&mut totals[j], part);
                }
            }
            if let Some(below) = below.as_deref_mut()
                && row < below.outputs
            {
                let at = tile * below.blocks() + row / LANES;
                for (slope, total) in below.deltas[at].iter_mut().zip(&totals) {
                    slope.0[row % LANES] *= total.sum();
                }
            }
        }
    }
}
