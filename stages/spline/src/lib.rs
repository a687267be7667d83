//! The curves that networks are measured against.

mod cubic;
mod spline;
#[cfg(test)]
mod tests;

pub use spline::Spline;
