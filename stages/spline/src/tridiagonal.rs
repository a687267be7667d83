//! Tridiagonal linear systems.

/// Rows of `below·x[i−1] + diagonal·x[i] + above·x[i+1] = right`.
#[derive(Default)]
pub struct Tridiagonal(Vec<[f64; 4]>);

impl Tridiagonal {
    pub fn push(&mut self, below: f64, diagonal: f64, above: f64, right: f64) {
        self.0.push([below, diagonal, above, right]);
    }

    /// Eliminates without pivoting, which suits a dominant diagonal or a positive definite matrix.
    pub fn solve(self) -> Vec<f64> {
        let mut reduced = Vec::with_capacity(self.0.len());
        let (mut c, mut d) = (0.0, 0.0);
        for [below, diagonal, above, right] in self.0 {
            let pivot = diagonal - below * c;
            (c, d) = (above / pivot, (right - below * d) / pivot);
            reduced.push((c, d));
        }
        let mut next = 0.0;
        let mut x = vec![0.0; reduced.len()];
        for (x, (c, d)) in x.iter_mut().zip(reduced).rev() {
            next = d - c * next;
            *x = next;
        }
        x
    }
}
