//! The gap between a trained ASI network of width n and its limit, as a bias Bₙ plus a fluctuation G/√n.
//!
//! With its hidden weights frozen, the network is kernel regression on its n features φ(x) = relu(Wx + B). With the
//! training points X, α = K⁻¹y, u = φ(X)·α and e(x) = φ(x) − K(x, X)K⁻¹φ(X), the central limit theorem takes
//! √n(fₙ − f∞) to a Gaussian process G with the covariance E[e(s)e(t)u²].
//!
//! The `kernel` adjustment makes α orthogonal to every line. So u = 0 for a unit whose kink is outside
//! the data, and the mean is an integral over the kinks within it.
//!
//! The hidden weights do move, and Bₙ is how far that takes an endless population of units from the limit.

use anyhow::{Result, ensure};
use faer::{Col, Mat};
use respline_data::{Activation, Init, Prior, Random};
use respline_stage::Context;

use super::population::{MAX_CONDITION, Population};
use crate::algebra::eigen;
use crate::infinite::kernel::kernel;

/// Of the midpoint rule for the kinks: over all the data, and at least between two points.
const KINKS: f64 = 400.0;
const FEWEST_KINKS: f64 = 8.0;
/// Draws of G, which give E max|G| to about half a per cent.
const DRAWS: usize = 10_000;
const DRAWS_IN_ROUND: usize = 500;
/// A population has so many pairs of twins, or more if it takes more to start so many kinks between any two training
/// points. They give Bₙ to a few per cent.
const PAIRS: usize = 1 << 14;
const KINKS_IN_GAP: usize = 200;
const MOST_PAIRS: usize = 1 << 18;
/// The responses that give G with moving kinks to about 5%. Each is of a population that is so many times smaller.
const RESPONSES: usize = 96;
const THINNING: usize = 16;
/// The share by which a response changes each mass. A far smaller one would carry no kink across a training point.
const CHANGE: f64 = 0.5;
/// The onset is sought between these widths, until it is known within this factor.
const WIDTHS: [f64; 2] = [100.0, 1e9];
const ONSET_WITHIN: f64 = 1.05;
/// The adjustment leaves less than this of a straight line.
const ROUNDING: f64 = 1e-12;

pub struct Gap<'a> {
    prior: &'a Prior,
    init: Init,
    x: &'a [f64],
    y: Col<f64>,
    grid: &'a [f64],
    context: &'a Context,
    alpha: Col<f64>,
    /// K(grid, X)K⁻¹.
    interpolation: Mat<f64>,
}

/// A Gaussian process on the grid, as a sum of columns with unit normal factors.
pub struct Process {
    columns: Mat<f64>,
    /// The factors of each draw. They cost more than the sums, so they are drawn once.
    draws: Mat<f64>,
}

