//! The kernels, in the order in which they are tried. Nothing else chooses among them.
//!
//! A kernel earns its row by being 1.5 times as fast as the next one that would take its work.
//! docs/explanation/performance.md has the measurements.

use anyhow::{Result, bail};

use super::job::{Job, POINTS_IN_PREDICTION};
use super::needs::*;
use super::stepper::Started;
use super::{candle, deep, grouped, leap, matrix, sorted, units};
use crate::network::Network;
use crate::setup::{Backend, Setup};

pub struct Kernel {
    pub name: &'static str,
    pub backend: Backend,
    /// Whether `auto` may pick it for a job that it can do.
    is_automatic: fn(&Job) -> bool,
    /// What it needs of the network, the data and the steps.
    network: &'static [Need],
    data: &'static [Need],
    steps: &'static [Need],
    start: for<'a> fn(&Network, Setup<'a>) -> Started<'a>,
    /// The most threads that it can keep busy.
    threads: fn(&Job) -> usize,
    /// About the bytes that it takes for the points.
    memory: fn(&Job) -> usize,
    /// Its copies of the parameters, beyond those that every run has.
    copies: usize,
    /// About what a step on ten points takes, for planning.
    seconds: fn(&Job) -> f64,
}

/// Up to about 64 units, stepping them all costs less than keeping groups.
const FEWEST_GROUPED_PARAMETERS: f64 = 3.0 * 64.0;

pub static KERNELS: [Kernel; 8] = [
    Kernel {
        name: "kinked-leap",
        backend: Backend::Leap,
        is_automatic: |_| false,
        network: &[SHALLOW, UNTIED, BIASES, KINKED],
        data: &[ONE_INPUT, ONE_OUTPUT, FEW_POINTS],
        steps: &[GD, NO_DECAY, MSE, STEADY_RATE, FULL_BATCHES, F64],
        start: leap::kinked::start,
        threads: |_| 1,
        memory: |_| 0,
        copies: 0,
        seconds: |_| 3e-7,
    },
    Kernel {
        name: "smooth-leap",
        backend: Backend::Leap,
        is_automatic: |_| false,
        network: &[SHALLOW, UNTIED, BIASES, SMOOTH],
        data: &[ONE_INPUT, ONE_OUTPUT, FEW_POINTS],
        steps: &[
            GD_OR_MOMENTUM,
            NO_DECAY,
            MSE,
            STEADY_RATE,
            FULL_BATCHES,
            F64,
        ],
        start: leap::smooth::start,
        threads: units::threads,
        memory: units::memory,
        copies: 6,
        seconds: units::seconds,
    },
    Kernel {
        name: "grouped",
        backend: Backend::Grouped,
        is_automatic: |job| job.parameters > FEWEST_GROUPED_PARAMETERS,
        network: &[SHALLOW, UNTIED, BIASES, KINKED],
        data: &[ONE_INPUT, ONE_OUTPUT],
        steps: &[GD_OR_MOMENTUM, NO_DECAY, F64],
        start: grouped::start,
        threads: |_| 1,
        memory: |_| 0,
        copies: 0,
        seconds: |_| 3e-7,
    },
    Kernel {
        name: "sorted",
        backend: Backend::Dense,
        is_automatic: |_| true,
        network: &[SHALLOW, BIASES, RELU],
        data: &[ONE_INPUT, ONE_OUTPUT],
        steps: &[FEW_BATCHES, F32],
        start: sorted::start,
        threads: |_| 1,
        memory: sorted::memory,
        copies: 0,
        seconds: |job| 2e-7 + 4e-11 * job.parameters,
    },
    Kernel {
        name: "units",
        backend: Backend::Dense,
        is_automatic: |_| true,
        network: &[SHALLOW, UNTIED, BIASES],
        data: &[FEW_INPUTS, ONE_OUTPUT],
        steps: &[FEW_BATCHES, F64],
        start: units::start,
        threads: units::threads,
        memory: units::memory,
        copies: 0,
        seconds: units::seconds,
    },
    Kernel {
        name: "deep",
        backend: Backend::Dense,
        is_automatic: |_| true,
        network: &[SEVERAL_LAYERS, NO_RESIDUAL, NO_NORM, BIASES, KINKED],
        data: &[ONE_INPUT, ONE_OUTPUT],
        steps: &[FEW_BATCHES],
        start: deep::start,
        threads: |_| 1,
        memory: deep::memory,
        copies: 0,
        seconds: |job| 1e-7 + 8e-10 * job.parameters,
    },
    Kernel {
        name: "matrix",
        backend: Backend::Dense,
        is_automatic: |_| true,
        network: &[NO_RESIDUAL, NO_NORM],
        data: &[],
        steps: &[],
        start: matrix::start,
        threads: matrix::threads,
        memory: matrix::memory,
        copies: 2,
        seconds: |job| 2e-6 + 4e-9 * job.parameters,
    },
    Kernel {
        name: "candle",
        backend: Backend::Candle,
        is_automatic: |_| true,
        network: &[UNTIED],
        data: &[],
        steps: &[],
        start: candle::start,
        threads: |_| 1,
        memory: candle::memory,
        copies: 12,
        seconds: |job| 1e-4 + 1e-7 * job.parameters,
    },
];

impl Kernel {
    /// The first of the `backend`'s kernels that can do the `job`. The error says what the nearest one needs.
    pub fn choose(backend: Backend, job: &Job) -> Result<&'static Self> {
        let is_allowed = |kernel: &&Self| match backend {
            Backend::Auto => (kernel.is_automatic)(job),
            chosen => kernel.backend == chosen,
        };
        let mut nearest = Vec::new();
        for kernel in KERNELS.iter().filter(is_allowed) {
            let unmet = kernel.unmet_needs(job);
            if unmet.is_empty() {
                return Ok(kernel);
            }
            // Of two that are as near, the later is the more general.
            if nearest.is_empty() || unmet.len() <= nearest.len() {
                nearest = unmet;
            }
        }
        bail!("`{}` needs {}", backend.name(), nearest.join(", and "))
    }

    fn unmet_needs(&self, job: &Job) -> Vec<&'static str> {
        let needs = [self.network, self.data, self.steps].into_iter().flatten();
        let unmet = needs.filter(|Need(_, is_met)| !is_met(job));
        unmet.map(|Need(words, _)| *words).collect()
    }

    pub fn start<'a>(&self, network: &Network, setup: Setup<'a>) -> Started<'a> {
        (self.start)(network, setup)
    }

    pub fn useful_threads(&self, job: &Job) -> usize {
        (self.threads)(job)
    }

    /// For training, and for predicting afterwards.
    pub fn bytes_for_points(&self, job: &Job) -> u64 {
        let points = job.points.max(POINTS_IN_PREDICTION);
        (self.memory)(&Job { points, ..*job }) as u64
    }

    pub fn bytes_for_parameter(&self, job: &Job) -> f64 {
        // The start, the working copy, the result, and a gradient or a checkpoint.
        const OF_EVERY_RUN: usize = 4;
        (size_of::<f64>() * (OF_EVERY_RUN + job.rule.slots() + self.copies)) as f64
    }

    pub fn seconds_for_step(&self, job: &Job) -> f64 {
        (self.seconds)(job)
    }
}
