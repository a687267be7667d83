//! The solvers that the kinds share.

use anyhow::{Result, anyhow, ensure};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Col, Mat, MatMut, MatRef, Par, Side};
use respline_data::Points;
use respline_stage::Cost;

const START_SECONDS: f64 = 0.01;
const OPERATIONS_IN_SECOND: f64 = 3e10;

/// Overwrites the lower triangle of a positive definite matrix with its Cholesky factor L.
///
/// The leading blocks of L are the factors of the matrix's leading blocks, so one call serves every smaller size.
pub fn cholesky(matrix: MatMut<f64>) -> Result<()> {
    let size = cholesky_in_place_scratch::<f64>(matrix.nrows(), Par::Seq, Default::default());
    let mut scratch = MemBuffer::new(size);
    let stack = MemStack::new(&mut scratch);
    let no_regularisation = Default::default();
    let done = cholesky_in_place(
        matrix,
        no_regularisation,
        Par::Seq,
        stack,
        Default::default(),
    );
    ensure!(
        done.is_ok(),
        "the features are linearly dependent, to rounding error"
    );
    Ok(())
}

/// Solves LLᵀx = `right`.
pub fn solve(factor: MatRef<f64>, right: MatRef<f64>) -> Mat<f64> {
    let mut x = right.to_owned();
    factor.solve_lower_triangular_in_place(x.as_mut());
    factor
        .transpose()
        .solve_upper_triangular_in_place(x.as_mut());
    x
}

/// The lower triangle of AᵀA, with zeros above it.
pub fn lower_gram(a: MatRef<f64>) -> Mat<f64> {
    let mut gram = Mat::zeros(a.ncols(), a.ncols());
    add_lower_gram(gram.as_mut(), a);
    gram
}

fn add_lower_gram(gram: MatMut<f64>, a: MatRef<f64>) {
    matmul(
        gram,
        BlockStructure::TriangularLower,
        Accum::Add,
        a.transpose(),
        BlockStructure::Rectangular,
        a,
        BlockStructure::Rectangular,
        1.0,
        Par::Seq,
    );
}

/// The lower triangle of ZZᵀ over the first columns of Z, for more and more of them.
pub struct RunningGram<'a> {
    z: MatRef<'a, f64>,
    used: usize,
    gram: Mat<f64>,
}

impl<'a> RunningGram<'a> {
    pub fn new(z: MatRef<'a, f64>) -> Self {
        Self {
            z,
            used: 0,
            gram: Mat::new(),
        }
    }

    pub fn up_to(&mut self, columns: usize) -> MatRef<'_, f64> {
        self.gram
            .resize_with(self.z.nrows(), self.z.nrows(), |_, _| 0.0);
        let new = self.z.subcols(self.used, columns - self.used);
        add_lower_gram(self.gram.as_mut(), new.transpose());
        self.used = columns;
        self.gram.as_ref()
    }
}

/// `function` of each entry of AᵀB.
pub fn map_products(a: MatRef<f64>, b: MatRef<f64>, function: impl Fn(f64) -> f64) -> Mat<f64> {
    let mut products = a.transpose() * b;
    for j in 0..products.ncols() {
        products
            .col_as_slice_mut(j)
            .iter_mut()
            .for_each(|entry| *entry = function(*entry));
    }
    products
}

/// The increasing eigenvalues of a symmetric matrix, from its lower triangle, and a column for each one's vector.
pub fn eigen(matrix: MatRef<f64>) -> Result<(Col<f64>, Mat<f64>)> {
    let eigen = matrix.self_adjoint_eigen(Side::Lower);
    let eigen = eigen.map_err(|_| anyhow!("the eigenvalues did not converge"))?;
    Ok((eigen.S().column_vector().to_owned(), eigen.U().to_owned()))
}

pub fn add_to_diagonal(matrix: &mut Mat<f64>, amount: f64) {
    for entry in matrix.diagonal_mut().column_vector_mut().iter_mut() {
        *entry += amount;
    }
}

/// A column for each of the `points`.
pub fn as_columns(points: &Points) -> Mat<f64> {
    let numbers = points.all_numbers();
    MatRef::from_column_major_slice(&numbers, points.inputs(), points.count()).to_owned()
}

/// The cost of a task that takes this many operations of matrix arithmetic and holds this many numbers.
pub fn cost(operations: f64, numbers: f64) -> Cost {
    Cost {
        seconds: START_SECONDS + operations / OPERATIONS_IN_SECOND,
        bytes: Cost::SMALL.bytes.saturating_add((8.0 * numbers) as u64),
    }
}

/// The root in [0, `high`], to the last bit. Positive numbers sort as their bits do, so 63 halvings reach any scale.
pub fn increasing_root(function: impl Fn(f64) -> f64, high: f64) -> f64 {
    let (mut low, mut high) = (0, high.to_bits());
    while high - low > 1 {
        let middle = u64::midpoint(low, high);
        if function(f64::from_bits(middle)) < 0.0 {
            low = middle
        } else {
            high = middle
        }
    }
    f64::from_bits(high)
}
