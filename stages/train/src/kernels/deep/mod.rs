//! (Leaky) ReLU networks with one input and several hidden layers. Vectors run along a layer's units.
//!
//! Each hidden layer has one more unit, whose value is always 1. Its weights are the next layer's biases.

mod at_points;
mod first;
mod hidden;
mod weights;

use anyhow::Result;
use pulp::{Simd, WithSimd};

use self::first::FirstLayer;
use self::hidden::Hidden;
use self::weights::Weights;
use super::job::Job;
use super::pointwise::{Line, Pointwise, with_loss};
use super::stepper::Started;
use crate::checkpoint::Tape;
use crate::network::Network;
use crate::optimizer::Update;
use crate::setup::{Precision, Setup};
use crate::simd::Real;

pub fn start<'a>(network: &Network, setup: Setup<'a>) -> Started<'a> {
    let line = Line::new(network, &setup)?;
    Ok(match setup.precision {
        Precision::F64 => with_loss(Deep::<f64>::new(network, line), setup),
        Precision::F32 => with_loss(Deep::<f32>::new(network, line), setup),
    })
}

/// A unit has a value and a delta at each point, and in the second layer four sums too.
pub fn memory(job: &Job) -> usize {
    6 * size_of::<f64>() * job.units * job.points
}

struct Deep<'a, T: Real> {
    line: Line<'a>,
    update: Update,
    first: FirstLayer<T>,
    /// The second hidden layer, and those above it.
    hidden: Vec<Hidden<T>>,
    outputs: Vec<f64>,
}

impl<'a, T: Real> Deep<'a, T> {
    fn new(network: &Network, line: Line<'a>) -> Self {
        let layers = network.layers();
        let hidden = |above: usize| Hidden::new(&layers[above], above + 1 == layers.len(), &line);
        let mut deep = Self {
            line,
            update: Update::new(line.rule),
            first: FirstLayer::new(&layers[0], &layers[1], &line),
            hidden: (2..layers.len()).map(hidden).collect(),
            outputs: vec![0.0; line.x.len()],
        };
        line.arch.dispatch(Forward(&mut deep));
        deep
    }
}

impl<T: Real> Pointwise for Deep<'_, T> {
    fn outputs(&self) -> &[f64] {
        &self.outputs
    }

    fn step(&mut self, gradient: &[f64], rate: f64) {
        self.update.advance(rate);
        self.line.arch.dispatch(Backward(self, gradient));
        self.line.arch.dispatch(Forward(self));
    }

    fn network(&self) -> Network {
        let first = [&self.first.own, &self.first.out].map(Weights::layer);
        let layers = first
            .into_iter()
            .chain(self.hidden.iter().map(Hidden::above));
        Network::new(self.line.form, layers.collect())
    }

    /// All else follows from the weights.
    fn keep(&mut self, tape: &mut Tape) -> Result<()> {
        self.first.own.keep(tape)?;
        self.first.out.keep(tape)?;
        for layer in &mut self.hidden {
            layer.keep(tape)?;
        }
        self.line.arch.dispatch(Forward(self));
        tape.keep(&mut self.update.age)
    }
}

/// Sets the values of all the units, and the outputs.
struct Forward<'p, 'a, T: Real>(&'p mut Deep<'a, T>);

impl<T: Real> WithSimd for Forward<'_, '_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let deep = self.0;
        deep.first.forward(simd, &mut deep.hidden[0].values);
        let mut layers = &mut deep.hidden[..];
        while let [layer, above @ ..] = layers {
            layer.activate(simd);
            match above.first_mut() {
                Some(next) => layer.forward(simd, &mut next.values),
                None => layer.write_outputs(simd, &mut deep.outputs),
            }
            layers = above;
        }
    }
}

/// Steps all the weights, given ∂L/∂f at the points.
struct Backward<'p, 'a, T: Real>(&'p mut Deep<'a, T>, &'p [f64]);

impl<T: Real> WithSimd for Backward<'_, '_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(deep, gradient) = self;
        let update = deep.update;
        let mut deltas = None;
        for layer in deep.hidden.iter_mut().rev() {
            match (deltas, update.as_plain()) {
                (None, _) => layer.learn_outputs(simd, gradient, update),
                (Some(deltas), Some(plain)) => layer.learn(simd, deltas, plain),
                (Some(deltas), None) => layer.learn(simd, deltas, update),
            }
            layer.gate(simd);
            deltas = Some(&layer.deltas);
        }
        let deltas = &deep.hidden[0].deltas;
        match update.as_plain() {
            Some(plain) => deep.first.learn(simd, deltas, plain),
            None => deep.first.learn(simd, deltas, update),
        }
    }
}
