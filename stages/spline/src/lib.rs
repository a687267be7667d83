//! Interpolants in any dimension, which networks are measured against.

mod affine;
mod cubic;
mod evaluate;
mod limit;
mod polyharmonic;
mod smoothing;
mod stages;
#[cfg(test)]
mod tests;
mod tridiagonal;
mod variational;

pub use stages::{Adjust, Solution, Spline};
