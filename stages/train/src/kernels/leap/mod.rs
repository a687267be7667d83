//! Many steps of gradient descent on the squared error at once, with or without momentum.
//!
//! While the Jacobian J stays as it is, k steps at the rate η on M points move the weights by
//!
//! ```text
//! Δθ = −Jᵀ S r,    S = (I − (I − hK)ᵏ) K⁻¹,    K = JJᵀ,    h = 2η/M,    r = f − y.
//! ```
//!
//! J does change, slowly in a wide network, and that limits a leap's length. Where no leap is worth
//! it, plain steps are taken. [`smooth`] and [`kinked`] differ in how they allow for the change.
//!
//! A *mode* is an eigenvector of K. With the eigenvalue λ, each step multiplies its part of r by
//! 1 − hλ. A *pull* is a vector v, such as S r, that moves the weights by −Jᵀv.

mod eigen;
mod gains;
pub mod kinked;
mod momentum;
mod motion;
mod passes;
pub mod smooth;
mod vectors;
mod weights;
