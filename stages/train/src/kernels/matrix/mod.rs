//! Plain networks with any number of inputs and outputs, in either precision, by matrix products.
//!
//! Unlike autograd it finds no gradient in x, reuses its matrices, and steps the
//! parameters in one pass.

mod layer;
mod product;

use anyhow::Result;
use pulp::{Simd, WithSimd};
use rayon::prelude::*;
use respline_data::{Coordinates, Points};

use self::layer::LayerPass;
use self::product::{Machine, WORK_OF_THREAD, Writing};
use super::job::Job;
use super::stepper::{Started, Stepper};
use crate::checkpoint::Tape;
use crate::network::{Layer, Network};
use crate::optimizer::Update;
use crate::setup::{Precision, Setup};
use crate::simd::{Lanes, Real, Vector, parts, with_fma};

/// Points go through in parts of about this many values, and of at least so many points.
const VALUES_IN_PART: usize = 1 << 19;
const FEWEST_IN_PART: usize = 64;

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

/// A unit has a value and a slope at each point of a part.
pub fn memory(job: &Job) -> usize {
    2 * size_of::<f64>() * (job.inputs + job.units) * points_in_part(job).min(job.points)
}

fn points_in_part(job: &Job) -> usize {
    (VALUES_IN_PART / (job.inputs + job.units)).max(FEWEST_IN_PART)
}

struct Matrix<'a, T: Real> {
    setup: Setup<'a>,
    /// It gives the shapes. Its weights are those of the start.
    start: Network,
    update: Update,
    /// Layer by layer, with the weights transposed, and padded with zeros to whole lanes.
    parameters: Vec<T>,
    gradients: Vec<T>,
    /// The optimiser's, for each [`Lanes`] of the parameters and each slot.
    memory: Vec<[Lanes<T>; 1]>,
    stacks: Vec<Vec<LayerPass<T>>>,
    points_in_part: usize,
    /// The inputs and outputs at the points of the present part.
    x: Vec<T>,
    f: Vec<f64>,
    /// Over all the points, at the present weights.
    known_loss: Option<f64>,
    worst_loss: f64,
    /// Whether `gradients` belong to `known_loss`.
    knows_gradients: bool,
    /// Whether the last step was on all the points, as the next one then is.
    is_full_batch: bool,
    machine: Machine,
}

