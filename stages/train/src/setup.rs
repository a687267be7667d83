//! What a network is to learn, and how.

use pulp::Arch;
use respline_data::Points;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::loss::Objective;
use crate::optimizer::{Optimizer, Rule};

#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub x: &'a Points,
    /// The targets, one point after another.
    pub y: &'a [f64],
    pub objective: Objective,
    pub rule: Rule,
    pub precision: Precision,
    pub backend: Backend,
    /// For leaps: the error that one may have, at the training points and on the `grid`.
    pub tolerance: f64,
    pub grid: &'a Points,
    pub arch: Arch,
    /// The CUDA device. With one, the backend is candle.
    pub gpu: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Precision {
    #[default]
    F64,
    F32,
}

/// The kernels that a user allows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Backend {
    #[default]
    Auto,
    Grouped,
    Dense,
    Candle,
    Leap,
}

impl<'a> Setup<'a> {
    /// Gradient descent on the squared error, in f64, by the fastest exact kernel on the CPU.
    pub fn new(x: &'a Points, y: &'a [f64]) -> Self {
        Self {
            x,
            y,
            objective: Objective::squared_error(y.len() / x.count()),
            rule: Rule::of(Optimizer::Gd),
            precision: Precision::F64,
            backend: Backend::Auto,
            tolerance: 1e-6,
            grid: x,
            arch: Arch::new(),
            gpu: None,
        }
    }

    pub(crate) fn share_of(&self, batch: &[usize]) -> f64 {
        batch.len() as f64 / self.x.count() as f64
    }
}

impl Backend {
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Grouped => "grouped",
            Self::Dense => "dense",
            Self::Candle => "candle",
            Self::Leap => "leap",
        }
    }
}