impl<'a> Gap<'a> {
    pub fn new(
        prior: &'a Prior,
        init: Init,
        [x, y]: [&'a [f64]; 2],
        grid: &'a [f64],
        context: &'a Context,
    ) -> Result<Self> {
        let against_training = |at| kernel(Activation::Relu, prior, [at, x], 0.0, context);
        let inverse = inverse(&against_training(x)?, prior)?;
        let y = Col::from_iter(y.iter().copied());
        Ok(Self {
            alpha: &inverse * &y,
            interpolation: against_training(grid)? * &inverse,
            prior,
            init,
            x,
            y,
            grid,
            context,
        })
    }

    pub fn limit(&self) -> Col<f64> {
        &self.interpolation * &self.y
    }

    /// yᵀK⁻¹y.
    pub fn norm_sq(&self) -> f64 {
        self.y.transpose() * &self.alpha
    }

    /// G with frozen kinks. It has a column u·e(x) for each unit of a quadrature.
    pub fn frozen_fluctuation(&self) -> Result<Process> {
        // Each has its kink, the side on which it is active, and its weight.
        let mut units = Vec::new();
        for &[from, to] in self.x.array_windows() {
            let count = (KINKS * (to - from) / self.range())
                .ceil()
                .max(FEWEST_KINKS);
            let length = (to - from) / count;
            for index in 0..count as u32 {
                let kink = from + (f64::from(index) + 0.5) * length;
                let weight = 0.5 * length * self.prior.quartic_zeta(kink);
                units.extend([1.0, -1.0].map(|side| (kink, side, weight)));
            }
        }
        let numbers = (3 * self.grid.len() + DRAWS) * units.len();
        self.context.reserve((size_of::<f64>() * numbers) as u64)?;
        let features = |at: &[f64]| {
            Mat::from_fn(at.len(), units.len(), |i, k| {
                let (kink, side, weight) = units[k];
                weight.sqrt().sqrt() * f64::max(side * (at[i] - kink), 0.0)
            })
        };
        let at_points = features(self.x);
        let u = at_points.transpose() * &self.alpha;
        let e = features(self.grid) - &self.interpolation * at_points;
        Ok(Process::new(e * u.as_diagonal()))
    }

    /// G with moving kinks: the response of the flow's end to random changes of the masses. Drawing n units changes each
    /// of P masses by a share of √(P/n), so the responses are scaled to that.
    pub fn moving_fluctuation(&self, width: f64) -> Result<Process> {
        let pairs = self.population(width)?.pairs() / THINNING;
        let start = Population::new(self.prior, self.init, width, pairs);
        let mut random = Random::new(0, 1);
        let mut ends = Mat::zeros(self.grid.len(), RESPONSES);
        for mut column in ends.col_iter_mut() {
            let changed = start.reweighted(|| 1.0 + CHANGE.copysign(random.unit() - 0.5));
            let end = changed.end(self.x, &self.y, self.context)?;
            column.copy_from(end.output(self.grid));
        }
        let scale = (pairs as f64 / (RESPONSES - 1) as f64).sqrt() / CHANGE;
        for row in ends.row_iter_mut() {
            let mean = row.sum() / RESPONSES as f64;
            row.iter_mut().for_each(|end| *end = scale * (*end - mean));
        }
        Ok(Process::new(ends))
    }

    /// Bₙ. The same units with frozen kinks stand for the limit, which cancels most of the error of taking so few.
    pub fn bias(&self, width: f64) -> Result<Col<f64>> {
        let start = self.population(width)?;
        let trained = start.end(self.x, &self.y, self.context)?;
        let frozen = start.frozen_end(self.x, &self.y)?;
        Ok(trained.output(self.grid) - frozen.output(self.grid))
    }

    /// The greatest width at which max|Bₙ| is as large as `constant`/√n, or else the least that is tried.
    pub fn onset(&self, constant: f64) -> Result<f64> {
        let is_biased = |n: f64| anyhow::Ok(self.bias(n)?.norm_max() * n.sqrt() > constant);
        // Narrow populations are slow, and their bias levels off, so the search comes from above.
        let [least, mut high] = WIDTHS;
        ensure!(
            self.y.norm_max() > ROUNDING,
            "the adjusted targets are zero, so there is no error, and no onset"
        );
        ensure!(
            !is_biased(high)?,
            "the onset is beyond {high:e} units, as the targets are so large"
        );
        let mut low = high / 4.0;
        while low > least && !is_biased(low)? {
            high = low;
            low = f64::max(low / 4.0, least);
        }
        while high > ONSET_WITHIN * low {
            let middle = (low * high).sqrt();
            match is_biased(middle)? {
                true => low = middle,
                false => high = middle,
            }
        }
        Ok(low.round())
    }

    fn range(&self) -> f64 {
        self.x[self.x.len() - 1] - self.x[0]
    }

    fn population(&self, width: f64) -> Result<Population> {
        let mut pairs = PAIRS;
        loop {
            let population = Population::new(self.prior, self.init, width, pairs);
            if population.fewest_kinks(self.x) >= KINKS_IN_GAP {
                return Ok(population);
            }
            pairs *= 2;
            ensure!(
                pairs <= MOST_PAIRS,
                "with a `width`, one kink in {} must start between any two training points, and `init` {} puts \
                 fewer there; move the points apart, or narrow `b`",
                MOST_PAIRS / KINKS_IN_GAP,
                self.prior.label()
            );
        }
    }
}

impl Process {
    fn new(columns: Mat<f64>) -> Self {
        let mut random = Random::new(0, 0);
        let draws = Mat::from_fn(columns.ncols(), DRAWS, |_, _| random.normal());
        Self { columns, draws }
    }

    pub fn deviations(&self) -> Col<f64> {
        self.columns.row_iter().map(|row| row.norm_l2()).collect()
    }

    /// E max|centre + G|.
    pub fn mean_largest(&self, centre: &Col<f64>, context: &Context) -> Result<f64> {
        let mut sum = 0.0;
        for first in (0..DRAWS).step_by(DRAWS_IN_ROUND) {
            context.proceed()?;
            let paths = &self.columns * self.draws.subcols(first, DRAWS_IN_ROUND);
            let largest = paths.col_iter().map(|path| (path + centre).norm_max());
            sum += largest.sum::<f64>();
        }
        Ok(sum / DRAWS as f64)
    }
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
