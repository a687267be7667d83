//! Starting weights. They depend only on the seed, the width, `init` and the architecture.

use std::f64::consts::TAU;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use respline_stage::Positive;
use respline_univariate::{Distribution, Init};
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
        (0..self.layers).map(|i| self.width / self.layers + usize::from(i < self.width % self.layers))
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

    pub fn draw(&self, init: Init, seed: u64) -> Network {
        let mut source = Source::new(seed, self.width as u64);
        let output = Distribution::Uniform(Positive(1.0 / (self.width as f64).sqrt()));
        if self.model != Model::Deep {
            let units = (0..self.width).map(|_| [init.w, init.b, output].map(|from| source.sample(from)));
            return Network::Shallow(Shallow::new(units, self.model == Model::Asi));
        }
        let mut layers = Vec::new();
        let mut inputs = 1;
        for outputs in self.hidden_sizes() {
            let scale = if self.inner_scale == InnerScale::FanIn { 1.0 / (inputs as f64).sqrt() } else { 1.0 };
            let weights = (0..inputs * outputs).map(|_| scale * source.sample(init.w)).collect();
            layers.push(Layer { inputs, weights, bias: (0..outputs).map(|_| source.sample(init.b)).collect() });
            inputs = outputs;
        }
        let weights = (0..inputs).map(|_| source.sample(output)).collect();
        layers.push(Layer { inputs, weights, bias: vec![source.sample(output)] });
        Network::Deep(layers)
    }
}

/// Portable random numbers.
pub struct Source(ChaCha8Rng);

impl Source {
    /// Each width has its own stream, so one seed's networks are independent of each other.
    pub fn new(seed: u64, stream: u64) -> Self {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        let mut generator = ChaCha8Rng::from_seed(key);
        generator.set_stream(stream);
        Self(generator)
    }

    /// Uniform on [0, 1).
    pub fn unit(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn sample(&mut self, from: Distribution) -> f64 {
        match from {
            Distribution::Uniform(Positive(a)) => a * (2.0 * self.unit() - 1.0),
            // Box and Muller's transform.
            Distribution::Normal(Positive(sigma)) => {
                sigma * (-2.0 * libm::log(1.0 - self.unit())).sqrt() * libm::cos(TAU * self.unit())
            }
        }
    }
}
