//! The `mnist-features` stage.

use anyhow::{Context as _, Result};
use faer::{Mat, MatRef};
use respline_stage::{
    Amount, Context, Cost, Count, Inputs, Invalid, Outputs, Port, Positive, Seed, Stage,
};
use respline_table::Rows;
use respline_table::prelude::*;
use respline_univariate::Activation;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::CLASSES;
use super::sample::{BATCH, Recipe};
use crate::algebra::{self, RunningGram, cholesky, map_products, solve};
use crate::draw::{Draw, Stream};
use crate::params::{Size, Sweep};

/// Least squares on random features σ(wᵢ·x) of digits, with one-hot labels and unit wᵢ. Each image has the training
/// mean subtracted and is rescaled to length √d. One factorisation serves every N up to n.
///
/// Table `errors`: `features`, `ratio` (N/n), `test_error` and `train_error` (the shares misclassified), `test_loss` and
/// `train_loss` (the mean of |f − y|²). The training scores are against the noisy labels.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DigitFeatures {
    /// A sweep of N. Each set of features extends the one before.
    features: Sweep<Size>,
    /// The number of training images, n.
    #[serde(default = "Size::of::<500>")]
    samples: Size,
    /// As for `rf-theory`.
    #[serde(default)]
    activation: Activation,
    /// It is added to the diagonal of the Gram matrix.
    #[serde(default = "little")]
    ridge: Positive,
    /// Average squares of this many pixels a side.
    #[serde(default = "Count::<1, 14>::of::<1>")]
    pool: Count<1, 14>,
    /// The share of training labels that are drawn again at random.
    #[serde(default)]
    label_noise: Amount,
    /// It decides the training images, the noise and the weights.
    #[serde(default = "Seed::of::<0>")]
    seed: Seed,
}

fn little() -> Positive {
    Positive(1e-8)
}

impl Stage for DigitFeatures {
    const KIND: &'static str = "mnist-features";
    const PORTS: &'static [Port] = &[Port::one("data")];

    fn check(&self, _: &[&str]) -> Result<(), Invalid> {
        self.recipe().check()
    }

    fn cost(&self) -> Cost {
        let (d, n, most) = (
            self.recipe().d() as f64,
            self.samples.0 as f64,
            self.features.largest(),
        );
        let (rows, outputs) = (
            2.0 * n + BATCH as f64,
            CLASSES as f64 * self.features.count(),
        );
        let numbers =
            most * (d + rows + outputs) + rows * (d + outputs) + 3.0 * n.min(most).powi(2) + 1.5e7;
        algebra::cost(
            1e4 * most * (d + outputs) + self.features.count() * n.min(most).powi(3),
            numbers,
        )
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let sample = self.recipe().draw(inputs)?;
        let (n, most) = (self.samples.get(), self.features.largest() as usize);
        let w = Draw::new(self.seed, Stream::Weights).sphere(sample.x.nrows(), most, 1.0);
        let features_of = |x: MatRef<f64>| map_products(x, w.as_ref(), |u| self.activation.at(u).0);
        let z = features_of(sample.x.as_ref());
        let narrow = z.subcols(
            0,
            self.features
                .sizes()
                .filter(|&features| features <= n)
                .max()
                .unwrap_or(0),
        );
        let (primal, right) = (
            self.factor(narrow.transpose() * narrow)?,
            narrow.transpose() * &sample.y,
        );
        let mut dual = RunningGram::new(z.as_ref());
        // Every model's output weights side by side, padded with zeros.
        let mut a = Mat::zeros(most, CLASSES * self.features.sizes().len());
        for (model, features) in self.features.sizes().enumerate() {
            context.proceed()?;
            let solved = if features <= n {
                solve(
                    primal.get(..features, ..features),
                    right.subrows(0, features),
                )
            } else {
                let factor = self.factor(dual.up_to(features).to_owned())?;
                z.subcols(0, features).transpose() * solve(factor.as_ref(), sample.y.as_ref())
            };
            a.as_mut()
                .submatrix_mut(0, model * CLASSES, features, CLASSES)
                .copy_from(solved);
        }
        let mut table = Rows::new();
        for (features, scores) in self
            .features
            .sizes()
            .zip(sample.score(context, |x| Ok(features_of(x) * &a))?)
        {
            let size = [
                ("features", features.into()),
                ("ratio", (features as f64 / n as f64).into()),
            ];
            table.push(size.into_iter().chain(scores));
        }
        Outputs::new().table("errors", &table.finish())
    }
}

impl DigitFeatures {
    fn recipe(&self) -> Recipe {
        Recipe {
            samples: self.samples,
            pool: self.pool,
            label_noise: self.label_noise,
            seed: self.seed,
        }
    }

    fn factor(&self, mut gram: Mat<f64>) -> Result<Mat<f64>> {
        gram.diagonal_mut()
            .column_vector_mut()
            .iter_mut()
            .for_each(|entry| *entry += self.ridge.0);
        cholesky(gram.as_mut()).context("`ridge` is too small")?;
        Ok(gram)
    }
}
