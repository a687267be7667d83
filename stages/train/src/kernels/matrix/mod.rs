//! Plain networks with any number of inputs and outputs, in either precision, by matrix products.
//!
//! Unlike autograd it finds no gradient in x, reuses its matrices, and applies a ReLU while a
//! product is still in the CPU's registers.

mod blocked;
mod gather;
mod layer;
mod product;

use anyhow::Result;

use self::blocked::Blocked;
use self::gather::gather;
use self::layer::LayerPass;
use self::product::{Machine, WORK_OF_THREAD, Writing};
use super::job::Job;
use super::stepper::{Started, Stepper};
use crate::checkpoint::Tape;
use crate::network::{Form, Layer, Network};
use crate::optimizer::Update;
use crate::setup::{Precision, Setup};
use crate::simd::{Lanes, Real};

/// Points go through in parts of about this many values, within these bounds on the points.
const VALUES_IN_PART: usize = 1 << 21;
const FEWEST_IN_PART: usize = 64;
const MOST_IN_PART: usize = 1024;

pub fn start<'a>(network: &Network, setup: Setup<'a>) -> Started<'a> {
    Ok(match setup.precision {
        Precision::F64 => Box::new(Matrix::<f64>::new(network, setup)),
        Precision::F32 => Box::new(Matrix::<f32>::new(network, setup)),
    })
}

pub fn threads(job: &Job) -> usize {
    let points = points_in_part(job).min(job.points_in_step());
    (job.parameters as usize * points).div_ceil(WORK_OF_THREAD)
}

/// A unit has a value, a slope and a delta at each point of a part. Its weights to the outputs are padded, as
/// are their gradient and the optimiser's memory.
pub fn memory(job: &Job) -> usize {
    let points = points_in_part(job).min(job.points);
    let padding = size_of::<Lanes>() * job.units * (2 + job.rule.slots());
    size_of::<f64>() * (job.inputs + 3 * job.units) * points + padding
}

fn points_in_part(job: &Job) -> usize {
    (VALUES_IN_PART / (job.inputs + job.units)).clamp(FEWEST_IN_PART, MOST_IN_PART)
}

struct Matrix<'a, T: Real> {
    setup: Setup<'a>,
    form: Form,
    update: Update,
    stacks: Vec<Vec<LayerPass<T>>>,
    points_in_part: usize,
    /// The points of the present part, with their inputs, targets, outputs and ∂L/∂f.
    part: Vec<usize>,
    x: Blocked<T>,
    y: Vec<f64>,
    f: Vec<f64>,
    pulls: Vec<f64>,
    /// Over all the points, at the present weights.
    known_loss: Option<f64>,
    worst_loss: f64,
    /// Whether the layers' gradients belong to `known_loss`.
    knows_gradients: bool,
    /// Whether the last step was on all the points, as the next one then is.
    is_full_batch: bool,
    machine: Machine,
}

impl<'a, T: Real> Matrix<'a, T> {
    fn new(network: &Network, setup: Setup<'a>) -> Self {
        let passes = |stack: &Vec<Layer>| {
            let activation = |index| (index + 1 < stack.len()).then_some(network.form.activation);
            let pass = |(index, layer)| LayerPass::new(layer, activation(index), setup.rule);
            stack.iter().enumerate().map(pass).collect()
        };
        Self {
            setup,
            form: network.form,
            update: Update::new(setup.rule),
            stacks: network.stacks.iter().map(passes).collect(),
            points_in_part: points_in_part(&Job::new(network, &setup)),
            part: Vec::new(),
            x: Blocked::zeros(0, setup.x.inputs()),
            y: Vec::new(),
            f: Vec::new(),
            pulls: Vec::new(),
            known_loss: None,
            worst_loss: 0.0,
            knows_gradients: false,
            is_full_batch: false,
            machine: Machine {
                arch: setup.arch,
                threads: 1,
            },
        }
    }

    /// Makes the `points` the present part. A full batch of one part is thus copied only once.
    fn take_part(&mut self, points: &[usize]) {
        if self.part == points {
            return;
        }
        points.clone_into(&mut self.part);
        gather(self.setup.x, points, &mut self.x, self.machine);
        let outputs = self.setup.objective.outputs;
        self.y.clear();
        for point in points {
            self.y.extend(&self.setup.y[point * outputs..][..outputs]);
        }
        self.f.resize(self.y.len(), 0.0);
        self.pulls.resize(self.y.len(), 0.0);
    }

    /// Sets `f` at the `points`.
    fn forward(&mut self, points: &[usize]) {
        self.take_part(points);
        self.f.fill(0.0);
        for (stack, factor) in self.stacks.iter_mut().zip(self.form.factors()) {
            let mut values = &self.x;
            for layer in stack {
                layer.forward(values, self.machine);
                values = &layer.values;
            }
            for (index, block) in values.lanes.chunks(values.rows).enumerate() {
                for (f, values) in self.f.chunks_exact_mut(values.columns).zip(block) {
                    for (f, value) in f[index * T::LANES..].iter_mut().zip(values.0.as_ref()) {
                        *f += factor * value.widened();
                    }
                }
            }
        }
    }

