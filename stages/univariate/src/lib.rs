//! What the stages for one-dimensional regression share: the tables they hand
//! to each other, the initialisation, and the curve that theory predicts from it.

mod activation;
mod data;
mod fit;
mod init;
mod quadrature;
mod random;
#[cfg(test)]
mod tests;
mod tridiagonal;
mod variational;

pub use activation::{Activation, LEAK};
pub use data::{Data, Samples};
pub use fit::Fit;
pub use init::{Distribution, Init};
pub use random::Source;
pub use tridiagonal::Tridiagonal;
pub use variational::Variational;
