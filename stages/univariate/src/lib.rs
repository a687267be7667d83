//! What the stages that fit data share: the tables they hand to each other, the initialisation,
//! and for one input the curve that theory predicts from it.

mod activation;
mod classes;
mod data;
mod examples;
mod fit;
mod images;
mod init;
mod points;
mod prior;
mod quadrature;
mod random;
mod scatter;
#[cfg(test)]
mod tests;
mod tridiagonal;
mod variational;

pub use activation::{Activation, LEAK};
pub use classes::Classes;
pub use data::{Data, Samples, roles};
pub use examples::{Examples, Grid, Role, numbered};
pub use fit::Fit;
pub use images::Images;
pub use init::{Distribution, Init, OutputInit};
pub use points::{Coordinates, Points};
pub use prior::{Density, Prior};
pub use quadrature::legendre;
pub use random::Source;
pub use scatter::{Field, Scatter};
pub use tridiagonal::Tridiagonal;
pub use variational::Variational;
