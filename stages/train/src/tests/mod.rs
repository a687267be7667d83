mod agreement;
mod determinism;
mod leaps;
mod maths;
mod problem;
mod pytorch;
mod rules;
mod start;

use pulp::Arch;
use respline_stage::{Context, Count};

use crate::backend::{Kernel, Setup};
use crate::descent::{Descent, Outcome};
use crate::network::Network;
use crate::stop::Stop;

/// `steps` steps of dense ReLU gradient descent on the squared error. Tests change what they need.
fn descent<'a>(x: &'a [f64], y: &'a [f64], steps: u64) -> Descent<'a> {
    Descent {
        kernel: Kernel::Dense,
        setup: Setup {
            x,
            activation: Default::default(),
            optimizer: Default::default(),
            arch: Arch::new(),
            gpu: None,
        },
        y,
        loss: Default::default(),
        delta: 0.25,
        schedule: Default::default(),
        schedule_every: 1,
        plateau: Default::default(),
        stop: Stop {
            max_steps: Count(steps),
            ..Stop::default()
        },
        trace: None,
        grid: x,
        poll_every: 1000,
    }
}

impl Descent<'_> {
    fn from(&self, start: &Network, rate: f64) -> Outcome {
        self.run(start, rate, &Context::default()).unwrap()
    }
}

fn parameters(network: &Network) -> Vec<f64> {
    match network {
        Network::Shallow(shallow) => shallow.units.concat(),
        Network::Deep(layers) => layers
            .iter()
            .flat_map(|layer| layer.weights.iter().chain(&layer.bias).copied())
            .collect(),
    }
}

/// The largest difference, or NaN if there is a NaN.
fn gap(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter()
        .zip(b)
        .map(|(a, b)| (a - b).abs())
        .max_by(f64::total_cmp)
        .unwrap()
}
