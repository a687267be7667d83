//! The conditions that kernels set.

use respline_data::Activation;

use super::job::Job;
use super::units;
use crate::loss::Loss;
use crate::network::Model;
use crate::optimizer::Optimizer;
use crate::setup::Precision;

/// A condition in users' words, and whether a job meets it.
pub struct Need(pub &'static str, pub fn(&Job) -> bool);

/// A pointwise kernel visits every point at each step. That pays up to so many batches an epoch.
const MOST_BATCHES: usize = 8;

// The network.
pub const SHALLOW: Need = Need("`asi` or `shallow`", |job| job.form.model != Model::Deep);
pub const SEVERAL_LAYERS: Need = Need("several hidden layers", |job| job.hidden_layers > 1);
pub const BIASES: Need = Need("biases", |job| job.has_biases);
pub const UNTIED: Need = Need("no `tied`", |job| !job.form.tied);
pub const NO_RESIDUAL: Need = Need("no `residual`", |job| !job.form.residual);
pub const NO_NORM: Need = Need("no `norm`", |job| !job.has_norm);
pub const RELU: Need = Need("`relu`", |job| job.form.activation == Activation::Relu);
pub const KINKED: Need = Need("`relu` or `leaky-relu`", Job::is_kinked);
pub const SMOOTH: Need = Need("a smooth activation", |job| job.form.activation.is_smooth());

// The data.
pub const ONE_INPUT: Need = Need("data with one input", |job| job.is_on_line);
pub const FEW_INPUTS: Need = Need("data with one input, or a few with `relu`", |job| {
    job.inputs == 1 || (job.inputs <= units::MOST_INPUTS && job.form.activation == Activation::Relu)
});
pub const ONE_OUTPUT: Need = Need("one output", |job| job.outputs == 1);
pub const FEW_POINTS: Need = Need("at most 200 training points", |job| job.points <= 200);

// The steps.
pub const GD: Need = Need("`gd`", |job| job.rule.optimizer == Optimizer::Gd);
pub const GD_OR_MOMENTUM: Need = Need("`gd` or `momentum`", |job| job.rule.is_linear());
pub const NO_DECAY: Need = Need("no `weight_decay`", |job| job.rule.weight_decay == 0.0);
pub const MSE: Need = Need("`mse`", |job| job.loss == Loss::Mse);
pub const STEADY_RATE: Need = Need("a constant rate, or `schedule_every`", |job| {
    job.has_steady_rate
});
pub const FULL_BATCHES: Need = Need("no `batch_size`", |job| job.batch_size.is_none());
pub const FEW_BATCHES: Need = Need("few batches in an epoch", |job| {
    job.points.div_ceil(job.points_in_step()) <= MOST_BATCHES
});
pub const F64: Need = Need("`f64`", |job| job.precision == Precision::F64);
pub const F32: Need = Need("`f32`", |job| job.precision == Precision::F32);
