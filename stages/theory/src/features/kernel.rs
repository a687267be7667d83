//! The kernels of a two-layer network's linearisations: the products of two points' features, summed over the features.

use faer::{Mat, MatRef, unzip, zip};
use respline_data::Activation;

use crate::algebra::map_products;
use crate::infinite::several::of_normals;

/// Two points with a greater cosine are parallel. The arc cosine would turn its rounding error into an angle of 10⁻⁸.
const PARALLEL: f64 = 1.0 - 1e-13;

pub enum Kernel<'a> {
    /// Σ σ′(wᵢ·s)σ′(wᵢ·t) s·t, with a column of `w` for each unit.
    Tangent {
        w: MatRef<'a, f64>,
        activation: Activation,
    },
    /// The mean of one term of that sum for ReLU, s·t (π − θ)/2π, where θ is the angle between s and t.
    MeanTangent,
    /// The mean of σ(w·s)σ(w·t) for ReLU and a unit w, |s||t|(sin θ + (π − θ)cos θ)/2πd (Cho and Saul 2009).
    MeanFeature,
}

impl Kernel<'_> {
    /// A row for each column of `s`, and a column for each of `t`.
    pub fn between(&self, s: MatRef<f64>, t: MatRef<f64>) -> Mat<f64> {
        let of_relu = |cosine| of_normals(0.0, [1.0, cosine, 1.0]);
        match *self {
            Self::Tangent { w, activation } => {
                let [at_s, at_t] = [s, t].map(|x| map_products(x, w, |u| activation.at(u).1));
                let slopes = at_s * at_t.transpose();
                let mut products = s.transpose() * t;
                zip!(&mut products, &slopes).for_each(|unzip!(product, slope)| *product *= slope);
                products
            }
            Self::MeanTangent => of_angles(s, t, |cosine| cosine * of_relu(cosine)[1]),
            Self::MeanFeature => of_angles(s, t, |cosine| of_relu(cosine)[0] / s.nrows() as f64),
        }
    }
}

/// |s||t| times a `function` of cos θ.
fn of_angles(s: MatRef<f64>, t: MatRef<f64>, function: impl Fn(f64) -> f64) -> Mat<f64> {
    let mut products = s.transpose() * t;
    let [s, t] = [s, t].map(|x| Vec::from_iter(x.col_iter().map(|point| point.norm_l2())));
    for (j, t) in t.iter().enumerate() {
        for (product, s) in products.col_as_slice_mut(j).iter_mut().zip(&s) {
            let cosine = match *product / (s * t) {
                cosine if cosine.abs() < PARALLEL => cosine,
                // A point at the origin comes here too, and its length makes the result 0.
                _ => product.signum(),
            };
            *product = s * t * function(cosine);
        }
    }
    products
}
