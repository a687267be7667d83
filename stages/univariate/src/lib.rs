//! What the stages for regression in one or two dimensions share: the tables they hand
//! to each other, the initialisation, and the curve that theory predicts from it.

mod activation;
mod data;
mod fit;
mod init;
mod prior;
mod quadrature;
mod random;
mod scatter;
#[cfg(test)]
mod tests;
mod tridiagonal;
mod variational;

pub use activation::{Activation, LEAK};
pub use data::{Data, Samples};
pub use fit::Fit;
pub use init::{Distribution, Init, OutputInit};
pub use prior::{Density, Prior};
pub use quadrature::legendre;
pub use random::Source;
pub use scatter::{Field, Scatter};
pub use tridiagonal::Tridiagonal;
pub use variational::Variational;
