//! The curves that networks are measured against.

mod cubic;
mod spline;

pub use spline::Spline;
