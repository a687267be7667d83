//! Seeded random data and starting networks.

use respline_data::Activation::{
    Elu, ExpQuarter, Gelu, LeakyRelu, Relu, ShiftedRelu, Sigmoid, Tanh,
};
use respline_data::{Activation, Distribution, Init, OutputInit, Points, Prior, Random};
use respline_stage::Positive;

use super::descent;
use crate::architecture::{Architecture, InnerScale, Norm, OuterInit, OuterScale};
use crate::batches::Batching;
use crate::descent::Descent;
use crate::layers::Layers;
use crate::loss::Loss;
use crate::network::{Form, Model, Network};
use crate::optimizer::Optimizer::{self, Adam, Gd, Momentum};
use crate::schedule::Schedule;
use crate::setup::Precision;

const MODELS: [Model; 3] = [Model::Asi, Model::Shallow, Model::Deep];
const ACTIVATIONS: [Activation; 8] = [
    Relu,
    LeakyRelu,
    Elu,
    Gelu,
    Sigmoid,
    Tanh,
    ShiftedRelu,
    ExpQuarter,
];

pub struct Problem {
    seed: u64,
    pub x: Points,
    pub y: Vec<f64>,
    pub start: Network,
}

/// With one input, one output and ReLU.
pub fn architecture(model: Model, hidden: Vec<usize>) -> Architecture {
    Architecture {
        form: Form::new(model, Relu),
        inputs: 1,
        hidden,
        outputs: 1,
        inner_scale: InnerScale::Unscaled,
        has_biases: true,
        outer_scale: OuterScale::Root,
        outer_init: OuterInit::Init,
        norm: Norm::None,
    }
}

pub fn draw(architecture: &Architecture, init: Init, seed: u64) -> Network {
    architecture.draw(&Prior::Independent(init), init, seed)
}

pub fn pick<T: Copy>(random: &mut Random, from: &[T]) -> T {
    from[(random.unit() * from.len() as f64) as usize]
}

impl Problem {
    /// With one input, one output and ReLU.
    pub fn new(seed: u64, points: usize, width: usize, model: Model) -> Self {
        let mut random = Random::new(seed, 0);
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
                ..Init::default()
            }
        } else {
            Init::default()
        };
        let layers = if model == Model::Deep {
            2 + seed % 2
        } else {
            1
        };
        let hidden = Layers::Equal(respline_stage::Count(layers)).sizes(width);
        let mut architecture = architecture(model, hidden);
        architecture.inner_scale = InnerScale::FanIn;
        Self {
            seed,
            x: Points::new(1, x),
            y,
            start: draw(&architecture, init, seed),
        }
    }

    /// With any shape of data and network.
    pub fn of_any_shape(seed: u64) -> Self {
        let random = &mut Random::new(seed, 0);
        let model = pick(random, &MODELS);
        let layers = if model == Model::Deep {
            pick(random, &[1, 2, 2, 3])
        } else {
            1
        };
        let mut architecture = architecture(model, vec![pick(random, &[3, 9, 40]); layers]);
        architecture.inputs = pick(random, &[1, 1, 1, 2, 3, 4, 5, 19]);
        architecture.outputs = pick(random, &[1, 1, 1, 3]);
        architecture.inner_scale = InnerScale::FanIn;
        let any = pick(random, &ACTIVATIONS);
        architecture.form.activation = pick(random, &[Relu, any]);
        if model == Model::Deep {
            architecture.form.residual = random.unit() < 0.1;
            architecture.norm = if random.unit() < 0.1 {
                Norm::Layer
            } else {
                Norm::None
            };
        }
        let points = pick(random, &[5, 12, 37]);
        let coordinates = (0..points * architecture.inputs).map(|_| 2.0 * random.unit() - 1.0);
        let mut x = Vec::from_iter(coordinates);
        if architecture.inputs == 1 {
            x.sort_by(f64::total_cmp);
        }
        // The codes of classes, which every loss takes.
        let mut y = Vec::new();
        for _ in 0..points {
            y.extend(match architecture.outputs {
                1 => pick(random, &[&[-1.0][..], &[1.0]]),
                _ => pick(
                    random,
                    &[&[1.0, 0.0, 0.0][..], &[0.0, 1.0, 0.0], &[0.0, 0.0, 1.0]],
                ),
            });
        }
        Self {
            seed,
            x: Points::new(architecture.inputs, x),
            y,
            start: draw(&architecture, Init::default(), seed),
        }
    }

    pub fn line(&self) -> &[f64] {
        self.x.on_line().unwrap()
    }

    pub fn descent(&self, rate: f64, steps: u64) -> Descent<'_> {
        descent(&self.x, &self.y, rate, steps)
    }

    /// With options that the seed picks.
    pub fn any_descent(&self, steps: u64) -> Descent<'_> {
        let random = &mut Random::new(self.seed, 1);
        let mut descent = self.descent(0.004, steps);
        let rule = &mut descent.setup.rule;
        rule.optimizer = pick(random, &[Gd, Gd, Momentum, Adam]);
        rule.momentum = pick(random, &[0.0, 0.5, 0.9]);
        rule.betas = pick(random, &[[0.9, 0.999], [0.6, 0.9]]);
        rule.weight_decay = pick(random, &[0.0, 0.0, 0.0, 0.3]);
        descent.setup.objective.loss = pick(random, &[Loss::Mse, Loss::Huber, Loss::CrossEntropy]);
        descent.setup.precision = if random.unit() < 0.15 {
            Precision::F32
        } else {
            Precision::F64
        };
        let schedules = [
            Schedule::Constant,
            Schedule::Plateau,
            Schedule::Cosine,
            Schedule::Linear,
        ];
        descent.pace.schedule = pick(random, &schedules);
        descent.pace.every = pick(random, &[1, 3]);
        descent.pace.plateau.patience.0 = 4;
        let size = pick(random, &[None, None, Some(1), Some(4)]);
        let seed = self.seed;
        descent.batching = size.map(|size| Batching { size, seed });
        descent
    }
}

/// Each model, activation and optimiser, on one input.
pub fn every_setting() -> impl Iterator<Item = (Problem, Optimizer)> {
    let of_model = |model| ACTIVATIONS.map(|activation| (model, activation));
    let networks = MODELS.into_iter().flat_map(of_model);
    let settings = networks.flat_map(|network| [Gd, Momentum, Adam].map(|it| (network, it)));
    (0..)
        .zip(settings)
        .map(|(seed, ((model, activation), optimizer))| {
            let points = [2, 10, 11, 37][seed as usize % 4];
            let width = [3, 20, 43, 70, 5][seed as usize % 5];
            let mut problem = Problem::new(seed, points, width, model);
            problem.start.form.activation = activation;
            (problem, optimizer)
        })
}