impl<'a, T: Real> Matrix<'a, T> {
    fn new(network: &Network, setup: Setup<'a>) -> Self {
        let by_input = transposed(network.clone(), |layer| layer.inputs);
        let mut parameters = Vec::from_iter(by_input.parameters().map(T::near));
        let padded = parameters.len().next_multiple_of(T::LANES);
        parameters.resize(padded, T::default());
        let mut stacks = Vec::new();
        let mut first = 0;
        for stack in &network.stacks {
            let mut layers = Vec::new();
            for layer in stack {
                layers.push(LayerPass::new(layer, first));
                first += layer.weights.len() + layer.bias.len();
            }
            stacks.push(layers);
        }
        Self {
            setup,
            start: network.clone(),
            update: Update::new(setup.rule),
            parameters,
            gradients: vec![T::default(); padded],
            memory: vec![Default::default(); padded / T::LANES * setup.rule.slots()],
            stacks,
            points_in_part: points_in_part(&Job::new(network, &setup)),
            x: Vec::new(),
            f: Vec::new(),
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

    /// Sets `x` to the coordinates of the `points`.
    fn gather(&mut self, points: &[usize]) {
        let Setup { x, arch, .. } = self.setup;
        self.x.resize(points.len() * x.inputs(), T::default());
        let copy = |(points, rows): (&[usize], &mut [T])| {
            with_fma(
                arch,
                #[inline(always)]
                || copy_rows(x, points, rows),
            );
        };
        match self.machine.threads {
            1 => copy((points, &mut self.x)),
            threads => {
                let share = points.len().div_ceil(threads);
                let rows = self.x.par_chunks_mut(share * x.inputs());
                points.par_chunks(share).zip(rows).for_each(copy);
            }
        }
    }

    /// Sets `f` at the `points`.
    fn forward(&mut self, points: &[usize]) {
        let form = self.start.form;
        let arch = self.setup.arch;
        self.gather(points);
        self.f.clear();
        self.f.resize(points.len() * self.start.outputs(), 0.0);
        for (stack, factor) in self.stacks.iter_mut().zip(form.factors()) {
            let hidden = stack.len() - 1;
            let mut values = &self.x;
            for (index, layer) in stack.iter_mut().enumerate() {
                layer.forward(values, &self.parameters, self.machine);
                if index < hidden {
                    layer.activate(form.activation, arch);
                }
                values = &layer.values;
            }
            for (f, value) in self.f.iter_mut().zip(values) {
                *f += factor * value.widened();
            }
        }
    }

    /// Sets or adds to the `gradients`, given ∂L/∂f at the points of the last pass forward.
    fn backward(&mut self, pulls: &[f64], writing: Writing) {
        for (stack, factor) in self.stacks.iter_mut().zip(self.start.form.factors()) {
            let last = stack.len() - 1;
            for (delta, pull) in stack[last].deltas.iter_mut().zip(pulls) {
                *delta = T::near(factor * pull);
            }
            for index in (0..=last).rev() {
                let (below, rest) = stack.split_at_mut(index);
                let inputs = below.last().map_or(&self.x, |below| &below.values);
                rest[0].learn(inputs, &mut self.gradients, writing, self.machine);
                if let Some(below) = below.last_mut() {
                    rest[0].pass_back(below, &self.parameters, self.machine);
                }
            }
        }
    }

    /// The mean loss over the `points`.
    fn evaluate(&mut self, points: &[usize], wants_gradients: bool) -> f64 {
        let Setup { objective, y, .. } = self.setup;
        let weight = objective.weight(points.len());
        let target = |&point: &usize| &y[point * objective.outputs..][..objective.outputs];
        let mut loss = 0.0;
        for (index, part) in points.chunks(self.points_in_part).enumerate() {
            self.forward(part);
            let targets = Vec::from_iter(part.iter().flat_map(target).copied());
            let mut pulls = vec![0.0; targets.len()];
            loss += objective.evaluate(weight, &self.f, &targets, &mut pulls);
            match (wants_gradients, index) {
                (false, _) => {}
                (true, 0) => self.backward(&pulls, Writing::Replace),
                (true, _) => self.backward(&pulls, Writing::Add),
            }
        }
        loss
    }

    fn all_points(&self) -> Vec<usize> {
        (0..self.setup.x.count()).collect()
    }

    fn descend(&mut self) {
        let Machine { arch, threads } = self.machine;
        let update = self.update;
        let lanes = (self.parameters.len() / T::LANES).div_ceil(threads);
        let mut memory = self.memory.chunks_mut((lanes * update.rule.slots()).max(1));
        let values = self.parameters.chunks_mut(lanes * T::LANES);
        let gradients = self.gradients.chunks(lanes * T::LANES);
        let shares = values.zip(gradients).map(|(values, gradients)| Descend {
            update,
            values,
            gradients,
            memory: memory.next().unwrap_or_default(),
        });
        let step = |share| arch.dispatch(share);
        match threads {
            1 => shares.for_each(step),
            _ => Vec::from_iter(shares).into_par_iter().for_each(step),
        }
    }

    /// Steps both twins, and gives each one's hidden layer the sum of their changes.
    fn descend_tied(&mut self) {
        let hidden = &self.start.layers()[0];
        let shared = hidden.weights.len() + hidden.bias.len();
        let in_stack = self.start.parameter_count() / 2;
        let before = self.parameters[in_stack..][..shared].to_vec();
        self.descend();
        let (first, second) = self.parameters.split_at_mut(in_stack);
        for ((own, twin), before) in first.iter_mut().zip(second).zip(before) {
            *own = T::near(own.widened() + (twin.widened() - before.widened()));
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
        if self.start.form.tied {
            self.descend_tied();
        } else {
            self.descend();
        }
        self.known_loss = None;
        self.knows_gradients = false;
        Ok(())
    }

    fn network(&self) -> Result<Network> {
        let values = self.parameters.iter().map(|value| value.widened());
        Ok(transposed(
            self.start.with_parameters(values),
            Layer::outputs,
        ))
    }

    fn keep(&mut self, tape: &mut Tape) -> Result<()> {
        self.known_loss = None;
        self.knows_gradients = false;
        tape.keep(&mut self.parameters)?;
        tape.keep(&mut self.memory)?;
        tape.keep(&mut self.worst_loss)?;
        tape.keep(&mut self.update.age)
    }

    fn spread(&mut self, threads: usize) {
        self.machine.threads = threads;
    }
}

/// The optimiser's step on one thread's share of the parameters.
struct Descend<'p, T: Real> {
    update: Update,
    values: &'p mut [T],
    gradients: &'p [T],
    memory: &'p mut [[Lanes<T>; 1]],
}

impl<T: Real> WithSimd for Descend<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let slots = self.update.rule.slots();
        let values = self.values.chunks_exact_mut(T::LANES);
        let gradients = self.gradients.chunks_exact(T::LANES);
        for (index, (values, gradients)) in values.zip(gradients).enumerate() {
            let mut lanes = Lanes::of(values);
            let gradients = Lanes::of(gradients);
            let memory = &mut self.memory[index * slots..];
            for part in 0..parts::<S, T>() {
                let gradient = Vector::load(simd, &gradients, part);
                Vector::load(simd, &lanes, part)
                    .updated(&self.update, gradient, memory, part)
                    .store(&mut lanes, part);
            }
            values.copy_from_slice(lanes.0.as_ref());
        }
    }
}

/// With each layer's weights transposed, which have so many `columns`.
fn transposed(mut network: Network, columns: fn(&Layer) -> usize) -> Network {
    for layer in network.stacks.iter_mut().flatten() {
        let columns = columns(layer);
        let column = |first: usize| layer.weights[first..].iter().step_by(columns);
        layer.weights = (0..columns).flat_map(column).copied().collect();
    }
    network
}

/// Writes the coordinates of the `points` to `rows`.
#[inline(always)]
fn copy_rows<T: Real>(x: &Points, points: &[usize], rows: &mut [T]) {
    for (&point, row) in points.iter().zip(rows.chunks_exact_mut(x.inputs())) {
        match x.coordinates() {
            Coordinates::Numbers(numbers) => {
                for (to, &number) in row.iter_mut().zip(&numbers[x.place(point)]) {
                    *to = T::near(number);
                }
            }
            Coordinates::Pixels(pixels) => {
                for (to, &pixel) in row.iter_mut().zip(&pixels[x.place(point)]) {
                    *to = T::near(f64::from(pixel)) / T::near(Points::WHITE);
                }
            }
        }
    }
}
