//! The functions and operators of a formula.

use anyhow::{Result, anyhow};
use evalexpr::Operator;
use respline_stage::hint;

#[derive(Clone, Copy)]
pub enum Function {
    OfOne(fn(f64) -> f64),
    OfTwo(fn(f64, f64) -> f64),
    /// `if(condition, then, otherwise)`.
    Choice,
}

use Function::{Choice, OfOne, OfTwo};

pub const NEGATIVE: Function = OfOne(|x| -x);
pub const POWER: Function = OfTwo(libm::pow);

const NAMED: &[(&str, Function)] = &[
    ("abs", OfOne(f64::abs)),
    ("acos", OfOne(libm::acos)),
    ("asin", OfOne(libm::asin)),
    ("atan", OfOne(libm::atan)),
    ("atan2", OfTwo(libm::atan2)),
    ("cbrt", OfOne(libm::cbrt)),
    ("ceil", OfOne(f64::ceil)),
    ("cos", OfOne(libm::cos)),
    ("cosh", OfOne(libm::cosh)),
    ("erf", OfOne(libm::erf)),
    ("exp", OfOne(libm::exp)),
    ("expm1", OfOne(libm::expm1)),
    ("floor", OfOne(f64::floor)),
    ("hypot", OfTwo(libm::hypot)),
    ("if", Choice),
    ("ln", OfOne(libm::log)),
    ("log", OfOne(libm::log)),
    ("log10", OfOne(libm::log10)),
    ("log1p", OfOne(libm::log1p)),
    ("log2", OfOne(libm::log2)),
    ("max", OfTwo(f64::max)),
    ("min", OfTwo(f64::min)),
    ("pow", POWER),
    ("round", OfOne(f64::round_ties_even)),
    ("sign", OfOne(|x| if x == 0.0 { 0.0 } else { x.signum() })),
    ("sin", OfOne(libm::sin)),
    ("sinh", OfOne(libm::sinh)),
    ("sqrt", OfOne(f64::sqrt)),
    ("tan", OfOne(libm::tan)),
    ("tanh", OfOne(libm::tanh)),
];

impl Function {
    pub fn named(name: &str) -> Result<Self> {
        let found = NAMED
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name));
        found.map(|(_, function)| *function).ok_or_else(|| {
            let names: Vec<_> = NAMED.iter().map(|(known, _)| *known).collect();
            anyhow!("there is no function `{name}`; {}", hint(name, &names))
        })
    }

    /// A comparison gives 1 or 0, and any number but 0 is true.
    pub fn of_operator(operator: &Operator) -> Option<Self> {
        Some(match operator {
            Operator::Add => OfTwo(|a, b| a + b),
            Operator::Sub => OfTwo(|a, b| a - b),
            Operator::Mul => OfTwo(|a, b| a * b),
            Operator::Div => OfTwo(|a, b| a / b),
            Operator::Mod => OfTwo(remainder),
            Operator::Neg => NEGATIVE,
            Operator::Eq => OfTwo(|a, b| (a == b).into()),
            Operator::Neq => OfTwo(|a, b| (a != b).into()),
            Operator::Gt => OfTwo(|a, b| (a > b).into()),
            Operator::Lt => OfTwo(|a, b| (a < b).into()),
            Operator::Geq => OfTwo(|a, b| (a >= b).into()),
            Operator::Leq => OfTwo(|a, b| (a <= b).into()),
            Operator::And => OfTwo(|a, b| (a != 0.0 && b != 0.0).into()),
            Operator::Or => OfTwo(|a, b| (a != 0.0 || b != 0.0).into()),
            Operator::Not => OfOne(|x| (x == 0.0).into()),
            _ => return None,
        })
    }

    pub fn arity(self) -> usize {
        match self {
            OfOne(_) => 1,
            OfTwo(_) => 2,
            Choice => 3,
        }
    }

    /// The result is NaN if an argument that it needs is. `max` and `^` alone would hide that.
    pub fn apply(self, argument: impl Fn(usize) -> f64) -> f64 {
        let first = argument(0);
        match self {
            _ if first.is_nan() => first,
            OfOne(function) => function(first),
            OfTwo(function) => match argument(1) {
                second if second.is_nan() => second,
                second => function(first, second),
            },
            Choice => argument(if first != 0.0 { 1 } else { 2 }),
        }
    }
}

/// With the sign of `b`, as in Python and R.
fn remainder(a: f64, b: f64) -> f64 {
    let rest = a % b;
    if rest != 0.0 && (rest < 0.0) != (b < 0.0) {
        rest + b
    } else {
        rest
    }
}
