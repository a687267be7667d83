//! A network as candle's variables.

use anyhow::{Context, Result};
use candle_core::{DType, Device, Module, Tensor, Var};
use candle_nn::Linear;

use super::formulas::{activate, normalise};
use crate::network::{Form, Layer, Network};

pub struct Model {
    form: Form,
    stacks: Vec<Vec<Variables>>,
}

/// One for each of a layer's [`parts`](Layer::parts) that it has.
struct Variables {
    inputs: usize,
    parts: [Option<Var>; 4],
    linear: Linear,
}

impl Model {
    pub fn new(network: &Network, dtype: DType, device: &Device) -> Result<Self> {
        let layer = |layer| Variables::new(layer, dtype, device);
        let stacks = network.stacks.iter();
        let stacks = stacks.map(|stack| stack.iter().map(layer).collect());
        Ok(Self {
            form: network.form,
            stacks: stacks.collect::<Result<_>>()?,
        })
    }

    pub fn variables(&self) -> impl Iterator<Item = &Var> {
        let layers = self.stacks.iter().flatten();
        layers.flat_map(|layer| layer.parts.iter().flatten())
    }

    pub fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let mut f = self.through(&self.stacks[0], x)?;
        if let Some(twin) = self.stacks.get(1) {
            f = (f - self.through(twin, x)?)?;
        }
        Ok((f * self.form.scale)?)
    }

    fn through(&self, stack: &[Variables], x: &Tensor) -> Result<Tensor> {
        let (last, hidden) = stack.split_last().context("a stack has no layer")?;
        let mut values = x.clone();
        for (index, layer) in hidden.iter().enumerate() {
            let mut z = layer.linear.forward(&values)?;
            if let [_, _, Some(gain), Some(shift)] = &layer.parts {
                z = normalise(&z)?.broadcast_mul(gain)?.broadcast_add(shift)?;
            }
            let own = activate(self.form.activation, &z)?;
            values = match self.form.residual && index > 0 {
                true => (values + own)?,
                false => own,
            };
        }
        Ok(last.linear.forward(&values)?)
    }

    /// For each of the [`variables`](Self::variables).
    pub fn gradients(&self, loss: &Tensor) -> Result<Vec<Tensor>> {
        let found = loss.backward()?;
        let gradient = |variable: &Var| Ok(found.get(variable).context("no gradient")?.detach());
        self.variables().map(gradient).collect()
    }

    pub fn network(&self) -> Result<Network> {
        let stacks = self.stacks.iter();
        let stacks = stacks.map(|stack| stack.iter().map(Variables::layer).collect());
        Ok(Network {
            form: self.form,
            stacks: stacks.collect::<Result<_>>()?,
        })
    }
}

impl Variables {
    fn new(layer: &Layer, dtype: DType, device: &Device) -> Result<Self> {
        let variable = |values: &[f64], shape: &[usize]| {
            Var::from_tensor(&Tensor::from_slice(values, shape, device)?.to_dtype(dtype)?)
        };
        let optional = |values: &[f64]| {
            let made = (!values.is_empty()).then(|| variable(values, &[values.len()]));
            made.transpose()
        };
        let weights = variable(&layer.weights, &[layer.outputs(), layer.inputs])?;
        let bias = optional(&layer.bias)?;
        // The layer shares the variables' memory, so it sees each step.
        let linear = Linear::new(weights.as_tensor().clone(), bias.as_deref().cloned());
        let gain = optional(&layer.gain)?;
        Ok(Self {
            inputs: layer.inputs,
            parts: [Some(weights), bias, gain, optional(&layer.shift)?],
            linear,
        })
    }

    fn layer(&self) -> Result<Layer> {
        let mut layer = Layer::new(self.inputs, Vec::new(), Vec::new());
        for (values, variable) in layer.parts_mut().into_iter().zip(&self.parts) {
            if let Some(variable) = variable {
                *values = to_host(variable)?;
            }
        }
        Ok(layer)
    }
}

pub fn to_host(tensor: &Tensor) -> Result<Vec<f64>> {
    Ok(tensor.flatten_all()?.to_dtype(DType::F64)?.to_vec1()?)
}
