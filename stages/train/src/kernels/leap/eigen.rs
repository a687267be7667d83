//! Eigenvalues of a small symmetric matrix, by Jacobi's rotations. They use only the four operations
//! and square roots, and so give the same bits on every machine, which faer does not promise.

use borsh::{BorshDeserialize, BorshSerialize};

const MAX_SWEEPS: usize = 40;

#[derive(BorshSerialize, BorshDeserialize)]
pub struct Spectrum {
    pub values: Vec<f64>,
    /// One for each value.
    pub vectors: Vec<Vec<f64>>,
}

impl Spectrum {
    pub fn of(mut matrix: Vec<Vec<f64>>) -> Self {
        let size = matrix.len();
        let unit = |i: usize| Vec::from_iter((0..size).map(|j| f64::from(i == j)));
        let mut vectors = Vec::from_iter((0..size).map(unit));
        let trace: f64 = (0..size).map(|i| matrix[i][i].abs()).sum();
        // The entries themselves are a hundred times less certain.
        let negligible = 1e-18 * trace;
        for _ in 0..MAX_SWEEPS {
            let mut has_turned = false;
            for p in 0..size {
                for q in p + 1..size {
                    if matrix[p][q].abs() > negligible {
                        eliminate(&mut matrix, &mut vectors, p, q);
                        has_turned = true;
                    }
                }
            }
            if !has_turned {
                break;
            }
        }
        let values = (0..size).map(|i| matrix[i][i]).collect();
        Self { values, vectors }
    }

    /// g(A)·v, for the matrix A of this spectrum.
    pub fn apply(&self, g: impl Fn(f64) -> f64, v: &[f64]) -> Vec<f64> {
        let mut result = vec![0.0; v.len()];
        for (&value, vector) in self.values.iter().zip(&self.vectors) {
            let weight = g(value) * vector.iter().zip(v).map(|(a, b)| a * b).sum::<f64>();
            for (sum, entry) in result.iter_mut().zip(vector) {
                *sum += weight * entry;
            }
        }
        result
    }
}

/// Rotates the axes p < q so that the entry between them vanishes.
fn eliminate(matrix: &mut [Vec<f64>], vectors: &mut [Vec<f64>], p: usize, q: usize) {
    let theta = (matrix[q][q] - matrix[p][p]) / (2.0 * matrix[p][q]);
    let tangent = theta.signum() / (theta.abs() + (theta * theta + 1.0).sqrt());
    let cosine = 1.0 / (tangent * tangent + 1.0).sqrt();
    let sine = tangent * cosine;
    let turned = |a: f64, b: f64| (cosine * a - sine * b, sine * a + cosine * b);
    for rows in [&mut *matrix, vectors] {
        let (before, from_q) = rows.split_at_mut(q);
        for (a, b) in before[p].iter_mut().zip(&mut from_q[0]) {
            (*a, *b) = turned(*a, *b);
        }
    }
    for row in matrix.iter_mut() {
        (row[p], row[q]) = turned(row[p], row[q]);
    }
    (matrix[p][q], matrix[q][p]) = (0.0, 0.0);
}
