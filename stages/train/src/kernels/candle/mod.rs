//! Any network, through candle-nn's layers and autograd, on the CPU or a GPU.
//!
//! The data, the weights and the optimiser's memory stay on the device. A step sends it at most a
//! batch's indices, and reads nothing back.

mod formulas;
mod model;

use anyhow::{Context, Result, ensure};
use candle_core::{DType, Device, Tensor, Var};
use respline_data::{Coordinates, Points};

use self::formulas::loss_sum;
use self::model::{Model, to_host};
use super::job::Job;
use super::stepper::{Started, Stepper};
use crate::checkpoint::Tape;
use crate::network::Network;
use crate::optimizer::Update;
use crate::setup::{Precision, Setup};

/// Points go through in parts of at most this many hidden values, which bounds the memory of the
/// graph.
const VALUES_ON_CPU: usize = 1 << 20;
const VALUES_ON_GPU: usize = 1 << 25;
/// About how many tensors the graph holds for a hidden layer, with their gradients.
const TENSORS_OF_LAYER: usize = 20;

struct Candle<'a> {
    setup: Setup<'a>,
    model: Model,
    update: Update,
    /// For each of the model's variables, a tensor for each of the rule's slots.
    memory: Vec<Vec<Tensor>>,
    x: Tensor,
    y: Tensor,
    points_in_part: usize,
    /// Over all the points, at the present weights. Looking at the loss leaves it for the next step.
    known: Option<Evaluation>,
    worst_loss: Tensor,
    /// Whether the last step was on all the points, as the next one then is.
    is_full_batch: bool,
}

struct Evaluation {
    loss: Tensor,
    /// For each variable. It is empty if only the loss was asked for.
    gradients: Vec<Tensor>,
}

/// Fails, saying what is missing, unless CUDA device `number` can be used.
pub fn open_gpu(number: usize) -> Result<()> {
    ensure!(
        cfg!(feature = "cuda"),
        "this respline was built without CUDA; build it with `--features cuda`"
    );
    Device::new_cuda(number)
        .map(drop)
        .with_context(|| format!("there is no usable GPU with the number {number}"))
}

pub fn start<'a>(network: &Network, setup: Setup<'a>) -> Started<'a> {
    Ok(Box::new(Candle::new(network, setup)?))
}

/// The data is there as tensors, and once more while it is converted.
pub fn memory(job: &Job) -> usize {
    let data = 2 * job.points * (job.inputs + job.outputs);
    let points_in_part = VALUES_ON_CPU.div_ceil(job.units).min(job.points);
    size_of::<f64>() * (data + TENSORS_OF_LAYER * points_in_part * job.units)
}

impl<'a> Candle<'a> {
    fn new(network: &Network, setup: Setup<'a>) -> Result<Self> {
        let device = setup.gpu.map_or(Ok(Device::Cpu), Device::new_cuda)?;
        let dtype = match setup.precision {
            Precision::F64 => DType::F64,
            Precision::F32 => DType::F32,
        };
        let model = Model::new(network, dtype, &device)?;
        let slots = |variable: &Var| Ok(vec![variable.zeros_like()?; setup.rule.slots()]);
        let memory = model.variables().map(slots).collect::<Result<_>>()?;
        let points = setup.x.count();
        let shape = (points, setup.x.inputs());
        let x = match setup.x.coordinates() {
            Coordinates::Numbers(x) => Tensor::from_slice(x, shape, &device)?.to_dtype(dtype)?,
            Coordinates::Pixels(pixels) => {
                (Tensor::from_slice(pixels, shape, &device)?.to_dtype(dtype)? / Points::WHITE)?
            }
        };
        let y = Tensor::from_slice(setup.y, (points, network.outputs()), &device)?;
        let values = setup.gpu.map_or(VALUES_ON_CPU, |_| VALUES_ON_GPU);
        Ok(Self {
            setup,
            model,
            update: Update::new(setup.rule),
            memory,
            x,
            y: y.to_dtype(dtype)?,
            points_in_part: values.div_ceil(network.unit_count()),
            known: None,
            worst_loss: Tensor::zeros((), dtype, &device)?,
            is_full_batch: false,
        })
    }

