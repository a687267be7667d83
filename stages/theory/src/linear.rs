//! The `linear-model` stage.

use anyhow::{Result, anyhow};
use faer::Col;
use respline_data::Stream;
use respline_stage::{Amount, Cell, Context, Cost, Inputs, Outputs, Port, Seed, Stage};
use respline_table::Rows;
use respline_table::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::algebra;
use crate::draw;
use crate::params::{Size, Sweep, one};

/// One draw of minimum-norm least squares, for y = β·x + noise with standard normal x.
///
/// Table `errors`, with a row for each `d`: `ratio` (d/n), `risk` (|β̂ − β|²), `norm` (|β̂|), `condition` (of X), and
/// the columns of `theory`. Table `theory` has, at every d between the smallest and the largest, the risk's `exact`
/// mean and its `limit` as d and n grow, and `singular`, which is true for |d − n| ≤ 1, where the mean is infinite.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LinearModel {
    /// The number of training samples, n.
    samples: Size,
    /// A sweep of the dimension.
    d: Sweep<Size>,
    /// |β|², at every d.
    #[serde(default = "one")]
    signal: Amount,
    /// The variance of the labels' noise.
    #[serde(default = "one")]
    noise: Amount,
    /// It decides the inputs and the noise.
    #[serde(default = "Seed::of::<0>")]
    seed: Seed,
}

impl Stage for LinearModel {
    const KIND: &'static str = "linear-model";
    const PORTS: &'static [Port] = &[];

    fn cost(&self) -> Cost {
        let (n, most) = (self.samples.0 as f64, self.d.largest());
        algebra::cost(
            self.d.values().map(|d| 60.0 * d * n * d.min(n)).sum(),
            8.0 * n * most + 30.0 * most,
        )
    }

    fn run(&self, _: &Inputs, context: &Context) -> Result<Outputs> {
        let n = self.samples.get();
        let most = self.d.largest() as usize;
        let length = self.signal.0.sqrt();
        let x = draw::gaussian(self.seed, Stream::Inputs, [n, most], 1.0);
        // The inputs are isotropic, so β may lie along the first axis.
        let y = x.col(0) * length
            + draw::gaussian(self.seed, Stream::Noise, [n, 1], self.noise.0.sqrt()).col(0);
        let mut errors = Rows::new();
        for d in self.d.sizes() {
            context.proceed()?;
            let svd = x
                .subcols(0, d)
                .thin_svd()
                .map_err(|_| anyhow!("the singular values did not converge"))?;
            let (values, projected) = (svd.S().column_vector(), svd.U().transpose() * &y);
            let mut beta = svd.V() * Col::from_fn(values.nrows(), |i| projected[i] / values[i]);
            let norm = beta.norm_l2();
            beta[0] -= length;
            let measured = [
                ("risk", beta.squared_norm_l2().into()),
                ("norm", norm.into()),
                ("condition", (values[0] / values[values.nrows() - 1]).into()),
            ];
            errors.push(self.theory(d).into_iter().chain(measured));
        }
        let mut theory = Rows::new();
        (self.d.sizes().next().unwrap_or(most)..=most).for_each(|d| theory.push(self.theory(d)));
        Outputs::new()
            .table("errors", &errors.finish())?
            .table("theory", &theory.finish())
    }
}

impl LinearModel {
    /// The risk is r²(1 − n/d)₊ + σ²·min(d, n)/(|d − n| − 1), and the limit lacks the − 1 (Hastie et al. 2019).
    fn theory(&self, d: usize) -> [(&'static str, Cell); 5] {
        let (n, size) = (self.samples.0 as f64, d as f64);
        let risk = |room: f64| {
            let variance = if self.noise.0 == 0.0 {
                0.0
            } else {
                self.noise.0 * size.min(n) / room.max(0.0)
            };
            self.signal.0 * (1.0 - n / size).max(0.0) + variance
        };
        let exact = risk((size - n).abs() - 1.0);
        [
            ("d", d.into()),
            ("ratio", (size / n).into()),
            ("exact", exact.into()),
            ("limit", risk((size - n).abs()).into()),
            ("singular", exact.is_infinite().into()),
        ]
    }
}
