//! The two precisions, and pulp's instructions for each.

use std::hint::black_box;
use std::ops::{AddAssign, Div, IndexMut, MulAssign};

use borsh::{BorshDeserialize, BorshSerialize};
use pulp::Simd;
use pulp::bytemuck::Pod;

use super::array;

/// Numbers that can be shared among threads, and kept in a checkpoint.
pub trait Plain: Pod + Default + Send + Sync + BorshSerialize + BorshDeserialize {}

impl<T: Pod + Default + Send + Sync + BorshSerialize + BorshDeserialize> Plain for T {}

/// f64 or f32.
pub trait Real: Instructions + PartialOrd + AddAssign + MulAssign + Div<Output = Self> {
    /// 64 bytes of them.
    type Array: Plain + AsRef<[Self]> + AsMut<[Self]> + IndexMut<usize, Output = Self>;

    const LANES: usize = size_of::<Self::Array>() / size_of::<Self>();
    /// A decaying value is set to zero below this. It would otherwise end as a subnormal number,
    /// which many CPUs compute a hundred times slower.
    const NEGLIGIBLE: f64;

    fn near(value: f64) -> Self;
    fn widened(self) -> f64;
    /// In an order in which ASI's twins, which are neighbours, cancel exactly at the start.
    fn sum(lanes: &Self::Array) -> Self;

    /// The sum by halves.
    #[inline(always)]
    fn fold(lanes: &Self::Array) -> Self {
        Self::sum(lanes)
    }
}

impl Real for f64 {
    type Array = [f64; 8];

    const NEGLIGIBLE: f64 = 1e-150;

    #[inline(always)]
    fn near(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn widened(self) -> f64 {
        self
    }

    #[inline(always)]
    fn sum(&[a, b, c, d, e, f, g, h]: &[f64; 8]) -> f64 {
        ((a + b) + (c + d)) + ((e + f) + (g + h))
    }

    #[inline(always)]
    fn fold(lanes: &[f64; 8]) -> f64 {
        let [a, b, c, d] = array!(i in 4 => lanes[i] + lanes[i + 4]);
        (a + c) + (b + d)
    }
}

impl Real for f32 {
    type Array = [f32; 16];

    const NEGLIGIBLE: f64 = 1e-30;

    #[inline(always)]
    fn near(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn widened(self) -> f64 {
        self.into()
    }

    #[inline(always)]
    fn sum(lanes: &[f32; 16]) -> f32 {
        let eight = array!(i in 8 => lanes[i] + lanes[i + 8]);
        let [a, b, c, d] = array!(i in 4 => eight[i] + eight[i + 4]);
        // Otherwise the compiler sums several of these side by side, by slow gathers.
        black_box((a + c) + (b + d))
    }
}

/// Gives one name to each pair of pulp's instructions for f64 and f32.
macro_rules! instructions {
    ($($name:ident($($operand:ident),*) = $double:ident, $single:ident;)*) => {
        pub trait Instructions: Plain {
            type Register<S: Simd>: Pod;

            fn splat<S: Simd>(simd: S, value: Self) -> Self::Register<S>;
            fn largest<S: Simd>(simd: S, of: Self::Register<S>) -> Self;
            /// `c` where `a > b`, and `d` elsewhere.
            fn above<S: Simd>(simd: S, operands: [Self::Register<S>; 4]) -> Self::Register<S>;
            $(fn $name<S: Simd>(simd: S, $($operand: Self::Register<S>),*) -> Self::Register<S>;)*
        }

        instructions!(f64, f64s, splat_f64s, reduce_max_f64s, greater_than_f64s, select_f64s,
            $($name($($operand),*) $double)*);
        instructions!(f32, f32s, splat_f32s, reduce_max_f32s, greater_than_f32s, select_f32s,
            $($name($($operand),*) $single)*);
    };
    ($type:ty, $register:ident, $splat:ident, $largest:ident, $greater:ident, $select:ident,
        $($name:ident($($operand:ident),*) $instruction:ident)*) => {
        impl Instructions for $type {
            type Register<S: Simd> = S::$register;

            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$register {
                simd.$splat(value)
            }

            #[inline(always)]
            fn largest<S: Simd>(simd: S, of: S::$register) -> Self {
                simd.$largest(of)
            }

            #[inline(always)]
            fn above<S: Simd>(simd: S, [a, b, c, d]: [S::$register; 4]) -> S::$register {
                simd.$select(simd.$greater(a, b), c, d)
            }

            $(#[inline(always)]
            fn $name<S: Simd>(simd: S, $($operand: S::$register),*) -> S::$register {
                simd.$instruction($($operand),*)
            })*
        }
    };
}

instructions! {
    plus(a, b) = add_f64s, add_f32s;
    minus(a, b) = sub_f64s, sub_f32s;
    times(a, b) = mul_f64s, mul_f32s;
    over(a, b) = div_f64s, div_f32s;
    larger(a, b) = max_f64s, max_f32s;
    // For signs. pulp's own `abs`, `neg` and `not` may not be inlined, and a call spills every register.
    and(a, b) = and_f64s, and_f32s;
    xor(a, b) = xor_f64s, xor_f32s;
    root(a) = sqrt_f64s, sqrt_f32s;
    fused(a, b, c) = mul_add_f64s, mul_add_f32s;
}
