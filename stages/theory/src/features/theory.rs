//! The `rf-theory` stage.

use anyhow::Result;
use respline_data::Activation;
use respline_stage::{Amount, Cell, Context, Cost, Inputs, Invalid, Outputs, Port, Stage};
use respline_table::Rows;
use respline_table::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::asymptotics::Model;
use crate::params::{Level, MAX_ROWS, Sweep, one};

/// The risk of ridge regression on N random features and n samples in d dimensions, as all three grow (Mei and
/// Montanari 2019). The loss is the mean squared error plus (λN/d)|a|².
///
/// Table `theory`, with a row for each `psi2`, `lambda` and `psi1`: `ratio` (N/n); `bias` and `variance`;
/// `test_error`, which is signal·bias + (noise + nonlinear)·variance + nonlinear; `train_error`; `norm_sq` (|a|²);
/// the constants `zeta`, `mu_star_sq` and `chi`; and `singular`, which is true where ψ₁ = ψ₂ and λ = 0. There the bias
/// and the variance are infinite.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FeatureTheory {
    /// As for `train`, or `shifted-relu`, max(u − ½, 0), or `exp-quarter`, exp(u/4).
    #[serde(default)]
    activation: Activation,
    /// A sweep of N/d. `infinite` is the wide limit.
    psi1: Sweep<Width>,
    /// A sweep of n/d.
    psi2: Sweep<Ratio>,
    /// A sweep of λ. 0 is the ridgeless limit, and `optimal` the λ of least test error in each row.
    #[serde(default = "ridgeless")]
    lambda: Sweep<Ridge>,
    /// The squared norm of the target's linear part.
    #[serde(default = "one")]
    signal: Amount,
    /// The squared norm of its nonlinear part.
    #[serde(default)]
    nonlinear: Amount,
    /// The variance of the labels' noise.
    #[serde(default)]
    noise: Amount,
}

fn ridgeless() -> Sweep<Ridge> {
    Sweep::of(Ridge(0.0))
}

/// A number in a range where the formulas cannot overflow, or one of some words, which stand for infinity.
macro_rules! level {
    ($name:ident, $allowed:expr, [$($word:literal),*], $expected:literal) => {
        #[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
        #[serde(try_from = "Cell", into = "Cell")]
        #[schemars(inline)]
        struct $name(f64);

        impl TryFrom<Cell> for $name {
            type Error = String;

            fn try_from(cell: Cell) -> Result<Self, String> {
                match cell.number() {
                    Some(number) if $allowed.contains(&number) => Ok(Self(number)),
                    $(None if cell.to_string().eq_ignore_ascii_case($word) => Ok(Self(f64::INFINITY)),)*
                    _ => Err(format!("must be {}, not `{cell}`", $expected)),
                }
            }
        }

        impl From<$name> for Cell {
            fn from($name(number): $name) -> Self {
                let words: &[&str] = &[$($word),*];
                if number.is_finite() { number.into() } else { words.first().copied().into() }
            }
        }

        impl Level for $name {
            fn near(value: f64) -> Self {
                Self(value)
            }

            fn value(self) -> f64 {
                self.0
            }
        }
    };
}

level!(
    Width,
    (1e-12..=1e12),
    ["infinite", "inf", "infinity"],
    "from 1e-12 to 1e12, or `infinite`"
);
level!(Ratio, (1e-12..=1e12), [], "from 1e-12 to 1e12");
level!(
    Ridge,
    (0.0..=1e12),
    ["optimal"],
    "from 0 to 1e12, or `optimal`"
);

impl Stage for FeatureTheory {
    const KIND: &'static str = "rf-theory";
    const PORTS: &'static [Port] = &[];

    fn check(&self, _: &[&str]) -> Result<(), Invalid> {
        let message =
            format!("with `psi2` and `lambda` this makes more rows than the limit of {MAX_ROWS}");
        Invalid::when(self.rows() > MAX_ROWS, "psi1", message)
    }

    fn cost(&self) -> Cost {
        Cost {
            seconds: 0.005 + 1e-4 * self.rows(),
            bytes: Cost::SMALL.bytes + 1000 * self.rows() as u64,
        }
    }

    fn run(&self, _: &Inputs, context: &Context) -> Result<Outputs> {
        let model = Model::new(
            self.activation,
            self.signal.0,
            self.nonlinear.0,
            self.noise.0,
        );
        let mut table = Rows::new();
        let lambdas_at = |psi2| self.lambda.values().map(move |asked| (psi2, asked));
        for (psi2, asked) in self.psi2.values().flat_map(lambdas_at) {
            for psi1 in self.psi1.values() {
                context.proceed()?;
                let lambda = if asked.is_finite() {
                    asked
                } else {
                    model.best_lambda(psi1, psi2)
                };
                let limit = model.at(psi1, psi2, lambda);
                table.push([
                    ("psi1", psi1.into()),
                    ("psi2", psi2.into()),
                    ("lambda", lambda.into()),
                    ("ratio", (psi1 / psi2).into()),
                    ("bias", limit.bias.into()),
                    ("variance", limit.variance.into()),
                    ("test_error", limit.test_error.into()),
                    ("train_error", limit.train_error.into()),
                    ("norm_sq", limit.norm_sq.into()),
                    ("zeta", model.z.sqrt().into()),
                    ("mu_star_sq", model.mu_star_sq.into()),
                    ("chi", limit.chi.into()),
                    ("singular", limit.variance.is_infinite().into()),
                ]);
            }
        }
        Outputs::new().table("theory", &table.finish())
    }
}

impl FeatureTheory {
    fn rows(&self) -> f64 {
        self.psi1.count() * self.psi2.count() * self.lambda.count()
    }
}
