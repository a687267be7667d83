mod agreement;
mod checkpoints;
mod determinism;
mod kinked_leaps;
mod leaps;
mod maths;
mod problem;
mod pytorch;
mod rest;
mod rules;
mod single;
mod start;
mod table;
mod tied;
mod usual;

use respline_data::{Activation, Points};
use respline_stage::Context;

use crate::descent::{Descent, Outcome};
use crate::kernels::{KERNELS, Kernel};
use crate::network::Network;
use crate::predict::predict;
use crate::setup::{Backend, Precision, Setup};
use crate::stop::Stop;

/// Dense gradient descent on the squared error. Tests change what they need.
fn descent<'a>(x: &'a Points, y: &'a [f64], rate: f64, steps: u64) -> Descent<'a> {
    let mut setup = Setup::new(x, y);
    setup.backend = Backend::Dense;
    setup.objective.delta = 0.25;
    Descent::new(setup, rate, Stop::after(steps))
}

fn kernel(name: &str) -> &'static Kernel {
    KERNELS.iter().find(|kernel| kernel.name == name).unwrap()
}

impl Descent<'_> {
    fn from(&self, start: &Network) -> Outcome {
        self.run(start, &Context::default()).unwrap()
    }

    /// The exact backends that take this run.
    fn backends(&mut self, start: &Network) -> Vec<Backend> {
        let mut backends = vec![Backend::Grouped, Backend::Dense, Backend::Candle];
        backends.retain(|backend| {
            self.setup.backend = *backend;
            self.kernel(start).is_ok()
        });
        backends
    }
}

impl Network {
    fn with(mut self, activation: Activation) -> Self {
        self.form.activation = activation;
        self
    }

    fn at(&self, x: &Points) -> Vec<f64> {
        predict(self, x, Precision::F64, &Context::default()).unwrap()
    }

    /// The largest difference between their parameters.
    fn distance(&self, other: &Self) -> f64 {
        let [own, other] = [self, other].map(|network| Vec::from_iter(network.parameters()));
        gap(&own, &other)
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