    /// Sets or adds to the gradients, from the `pulls`.
    fn backward(&mut self, writing: Writing<T>) {
        for (stack, factor) in self.stacks.iter_mut().zip(self.form.factors()) {
            let last = stack.len() - 1;
            let deltas = &mut stack[last].deltas;
            for (index, block) in deltas.lanes.chunks_mut(deltas.rows).enumerate() {
                for (pulls, deltas) in self.pulls.chunks_exact(deltas.columns).zip(block) {
                    for (pull, delta) in pulls[index * T::LANES..].iter().zip(deltas.0.as_mut()) {
                        *delta = T::near(factor * pull);
                    }
                }
            }
            for index in (0..=last).rev() {
                let (below, rest) = stack.split_at_mut(index);
                let inputs = below.last().map_or(&self.x, |below| &below.values);
                rest[0].learn(inputs, writing, self.machine);
                if let Some(below) = below.last_mut() {
                    rest[0].pass_back(below, self.machine);
                }
            }
        }
    }

    /// The mean loss over the `points`.
    fn evaluate(&mut self, points: &[usize], wants_gradients: bool) -> f64 {
        let objective = self.setup.objective;
        let weight = objective.weight(points.len());
        let mut loss = 0.0;
        for (index, part) in points.chunks(self.points_in_part).enumerate() {
            self.forward(part);
            loss += objective.evaluate(weight, &self.f, &self.y, &mut self.pulls);
            match (wants_gradients, index) {
                (false, _) => {}
                (true, 0) => self.backward(Writing::Replace),
                (true, _) => self.backward(Writing::Add),
            }
        }
        loss
    }

    fn all_points(&self) -> Vec<usize> {
        (0..self.setup.x.count()).collect()
    }

    fn descend(&mut self) {
        for layer in self.stacks.iter_mut().flatten() {
            layer.descend(self.update, self.machine);
        }
    }

    /// Steps both twins, and gives each one's hidden layer the sum of their changes.
    fn descend_tied(&mut self) {
        let before = self.stacks[1][0].weights.lanes.clone();
        self.descend();
        let (first, second) = self.stacks.split_at_mut(1);
        let [own, twin] = [first, second].map(|stacks| &mut stacks[0][0].weights.lanes);
        for ((own, twin), before) in own.iter_mut().zip(twin).zip(before) {
            for lane in 0..T::LANES {
                let change = twin.0[lane].widened() - before.0[lane].widened();
                own.0[lane] = T::near(own.0[lane].widened() + change);
            }
            *twin = *own;
        }
    }
}

impl<T: Real> Stepper for Matrix<'_, T> {
    fn outputs(&mut self) -> Result<Vec<f64>> {
        let mut f = Vec::new();
        for part in self.all_points().chunks(self.points_in_part) {
            self.forward(part);
            f.extend(&self.f);
        }
        Ok(f)
    }

    fn loss(&mut self) -> Result<f64> {
        if let Some(loss) = self.known_loss {
            return Ok(loss);
        }
        self.knows_gradients = self.is_full_batch;
        let loss = self.evaluate(&self.all_points(), self.knows_gradients);
        Ok(*self.known_loss.insert(loss))
    }

    fn worst_loss(&self) -> Result<f64> {
        Ok(self.worst_loss)
    }

    fn step(&mut self, batch: Option<&[usize]>, rate: f64) -> Result<()> {
        self.is_full_batch = batch.is_none();
        if let Some(batch) = batch {
            let loss = self.evaluate(batch, true);
            self.worst_loss = self.worst_loss.max(loss * self.setup.share_of(batch));
        } else if !self.knows_gradients {
            self.evaluate(&self.all_points(), true);
        }
        self.update.advance(rate);
        if self.form.tied {
            self.descend_tied();
        } else {
            self.descend();
        }
        self.known_loss = None;
        self.knows_gradients = false;
        Ok(())
    }

    fn network(&self) -> Result<Network> {
        let layers = |stack: &Vec<LayerPass<T>>| stack.iter().map(LayerPass::layer).collect();
        Ok(Network {
            form: self.form,
            stacks: self.stacks.iter().map(layers).collect(),
        })
    }

    fn keep(&mut self, tape: &mut Tape) -> Result<()> {
        self.known_loss = None;
        self.knows_gradients = false;
        for layer in self.stacks.iter_mut().flatten() {
            tape.keep(&mut layer.weights.lanes)?;
            tape.keep(&mut layer.memory)?;
        }
        tape.keep(&mut self.worst_loss)?;
        tape.keep(&mut self.update.age)
    }

    fn spread(&mut self, threads: usize) {
        self.machine.threads = threads;
    }
}
