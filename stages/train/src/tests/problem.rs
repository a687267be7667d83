//! Seeded random data and starting networks.

use respline_stage::Positive;
use respline_univariate::Activation::{Elu, Gelu, LeakyRelu, Relu, Sigmoid, Tanh};
use respline_univariate::{Activation, Distribution, Init, OutputInit, Prior, Source};

use crate::draw::{Architecture, InnerScale, Model};
use crate::network::Network;
use crate::optimizer::Optimizer::{self, Adam, Gd, Momentum};

pub struct Problem {
    random: Source,
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    pub width: usize,
    pub start: Network,
}

impl Problem {
    pub fn new(seed: u64, points: usize, width: usize, model: Model) -> Self {
        let mut random = Source::new(seed, 0);
        // Cubing crowds the points near zero.
        let mut x: Vec<f64> = (0..points)
            .map(|_| 2.0 * random.unit() - 1.0)
            .map(|t| 0.8 * t * t * t + 0.2 * t)
            .collect();
        x.sort_by(f64::total_cmp);
        // Wide networks need large targets to move their kinks.
        let y = x
            .iter()
            .map(|x| (width as f64).sqrt() * ((4.0 * x).sin() + random.unit()))
            .collect();
        let unit_normal = Distribution::Normal(Positive(1.0));
        let init = if seed.is_multiple_of(3) {
            Init {
                w: unit_normal,
                b: unit_normal,
                // Half of these start with no output weights, and the others with large ones.
                a: Some(OutputInit::Uniform((seed % 2 * 3) as f64)),
            }
        } else {
            Init::default()
        };
        let start = Architecture {
            model,
            width,
            layers: 2 + seed as usize % 2,
            inner_scale: InnerScale::FanIn,
        }
        .draw(&Prior::Independent(init), init, seed);
        Self {
            random,
            x,
            y,
            width,
            start,
        }
    }

    pub fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        from[(self.random.unit() * from.len() as f64) as usize]
    }
}

pub fn every_setting() -> impl Iterator<Item = (Problem, Activation, Optimizer)> {
    let settings = [Model::Asi, Model::Shallow, Model::Deep]
        .into_iter()
        .flat_map(|model| {
            [Relu, LeakyRelu, Elu, Gelu, Sigmoid, Tanh]
                .into_iter()
                .flat_map(move |activation| {
                    [Gd, Momentum, Adam].map(|optimizer| (model, activation, optimizer))
                })
        });
    (0..)
        .zip(settings)
        .map(|(seed, (model, activation, optimizer))| {
            (
                Problem::new(
                    seed,
                    [2, 10, 11, 37][seed as usize % 4],
                    [3, 20, 43, 70, 5][seed as usize % 5],
                    model,
                ),
                activation,
                optimizer,
            )
        })
}
