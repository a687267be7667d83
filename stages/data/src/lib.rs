//! Data, and what every model of it shares: activations, starting weights and random numbers.
//!
//! The stages `dataset` and `mnist` write a [`Dataset`]. A model reads it, and writes a [`Fit`].

mod activation;
mod classes;
mod columns;
mod dataset;
mod density;
mod file;
mod fit;
mod images;
mod init;
mod make;
mod mnist;
mod points;
mod prior;
mod quadrature;
mod random;
pub mod sphere;
#[cfg(test)]
mod tests;
mod units;
mod zeta;

pub use activation::{Activation, LEAK};
pub use classes::Classes;
pub use columns::numbered;
pub use dataset::{Dataset, Grid, Role, Samples};
pub use fit::{Fit, predictions};
pub use init::{Distribution, Init, Kinks, OutputInit};
pub use make::DatasetStage;
pub use mnist::Mnist;
pub use points::{Coordinates, Points};
pub use prior::{Prior, assumed_init, ensure_same_init};
pub use quadrature::legendre;
pub use random::{Random, Stream};
pub use units::Units;
pub use zeta::Zeta;
