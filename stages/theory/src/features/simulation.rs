//! The `rf-simulation` stage.

use anyhow::Result;
use faer::{Col, ColRef, Mat, MatRef};
use respline_data::sphere::orthonormal;
use respline_data::{Activation, Random, Stream};
use respline_stage::{Amount, Context, Cost, Inputs, Invalid, Outputs, Port, Seed, Stage};
use respline_table::Rows;
use respline_table::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::asymptotics::Model;
use crate::algebra::{self, RunningGram, lower_gram, map_products};
use crate::draw;
use crate::params::{Dimension, MAX_ROWS, Size, Sweep, one};
use crate::series::Series;
use crate::sphere::Expansion;

/// Below this share of the largest eigenvalue, rounding error decides the first two digits of a solution.
const SMALLEST_SHARE: f64 = 1e-14;

/// One draw of the regression that `rf-theory` describes, with inputs on the sphere of radius √d and weights on the
/// unit sphere. The target is a linear function of one coordinate plus a quadratic of another.
///
/// Table `errors`, with a row for each `features` and `lambda`: `ratio` (N/n); `test_error`, which is computed from
/// the features' kernel and needs no test set; `train_error`; `norm_sq` (|a|²); the limits `test_theory` and
/// `train_theory`; and `singular`. That is true where N = n and λ = 0, so that the mean error is infinite, and where
/// rounding error leaves the solution undetermined, which empties the row's measured cells.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FeatureSimulation {
    /// As for `rf-theory`.
    #[serde(default)]
    activation: Activation,
    /// The dimension.
    d: Dimension,
    /// The number of training samples, n.
    samples: Size,
    /// A sweep of N. Each set of features extends the one before.
    features: Sweep<Size>,
    /// A sweep of λ. One eigendecomposition serves them all.
    #[serde(default = "ridgeless")]
    lambda: Sweep<Amount>,
    /// The squared norm of the target's linear part.
    #[serde(default = "one")]
    signal: Amount,
    /// The squared norm of its quadratic part.
    #[serde(default)]
    nonlinear: Amount,
    /// The variance of the labels' noise.
    #[serde(default)]
    noise: Amount,
    /// It decides the inputs, the weights and the noise.
    #[serde(default = "Seed::of::<0>")]
    seed: Seed,
}

fn ridgeless() -> Sweep<Amount> {
    Sweep::of(Amount(0.0))
}

impl Stage for FeatureSimulation {
    const KIND: &'static str = "rf-simulation";
    const PORTS: &'static [Port] = &[];

    fn check(&self, _: &[&str]) -> Result<(), Invalid> {
        let rows = self.features.count() * self.lambda.count();
        let message = format!("with `features` this makes more rows than the limit of {MAX_ROWS}");
        Invalid::when(rows > MAX_ROWS, "lambda", message)
    }

    fn cost(&self) -> Cost {
        let d = self.d.0 as f64;
        let n = self.samples.0 as f64;
        let most = self.features.largest();
        let solves: f64 = self
            .features
            .values()
            .map(|features| 20.0 * features.min(n).powi(3))
            .sum();
        let numbers = most * most + n * most + d * (n + most) + 5.0 * most.min(n).powi(2);
        algebra::cost(solves + most * most * (2.0 * d + 400.0), numbers)
    }

