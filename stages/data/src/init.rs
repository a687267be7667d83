//! The distributions of a network's starting weights.

use std::f64::consts::TAU;

use respline_stage::{Invalid, Positive};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Independent distributions for each hidden unit's weights and bias.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Init {
    /// For weights: `{uniform: a}` is U(−a, a), and `{normal: σ}` is N(0, σ²). With `{sphere: r}` a unit's weights
    /// are uniform on the sphere of radius r, which for one input is ±r.
    pub w: Distribution,
    /// For biases: `uniform` or `normal`.
    pub b: Distribution,
    /// For the output weights, before `outer_scale`. By default `{uniform: 1}`. 0 is allowed, and `{sphere: r}` is ±r.
    /// `adjust` and `variational` do not read it.
    pub a: Option<OutputInit>,
    /// For one input. `even` starts the units in pairs with w = ±1, whose kinks are evenly spaced over the range of a
    /// `uniform` `b`, or at the quantiles of the input `zeta`.
    pub kinks: Kinks,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kinks {
    Random,
    Even,
}

/// Like a [`Distribution`], but it may be all at zero.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OutputInit {
    Uniform(f64),
    Normal(f64),
    Sphere(f64),
}

/// A distribution that is symmetric about zero.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Distribution {
    /// U(−a, a), given a.
    Uniform(Positive),
    /// N(0, σ²), given σ.
    Normal(Positive),
    /// Uniform on a sphere, given its radius.
    Sphere(Positive),
}

/// The density height·exp(−decay·t²) on |t| ≤ end.
struct Shape {
    height: f64,
    decay: f64,
    end: f64,
}

/// A normal distribution is cut off at this many standard deviations.
const NORMAL_REACH: f64 = 8.0;

impl Default for Init {
    fn default() -> Self {
        Self {
            w: Distribution::Uniform(Positive(1.0)),
            b: Distribution::Uniform(Positive(2.0)),
            a: None,
            kinks: Kinks::Random,
        }
    }
}

impl Init {
    pub(crate) fn check(&self) -> Result<(), Invalid> {
        let is_negative = self.output(1.0).scale() < 0.0;
        Invalid::when(is_negative, "init", "the scale of `a` cannot be negative")?;
        let is_on_sphere = matches!(self.b, Distribution::Sphere(_));
        Invalid::when(is_on_sphere, "init", "`b` must be `uniform` or `normal`")?;
        let is_own = ![Self::default().w, Distribution::SIGN].contains(&self.w)
            || matches!(self.b, Distribution::Normal(_));
        Invalid::when(
            self.kinks == Kinks::Even && is_own,
            "init",
            "`kinks: even` sets w to ±1, and needs a `uniform` `b`",
        )
    }

    /// Of each output weight, when it is divided by `divisor`.
    pub fn output(&self, divisor: f64) -> Distribution {
        match self.a.unwrap_or(OutputInit::Uniform(1.0)) {
            OutputInit::Uniform(scale) => Distribution::Uniform(Positive(scale / divisor)),
            OutputInit::Normal(scale) => Distribution::Normal(Positive(scale / divisor)),
            OutputInit::Sphere(scale) => Distribution::Sphere(Positive(scale / divisor)),
        }
    }

    /// ζ(x) = ∫ |W|³ p(W, −Wx) dW (Jin and Montúfar 2023, Theorem 1). Curvature at x is penalised by 1/ζ(x).
    pub fn zeta(&self, x: f64) -> f64 {
        if let Distribution::Sphere(Positive(radius)) = self.w {
            return radius.powi(3) * self.b.density(radius * x);
        }
        // Along B = −Wx, the product of the two densities has their shape too.
        let (w, b) = (self.w.shape(), self.b.shape());
        let decay = w.decay + b.decay * x * x;
        let end = w.end.min(b.end / x.abs());
        2.0 * w.height * b.height * third_moment(decay, end)
    }

    /// Where ζ has a corner or a peak.
    pub fn landmarks(&self) -> [f64; 3] {
        let ratio = self.b.scale() / self.w.scale();
        [-ratio, 0.0, ratio]
    }

    pub fn label(&self) -> String {
        format!("{{w: {}, b: {}}}", self.w.label(), self.b.label())
    }
}

/// ∫₀ᵐ t³·exp(−k·t²) dt.
fn third_moment(k: f64, m: f64) -> f64 {
    /// Below this k·m² the closed form would cancel, so a series takes its place.
    const CANCELS: f64 = 0.5;
    const TERMS: i32 = 20;
    /// Above this, exp(−k·m²) is as good as zero, and m may be infinite.
    const UNDERFLOWS: f64 = 700.0;
    let u = k * m * m;
    if u < CANCELS {
        let (mut sum, mut power) = (0.0, 1.0);
        for i in 0..TERMS {
            sum += power / f64::from(2 * i + 4);
            power *= -u / f64::from(i + 1);
        }
        (m * m) * (m * m) * sum
    } else if u < UNDERFLOWS {
        (1.0 - (1.0 + u) * libm::exp(-u)) / (2.0 * k * k)
    } else {
        1.0 / (2.0 * k * k)
    }
}

impl Distribution {
    /// ±1.
    pub(crate) const SIGN: Self = Self::Sphere(Positive(1.0));

    pub(crate) fn scale(self) -> f64 {
        let (Self::Uniform(scale) | Self::Normal(scale) | Self::Sphere(scale)) = self;
        scale.0
    }

    pub(crate) fn density(self, t: f64) -> f64 {
        let Shape { height, decay, end } = self.shape();
        match t.abs() <= end {
            true => height * libm::exp(-decay * t * t),
            false => 0.0,
        }
    }

    /// Where its mass ends.
    pub fn reach(self) -> f64 {
        match self {
            Self::Normal(Positive(sigma)) => NORMAL_REACH * sigma,
            _ => self.scale(),
        }
    }

    fn shape(self) -> Shape {
        match self {
            Self::Uniform(Positive(a)) => Shape {
                height: 0.5 / a,
                decay: 0.0,
                end: a,
            },
            Self::Normal(Positive(sigma)) => Shape {
                height: 1.0 / (sigma * TAU.sqrt()),
                decay: 0.5 / (sigma * sigma),
                end: f64::INFINITY,
            },
            Self::Sphere(_) => unreachable!("two points have no density"),
        }
    }

    fn label(self) -> String {
        match self {
            Self::Uniform(Positive(a)) => format!("{{uniform: {a}}}"),
            Self::Normal(Positive(sigma)) => format!("{{normal: {sigma}}}"),
            Self::Sphere(Positive(radius)) => format!("{{sphere: {radius}}}"),
        }
    }
}
