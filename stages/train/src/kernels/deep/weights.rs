//! A layer's weights, with what the optimiser remembers of them.

use anyhow::Result;
use pulp::{Simd, WithSimd};

use crate::checkpoint::Tape;
use crate::network::Layer;
use crate::optimizer::{Rule, Update};
use crate::simd::{Descend, Lanes, Real};

/// A row for each input, and a last one for the biases. A row is padded with zeros to whole *blocks*
/// of one [`Lanes`].
pub struct Weights<T: Real> {
    pub rows: usize,
    pub outputs: usize,
    /// From one row to the next. It is odd, so that walking down a column does not thrash one cache set.
    stride: usize,
    slots: usize,
    values: Vec<Lanes<T>>,
    memory: Vec<[Lanes<T>; 1]>,
    /// It stays empty if each row is stepped as soon as its gradient is known.
    gradient: Vec<Lanes<T>>,
}

impl<T: Real> Weights<T> {
    pub fn new(layer: &Layer, rule: Rule) -> Self {
        let (rows, outputs) = (layer.inputs + 1, layer.bias.len());
        let stride = outputs.div_ceil(T::LANES) | 1;
        let mut values = vec![Lanes::<T>::default(); rows * stride];
        for (output, bias) in layer.bias.iter().enumerate() {
            let weights = &layer.weights[output * layer.inputs..][..layer.inputs];
            for (row, &weight) in weights.iter().chain([bias]).enumerate() {
                values[row * stride + output / T::LANES].0[output % T::LANES] = T::near(weight);
            }
        }
        Self {
            rows,
            outputs,
            stride,
            slots: rule.slots(),
            memory: vec![Default::default(); values.len() * rule.slots()],
            values,
            gradient: Vec::new(),
        }
    }

    pub fn layer(&self) -> Layer {
        let inputs = self.rows - 1;
        let weights = (0..self.outputs * inputs).map(|i| self.at(i % inputs, i / inputs));
        let biases = (0..self.outputs).map(|output| self.at(inputs, output));
        Layer::new(inputs, weights.collect(), biases.collect())
    }

    pub fn keep(&mut self, tape: &mut Tape) -> Result<()> {
        tape.keep(&mut self.values)?;
        tape.keep(&mut self.memory)
    }

    #[inline(always)]
    pub fn blocks(&self) -> usize {
        self.outputs.div_ceil(T::LANES)
    }

    #[inline(always)]
    pub fn at(&self, row: usize, output: usize) -> f64 {
        self.values[row * self.stride + output / T::LANES].0[output % T::LANES].widened()
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[Lanes<T>] {
        &self.values[row * self.stride..][..self.blocks()]
    }

    /// With the optimiser's memory of it.
    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> (&mut [Lanes<T>], &mut [[Lanes<T>; 1]]) {
        let (first, blocks) = (row * self.stride, self.blocks());
        let memory = &mut self.memory[first * self.slots..];
        (&mut self.values[first..][..blocks], memory)
    }

    /// A row, and the sum of its gradient for [`descend`](Self::descend).
    #[inline(always)]
    pub fn row_and_gradient(&mut self, row: usize) -> (&[Lanes<T>], &mut [Lanes<T>]) {
        if self.gradient.is_empty() {
            self.gradient = vec![Lanes::default(); self.values.len()];
        }
        let blocks = row * self.stride..row * self.stride + self.blocks();
        (&self.values[blocks.clone()], &mut self.gradient[blocks])
    }

    /// Steps all the rows, and sets their gradient to zero.
    #[inline(always)]
    pub fn descend<S: Simd>(&mut self, simd: S, update: Update) {
        let descend = Descend {
            update,
            values: &mut self.values,
            gradient: &self.gradient,
            memory: &mut self.memory,
        };
        descend.with_simd(simd);
        self.gradient.fill(Lanes::default());
    }
}
