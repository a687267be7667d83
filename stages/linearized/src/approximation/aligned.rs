//! The `aligned-network` stage.

use anyhow::{Result, anyhow};
use faer::{Col, Mat};
use respline_stage::{Amount, Context, Cost, Inputs, Invalid, Outputs, Port, Stage};
use respline_table::Table;
use respline_table::prelude::*;
use respline_univariate::Activation;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Degrees, target, target_at};
use crate::algebra;
use crate::params::{Dimension, Sweep};
use crate::sphere::Marginal;

/// The error on the target of `approximation` of a two-layer network whose weights point along the target's direction
/// v, with least-squares output weights. It is built and not trained, so it shows what a network can express.
///
/// Table `errors`: `neurons` and `error`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AlignedNetwork {
    /// As for `rf-theory`.
    #[serde(default)]
    activation: Activation,
    /// The dimension.
    d: Dimension,
    /// As for `approximation`.
    degrees: Degrees,
    /// Each length s gives two neurons, with w = ±sv. There may be 100, each at most 100.
    scales: Sweep<Amount>,
}

impl Stage for AlignedNetwork {
    const KIND: &'static str = "aligned-network";
    const PORTS: &'static [Port] = &[];

    fn check(&self, _: &[&str]) -> Result<(), Invalid> {
        let wrong = self.scales.count() > 100.0 || self.scales.largest() > 100.0;
        Invalid::when(wrong, "scales", "takes up to 100 values, each at most 100")
    }

    fn cost(&self) -> Cost {
        let entries = 1600.0 * self.scales.count().powi(2);
        algebra::cost(20.0 * entries * self.scales.count(), 4.0 * entries)
    }

    fn run(&self, _: &Inputs, _: &Context) -> Result<Outputs> {
        let (d, f) = (self.d.0 as f64, target(&self.degrees));
        let w: Vec<f64> = self
            .scales
            .values()
            .flat_map(|scale| [scale, -scale])
            .collect();
        let kinks: Vec<f64> = w.iter().map(|w| self.activation.kink() / w).collect();
        // Everything depends on u = v·x alone, so this is weighted least squares on the nodes of a quadrature.
        let nodes = Marginal::new(d, &kinks).nodes;
        let mut features = Mat::from_fn(nodes.len(), w.len(), |i, j| {
            nodes[i].1.sqrt() * self.activation.at(w[j] * nodes[i].0).0
        });
        for mut column in features.col_iter_mut() {
            column /= column.norm_l2().max(1e-150);
        }
        let y = Col::from_fn(nodes.len(), |i| {
            nodes[i].1.sqrt() * target_at(&f, d, nodes[i].0)
        });
        let svd = features
            .thin_svd()
            .map_err(|_| anyhow!("the singular values did not converge"))?;
        let rank = svd
            .S()
            .column_vector()
            .iter()
            .filter(|value| **value > 1e-10)
            .count();
        let span = svd.U().subcols(0, rank);
        let error = (&y - span * (span.transpose() * &y)).squared_norm_l2();
        Outputs::new().table(
            "errors",
            &Table::row([("neurons", w.len().into()), ("error", error.into())]),
        )
    }
}
