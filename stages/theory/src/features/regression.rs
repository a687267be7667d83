//! The `random-features` stage.

use anyhow::{Context as _, Result};
use faer::{Mat, MatRef};
use respline_data::sphere::squared_distance;
use respline_data::{Activation, Dataset, Points, Role, Stream};
use respline_stage::{Cell, Context, Cost, Inputs, Invalid, Outputs, Port, Positive, Seed, Stage};
use respline_table::Rows;
use respline_table::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::kernel::Kernel;
use crate::algebra::{self, RunningGram, as_columns, cholesky, lower_gram, map_products, solve};
use crate::draw;
use crate::params::{Size, Sweep};

/// Points are scored this many at a time, which bounds the memory.
const BATCH: usize = 500;

/// Least squares on a linearised two-layer network with random unit vectors wᵢ, for any dataset. More than two classes
/// are one-hot. For `rf`, one factorisation serves every N up to the number n of training points.
///
/// Table `errors`: `features`, `ratio` (the parameters of one output, over n), `test_loss` and `train_loss` (the mean of
/// |f − y|²), and for classes `test_error` and `train_error` (the shares misclassified). As in `errors`, the test scores
/// are against the true function on the grid, or if that is unknown at the held-out points.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FeatureRegression {
    /// `rf` is Σ aᵢσ(wᵢ·x), and `nt` the neural tangent model Σ σ′(wᵢ·x)(bᵢ·x).
    #[serde(default)]
    model: Linearisation,
    /// A sweep of N. Each set of features extends the one before. Without it N is infinite, which needs `relu`.
    features: Option<Sweep<Size>>,
    /// As for `rf-theory`.
    #[serde(default)]
    activation: Activation,
    /// It is added to the diagonal of the Gram matrix, which for an infinite N is a mean over the wᵢ and not a sum.
    #[serde(default = "little")]
    ridge: Positive,
    /// It decides the weights.
    #[serde(default = "Seed::of::<0>")]
    seed: Seed,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
enum Linearisation {
    #[default]
    Rf,
    Nt,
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

    fn check(&self, _: &[&str]) -> Result<(), Invalid> {
        let unknown = self.features.is_none() && !matches!(self.activation, Activation::Relu);
        let message = "infinite width is known only for `relu`, so this needs `features`";
        Invalid::when(unknown, "activation", message)
    }

