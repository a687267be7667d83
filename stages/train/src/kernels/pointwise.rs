//! What the *pointwise* kernels share. Such a kernel has one output, keeps f at every point up to date, and is
//! handed ∂L/∂f there, so it knows nothing of losses or batches.

use anyhow::{Context, Result};
use pulp::Arch;

use super::stepper::Stepper;
use crate::checkpoint::Tape;
use crate::network::{Form, Network};
use crate::optimizer::Rule;
use crate::setup::Setup;
use crate::stop::Reach;

/// As [`Stepper`].
pub trait Pointwise {
    fn outputs(&self) -> &[f64];

    /// Takes one step, given ∂L/∂f at the points.
    fn step(&mut self, gradient: &[f64], rate: f64);

    fn leap(&mut self, _rate: f64, _reach: Reach) -> Option<u64> {
        None
    }

    fn network(&self) -> Network;

    fn keep(&mut self, tape: &mut Tape) -> Result<()>;

    fn spread(&mut self, _threads: usize) {}
}

/// The setting of a kernel for one input.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    /// The points, increasing.
    pub x: &'a [f64],
    pub form: Form,
    pub rule: Rule,
    pub arch: Arch,
}

impl<'a> Line<'a> {
    pub fn new(network: &Network, setup: &Setup<'a>) -> Result<Self> {
        Ok(Self {
            x: setup.x.on_line().context("the points are not on a line")?,
            form: network.form,
            rule: setup.rule,
            arch: setup.arch,
        })
    }

    /// The slope below zero, for the kernels that need a (leaky) ReLU.
    #[inline(always)]
    pub fn leak(&self) -> f64 {
        self.form.activation.leak().unwrap_or(0.0)
    }
}

/// Makes a stepper of the `kernel`, by computing the loss and its gradient for it.
pub fn with_loss<'a>(kernel: impl Pointwise + 'a, setup: Setup<'a>) -> Box<dyn Stepper + 'a> {
    let points = kernel.outputs().len();
    let mut stepper = WithLoss {
        kernel,
        setup,
        weight: setup.objective.weight(points),
        loss: 0.0,
        worst_loss: 0.0,
        gradient: vec![0.0; points],
        batch_gradient: Vec::new(),
    };
    stepper.evaluate();
    Box::new(stepper)
}

struct WithLoss<'a, K> {
    kernel: K,
    setup: Setup<'a>,
    weight: f64,
    loss: f64,
    worst_loss: f64,
    /// Of the loss over all the points.
    gradient: Vec<f64>,
    batch_gradient: Vec<f64>,
}

impl<K: Pointwise> WithLoss<'_, K> {
    fn evaluate(&mut self) {
        let Setup { objective, y, .. } = self.setup;
        self.loss = objective.evaluate(self.weight, self.kernel.outputs(), y, &mut self.gradient);
    }

    /// The points outside the batch pull on nothing.
    fn evaluate_batch(&mut self, batch: &[usize]) {
        let Setup { objective, y, .. } = self.setup;
        let f = self.kernel.outputs();
        let weight = objective.weight(batch.len());
        self.batch_gradient.clear();
        self.batch_gradient.resize(f.len(), 0.0);
        let mut loss = 0.0;
        for &point in batch {
            let gradient = &mut self.batch_gradient[point..=point];
            loss += objective.evaluate(weight, &[f[point]], &[y[point]], gradient);
        }
        self.worst_loss = self.worst_loss.max(loss * self.setup.share_of(batch));
    }
}

impl<K: Pointwise> Stepper for WithLoss<'_, K> {
    fn outputs(&mut self) -> Result<Vec<f64>> {
        Ok(self.kernel.outputs().to_vec())
    }

    fn loss(&mut self) -> Result<f64> {
        Ok(self.loss)
    }

    fn worst_loss(&self) -> Result<f64> {
        Ok(self.worst_loss)
    }

    fn step(&mut self, batch: Option<&[usize]>, rate: f64) -> Result<()> {
        match batch {
            Some(batch) => {
                self.evaluate_batch(batch);
                self.kernel.step(&self.batch_gradient, rate);
            }
            None => self.kernel.step(&self.gradient, rate),
        }
        self.evaluate();
        Ok(())
    }

    fn leap(&mut self, rate: f64, reach: Reach) -> Option<u64> {
        let length = self.kernel.leap(rate, reach)?;
        self.evaluate();
        Some(length)
    }

    fn network(&self) -> Result<Network> {
        Ok(self.kernel.network())
    }

    fn keep(&mut self, tape: &mut Tape) -> Result<()> {
        self.kernel.keep(tape)?;
        tape.keep(&mut self.loss)?;
        tape.keep(&mut self.worst_loss)?;
        tape.keep(&mut self.gradient)
    }

    fn spread(&mut self, threads: usize) {
        self.kernel.spread(threads);
    }
}
