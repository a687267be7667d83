//! One layer's part in a pass forward and back. Values and deltas have a row for each point.

use std::ops::Range;

use pulp::{Simd, WithSimd};
use respline_data::Activation;

use super::blocked::Blocked;
use super::product::{Left, Machine, Writing};
use crate::network::Layer;
use crate::optimizer::{Rule, Update};
use crate::simd::{Descend, LANES, Lanes, Real, Vector, parts, with_fma};

pub struct LayerPass<T: Real> {
    /// A row for each input, and then one for the biases if there are any.
    pub weights: Blocked<T>,
    gradient: Blocked<T>,
    /// The optimiser's, for each [`Lanes`] of the weights and each slot.
    pub memory: Vec<[Lanes<T>; 1]>,
    /// The weights as the pass back needs them.
    transposed: Blocked<T>,
    /// The last layer has none.
    activation: Option<Activation>,
    /// φ(z).
    pub values: Blocked<T>,
    /// φ′(z). It stays empty for a (leaky) ReLU, whose slope follows from its value.
    slopes: Blocked<T>,
    /// ∂L/∂z.
    pub deltas: Blocked<T>,
}

impl<T: Real> LayerPass<T> {
    pub fn new(layer: &Layer, activation: Option<Activation>, rule: Rule) -> Self {
        let rows = layer.inputs + usize::from(!layer.bias.is_empty());
        let gradient = Blocked::zeros(rows, layer.outputs());
        let mut weights = gradient.clone();
        for (output, row) in layer.weights.chunks(layer.inputs).enumerate() {
            for (input, &weight) in row.iter().chain(layer.bias.get(output)).enumerate() {
                weights[(input, output)] = T::near(weight);
            }
        }
        Self {
            memory: vec![Default::default(); weights.lanes.len() * rule.slots()],
            weights,
            gradient,
            transposed: Blocked::zeros(0, layer.inputs),
            activation,
            values: Blocked::zeros(0, layer.outputs()),
            slopes: Blocked::zeros(0, layer.outputs()),
            deltas: Blocked::zeros(0, layer.outputs()),
        }
    }

    pub fn layer(&self) -> Layer {
        let inputs = self.transposed.columns;
        let by_output = |rows: Range<usize>| {
            let column = |output| rows.clone().map(move |row| self.weights[(row, output)]);
            let columns = (0..self.weights.columns).flat_map(column);
            columns.map(T::widened).collect()
        };
        let biases = by_output(inputs..self.weights.rows);
        Layer::new(inputs, by_output(0..inputs), biases)
    }

    fn leak(&self) -> Option<f64> {
        self.activation?.leak()
    }

    /// φ(xW + b).
    pub fn forward(&mut self, x: &Blocked<T>, machine: Machine) {
        self.values.set_rows(x.rows);
        self.deltas.set_rows(x.rows);
        let writing = self.leak().map_or(Writing::Replace, Writing::Rectify);
        machine.multiply(Left::Plain(x), &self.weights, &mut self.values, writing);
        if let (Some(activation), None) = (self.activation, self.leak()) {
            self.slopes.set_rows(x.rows);
            machine.arch.dispatch(Activate {
                layer: self,
                activation,
            });
        }
    }

    /// Sets or adds to its gradient, given the `x` that it was handed.
    pub fn learn(&mut self, x: &Blocked<T>, writing: Writing<T>, machine: Machine) {
        let (gradient, deltas) = (&mut self.gradient, &self.deltas);
        machine.multiply(Left::Transposed(x), deltas, gradient, writing);
        for (index, block) in gradient.lanes.chunks_mut(gradient.rows).enumerate() {
            let Some(biases) = block.get_mut(x.columns) else {
                return;
            };
            let start = match writing {
                Writing::Add => *biases,
                _ => Lanes::default(),
            };
            *biases = with_fma(
                machine.arch,
                #[inline(always)]
                || sum_of_rows(start, deltas.block(index)),
            );
        }
    }

    /// Gives the layer `below` its ∂L/∂z.
    pub fn pass_back(&mut self, below: &mut Self, machine: Machine) {
        self.transposed.transpose(&self.weights);
        let writing = match below.leak() {
            Some(leak) => Writing::Gate(leak, &below.values),
            None => Writing::Times(&below.slopes),
        };
        let deltas = Left::Plain(&self.deltas);
        machine.multiply(deltas, &self.transposed, &mut below.deltas, writing);
    }

    pub fn descend(&mut self, update: Update, machine: Machine) {
        let weights = &mut self.weights;
        let work = self.values.rows * weights.rows * weights.columns;
        let share = machine.blocks_of_thread(weights, work) * weights.rows;
        let mut memory = self.memory.chunks_mut((share * update.rule.slots()).max(1));
        let gradients = self.gradient.lanes.chunks(share);
        let shares = weights.lanes.chunks_mut(share).zip(gradients);
        machine.share_out(shares.map(|(values, gradient)| Descend {
            update,
            values,
            gradient,
            memory: memory.next().unwrap_or_default(),
        }));
    }
}

#[inline(always)]
fn sum_of_rows<T: Real>(mut sums: Lanes<T>, rows: &[Lanes<T>]) -> Lanes<T> {
    for row in rows {
        for lane in 0..T::LANES {
            sums.0[lane] += row.0[lane];
        }
    }
    sums
}

/// Replaces z by φ(z), and sets φ′(z). Both are computed in f64.
struct Activate<'p, T: Real> {
    layer: &'p mut LayerPass<T>,
    activation: Activation,
}

impl<T: Real> WithSimd for Activate<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        const DEPTH: usize = 4;
        let LayerPass { values, slopes, .. } = self.layer;
        let rows = DEPTH * LANES / T::LANES;
        let slopes = slopes.lanes.chunks_mut(rows);
        for (values, slopes) in values.lanes.chunks_mut(rows).zip(slopes) {
            let mut wide_values = [Lanes::<f64>::default(); DEPTH];
            let mut wide_slopes = wide_values;
            for (row, z) in values.iter().enumerate() {
                for (i, z) in (row * T::LANES..).zip(z.0.as_ref()) {
                    wide_values[i / LANES].0[i % LANES] = z.widened();
                }
            }
            for part in 0..parts::<S, f64>() {
                let z = Vector::load_all(simd, &wide_values, part);
                let (value, slope) = z.activate(self.activation);
                value.store_all(&mut wide_values, part);
                slope.store_all(&mut wide_slopes, part);
            }
            for (row, (values, slopes)) in values.iter_mut().zip(slopes).enumerate() {
                for lane in 0..T::LANES {
                    let i = row * T::LANES + lane;
                    values.0[lane] = T::near(wide_values[i / LANES].0[i % LANES]);
                    slopes.0[lane] = T::near(wide_slopes[i / LANES].0[i % LANES]);
                }
            }
        }
    }
}
