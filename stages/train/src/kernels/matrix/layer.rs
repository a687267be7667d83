//! One layer's part in a pass forward and back. Matrices have a row for each point.

use pulp::{Arch, Simd, WithSimd};
use respline_data::Activation;

use super::product::{Machine, View, Writing};
use crate::network::Layer;
use crate::simd::{LANES, Lanes, Real, Vector, parts};

pub struct LayerPass<T> {
    inputs: usize,
    outputs: usize,
    /// Where its weights start among the parameters, indexed [input][output]. Its biases follow, if it has any.
    first: usize,
    biases: usize,
    /// z, and then φ(z) if the layer is hidden.
    pub values: Vec<T>,
    /// φ′(z) after the pass forward, and ∂L/∂z in the pass back.
    pub deltas: Vec<T>,
}

impl<T: Real> LayerPass<T> {
    pub fn new(layer: &Layer, first: usize) -> Self {
        Self {
            inputs: layer.inputs,
            outputs: layer.outputs(),
            first,
            biases: layer.bias.len(),
            values: Vec::new(),
            deltas: Vec::new(),
        }
    }

    fn weights<'a>(&self, parameters: &'a [T]) -> View<'a, T> {
        View::new(
            &parameters[self.first..][..self.inputs * self.outputs],
            self.outputs,
        )
    }

    /// z = xW + b.
    pub fn forward(&mut self, x: &[T], parameters: &[T], machine: Machine) {
        let weights = self.weights(parameters);
        self.values
            .resize(x.len() / self.inputs * self.outputs, T::default());
        self.deltas.resize(self.values.len(), T::default());
        let x = View::new(x, self.inputs);
        machine.multiply(x, weights, &mut self.values, Writing::Replace);
        let biases = &parameters[self.first + self.outputs * self.inputs..][..self.biases];
        for row in self.values.chunks_exact_mut(self.outputs) {
            for (z, &bias) in row.iter_mut().zip(biases) {
                *z += bias;
            }
        }
    }

    pub fn activate(&mut self, activation: Activation, arch: Arch) {
        arch.dispatch(Activate {
            layer: self,
            activation,
        });
    }

    /// Sets or adds to its own `gradients`, given the `x` that it was handed.
    pub fn learn(&self, x: &[T], gradients: &mut [T], writing: Writing, machine: Machine) {
        let (weights, rest) = gradients[self.first..].split_at_mut(self.outputs * self.inputs);
        let x = View::new(x, self.inputs).transposed();
        machine.multiply(x, View::new(&self.deltas, self.outputs), weights, writing);
        let biases = &mut rest[..self.biases];
        if writing == Writing::Replace {
            biases.fill(T::default());
        }
        for row in self.deltas.chunks_exact(self.outputs) {
            for (sum, &delta) in biases.iter_mut().zip(row) {
                *sum += delta;
            }
        }
    }

    /// Gives the layer `below` its ∂L/∂z, and overwrites its values.
    pub fn pass_back(&self, below: &mut Self, parameters: &[T], machine: Machine) {
        let deltas = View::new(&self.deltas, self.outputs);
        let weights = self.weights(parameters).transposed();
        machine.multiply(deltas, weights, &mut below.values, Writing::Replace);
        for (slope, &pull) in below.deltas.iter_mut().zip(&below.values) {
            *slope *= pull;
        }
    }
}

struct Activate<'p, T> {
    layer: &'p mut LayerPass<T>,
    activation: Activation,
}

impl<T: Real> WithSimd for Activate<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let LayerPass { values, deltas, .. } = self.layer;
        if let Some(leak) = self.activation.leak() {
            for (z, slope) in values.iter_mut().zip(deltas) {
                *slope = T::near(if *z > T::default() { 1.0 } else { leak });
                *z *= *slope;
            }
            return;
        }
        const DEPTH: usize = 4;
        let blocks = values.chunks_mut(DEPTH * LANES);
        for (values, slopes) in blocks.zip(deltas.chunks_mut(DEPTH * LANES)) {
            let mut wide_values = [Lanes::<f64>::default(); DEPTH];
            let mut wide_slopes = wide_values;
            for (i, z) in values.iter().enumerate() {
                wide_values[i / LANES].0[i % LANES] = z.widened();
            }
            for part in 0..parts::<S, f64>() {
                let z = Vector::load_all(simd, &wide_values, part);
                let (value, slope) = z.activate(self.activation);
                value.store_all(&mut wide_values, part);
                slope.store_all(&mut wide_slopes, part);
            }
            for (i, (value, slope)) in values.iter_mut().zip(slopes).enumerate() {
                *value = T::near(wide_values[i / LANES].0[i % LANES]);
                *slope = T::near(wide_slopes[i / LANES].0[i % LANES]);
            }
        }
    }
}
