//! Vectors of f64 or f32, whose results are the same bits on every CPU.
//!
//! Data is laid out in [`Lanes`] of 64 bytes. A CPU with narrower registers visits
//! them in several *parts*, so each lane sees the same operations in the same order.
//! Everything here is `inline(always)`, because code gets an instruction set's
//! features only when it is inlined into pulp's dispatch. For that reason the
//! kernels use loops and not closures.

mod activation;
mod lanes;
mod math;
mod real;
mod update;
mod vector;

pub use self::lanes::{LANES, Lanes, blocks_of, unit_in};
pub use self::real::Real;
pub use self::update::Descend;
pub use self::vector::{Vector, parts, with_fma};
