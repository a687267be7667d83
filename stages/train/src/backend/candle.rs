//! Any network, through candle-nn's layers and autograd.

use std::f64::consts::FRAC_1_SQRT_2;

use anyhow::{Context, Result, ensure};
use candle_core::{Device, Module, Tensor, Var};
use candle_nn::Linear;
use respline_univariate::{Activation, LEAK};

use super::{Backend, Setup};
use crate::network::{Layer, Network, Shallow};
use crate::optimizer::{BETAS, EPSILON, MOMENTUM, Optimizer, Update};

/// Points go through in batches of at most this many hidden values, which bounds the memory of the graph.
const BATCH_VALUES: usize = 1 << 20;

pub struct Candle {
    activation: Activation,
    update: Update,
    device: Device,
    /// The model is the sum of these stacks of layers, each times its factor. ASI has two.
    stacks: Vec<(f64, Vec<Linear>)>,
    parameters: Vec<Parameter>,
    batches: Vec<Tensor>,
    deep: bool,
    outputs: Vec<f64>,
}

struct Parameter {
    value: Var,
    memory: [Tensor; 2],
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

impl Candle {
    pub fn new(network: &Network, setup: Setup) -> Result<Self> {
        let mut candle = Self {
            activation: setup.activation,
            update: Update::new(setup.optimizer),
            device: setup.gpu.map_or(Ok(Device::Cpu), Device::new_cuda)?,
            stacks: Vec::new(),
            parameters: Vec::new(),
            batches: Vec::new(),
            deep: matches!(network, Network::Deep(_)),
            outputs: Vec::new(),
        };
        let units = match network {
            Network::Shallow(shallow) => {
                for ([w, b, a], sign) in shallow.halves().iter().zip([1.0, -1.0]) {
                    let stack = vec![
                        candle.linear(w, 1, Some(b))?,
                        candle.linear(a, a.len(), None)?,
                    ];
                    candle.stacks.push((sign * shallow.scale(), stack));
                }
                shallow.units.len()
            }
            Network::Deep(layers) => {
                let stack = layers
                    .iter()
                    .map(|layer| candle.linear(&layer.weights, layer.inputs, Some(&layer.bias)));
                let stack = stack.collect::<Result<_>>()?;
                candle.stacks.push((1.0, stack));
                layers.iter().map(|layer| layer.bias.len()).sum()
            }
        };
        for x in setup.x.chunks(BATCH_VALUES.div_ceil(units)) {
            candle
                .batches
                .push(Tensor::from_slice(x, (x.len(), 1), &candle.device)?);
        }
        candle.refresh()?;
        Ok(candle)
    }

    fn linear(&mut self, weights: &[f64], inputs: usize, bias: Option<&[f64]>) -> Result<Linear> {
        let mut parameter = |values: &[f64], shape: &[usize]| -> Result<Tensor> {
            let value = Var::from_slice(values, shape, &self.device)?;
            let (tensor, zeros) = (value.as_tensor().clone(), value.zeros_like()?);
            self.parameters.push(Parameter {
                value,
                memory: [zeros.clone(), zeros],
            });
            Ok(tensor)
        };
        let weights = parameter(weights, &[weights.len() / inputs, inputs])?;
        Ok(Linear::new(
            weights,
            bias.map(|bias| parameter(bias, &[bias.len()]))
                .transpose()?,
        ))
    }

    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let mut f = x.zeros_like()?;
        for (factor, stack) in &self.stacks {
            let mut h = stack[0].forward(x)?;
            for layer in &stack[1..] {
                h = layer.forward(&activate(self.activation, &h)?)?;
            }
            f = (f + (h * *factor)?)?;
        }
        Ok(f)
    }

    fn refresh(&mut self) -> Result<()> {
        self.outputs.clear();
        for x in &self.batches {
            let f = values(&self.forward(x)?)?;
            self.outputs.extend(f);
        }
        Ok(())
    }
}

impl Backend for Candle {
    fn outputs(&self) -> &[f64] {
        &self.outputs
    }

    fn step(&mut self, mut gradient: &[f64], rate: f64) -> Result<()> {
        let mut totals: Vec<Tensor> = self
            .parameters
            .iter()
            .map(|p| p.value.zeros_like())
            .collect::<Result<_, _>>()?;
        for x in &self.batches {
            let pull = Tensor::from_slice(&gradient[..x.elem_count()], x.shape(), &self.device)?;
            gradient = &gradient[x.elem_count()..];
            let gradients = (self.forward(x)? * pull)?.sum_all()?.backward()?;
            for (total, parameter) in totals.iter_mut().zip(&self.parameters) {
                if let Some(gradient) = gradients.get(&parameter.value) {
                    *total = (&*total + gradient.detach())?;
                }
            }
        }
        self.update.advance(rate);
        for (parameter, gradient) in self.parameters.iter_mut().zip(totals) {
            parameter.descend(gradient, &self.update)?;
        }
        self.refresh()
    }

    fn network(&self) -> Result<Network> {
        let all: Vec<Vec<f64>> = self
            .parameters
            .iter()
            .map(|parameter| values(&parameter.value))
            .collect::<Result<_>>()?;
        Ok(if self.deep {
            let layer = |[weights, bias]: &[Vec<f64>; 2]| Layer {
                inputs: weights.len() / bias.len(),
                weights: weights.clone(),
                bias: bias.clone(),
            };
            Network::Deep(all.as_chunks().0.iter().map(layer).collect())
        } else {
            Network::Shallow(Shallow::from_halves(all.as_chunks().0))
        })
    }
}

impl Parameter {
    /// candle-nn's own optimisers lack momentum.
    fn descend(&mut self, gradient: Tensor, update: &Update) -> Result<()> {
        let [first, second] = &mut self.memory;
        let direction = match update.optimizer {
            Optimizer::Gd => gradient,
            Optimizer::Momentum => {
                *first = ((&*first * MOMENTUM)? + gradient)?;
                first.clone()
            }
            Optimizer::Adam => {
                *first = ((&*first * BETAS[0])? + (&gradient * (1.0 - BETAS[0]))?)?;
                *second = ((&*second * BETAS[1])? + (gradient.sqr()? * (1.0 - BETAS[1]))?)?;
                (&*first / second.sqrt()?.affine(update.correction, EPSILON)?)?
            }
        };
        Ok(self
            .value
            .set(&(self.value.as_detached_tensor() - (direction * update.rate)?)?)?)
    }
}

/// Built from simple operations, because candle's own have other gradients than PyTorch's at a
/// kink, and its GELU's is good to only 2e-7.
fn activate(activation: Activation, z: &Tensor) -> candle_core::Result<Tensor> {
    let positive = || z.detach().gt(0.0)?.to_dtype(z.dtype());
    match activation {
        Activation::Relu => z * positive()?,
        Activation::LeakyRelu => z * positive()?.affine(1.0 - LEAK, LEAK)?,
        Activation::Elu => {
            let above = (z * positive()?)?;
            &above + ((z - &above)?.exp()? - 1.0)?
        }
        Activation::Gelu => z * (z * FRAC_1_SQRT_2)?.erf()?.affine(0.5, 0.5)?,
        Activation::Sigmoid => candle_nn::ops::sigmoid(z),
        Activation::Tanh => z.tanh(),
    }
}

fn values(tensor: &Tensor) -> Result<Vec<f64>> {
    Ok(tensor.flatten_all()?.to_vec1()?)
}
