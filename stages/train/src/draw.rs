//! Starting weights. They depend only on the seed, the width, `init` and the architecture.

use respline_univariate::{Init, Prior, Source};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::network::{Layer, Network, Shallow};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Model {
    #[default]
    Asi,
    Shallow,
    Deep,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum InnerScale {
    #[default]
    Unscaled,
    FanIn,
}

#[derive(Clone, Copy, Debug)]
pub struct Architecture {
    pub model: Model,
    pub width: usize,
    pub layers: usize,
    pub inner_scale: InnerScale,
}

impl Architecture {
    /// The sizes of a deep network's hidden layers. The first ones take any remainder.
    fn hidden_sizes(&self) -> impl Iterator<Item = usize> {
        (0..self.layers)
            .map(|i| self.width / self.layers + usize::from(i < self.width % self.layers))
    }

    /// About how many parameters there are, for estimates.
    pub fn size(&self) -> f64 {
        let (width, layers) = (self.width as f64, self.layers as f64);
        match self.model {
            Model::Asi => 6.0 * width,
            Model::Shallow => 3.0 * width,
            Model::Deep => 3.0 * width + (layers - 1.0) * (width / layers).powi(2),
        }
    }

    /// A shallow network's hidden units come from `prior`, which may be a table of ζ, and all else from `init`.
    pub fn draw(&self, prior: &Prior, init: Init, seed: u64) -> Network {
        // Each width has its own stream, so one seed's networks are independent of each other.
        let mut source = Source::new(seed, self.width as u64);
        let output = init.output(self.width);
        if self.model != Model::Deep {
            let units = (0..self.width).map(|_| {
                let [w, b] = prior.sample(&mut source);
                [w, b, source.sample(output)]
            });
            return Network::Shallow(Shallow::new(units, self.model == Model::Asi));
        }
        let mut layers = Vec::new();
        let mut inputs = 1;
        for outputs in self.hidden_sizes() {
            let scale = if self.inner_scale == InnerScale::FanIn {
                1.0 / (inputs as f64).sqrt()
            } else {
                1.0
            };
            let weights = (0..inputs * outputs)
                .map(|_| scale * source.sample(init.w))
                .collect();
            layers.push(Layer {
                inputs,
                weights,
                bias: (0..outputs).map(|_| source.sample(init.b)).collect(),
            });
            inputs = outputs;
        }
        let weights = (0..inputs).map(|_| source.sample(output)).collect();
        layers.push(Layer {
            inputs,
            weights,
            bias: vec![source.sample(output)],
        });
        Network::Deep(layers)
    }
}