    /// The rows of `all`, in parts.
    fn parts(&self, all: &Tensor) -> Result<Vec<Tensor>> {
        let points = all.dim(0)?;
        let part =
            |first: usize| Ok(all.narrow(0, first, self.points_in_part.min(points - first))?);
        (0..points).step_by(self.points_in_part).map(part).collect()
    }

    fn evaluate(&self, x: &Tensor, y: &Tensor, wants_gradients: bool) -> Result<Evaluation> {
        let objective = self.setup.objective;
        let weight = objective.weight(x.dim(0)?);
        let mut total: Option<Evaluation> = None;
        for (x, y) in self.parts(x)?.iter().zip(&self.parts(y)?) {
            let loss = (loss_sum(objective, &self.model.forward(x)?, y)? * weight)?;
            let gradients = match wants_gradients {
                true => self.model.gradients(&loss)?,
                false => Vec::new(),
            };
            let loss = loss.detach();
            let mut part = Evaluation { loss, gradients };
            if let Some(total) = total {
                part.loss = (part.loss + total.loss)?;
                for (sum, earlier) in part.gradients.iter_mut().zip(total.gradients) {
                    *sum = (&*sum + earlier)?;
                }
            }
            total = Some(part);
        }
        total.context("there are no points")
    }
}

impl Stepper for Candle<'_> {
    fn outputs(&mut self) -> Result<Vec<f64>> {
        let mut f = Vec::new();
        for x in self.parts(&self.x)? {
            f.extend(to_host(&self.model.forward(&x)?)?);
        }
        Ok(f)
    }

    fn loss(&mut self) -> Result<f64> {
        let known = match self.known.take() {
            Some(known) => known,
            None => self.evaluate(&self.x, &self.y, self.is_full_batch)?,
        };
        Ok(to_host(&self.known.insert(known).loss)?[0])
    }

    fn worst_loss(&self) -> Result<f64> {
        Ok(to_host(&self.worst_loss)?[0])
    }

    fn step(&mut self, batch: Option<&[usize]>, rate: f64) -> Result<()> {
        self.is_full_batch = batch.is_none();
        let known = self.known.take().filter(|it| !it.gradients.is_empty());
        let evaluation = match (batch, known) {
            (Some(batch), _) => {
                let rows = batch.iter().map(|&point| point as u32);
                let rows = Tensor::from_iter(rows, self.x.device())?;
                let x = self.x.index_select(&rows, 0)?;
                self.evaluate(&x, &self.y.index_select(&rows, 0)?, true)?
            }
            (None, Some(known)) => known,
            (None, None) => self.evaluate(&self.x, &self.y, true)?,
        };
        let share = batch.map_or(1.0, |batch| self.setup.share_of(batch));
        self.worst_loss = self.worst_loss.maximum(&(evaluation.loss * share)?)?;
        self.update.advance(rate);
        let variables = self.model.variables().zip(&mut self.memory);
        for ((variable, memory), gradient) in variables.zip(evaluation.gradients) {
            let remember = |slot: usize, factor: f64, new: Tensor| {
                memory[slot] = ((&memory[slot] * factor)? + new)?;
                Ok(memory[slot].clone())
            };
            let value = variable.as_detached_tensor();
            variable.set(&self.update.apply(value, gradient, remember)?)?;
        }
        Ok(())
    }

    fn network(&self) -> Result<Network> {
        self.model.network()
    }

    fn keep(&mut self, tape: &mut Tape) -> Result<()> {
        for (variable, memory) in self.model.variables().zip(&mut self.memory) {
            variable.set(&kept(variable, tape)?)?;
            for slot in memory {
                *slot = kept(slot, tape)?;
            }
        }
        self.known = None;
        self.worst_loss = kept(&self.worst_loss, tape)?;
        tape.keep(&mut self.update.age)
    }
}

/// `tensor` after a pass through the `tape`.
fn kept(tensor: &Tensor, tape: &mut Tape) -> Result<Tensor> {
    let mut values = to_host(tensor)?;
    tape.keep(&mut values)?;
    Ok(Tensor::from_vec(values, tensor.shape(), tensor.device())?.to_dtype(tensor.dtype())?)
}
