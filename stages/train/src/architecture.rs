//! A network's shape, and its starting weights. They depend only on that, the seed and `init`.

use std::iter::once;

use respline_stage::Positive;
use respline_univariate::{Distribution, Init, Prior, Source};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::network::{Form, Layer, Model, Network};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum InnerScale {
    #[default]
    Unscaled,
    FanIn,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OuterInit {
    #[default]
    Init,
    Pytorch,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Norm {
    #[default]
    None,
    Layer,
}

#[derive(Clone, Debug)]
pub struct Architecture {
    pub form: Form,
    pub inputs: usize,
    /// The size of each hidden layer.
    pub hidden: Vec<usize>,
    pub outputs: usize,
    pub inner_scale: InnerScale,
    pub outer_init: OuterInit,
    pub norm: Norm,
}

impl Architecture {
    /// It is a float, as absurd sizes must not overflow before they are refused.
    pub fn parameters(&self) -> f64 {
        let weights = self.shapes().map(|(from, to)| from as f64 * to as f64);
        let of_unit = if self.norm == Norm::Layer { 3 } else { 1 };
        let output_biases = self.outputs * usize::from(self.form.model == Model::Deep);
        let others = of_unit * self.width() + output_biases;
        self.form.stacks() as f64 * (weights.sum::<f64>() + others as f64)
    }

    fn width(&self) -> usize {
        self.hidden.iter().sum()
    }

    /// Each layer's inputs and outputs.
    fn shapes(&self) -> impl Iterator<Item = (usize, usize)> {
        let hidden = || self.hidden.iter().copied();
        let inputs = once(self.inputs).chain(hidden());
        inputs.zip(hidden().chain([self.outputs]))
    }

    /// A shallow network's hidden units come from `prior`, which may be a table of ζ, and all else
    /// from `init`.
    pub fn draw(&self, prior: &Prior, init: Init, seed: u64) -> Network {
        // Each width has its own stream, so one seed's networks are independent of each other.
        let mut source = Source::new(seed, self.width() as u64);
        let stack = match self.form.model {
            Model::Asi | Model::Shallow => self.draw_units(prior, init, &mut source),
            Model::Deep => self.draw_layers(init, &mut source),
        };
        Network::new(self.form, stack)
    }

    fn draw_units(&self, prior: &Prior, init: Init, source: &mut Source) -> Vec<Layer> {
        let width = self.width();
        let scale = self.scale_for(self.inputs);
        let output = init.output(width);
        let mut weights = Vec::with_capacity(width * self.inputs);
        let mut biases = Vec::with_capacity(width);
        let mut output_weights = vec![0.0; width * self.outputs];
        for unit in 0..width {
            weights.extend((1..self.inputs).map(|_| scale * source.sample(init.w)));
            let [w, b] = prior.sample(source);
            weights.push(scale * w);
            biases.push(b);
            for row in 0..self.outputs {
                output_weights[row * width + unit] = source.sample(output);
            }
        }
        vec![
            Layer::new(self.inputs, weights, biases),
            Layer::new(width, output_weights, Vec::new()),
        ]
    }

    fn draw_layers(&self, init: Init, source: &mut Source) -> Vec<Layer> {
        let mut layers = Vec::new();
        for (index, (inputs, outputs)) in self.shapes().enumerate() {
            let is_last = index == self.hidden.len();
            let is_outer = index == 0 || is_last;
            let (scale, of_weights, of_biases) =
                if is_outer && self.outer_init == OuterInit::Pytorch {
                    let law = Distribution::Uniform(Positive(1.0 / (inputs as f64).sqrt()));
                    (1.0, law, law)
                } else if is_last {
                    (1.0, init.output(self.width()), init.output(self.width()))
                } else {
                    (self.scale_for(inputs), init.w, init.b)
                };
            let weights = (0..inputs * outputs).map(|_| scale * source.sample(of_weights));
            let mut layer = Layer::new(inputs, weights.collect(), Vec::new());
            layer.bias = (0..outputs).map(|_| source.sample(of_biases)).collect();
            if self.norm == Norm::Layer && !is_last {
                layer.gain = vec![1.0; outputs];
                layer.shift = vec![0.0; outputs];
            }
            layers.push(layer);
        }
        layers
    }

    fn scale_for(&self, inputs: usize) -> f64 {
        match self.inner_scale {
            InnerScale::Unscaled => 1.0,
            InnerScale::FanIn => 1.0 / (inputs as f64).sqrt(),
        }
    }
}
