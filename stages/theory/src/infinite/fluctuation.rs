//! The `fluctuation` stage.
//!
//! With its hidden weights frozen, a trained ASI network is kernel regression on its n features
//! φ(x) = relu(Wx + B). With the training points X, α = K⁻¹y, u = φ(X)·α and
//! e(x) = φ(x) − K(x, X)K⁻¹φ(X), the central limit theorem takes √n(fₙ − f∞) to a Gaussian process G
//! with the covariance E[e(s)e(t)u²].
//!
//! The `kernel` adjustment makes α orthogonal to every line. So u = 0 for a unit whose kink is outside
//! the data, and the mean is an integral over the kinks within it.

use anyhow::{Result, bail, ensure};
use faer::{Col, Mat};
use respline_data::{Activation, Dataset, Init, Kinks, Prior, Random, Samples, assumed_init};
use respline_stage::{Context, Cost, Files, Inputs, Invalid, Outputs, Port, Stage};
use respline_table::Table;
use respline_table::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::kernel::kernel;
use crate::algebra::eigen;

const MAX_POINTS: usize = 200;
/// Beyond this ratio of K's eigenvalues, K⁻¹ has under three digits.
const MAX_CONDITION: f64 = 1e13;
/// Of the midpoint rule for the kinks: over all the data, and at least between two points.
const KINKS: f64 = 400.0;
const FEWEST_KINKS: f64 = 8.0;
/// Draws of G, which give E max|G| to about half a per cent.
const ROUNDS: usize = 20;
const DRAWS_IN_ROUND: usize = 500;

/// Predicts, with nothing fitted, how far a wide ReLU network with ASI ends from its limit. At width n that gap is
/// G(x)/√n for a Gaussian process G, once the hidden weights hardly move. The data needs `adjust` with
/// `method: kernel` and the same `init`, and may have up to 200 training points.
///
/// Table `constants` has `max_constant` (the mean of max|G|, which is `variational_error` × √n), `rms_constant` (the root of
/// the mean of G², the same for `variational_rms`), and `norm_sq` (yᵀK⁻¹y: training adds `norm_sq`/n to the output
/// weights' sum of squares). Table `grid` has `x`, the limit `y`, and G's standard `deviation`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fluctuation {
    /// As for `train`.
    init: Init,
}

impl Stage for Fluctuation {
    const KIND: &'static str = "fluctuation";
    const PORTS: &'static [Port] = &[Dataset::PORT, Prior::PORT];

    fn check(&self, ports: &[&str]) -> Result<(), Invalid> {
        Invalid::when(
            self.init.kinks == Kinks::Even,
            "init",
            "this stage predicts the noise of random kinks, which `kinks: even` does not have",
        )?;
        Prior::check(self.init, ports)
    }

    fn cost(&self) -> Cost {
        Cost {
            seconds: 1.0,
            bytes: 400 << 20,
        }
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let data = Dataset::read(inputs, context)?;
        let Some(grid) = data.grid.as_ref().and_then(|grid| grid.x.on_line()) else {
            bail!(
                "the data has {} inputs, and the constant is known for one only",
                data.x.inputs()
            );
        };
        let Samples { x, y, .. } = data.to_interpolate()?;
        ensure!(
            x.len() <= MAX_POINTS,
            "the data has {} training points, and the limit is {MAX_POINTS}",
            x.len()
        );
        let prior = Prior::read(self.init, inputs, &data)?;
        inputs.read("data", |files| ensure_adjusted(files, &prior))?;

        let against_training =
            |at: &[f64]| kernel(Activation::Relu, &prior, [at, &x], 0.0, context);
        let inverse = inverse(&against_training(&x)?, &prior)?;
        let y = Col::from_iter(y);
        let alpha = &inverse * &y;
        let interpolation = against_training(grid)? * &inverse;
        let modes = modes(&prior, &x, &alpha, grid, &interpolation);

        let variances = Vec::from_iter(modes.row_iter().map(|row| row.squared_norm_l2()));
        let mean_variance = variances.iter().sum::<f64>() / grid.len() as f64;
        let constants = Table::row([
            ("max_constant", mean_largest(&modes, context)?.into()),
            ("rms_constant", mean_variance.sqrt().into()),
            ("norm_sq", (y.transpose() * &alpha).into()),
        ]);
        let on_grid = Table::new()
            .with("x", grid)
            .with("y", (&interpolation * &y).iter().copied())
            .with(
                "deviation",
                variances.iter().map(|variance| variance.sqrt()),
            );
        Outputs::new()
            .table_with_csv("constants", &constants)?
            .table("grid", &on_grid)
    }
}

fn ensure_adjusted(data: &dyn Files, prior: &Prior) -> Result<()> {
    let Some(assumed) = assumed_init(data, "line")? else {
        bail!(
            "it lacks the `kernel` adjustment, without which a network's limit is no spline; give it \
             `adjust` with `method: kernel`"
        );
    };
    ensure!(
        assumed == prior.label(),
        "its `kernel` adjustment was made for {assumed}, and `init` is {} here; give both the same",
        prior.label()
    );
    Ok(())
}

fn inverse(kernel: &Mat<f64>, prior: &Prior) -> Result<Mat<f64>> {
    let (values, vectors) = eigen(kernel.as_ref())?;
    ensure!(
        values[0] * MAX_CONDITION > values[values.nrows() - 1],
        "the kernel is singular to rounding error, as `init` {} puts too few kinks between \
         neighbouring points",
        prior.label()
    );
    let scaled = Mat::from_fn(vectors.nrows(), vectors.ncols(), |i, k| {
        vectors[(i, k)] / values[k]
    });
    Ok(scaled * vectors.transpose())
}

/// A column u·e(x) for each unit of a quadrature, weighted so that G is their sum with unit normal factors.
fn modes(
    prior: &Prior,
    x: &[f64],
    alpha: &Col<f64>,
    grid: &[f64],
    interpolation: &Mat<f64>,
) -> Mat<f64> {
    let range = x[x.len() - 1] - x[0];
    // Each has its kink, the side on which it is active, and its weight.
    let mut units = Vec::new();
    for &[from, to] in x.array_windows() {
        let count = (KINKS * (to - from) / range).ceil().max(FEWEST_KINKS);
        let length = (to - from) / count;
        for index in 0..count as u32 {
            let kink = from + (f64::from(index) + 0.5) * length;
            let weight = 0.5 * length * prior.quartic_zeta(kink);
            units.extend([1.0, -1.0].map(|side| (kink, side, weight)));
        }
    }
    let features = |at: &[f64]| {
        Mat::from_fn(at.len(), units.len(), |i, k| {
            let (kink, side, weight) = units[k];
            weight.sqrt().sqrt() * f64::max(side * (at[i] - kink), 0.0)
        })
    };
    let at_points = features(x);
    let u = at_points.transpose() * alpha;
    (features(grid) - interpolation * at_points) * u.as_diagonal()
}

/// E max|G|.
fn mean_largest(modes: &Mat<f64>, context: &Context) -> Result<f64> {
    let mut random = Random::new(0, 0);
    let mut normal = |_, _| random.normal();
    let mut sum = 0.0;
    for _ in 0..ROUNDS {
        context.proceed()?;
        let draws = modes * Mat::from_fn(modes.ncols(), DRAWS_IN_ROUND, &mut normal);
        sum += draws.col_iter().map(|draw| draw.norm_max()).sum::<f64>();
    }
    Ok(sum / (ROUNDS * DRAWS_IN_ROUND) as f64)
}
