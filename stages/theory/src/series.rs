//! Series in the Gegenbauer polynomials Pₖ of a dimension d, which have Pₖ(1) = 1.

use faer::{Mat, MatRef};
use pulp::{Arch, Simd, WithSimd};
use respline_data::sphere::recurrence;

use crate::algebra::lower_gram;

/// Values summed side by side.
const CHUNK: usize = 32;

/// Σ aₖPₖ(t).
pub struct Series {
    d: f64,
    terms: Vec<f64>,
    /// For each term, the factors of Clenshaw's recurrence.
    factors: Vec<[f64; 2]>,
}

impl Series {
    pub fn new(d: f64, terms: impl IntoIterator<Item = f64>) -> Self {
        let terms = Vec::from_iter(terms);
        let factors = (0..terms.len()).map(|k| [recurrence(d, k).0, recurrence(d, k + 1).1]);
        Self {
            d,
            factors: factors.collect(),
            terms,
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
        self.at_each([t])[0]
    }

    /// Replaces each t with the sum there.
    pub fn apply(&self, values: &mut [f64]) {
        Arch::new().dispatch(Apply(self, values));
    }

    /// By Clenshaw's recurrence.
    #[inline(always)]
    fn at_each<const N: usize>(&self, t: [f64; N]) -> [f64; N] {
        let (mut next, mut after) = ([0.0; N], [0.0; N]);
        for (a, [alpha, beta]) in self.terms.iter().zip(&self.factors).rev() {
            for i in 0..N {
                (next[i], after[i]) = (a - beta * after[i] + alpha * t[i] * next[i], next[i]);
            }
        }
        next
    }

    /// The lower triangle of the matrix of sums at wᵢ·wⱼ, for the unit columns of `w`. The diagonal is given, because
    /// the series converges slowest there. Above it are zeros.
    pub fn gram(&self, w: MatRef<f64>, diagonal: f64) -> Mat<f64> {
        let mut gram = lower_gram(w);
        for j in 0..w.ncols() {
            let column = gram.col_as_slice_mut(j);
            column[j] = diagonal;
            self.apply(&mut column[j + 1..]);
        }
        gram
    }
}

/// It lets the compiler use the CPU's widest registers, which changes no result.
struct Apply<'a>(&'a Series, &'a mut [f64]);

impl WithSimd for Apply<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self(series, values) = self;
        let (chunks, rest) = values.as_chunks_mut::<CHUNK>();
        for chunk in chunks {
            *chunk = series.at_each(*chunk);
        }
        for value in rest {
            *value = series.at(*value);
        }
    }
}
