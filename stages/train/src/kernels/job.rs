//! All that the choice of a kernel depends on. It holds no weights, so planning can make one too.

use crate::loss::Loss;
use crate::network::{Form, Network};
use crate::optimizer::Rule;
use crate::setup::{Precision, Setup};

/// Predictions with few inputs are made for so many points at a time, which bounds their memory.
pub const POINTS_IN_PREDICTION: usize = 100;

#[derive(Clone, Copy)]
pub struct Job {
    pub form: Form,
    pub hidden_layers: usize,
    /// The hidden units of all the stacks.
    pub units: usize,
    pub parameters: f64,
    pub has_biases: bool,
    pub has_norm: bool,

    pub inputs: usize,
    pub outputs: usize,
    pub points: usize,
    /// Whether there is one input, and the points are in its order.
    pub is_on_line: bool,

    pub loss: Loss,
    pub rule: Rule,
    pub precision: Precision,
    pub batch_size: Option<usize>,
    /// Whether the rate stays the same for more than a step.
    pub has_steady_rate: bool,
}

impl Job {
    /// On full batches, at a constant rate.
    pub fn new(network: &Network, setup: &Setup) -> Self {
        let first = &network.layers()[0];
        Self {
            form: network.form,
            hidden_layers: network.layers().len() - 1,
            units: network.unit_count(),
            parameters: network.parameter_count() as f64,
            has_biases: !first.bias.is_empty(),
            has_norm: !first.gain.is_empty(),
            inputs: setup.x.inputs(),
            outputs: network.outputs(),
            points: setup.x.count(),
            is_on_line: setup.x.on_line().is_some(),
            loss: setup.objective.loss,
            rule: setup.rule,
            precision: setup.precision,
            batch_size: None,
            has_steady_rate: true,
        }
    }

    pub fn points_in_step(&self) -> usize {
        self.batch_size.unwrap_or(self.points)
    }

    /// Whether the activation is ReLU or leaky ReLU.
    pub fn is_kinked(&self) -> bool {
        self.form.activation.leak().is_some()
    }
}
