//! Series in the Gegenbauer polynomials Pₖ of a dimension d, which have Pₖ(1) = 1.

use faer::{Mat, MatRef};
use respline_data::sphere::recurrence;

/// Values summed side by side.
const CHUNK: usize = 64;

/// Σ aₖPₖ(t).
pub struct Series {
    d: f64,
    terms: Vec<f64>,
}

impl Series {
    pub fn new(d: f64, terms: impl IntoIterator<Item = f64>) -> Self {
        Self {
            d,
            terms: terms.into_iter().collect(),
        }
    }

    /// Σ aₖbₖPₖ(t), which is E[f(w·x)g(v·x)] at t = w·v if f and g have the coefficients a and b.
    pub fn product(d: f64, a: &[f64], b: &[f64]) -> Self {
        Self::new(d, a.iter().zip(b).map(|(a, b)| a * b))
    }

    /// Pₖ′ is k(k + d − 2)/(d − 1) times Pₖ₋₁ of dimension d + 2.
    pub fn derivative(&self) -> Self {
        let d = self.d;
        let term = |(k, a): (usize, &f64)| a * k as f64 * (k as f64 + d - 2.0) / (d - 1.0);
        Self::new(d + 2.0, self.terms.iter().enumerate().skip(1).map(term))
    }

    pub fn at(&self, t: f64) -> f64 {
        let mut value = [t];
        self.apply(&mut value);
        value[0]
    }

    /// Replaces each t with the sum there, by Clenshaw's recurrence.
    pub fn apply(&self, values: &mut [f64]) {
        for t in values.chunks_mut(CHUNK) {
            let (mut next, mut after) = ([0.0; CHUNK], [0.0; CHUNK]);
            for (k, a) in self.terms.iter().enumerate().rev() {
                let (alpha, beta) = (recurrence(self.d, k).0, recurrence(self.d, k + 1).1);
                for ((t, next), after) in t.iter().zip(&mut next).zip(&mut after) {
                    (*next, *after) = (a + alpha * t * *next - beta * *after, *next);
                }
            }
            t.copy_from_slice(&next[..t.len()]);
        }
    }

    /// The lower triangle of the matrix of sums at wᵢ·wⱼ, for the unit columns of `w`. The diagonal is given, because
    /// the series converges slowest there. What lies above it has no meaning.
    pub fn gram(&self, w: MatRef<f64>, diagonal: f64) -> Mat<f64> {
        let mut gram = w.transpose() * w;
        for j in 0..w.ncols() {
            let column = gram.col_as_slice_mut(j);
            column[j] = diagonal;
            self.apply(&mut column[j + 1..]);
        }
        gram
    }
}
