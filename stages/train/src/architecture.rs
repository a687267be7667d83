//! A network's shape, and its starting weights. They depend only on that, the seed and `init`.

use std::iter::once;

use respline_data::{Distribution, Init, Kinks, Prior, Random};
use respline_stage::Positive;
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
pub enum OuterScale {
    #[default]
    Root,
    Width,
    Ntk,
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
    pub has_biases: bool,
    pub inner_scale: InnerScale,
    pub outer_scale: OuterScale,
    pub outer_init: OuterInit,
    pub norm: Norm,
}

impl Architecture {
    /// It is a float, as absurd sizes must not overflow before they are refused.
    pub fn parameters(&self) -> f64 {
        let weights = self.shapes().map(|(from, to)| from as f64 * to as f64);
        let mut others = 0;
        if self.has_biases {
            others += self.width() + self.outputs * usize::from(self.form.model == Model::Deep);
        }
        if self.norm == Norm::Layer {
            others += 2 * self.width();
        }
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
        let mut random = Random::new(seed, self.width() as u64);
        let mut stack = match self.form.model {
            Model::Asi | Model::Shallow => self.draw_units(prior, init, &mut random),
            Model::Deep => self.draw_layers(init, &mut random),
        };
        if !self.has_biases {
            stack.iter_mut().for_each(|layer| layer.bias.clear());
        }
        Network::new(self.form, stack)
    }

    fn draw_units(&self, prior: &Prior, init: Init, random: &mut Random) -> Vec<Layer> {
        let width = self.width();
        let scale = self.scale_for(self.inputs);
        let output = self.output(init);
        let mut weights = Vec::with_capacity(width * self.inputs);
        let mut biases = Vec::with_capacity(width);
        let mut output_weights = vec![0.0; width * self.outputs];
        for unit in 0..width {
            if self.inputs == 1 {
                let [w, b] = match init.kinks {
                    Kinks::Random => prior.sample(random),
                    Kinks::Even => prior.evenly(unit, width),
                };
                weights.push(w);
                biases.push(b);
            } else {
                weights.extend(random.vector(init.w, self.inputs).iter().map(|w| scale * w));
                biases.push(random.sample(init.b));
            }
            for row in 0..self.outputs {
                output_weights[row * width + unit] = random.sample(output);
            }
        }
        vec![
            Layer::new(self.inputs, weights, biases),
            Layer::new(width, output_weights, Vec::new()),
        ]
    }

    fn draw_layers(&self, init: Init, random: &mut Random) -> Vec<Layer> {
        let mut layers = Vec::new();
        for (index, (inputs, outputs)) in self.shapes().enumerate() {
            let is_last = index == self.hidden.len();
            let is_outer = index == 0 || is_last;
            let (scale, of_weights, of_biases) =
                if is_outer && self.outer_init == OuterInit::Pytorch {
                    let law = Distribution::Uniform(Positive(1.0 / (inputs as f64).sqrt()));
                    (1.0, law, law)
                } else if is_last {
                    (1.0, self.output(init), self.output(init))
                } else {
                    (self.scale_for(inputs), init.w, init.b)
                };
            let mut layer = Layer::new(inputs, Vec::new(), Vec::new());
            for _ in 0..outputs {
                let row = match is_last {
                    // Each output weight is drawn by itself.
                    true => Vec::from_iter((0..inputs).map(|_| random.sample(of_weights))),
                    false => random.vector(of_weights, inputs),
                };
                layer.weights.extend(row.iter().map(|w| scale * w));
            }
            layer.bias = (0..outputs).map(|_| random.sample(of_biases)).collect();
            if self.norm == Norm::Layer && !is_last {
                layer.gain = vec![1.0; outputs];
                layer.shift = vec![0.0; outputs];
            }
            layers.push(layer);
        }
        layers
    }

    /// The distribution of an output weight.
    fn output(&self, init: Init) -> Distribution {
        let width = self.width() as f64;
        init.output(match self.outer_scale {
            OuterScale::Root => width.sqrt(),
            OuterScale::Width => width,
            OuterScale::Ntk => 1.0,
        })
    }

    fn scale_for(&self, inputs: usize) -> f64 {
        match self.inner_scale {
            InnerScale::Unscaled => 1.0,
            InnerScale::FanIn => 1.0 / (inputs as f64).sqrt(),
        }
    }
}
