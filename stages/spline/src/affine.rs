//! Lines and planes.

use anyhow::{Result, ensure};
use respline_data::Samples;

/// An input depends on the others if they explain all but this share of its sum of squares. The points then lie
/// within a thousandth of their spread of a plane. Rounding to four digits can take them that far from it, and a fit
/// across it would magnify y a thousandfold.
const LEAST_OWN_SHARE: f64 = 1e-6;

/// u·x + v.
#[derive(Clone)]
pub struct Affine {
    pub u: Vec<f64>,
    pub v: f64,
}

impl Affine {
    pub fn at(&self, x: &[f64]) -> f64 {
        dot(&self.u, x) + self.v
    }

    /// By the modified Gram–Schmidt method, whose bits are the same on every machine.
    pub fn least_squares(Samples { inputs, x, y, .. }: &Samples) -> Result<Self> {
        let column = |input: usize| Vec::from_iter(x.chunks(*inputs).map(|point| point[input]));
        let mut columns = Vec::from_iter((0..*inputs).map(column).chain([y.clone()]));
        let means = Vec::from_iter(columns.iter_mut().map(|column| centre(column)));
        let squares = Vec::from_iter(columns.iter().map(|column| dot(column, column)));
        // For each input, how much of it was taken from each later column. The last of those is y.
        let mut shares = Vec::new();
        for input in 0..*inputs {
            let (own, later) = columns[input..].split_first_mut().expect("y follows");
            let square = dot(own, own);
            ensure!(
                square > LEAST_OWN_SHARE * squares[input],
                "all the training points lie on one line or plane, to within a thousandth of their spread, which leaves the fit open away from it"
            );
            let take_from = |column: &mut Vec<f64>| {
                let share = dot(own, column) / square;
                for (value, own) in column.iter_mut().zip(&*own) {
                    *value -= share * own;
                }
                share
            };
            shares.push(Vec::from_iter(later.iter_mut().map(take_from)));
        }
        let mut u = vec![0.0; *inputs];
        for (input, shares) in shares.iter().enumerate().rev() {
            u[input] = shares[shares.len() - 1] - dot(shares, &u[input + 1..]);
        }
        let v = means[*inputs] - dot(&u, &means);
        Ok(Self { u, v })
    }
}

/// Subtracts the mean, and returns it.
fn centre(values: &mut [f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
    mean
}

/// Over the length of the shorter.
fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