    /// Planning does not know the data, and takes it to be the built-in digits.
    fn cost(&self) -> Cost {
        const POINTS: f64 = 5000.0;
        const INPUTS: f64 = 784.0;
        let solves = self.models() * self.unknowns(POINTS).powi(3);
        algebra::cost(2.0 * POINTS * INPUTS * self.most() + solves, 0.0)
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let data = Dataset::read(inputs, context)?;
        let n = data.indices(Role::Train).count();
        context.reserve(self.memory(&data, n))?;
        let d = data.x.inputs();
        let w = draw::on_sphere(self.seed, Stream::Weights, [d, self.most() as usize], 1.0);
        let x = as_columns(&data.x.select(data.indices(Role::Train)));
        let y = data.part(Role::Train, &data.targets());
        let y = MatRef::from_row_major_slice(&y, n, data.outputs());

        let by_kernel = |kernel: Kernel| {
            let gram = kernel.between(x.as_ref(), x.as_ref());
            let weights = solve(self.factor(gram)?.as_ref(), y);
            score(&data, 1, context, |at| {
                kernel.between(at, x.as_ref()) * &weights
            })
        };
        let scores = match (self.model, &self.features) {
            (Linearisation::Rf, None) => by_kernel(Kernel::MeanFeature)?,
            (Linearisation::Nt, None) => by_kernel(Kernel::MeanTangent)?,
            (Linearisation::Rf, Some(sweep)) => {
                let features =
                    |x: MatRef<f64>| map_products(x, w.as_ref(), |u| self.activation.at(u).0);
                let a = self.fit(sweep, features(x.as_ref()).as_ref(), y, context)?;
                score(&data, sweep.sizes().len(), context, |at| features(at) * &a)?
            }
            (Linearisation::Nt, Some(sweep)) => {
                let mut scores = Vec::new();
                for units in sweep.sizes() {
                    let (w, activation) = (w.subcols(0, units), self.activation);
                    scores.extend(by_kernel(Kernel::Tangent { w, activation })?);
                }
                scores
            }
        };

        let sizes: Vec<(Cell, f64)> = match &self.features {
            Some(sweep) => sweep
                .sizes()
                .map(|size| (size.into(), size as f64))
                .collect(),
            None => vec![(f64::INFINITY.into(), f64::INFINITY)],
        };
        let parameters_of_unit = match self.model {
            Linearisation::Rf => 1.0,
            Linearisation::Nt => d as f64,
        };
        let mut table = Rows::new();
        for ((features, units), [train, test]) in sizes.into_iter().zip(scores) {
            let ratio = units * parameters_of_unit / n as f64;
            let mut row = vec![("features", features), ("ratio", ratio.into())];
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
    fn models(&self) -> f64 {
        self.features.as_ref().map_or(1.0, Sweep::count)
    }

    /// The number of wᵢ that are drawn.
    fn most(&self) -> f64 {
        self.features.as_ref().map_or(0.0, Sweep::largest)
    }

    /// The size of the largest system that is solved, for `n` training points.
    fn unknowns(&self, n: f64) -> f64 {
        match (self.model, &self.features) {
            (Linearisation::Rf, Some(sweep)) => n.min(sweep.largest()),
            _ => n,
        }
    }

    /// In bytes, for `n` training points.
    fn memory(&self, data: &Dataset, n: usize) -> u64 {
        let (n, d, most) = (n as f64, data.x.inputs() as f64, self.most());
        let outputs = data.outputs() as f64 * self.models();
        let rows = match self.model {
            Linearisation::Rf => n + BATCH as f64,
            Linearisation::Nt => 2.0 * n + BATCH as f64,
        };
        let weights = most * (d + outputs);
        let at_points = rows * (3.0 * d + most + outputs);
        let grams = 3.0 * self.unknowns(n).powi(2);
        (size_of::<f64>() as f64 * (weights + at_points + grams)) as u64
    }

    /// Every model's output weights side by side, padded with zeros. `z` and `y` have a row for each point.
    fn fit(
        &self,
        sweep: &Sweep<Size>,
        z: MatRef<f64>,
        y: MatRef<f64>,
        context: &Context,
    ) -> Result<Mat<f64>> {
        let (n, outputs) = y.shape();
        let up_to_n = sweep.sizes().filter(|&features| features <= n);
        let narrow = z.subcols(0, up_to_n.max().unwrap_or(0));
        let primal = self.factor(lower_gram(narrow))?;
        let right = narrow.transpose() * y;
        let mut dual = RunningGram::new(z);
        let mut a = Mat::zeros(z.ncols(), outputs * sweep.sizes().len());
        for (model, features) in sweep.sizes().enumerate() {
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

/// Each model's scores in training and in the test. `predict` takes a column for each point, and gives a row for each,
/// with the models' outputs side by side.
fn score(
    data: &Dataset,
    models: usize,
    context: &Context,
    predict: impl Fn(MatRef<f64>) -> Mat<f64>,
) -> Result<Vec<[Option<Scores>; 2]>> {
    let means = |x: &Points, truth: [&[f64]; 2], indices: Vec<usize>| -> Result<Vec<_>> {
        let mut sums = vec![Scores::default(); models];
        for batch in indices.chunks(BATCH) {
            context.proceed()?;
            let points = as_columns(&x.select(batch.iter().copied()));
            add_scores(&mut sums, data, truth, batch, predict(points.as_ref()));
        }
        Ok(sums.iter().map(|sum| sum.mean(indices.len())).collect())
    };
    let targets = data.targets();
    let of_role = |role| means(&data.x, [&data.y, &targets], data.indices(role).collect());
    let train = of_role(Role::Train)?;
    let test = match data.known_grid() {
        Some(grid) => means(&grid.x, [&grid.y[..]; 2], (0..grid.y.len()).collect())?,
        None => of_role(Role::Test)?,
    };
    Ok(train.into_iter().zip(test).map(Into::into).collect())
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
