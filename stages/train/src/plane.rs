//! The `train-2d` stage.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use anyhow::Result;
use pulp::{Arch, Simd, WithSimd};
use respline_stage::{Context, Cost, Count, Inputs, Invalid, Outputs, Port, Seed, Stage, Table};
use respline_status::Status;
use respline_univariate::{Scatter, Source};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::loss::Loss;
use crate::rate::Rate;
use crate::simd::{LANES, Lanes, Vector, parts};
use crate::stop::{Stop, StopRules};

/// Registers worked on side by side.
const DEPTH: usize = 2;
const BLOCK: usize = DEPTH * LANES;

/// Trains a shallow ReLU network with ASI on a `dataset-2d`, by gradient descent on the squared error. At the start w is
/// uniform on the unit circle, b is U(−2, 2), and the output weights are U(−1, 1)/√n.
///
/// Tables: `summary` (`status`, `steps`, `train_loss`, `start_loss`, `rate`), and `grid` and `points` as for `spline-2d`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Train2d {
    /// The number of hidden units, n.
    width: Count<1, 1_000_000_000>,
    /// With `width`, it decides the starting weights.
    #[serde(default = "Seed::of::<0>")]
    seed: Seed,
    /// A number, or `c/n`.
    #[serde(default = "Rate::one_over_width")]
    lr: Rate,
    /// As for `train`.
    #[serde(default)]
    stop: Stop,
}

impl Stage for Train2d {
    const KIND: &'static str = "train-2d";
    const PORTS: &'static [Port] = &[Port::one("data")];

    fn check(&self, _: &[&str]) -> Result<(), Invalid> {
        self.stop.check()
    }

    fn cost(&self) -> Cost {
        let steps = (self.stop.max_steps.0 as f64).min(if self.stop.loss.is_some() {
            2e5
        } else {
            f64::INFINITY
        });
        Cost {
            seconds: 0.01 + steps * (2e-7 + 8e-9 * self.width.0 as f64),
            bytes: (64 << 20) + 170 * self.width.0,
        }
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let data = inputs.read("data", Scatter::read)?;
        let (x, y, rate) = (&data.points.x, data.targets(), self.lr.at(self.width.get()));
        let (mut network, mut gradient) =
            (Planar::new(&self.start(), Arch::new()), vec![0.0; y.len()]);
        let start_loss = Loss::Mse.evaluate(0.0, &network.outputs(x), &y, &mut gradient);
        let (mut rules, mut steps, mut loss) =
            (StopRules::new(self.stop, start_loss), 0, start_loss);
        let status = loop {
            if let Some(status) = rules.verdict(steps, loss) {
                break status;
            }
            context.proceed()?;
            if steps % 64 == 0 {
                context.set_progress(rules.progress(steps, loss));
            }
            loss = Loss::Mse.evaluate(0.0, &network.step(x, &gradient, rate), &y, &mut gradient);
            steps += 1;
        };
        let diverged = status == Status::Diverged;
        let summary = Table::row([
            ("status", status.into()),
            ("steps", steps.into()),
            ("train_loss", (!diverged).then_some(loss).into()),
            ("start_loss", start_loss.into()),
            ("rate", rate.into()),
        ]);
        let surface = |x: &[[f64; 2]]| {
            if diverged {
                vec![f64::NAN; x.len()]
            } else {
                network.outputs(x)
            }
        };
        data.fitted(Outputs::new().table("summary", &summary)?, surface)
    }
}

impl Train2d {
    /// Each unit's w₁, w₂, b and a.
    fn start(&self) -> Vec<[f64; 4]> {
        let mut source = Source::new(self.seed.0, self.width.0);
        let unit = |_| {
            let [turn, b, a] = [(); 3].map(|()| source.unit());
            [
                libm::cos(TAU * turn),
                libm::sin(TAU * turn),
                4.0 * b - 2.0,
                (2.0 * a - 1.0) / (self.width.0 as f64).sqrt(),
            ]
        };
        (0..self.width.0).map(unit).collect()
    }
}

/// Each unit is followed by its twin, whose a holds ASI's minus sign. Padding is all zeros, and stays so.
#[derive(Clone)]
pub(crate) struct Planar {
    arch: Arch,
    blocks: Vec<[[Lanes; DEPTH]; 4]>,
}

impl Planar {
    pub fn new(units: &[[f64; 4]], arch: Arch) -> Self {
        let mut blocks = vec![[[Lanes::default(); DEPTH]; 4]; (2 * units.len()).div_ceil(BLOCK)];
        for (i, unit) in units
            .iter()
            .flat_map(|&[w1, w2, b, a]| [[w1, w2, b, a], [w1, w2, b, -a]])
            .enumerate()
        {
            blocks[i / BLOCK]
                .iter_mut()
                .zip(unit)
                .for_each(|(row, value)| row[i % BLOCK / LANES].0[i % LANES] = value);
        }
        Self { arch, blocks }
    }

    pub fn outputs(&self, x: &[[f64; 2]]) -> Vec<f64> {
        self.clone().step(x, &[], 0.0)
    }

    /// Given ∂L/∂f at the points, it returns the outputs after the step.
    pub fn step(&mut self, x: &[[f64; 2]], gradient: &[f64], rate: f64) -> Vec<f64> {
        let pull = |(x, gradient): (&[f64; 2], &f64)| {
            [x[0], x[1], 1.0].map(|factor| -rate * FRAC_1_SQRT_2 * gradient * factor)
        };
        let (pulls, mut totals): (Vec<_>, _) = (
            x.iter().zip(gradient).map(pull).collect(),
            vec![Lanes::default(); x.len()],
        );
        self.arch.dispatch(Pass {
            blocks: &mut self.blocks,
            x,
            pulls: &pulls,
            totals: &mut totals,
        });
        totals
            .iter()
            .map(|total| FRAC_1_SQRT_2 * total.sum())
            .collect()
    }
}

struct Pass<'p> {
    blocks: &'p mut [[[Lanes; DEPTH]; 4]],
    x: &'p [[f64; 2]],
    pulls: &'p [[f64; 3]],
    totals: &'p mut [Lanes],
}

impl WithSimd for Pass<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let zero = Vector::<S, DEPTH>::splat(simd, 0.0);
        for block in self.blocks {
            for part in 0..parts::<S>() {
                let (mut state, mut sums) = ([zero; 4], [zero; 3]);
                for k in 0..4 {
                    state[k] = Vector::load_all(simd, &block[k], part);
                }
                let [w1, w2, b, a] = state;
                for (x, pull) in self.x.iter().zip(self.pulls) {
                    let active = w1.mul_add(a.of(x[0]), w2.mul_add(a.of(x[1]), b)).above(
                        zero,
                        a.of(1.0),
                        zero,
                    );
                    for k in 0..3 {
                        sums[k] = active.mul_add(a.of(pull[k]), sums[k]);
                    }
                }
                for k in 0..3 {
                    state[3] = state[k].mul_add(sums[k], state[3]);
                    state[k] = a.mul_add(sums[k], state[k]);
                }
                for k in 0..4 {
                    state[k].store_all(&mut block[k], part);
                }
                let [w1, w2, b, a] = state;
                for (x, total) in self.x.iter().zip(self.totals.iter_mut()) {
                    zero.max(w1.mul_add(a.of(x[0]), w2.mul_add(a.of(x[1]), b)))
                        .accumulate(a, total, part);
                }
            }
        }
    }
}
