//! The `infinite-width` stage's parameters.

use respline_data::{Activation, Distribution, Init, Kinks, Prior};
use respline_stage::{Count, Invalid, Positive};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The optional input with a starting function.
pub const NETWORK: &str = "network";

/// What `train` gives at a rate of c/n as n → ∞, by default with `asi`, `mse` and `gd`. Each step then multiplies the
/// residual by I − (2c/M)K, for M training points and the kernel K(s, t) = E[φ(Ws + B)·φ(Wt + B)], so there is a closed form. It takes up to 2,000
/// points. Rounding errors grow with the steps, to about 10⁻¹⁶ of the data for each. Several inputs need `relu` or
/// `leaky-relu`, and normal weights and biases. [theory.md](theory.md#other-limits) has the other limits.
///
/// A network without ASI keeps its starting function. With `mse` and `gd`, give it as the input `network` to start from that.
///
/// Tables: `grid` and `points`, as for `train` but without `start`; `summary` (`status`, `steps` and `train_loss` as for `train`, the
/// `smallest` and `largest` eigenvalue of K, and `slowest_steps`, in which the smallest one's mode alone would fall from
/// the starting loss to `loss`); and `spectrum` (each `eigenvalue`, with the share of the starting `loss` in its mode).
/// `adam` and the classifiers have nothing about eigenvalues, and `margin` has no `steps` or `train_loss`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct InfiniteWidth {
    /// As for `train`.
    pub(super) activation: Activation,
    /// As for `train`.
    pub(super) init: Init,
    /// As for `train`.
    pub(super) other_init: bool,
    /// As for `train`. With `ntk` the hidden weights' kernel counts too, times the mean square of `init.a`.
    pub(super) outer_scale: OuterScale,
    /// The limit of `model: deep` with so many equal layers and `inner_scale: fan-in`, without `residual` or `norm`. It
    /// needs one input, and `relu` or `leaky-relu`.
    pub(super) layers: Option<Count<2, 100>>,
    /// With `layers`, as for `train`.
    pub(super) outer_init: OuterInit,
    /// `adam` has `train`'s default `betas`, and takes its steps one by one. `normalized` is `gd` with each unit's step
    /// divided by its root mean square over the training points. Both need one input and at most 200 points.
    pub(super) optimizer: Optimizer,
    /// `train`'s `loss`. `cross-entropy` takes its steps one by one. `margin` is where it heads: the function of least
    /// norm with y·f ≥ 1 at each point, whatever `rate` and `steps`. Both need two classes.
    pub(super) objective: Objective,
    /// c, the learning rate times the width. With `outer_scale: ntk` it is the learning rate itself.
    pub(super) rate: Positive,
    /// The number of steps.
    pub(super) steps: Count<0, 1_000_000_000_000>,
    /// Stop earlier, once the loss is below this.
    pub(super) loss: Option<Positive>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub enum OuterScale {
    Root,
    Ntk,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub enum OuterInit {
    Init,
    Pytorch,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub enum Optimizer {
    Gd,
    Adam,
    Normalized,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub enum Objective {
    Mse,
    CrossEntropy,
    Margin,
}

impl Default for InfiniteWidth {
    fn default() -> Self {
        Self {
            activation: Activation::Relu,
            init: Init::default(),
            other_init: false,
            outer_scale: OuterScale::Root,
            layers: None,
            outer_init: OuterInit::Init,
            optimizer: Optimizer::Gd,
            objective: Objective::Mse,
            rate: Positive(1.0),
            steps: Count(100_000),
            loss: None,
        }
    }
}

impl InfiniteWidth {
    /// Refuses the combinations whose limit is not known.
    pub(super) fn check_known(&self, ports: &[&str]) -> Result<(), Invalid> {
        let has_kink = self.activation.leak().is_some();
        Invalid::when(
            !has_kink && !self.activation.is_smooth(),
            "activation",
            "the kernel is known for `relu`, `leaky-relu` and the smooth activations",
        )?;
        let is_deep = self.layers.is_some();
        let is_ntk = self.outer_scale == OuterScale::Ntk;
        let is_gd = self.optimizer == Optimizer::Gd;
        let is_mse = self.objective == Objective::Mse;
        Invalid::when(
            !is_gd && (is_deep || is_ntk || !is_mse),
            "optimizer",
            "with `layers`, `outer_scale: ntk` or another `objective`, the limit is known only for `gd`",
        )?;
        Invalid::when(
            ports.contains(&NETWORK) && !(is_gd && is_mse),
            if is_gd { "objective" } else { "optimizer" },
            "the input `network` is for `gd` on `mse`",
        )?;
        Invalid::when(
            !is_deep && self.outer_init == OuterInit::Pytorch,
            "outer_init",
            "it is for a deep network; give `layers`",
        )?;
        Invalid::when(
            is_deep && (is_ntk || !has_kink),
            "layers",
            "a deep network's limit is known for `relu` and `leaky-relu`, with `outer_scale: root`",
        )?;
        Invalid::when(
            is_deep && self.objective == Objective::CrossEntropy,
            "objective",
            "under `cross-entropy` a deep network's path depends on its starting function; `margin` is where it heads",
        )?;
        Invalid::when(
            self.objective == Objective::Margin && self.loss.is_some(),
            "loss",
            "`objective: margin` takes no steps, so it has no loss to stop at",
        )?;
        let places_kinks = ports.contains(&Prior::PORT.name) || self.init.kinks == Kinks::Even;
        Invalid::when(
            is_deep && (places_kinks || matches!(self.init.w, Distribution::Sphere(_))),
            "layers",
            "a deep network's limit needs a `uniform` or `normal` `w`, random kinks and no input `zeta`",
        )?;
        Prior::check(self.init, ports)
    }
}
