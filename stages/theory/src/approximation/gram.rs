//! The features' inner products with each other and with the targets, from Gegenbauer series.

use anyhow::Result;
use faer::{Mat, MatRef};
use respline_data::Activation;

use crate::algebra::{add_to_diagonal, cholesky};
use crate::series::Series;
use crate::sphere::Expansion;

/// The share of the diagonal that is added to it, so that dependent features add nothing and the factorisation goes on.
const JITTER: f64 = 1e-12;
/// A pivot whose square is below this many times the jitter has been affected by it.
const NEAR_JITTER: f64 = 1e3;

#[derive(Clone, Copy, PartialEq)]
pub enum Features {
    Rf,
    Nt,
}

/// The error with some number of neurons.
pub struct Step {
    pub error: f64,
    /// Whether the jitter has affected it, which makes it an upper bound.
    pub singular: bool,
}

impl Features {
    pub fn per_neuron(self, d: usize) -> usize {
        if self == Self::Rf { 1 } else { d }
    }

    /// For the first 1, 2, … columns of `w`, the least squared error for Σ fₖqₖ(v·x), as a mean over the columns of `v`.
    ///
    /// That is |f|² − bᵀG⁻¹b. With G = LLᵀ, each feature takes off the square of its entry in L⁻¹b.
    pub fn errors(
        self,
        activation: Activation,
        f: &[f64],
        w: MatRef<f64>,
        v: MatRef<f64>,
    ) -> Result<Vec<Step>> {
        let sigma = Expansion::new(activation, w.nrows() as f64);
        let (mut gram, mut b) = match self {
            Self::Rf => random_features(&sigma, f, w, v),
            Self::Nt => tangent_features(&sigma, activation, f, w, v),
        };
        let jitter = JITTER * gram.diagonal().column_vector().norm_max();
        add_to_diagonal(&mut gram, jitter);
        cholesky(gram.as_mut())?;
        gram.solve_lower_triangular_in_place(b.as_mut());
        let (mut error, mut singular) = (f.iter().map(|f| f * f).sum::<f64>(), false);
        let size = self.per_neuron(w.nrows());
        let step = |neuron: usize| {
            error -= b.subrows(neuron * size, size).squared_norm_l2() / v.ncols() as f64;
            singular |= (neuron * size..(neuron + 1) * size)
                .any(|i| gram[(i, i)].powi(2) < NEAR_JITTER * jitter);
            Step {
                error: error.max(0.0),
                singular,
            }
        };
        Ok((0..w.ncols()).map(step).collect())
    }
}

/// For σ(wᵢ·x).
fn random_features(
    sigma: &Expansion,
    f: &[f64],
    w: MatRef<f64>,
    v: MatRef<f64>,
) -> (Mat<f64>, Mat<f64>) {
    let (d, mut b) = (sigma.law.d, w.transpose() * v);
    let overlap = Series::product(d, f, &sigma.c);
    (0..v.ncols()).for_each(|j| overlap.apply(b.col_as_slice_mut(j)));
    (
        Series::product(d, &sigma.c, &sigma.c).gram(w, sigma.square),
        b,
    )
}

/// For σ′(wᵢ·x)x, the gradient of σ(wᵢ·x) in wᵢ. Along wᵢ that is uσ′(u), with coefficients rₖ, and across it
/// the derivative of the series for σ.
fn tangent_features(
    sigma: &Expansion,
    activation: Activation,
    f: &[f64],
    w: MatRef<f64>,
    v: MatRef<f64>,
) -> (Mat<f64>, Mat<f64>) {
    let (d, size, neurons) = (sigma.law.d, w.nrows(), w.ncols());
    let (c, r) = (&sigma.c, &sigma.law.expand(|u| u * activation.at(u).1));
    let along = sigma.law.mean(|u| (u * activation.at(u).1).powi(2));
    let across = sigma.law.mean(|u| (d - u * u) * activation.at(u).1.powi(2)) / (d - 1.0);
    let a1 = Series::product(d, c, c).derivative();
    let series = [
        Series::product(d, r, r),
        Series::product(d, c, r).derivative(),
        a1.derivative(),
        a1,
    ];

    let mut gram = Mat::zeros(neurons * size, neurons * size);
    for (j, i) in (0..neurons).flat_map(|j| (j..neurons).map(move |i| (j, i))) {
        let (wi, wj) = (w.col(i), w.col(j));
        // With t = wᵢ·wⱼ and Πᵢ = I − wᵢwᵢᵀ, the block is
        // R·wᵢwⱼᵀ + C′[wᵢ(Πⱼwᵢ)ᵀ + (Πᵢwⱼ)wⱼᵀ] + A′ΠᵢΠⱼ + A″(Πᵢwⱼ)(Πⱼwᵢ)ᵀ, which at t = 1 keeps only R and A′.
        let t = if i == j { 1.0 } else { wi.transpose() * wj };
        let [r, c1, a2, a1] = if i == j {
            [along, 0.0, 0.0, across]
        } else {
            series.each_ref().map(|sum| sum.at(t))
        };
        for column in 0..size {
            let (p, q) = (wi[column] - t * wj[column], wj[column]);
            let of_wj = c1 * q + a2 * p;
            let of_wi = r * q + c1 * p - a1 * p - t * of_wj;
            let entries = &mut gram.col_as_slice_mut(j * size + column)[i * size..][..size];
            for (row, entry) in entries.iter_mut().enumerate() {
                *entry = of_wi * wi[row] + (of_wj - a1 * q) * wj[row];
            }
            entries[column] += a1;
        }
    }

    let radial = Series::product(d, f, r);
    let tangential = Series::product(d, f, c).derivative();
    let mut b = Mat::zeros(neurons * size, v.ncols());
    for (i, k) in (0..neurons).flat_map(|i| (0..v.ncols()).map(move |k| (i, k))) {
        let s = w.col(i).transpose() * v.col(k);
        let (radial, tangential) = (radial.at(s), tangential.at(s));
        for row in 0..size {
            b[(i * size + row, k)] =
                radial * w[(row, i)] + tangential * (v[(row, k)] - s * w[(row, i)]);
        }
    }
    (gram, b)
}