    fn run(&self, _: &Inputs, context: &Context) -> Result<Outputs> {
        let d = self.d.0 as f64;
        let n = self.samples.get();
        let most = self.features.largest() as usize;
        let x = draw::on_sphere(self.seed, Stream::Inputs, [self.d.get(), n], d.sqrt());
        let w = draw::on_sphere(self.seed, Stream::Weights, [self.d.get(), most], 1.0);
        let z = map_products(x.as_ref(), w.as_ref(), |u| self.activation.at(u).0);
        let (linear, quadratic) = (self.signal.0.sqrt(), self.nonlinear.0.sqrt());
        let mut noise = Random::of(self.seed, Stream::Noise);
        let y = Col::from_iter((0..n).map(|i| {
            let second = orthonormal(d, x[(1, i)]).nth(2).unwrap_or_default();
            linear * x[(0, i)] + quadratic * second + self.noise.0.sqrt() * noise.normal()
        }));

        // The test error is |f|² − 2aᵀb + aᵀKa, with bᵢ = E[f(x)σ(wᵢ·x)] and Kᵢⱼ = E[σ(wᵢ·x)σ(wⱼ·x)].
        let Expansion { c, square, .. } = Expansion::new(self.activation, d);
        let kernel = Series::product(d, &c, &c).gram(w.as_ref(), square);
        let parts = [
            Series::product(d, &c, &[0.0, linear]),
            Series::product(d, &c, &[0.0, 0.0, quadratic]),
        ];
        let b = Col::from_fn(most, |i| parts[0].at(w[(0, i)]) + parts[1].at(w[(1, i)]));

        let model = Model::new(
            self.activation,
            self.signal.0,
            self.nonlinear.0,
            self.noise.0,
        );
        let (mut dual, mut table) = (RunningGram::new(z.as_ref()), Rows::new());
        for features in self.features.sizes() {
            let z = z.subcols(0, features);
            let ridge = match features <= n {
                true => Ridge::new(lower_gram(z).as_ref(), (z.transpose() * &y).as_ref())?,
                false => Ridge::new(dual.up_to(features), y.as_ref())?,
            };
            for lambda in self.lambda.values() {
                context.proceed()?;
                let solved = ridge.solve(lambda * (features * n) as f64 / d);
                let a = match features <= n {
                    true => solved,
                    false => solved.map(|dual| z.transpose() * dual),
                };
                let train_error = |a: &Col<f64>| (z * a - &y).squared_norm_l2() / n as f64;
                let test_error = |a: &Col<f64>| {
                    self.signal.0 + self.nonlinear.0
                        - 2.0 * (a.transpose() * b.subrows(0, features))
                        + quadratic_form(&kernel, a)
                };
                let limit = model.at(features as f64 / d, n as f64 / d, lambda);
                let is_singular = a.is_none() || limit.variance.is_infinite();
                table.push([
                    ("features", features.into()),
                    ("lambda", lambda.into()),
                    ("ratio", (features as f64 / n as f64).into()),
                    ("test_error", a.as_ref().map(test_error).into()),
                    ("train_error", a.as_ref().map(train_error).into()),
                    ("norm_sq", a.as_ref().map(|a| a.squared_norm_l2()).into()),
                    ("test_theory", limit.test_error.into()),
                    ("train_theory", limit.train_error.into()),
                    ("singular", is_singular.into()),
                ]);
            }
        }
        Outputs::new().table("errors", &table.finish())
    }
}

/// aᵀKa, from the lower triangle of a K that may be larger than a.
fn quadratic_form(kernel: &Mat<f64>, a: &Col<f64>) -> f64 {
    let term = |j: usize| {
        let below = j + 1..a.nrows();
        a[j] * (a[j] * kernel[(j, j)]
            + 2.0 * (kernel.col(j).get(below.clone()).transpose() * a.get(below)))
    };
    (0..a.nrows()).map(term).sum()
}

/// The system (G + ridge·I)x = r, for any ridge.
struct Ridge {
    vectors: Mat<f64>,
    /// Increasing.
    values: Col<f64>,
    projected: Col<f64>,
}

impl Ridge {
    fn new(gram: MatRef<f64>, right: ColRef<f64>) -> Result<Self> {
        let (values, vectors) = algebra::eigen(gram)?;
        Ok(Self {
            projected: vectors.transpose() * right,
            vectors,
            values,
        })
    }

    /// `None` if rounding error would decide it.
    fn solve(&self, ridge: f64) -> Option<Col<f64>> {
        let size = self.values.nrows();
        (self.values[0] + ridge > SMALLEST_SHARE * self.values[size - 1]).then(|| {
            &self.vectors * Col::from_fn(size, |i| self.projected[i] / (self.values[i] + ridge))
        })
    }
}
