//! Random matrices. They are filled by column, so the first columns do not depend on how many there are.

use faer::Mat;
use respline_data::{Random, Stream};
use respline_stage::Seed;

pub fn gaussian(seed: Seed, stream: Stream, shape: [usize; 2], deviation: f64) -> Mat<f64> {
    let mut random = Random::of(seed, stream);
    let mut matrix = Mat::zeros(shape[0], shape[1]);
    for j in 0..matrix.ncols() {
        let column = matrix.col_as_slice_mut(j);
        column.fill_with(|| deviation * random.normal());
    }
    matrix
}

/// Each column is uniform on a sphere.
pub fn on_sphere(seed: Seed, stream: Stream, shape: [usize; 2], radius: f64) -> Mat<f64> {
    let mut random = Random::of(seed, stream);
    let mut matrix = Mat::zeros(shape[0], shape[1]);
    for j in 0..matrix.ncols() {
        let column = matrix.col_as_slice_mut(j);
        column.copy_from_slice(&random.on_sphere(shape[0], radius));
    }
    matrix
}
