//! The `approximation-theory` stage.

use anyhow::Result;
use respline_stage::{Context, Inputs, Outputs, Port, Positive, Stage};
use respline_table::Rows;
use respline_table::prelude::*;
use respline_univariate::Activation;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Degrees, position, target};
use crate::algebra::increasing_root;
use crate::params::{Dimension, Sweep};
use crate::sphere::{Expansion, harmonics};

/// Predicts the error that `approximation` finds for `rf`, at sizes far beyond it. The kernel has Hₖ eigenvalues ξₖ
/// of degree k. With κ such that Σ Hₖξₖ/(ξₖ + κ) = N, the error is Σ fₖ²κ/(ξₖ + κ).
///
/// Table `errors`: `neurons`, `parameters`, `error`, `exponent` and `plateau`, as for `approximation`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApproximationTheory {
    /// As for `rf-theory`.
    #[serde(default)]
    activation: Activation,
    /// The dimension.
    d: Dimension,
    /// As for `approximation`.
    degrees: Degrees,
    /// A sweep of N, which need not be whole.
    neurons: Sweep<Positive>,
}

impl Stage for ApproximationTheory {
    const KIND: &'static str = "approximation-theory";
    const PORTS: &'static [Port] = &[];

    fn run(&self, _: &Inputs, _: &Context) -> Result<Outputs> {
        let (d, f) = (self.d.0 as f64, target(&self.degrees));
        let Expansion { c, square, .. } = Expansion::new(self.activation, d);
        // What is left of an even or odd activation's missing degrees is rounding error, and teaches nothing.
        let power: Vec<f64> = c
            .iter()
            .map(|c| if c.abs() > 1e-13 { c * c } else { 0.0 })
            .collect();
        let xi: Vec<f64> = power
            .iter()
            .zip(harmonics(d))
            .map(|(power, count)| power / count)
            .collect();
        // The degrees beyond the expansion have eigenvalues far below κ.
        let rest = Some(square - power.iter().sum::<f64>())
            .filter(|rest| *rest > 1e-13)
            .unwrap_or(0.0);
        let learnt = |kappa: f64| {
            rest / kappa
                + power
                    .iter()
                    .zip(&xi)
                    .map(|(c2, xi)| c2 / (xi + kappa))
                    .sum::<f64>()
        };
        let mut table = Rows::new();
        for neurons in self.neurons.values() {
            let kappa = increasing_root(|kappa| neurons - learnt(kappa), f64::MAX);
            let missed =
                |(k, f): (usize, &f64)| f * f * (kappa / (xi.get(k).unwrap_or(&0.0) + kappa));
            let error: f64 = f.iter().enumerate().map(missed).sum();
            let cells = [
                ("neurons", neurons.into()),
                ("parameters", neurons.into()),
                ("error", error.into()),
            ];
            table.push(cells.into_iter().chain(position(&f, d, neurons)));
        }
        Outputs::new().table("errors", &table.finish())
    }
}
