//! A two-layer network whose weights point along the target's direction v, with least-squares output weights.

use anyhow::{Result, anyhow};
use faer::{Col, Mat};
use respline_data::Activation;
use respline_data::sphere::{Polynomial, rescale};

use crate::sphere::Marginal;

/// A smaller singular value of the unit features is rounding error.
const LEAST_SINGULAR_VALUE: f64 = 1e-10;

/// The least squared error of the neurons σ(wᵢv·x).
pub fn error(activation: Activation, d: f64, target: &Polynomial, w: &[f64]) -> Result<f64> {
    let kinks = Vec::from_iter(w.iter().map(|w| activation.kink() / w));
    // Everything depends on u = v·x alone, so this is weighted least squares on the nodes of a quadrature.
    let nodes = Marginal::new(d, &kinks).nodes;
    let weighted = |node: usize, function: &dyn Fn(f64) -> f64| {
        let (u, probability) = nodes[node];
        probability.sqrt() * function(u)
    };
    let feature = |node, j: usize| weighted(node, &|u| activation.at(w[j] * u).0);
    let mut features = Mat::from_fn(nodes.len(), w.len(), feature);
    for j in 0..w.len() {
        rescale(features.col_as_slice_mut(j), 1.0);
    }
    let y = Col::from_fn(nodes.len(), |node| weighted(node, &|u| target.at(d, u)));
    let svd = features.thin_svd();
    let svd = svd.map_err(|_| anyhow!("the singular values did not converge"))?;
    let values = svd.S().column_vector().iter();
    let rank = values.filter(|it| **it > LEAST_SINGULAR_VALUE).count();
    let span = svd.U().subcols(0, rank);
    Ok((&y - span * (span.transpose() * &y)).squared_norm_l2())
}
