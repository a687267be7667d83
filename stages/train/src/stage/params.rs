//! The `train` stage's parameters.

use respline_data::{Activation, Init};
use respline_stage::{Amount, Count, Positive, Seed};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::rate::Rate;
use crate::architecture::{InnerScale, Norm, OuterInit, OuterScale};
use crate::layers::Layers;
use crate::loss::Loss;
use crate::network::Model;
use crate::optimizer::Optimizer;
use crate::schedule::{Plateau, Schedule};
use crate::setup::{Backend, Precision};
use crate::stop::Stop;
use crate::trace::Trace;

/// The optional input with starting weights.
pub const START: &str = "start";

/// Trains a network on the training points of any dataset; see [training.md](training.md). The input `start` is a stage
/// whose `weights.safetensors` take the place of random ones.
///
/// - `summary` has `status`, `dead`, `steps`, `train_loss`, `start_loss`, `rate`, `halvings`, `parameters`, `kernel`
///   and `init`. For classes, `logits` says whether the outputs were trained on `cross-entropy`.
/// - `points`, and `grid` if the data has one, have `x`, the prediction `y` at the end, and `start` before training.
///   Several inputs are `x1`, `x2` and so on, and are left out beyond 16. More than two classes have the outputs `y1`, `y2` and so on, and no
///   `start`. `class` is the predicted class. At the points the data's y is `target`, and its class `target_class`.
/// - With a trace, `trace` has `step`, `loss` and `rate`, and `snapshots` has `step` and the predictions on the grid.
/// - With `keep_start`, `start` has each unit's starting `w`, `b` and `a`, and the `activation`, the `factor` on the output,
///   and whether training was `plain` descent. With snapshots, `trace` then has `movement`, the RMS change of a parameter.
///   If the truth on the grid is unknown, `held_out` then has `step` and the predictions `y` at the held-out points.
/// - `weights.safetensors` has the [weights](training.md#weights).
///
/// `status` is `converged`, `stalled`, `max_steps` or `diverged`. Each is a result and not a failure. A diverged
/// trial has empty cells for its loss, its predictions and `dead`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Train {
    /// The number of hidden units, n.
    pub(super) width: Count<1, 1_000_000_000>,
    /// `shallow` is Σ aᵢφ(wᵢx + bᵢ). `asi` subtracts a twin that starts equal, and divides by √2, so it starts
    /// at zero. `deep` has `layers` hidden layers that share the n units, and an output bias.
    #[serde(default)]
    pub(super) model: Model,
    /// Whether `asi`'s twins share their hidden weights, like two PyTorch parameters on one tensor. Each twin's update is
    /// found apart, and both are applied.
    #[serde(default)]
    pub(super) tied: bool,
    /// Whether the layers have biases. The other starting weights are the same either way.
    #[serde(default = "yes")]
    pub(super) bias: bool,
    /// With `width`, `init` and the architecture, it alone decides the starting weights.
    #[serde(default = "Seed::of::<0>")]
    pub(super) seed: Seed,
    /// How the weights start. An input `zeta` takes the place of `w` and `b`.
    #[serde(default)]
    pub(super) init: Init,
    /// Whether `init` is meant to differ from the one that the data's `kernel` adjustment assumed.
    #[serde(default)]
    pub(super) other_init: bool,
    /// The number of `deep`'s hidden layers, or their shares of `width`: `[2, 3, 2]` gives 143, 214 and 143 of 500.
    #[serde(default)]
    pub(super) layers: Layers,
    /// `fan-in` divides each hidden layer's starting weights by the root of its number of inputs.
    #[serde(default)]
    pub(super) inner_scale: InnerScale,
    /// What the starting output weights are divided by: √n for `root`, and n for `width`. `ntk` leaves them as drawn, and
    /// divides the output of `asi` or `shallow` by √n.
    #[serde(default)]
    pub(super) outer_scale: OuterScale,
    /// `pytorch` draws the weights and biases of `deep`'s first and last layers from U(±1/√inputs), and not by `init`.
    #[serde(default)]
    pub(super) outer_init: OuterInit,
    /// Whether each of `deep`'s hidden layers after the first adds its input to its output. They need equal sizes.
    #[serde(default)]
    pub(super) residual: bool,
    /// `layer` normalises each of `deep`'s hidden layers before its activation, with a learnt gain and shift.
    #[serde(default)]
    pub(super) norm: Norm,
    /// `leaky-relu` has slope 0.2, `gelu` is the exact one, `shifted-relu` is max(z − ½, 0), and `exp-quarter` exp(z/4).
    #[serde(default)]
    pub(super) activation: Activation,
    /// `mse` is the mean of (f − y)², with no ½. `cross-entropy` needs data with classes.
    #[serde(default)]
    pub(super) loss: Loss,
    /// Where `huber` turns from quadratic to linear.
    #[serde(default = "one")]
    pub(super) delta: Positive,
    /// The update rule. `adam` has ε = 1e-8.
    #[serde(default)]
    pub(super) optimizer: Optimizer,
    /// For the optimiser `momentum`. By default 0.9.
    pub(super) momentum: Option<Amount>,
    /// For `adam`. By default `[0.9, 0.999]`.
    pub(super) betas: Option<[Amount; 2]>,
    /// This share of each parameter is added to its gradient, as by PyTorch's SGD and Adam.
    #[serde(default)]
    pub(super) weight_decay: Amount,
    /// The points that a step learns from, by default all. `seed` decides their order in each epoch.
    pub(super) batch_size: Option<Count<1, 1_000_000_000>>,
    /// Of the weights and their arithmetic.
    #[serde(default)]
    pub(super) precision: Precision,
    /// A number, or `c/n`. A wide default network is stable below about 1.48/n.
    #[serde(default = "Rate::one_over_width")]
    pub(super) lr: Rate,
    /// `cosine` is η(1 + cos(πt/100))/2, and `linear` falls to 0 at `stop.max_steps`.
    #[serde(default)]
    pub(super) schedule: Schedule,
    /// The steps between a schedule's updates, by default 1. `cosine` and `plateau.patience` then count updates.
    pub(super) schedule_every: Option<Count<1, 1_000_000_000_000>>,
    /// Settings of the `plateau` schedule.
    #[serde(default)]
    pub(super) plateau: Plateau,
    /// Training ends at the first rule that applies.
    #[serde(default)]
    pub(super) stop: Stop,
    /// A trial has diverged when its loss is not finite or passes `stop.divergence`. `halve` restarts it at half
    /// the rate, at most 20 times.
    #[serde(default)]
    pub(super) on_divergence: OnDivergence,
    /// Moments to record, besides the first and the last.
    pub(super) trace: Option<Trace>,
    /// `auto` picks the fastest [backend](training.md#backends) that applies, but never `leap`, which is an
    /// approximation.
    #[serde(default)]
    pub(super) backend: Backend,
    /// For `leap`: the [error](training.md#leaps) that one leap may have. By default 1e-6.
    pub(super) tolerance: Option<Positive>,
    /// Whether to write the final weights. By default they are written up to width 10,000.
    pub(super) weights: Option<bool>,
    /// For `asi` or `shallow` with one output: whether to write the table `start`, for `tangent` and `approximation`.
    #[serde(default)]
    pub(super) keep_start: bool,
}

fn yes() -> bool {
    true
}

fn one() -> Positive {
    Positive(1.0)
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OnDivergence {
    #[default]
    Record,
    Halve,
}
