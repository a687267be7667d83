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

/// The array of each `$value`, in which `$i` is its index. `std::array::from_fn` may be left as a call,
/// and whatever its closure borrows is then kept in memory and not in registers.
macro_rules! array {
    ($i:ident in $length:expr => $value:expr) => {{
        let $i = 0;
        let mut array = [$value; $length];
        let mut $i = 1;
        while $i < $length {
            array[$i] = $value;
            $i += 1;
        }
        array
    }};
}
pub(crate) use array;
