//! The `random-features` stage.

use anyhow::{Context as _, Result};
use faer::{Mat, MatRef};
use respline_data::sphere::squared_distance;
use respline_data::{Activation, Dataset, Points, Role, Stream};
use respline_stage::{Context, Cost, Inputs, Outputs, Port, Positive, Seed, Stage};
use respline_table::Rows;
use respline_table::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::algebra::{self, RunningGram, as_columns, cholesky, map_products, solve};
use crate::draw;
use crate::params::{Size, Sweep};

/// Points are scored this many at a time, which bounds the memory.
const BATCH: usize = 500;

/// Least squares on random features σ(wᵢ·x) of any dataset, with unit wᵢ. More than two classes are one-hot. One
/// factorisation serves every N up to the number n of training points.
///
/// Table `errors`: `features`, `ratio` (N/n), `test_loss` and `train_loss` (the mean of |f − y|²), and for classes
/// `test_error` and `train_error` (the shares misclassified). As in `errors`, the test scores are against the true function
/// on the grid, or if that is unknown at the held-out points.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FeatureRegression {
    /// A sweep of N. Each set of features extends the one before.
    features: Sweep<Size>,
    /// As for `rf-theory`.
    #[serde(default)]
    activation: Activation,
    /// It is added to the diagonal of the Gram matrix.
    #[serde(default = "little")]
    ridge: Positive,
    /// It decides the weights.
    #[serde(default = "Seed::of::<0>")]
    seed: Seed,
}

fn little() -> Positive {
    Positive(1e-8)
}

/// One model's misclassified points and squared errors.
#[derive(Clone, Copy, Default)]
struct Scores {
    error: f64,
    loss: f64,
}

impl Scores {
    /// From sums over `count` points. It is `None` without any, or if the outputs were not finite.
    fn mean(self, count: usize) -> Option<Self> {
        let error = self.error / count as f64;
        let loss = self.loss / count as f64;
        loss.is_finite().then_some(Self { error, loss })
    }
}

impl Stage for FeatureRegression {
    const KIND: &'static str = "random-features";
    const PORTS: &'static [Port] = &[Dataset::PORT];

    /// Planning does not know the data, and takes it to be the built-in digits.
    fn cost(&self) -> Cost {
        const POINTS: f64 = 5000.0;
        const INPUTS: f64 = 784.0;
        let most = self.features.largest();
        let solves = self.features.count() * most.min(POINTS).powi(3);
        algebra::cost(2.0 * POINTS * INPUTS * most + solves, 0.0)
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let data = Dataset::read(inputs, context)?;
        let n = data.indices(Role::Train).count();
        context.reserve(self.memory(&data, n))?;
        let shape = [data.x.inputs(), self.features.largest() as usize];
        let w = draw::on_sphere(self.seed, Stream::Weights, shape, 1.0);
        let features_at = |x: &Points, indices: &[usize]| {
            let x = as_columns(&x.select(indices.iter().copied()));
            map_products(x.as_ref(), w.as_ref(), |u| self.activation.at(u).0)
        };
        let targets = data.targets();
        let y = data.part(Role::Train, &targets);
        let y = MatRef::from_row_major_slice(&y, n, data.outputs());
        let training = Vec::from_iter(data.indices(Role::Train));
        let z = features_at(&data.x, &training);
        let a = self.fit(z.as_ref(), y, context)?;

        let models = self.features.sizes().len();
        let mut train = vec![Scores::default(); models];
        add_scores(&mut train, &data, [&data.y, &targets], &training, z * &a);
        let (x, truth, tests) = match data.known_grid() {
            Some(grid) => (&grid.x, [&grid.y[..]; 2], Vec::from_iter(0..grid.y.len())),
            None => (
                &data.x,
                [&data.y[..], &targets],
                Vec::from_iter(data.indices(Role::Test)),
            ),
        };
        let mut test = vec![Scores::default(); models];
        for batch in tests.chunks(BATCH) {
            context.proceed()?;
            add_scores(&mut test, &data, truth, batch, features_at(x, batch) * &a);
        }

        let mut table = Rows::new();
        for (model, features) in self.features.sizes().enumerate() {
            let train = train[model].mean(n);
            let test = test[model].mean(tests.len());
            let mut row = vec![
                ("features", features.into()),
                ("ratio", (features as f64 / n as f64).into()),
            ];
            if data.classes.is_some() {
                row.push(("test_error", test.map(|scores| scores.error).into()));
                row.push(("train_error", train.map(|scores| scores.error).into()));
            }
            row.push(("test_loss", test.map(|scores| scores.loss).into()));
            row.push(("train_loss", train.map(|scores| scores.loss).into()));
            table.push(row);
        }
        Outputs::new().table("errors", &table.finish())
    }
}

impl FeatureRegression {
    /// In bytes, for `n` training points.
    fn memory(&self, data: &Dataset, n: usize) -> u64 {
        let (n, d, most) = (n as f64, data.x.inputs() as f64, self.features.largest());
        let outputs = data.outputs() as f64 * self.features.count();
        let rows = n + BATCH as f64;
        let weights = most * (d + outputs);
        let at_points = rows * (3.0 * d + most + outputs);
        let grams = 3.0 * n.min(most).powi(2);
        (size_of::<f64>() as f64 * (weights + at_points + grams)) as u64
    }

    /// Every model's output weights side by side, padded with zeros. `z` and `y` have a row for each point.
    fn fit(&self, z: MatRef<f64>, y: MatRef<f64>, context: &Context) -> Result<Mat<f64>> {
        let (n, outputs) = y.shape();
        let up_to_n = self.features.sizes().filter(|&features| features <= n);
        let narrow = z.subcols(0, up_to_n.max().unwrap_or(0));
        let primal = self.factor(narrow.transpose() * narrow)?;
        let right = narrow.transpose() * y;
        let mut dual = RunningGram::new(z);
        let mut a = Mat::zeros(z.ncols(), outputs * self.features.sizes().len());
        for (model, features) in self.features.sizes().enumerate() {
            context.proceed()?;
            let solved = if features <= n {
                let factor = primal.get(..features, ..features);
                solve(factor, right.subrows(0, features))
            } else {
                let factor = self.factor(dual.up_to(features).to_owned())?;
                z.subcols(0, features).transpose() * solve(factor.as_ref(), y)
            };
            a.as_mut()
                .submatrix_mut(0, model * outputs, features, outputs)
                .copy_from(solved);
        }
        Ok(a)
    }

    fn factor(&self, mut gram: Mat<f64>) -> Result<Mat<f64>> {
        algebra::add_to_diagonal(&mut gram, self.ridge.0);
        cholesky(gram.as_mut()).context("`ridge` is too small")?;
        Ok(gram)
    }
}

/// Adds the points with these `indices` to each model's scores. `f` has a row for each of them, with the models'
/// outputs side by side.
fn add_scores(
    scores: &mut [Scores],
    data: &Dataset,
    [y, targets]: [&[f64]; 2],
    indices: &[usize],
    f: Mat<f64>,
) {
    let outputs = data.outputs();
    for (row, &index) in f.row_iter().zip(indices) {
        let row = Vec::from_iter(row.iter().copied());
        let target = &targets[index * outputs..][..outputs];
        for (scores, f) in scores.iter_mut().zip(row.chunks(outputs)) {
            let chosen = data.classes.as_ref().and_then(|classes| classes.chosen(f));
            scores.error += f64::from(chosen != Some(y[index]));
            scores.loss += squared_distance(f, target);
        }
    }
}
