//! Numbers that keep every digit, and the text that spells them.

use std::cmp::Ordering;

use polars_utils::float16::pf16;
use respline_stage::Cell;

/// Up to this size, a float holds every integer.
const EXACT_IN_A_FLOAT: u128 = 1 << 53;

/// A number that is not NaN. Integers compare exactly, however large.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    Whole(i128),
    Real(f64),
}

impl Number {
    /// The number that `text` spells, with or without leading zeros.
    pub fn parse(text: &str) -> Option<Self> {
        if let Ok(whole) = text.parse() {
            return Some(Self::Whole(whole));
        }
        let real: f64 = text.parse().ok()?;
        let overflowed = real.is_infinite() && text.ends_with(|c: char| c.is_ascii_digit());
        (!real.is_nan() && !overflowed).then_some(Self::Real(real))
    }

    /// Like [`parse`](Self::parse), but not for text that is as likely to be a name.
    pub fn parse_plain(text: &str) -> Option<Self> {
        if is_name_like(text) {
            return None;
        }
        Self::parse(text)
    }

    pub fn of(cell: &Cell) -> Option<Self> {
        match cell {
            Cell::Int(whole) => Some(Self::Whole((*whole).into())),
            Cell::Float(real) if !real.is_nan() => Some(Self::Real(*real)),
            Cell::Text(text) => Self::parse(text),
            _ => None,
        }
    }

    #[inline]
    pub fn real(self) -> f64 {
        // This cast is a slow call, which the compiler would otherwise make for every integer.
        #[cold]
        #[inline(never)]
        fn of_huge(whole: i128) -> f64 {
            whole as f64
        }
        match self {
            Self::Whole(whole) => {
                i64::try_from(whole).map_or_else(|_| of_huge(whole), |i| i as f64)
            }
            Self::Real(real) => real,
        }
    }

    /// What [`real`](Self::real) rounds away.
    pub fn remainder(self) -> f64 {
        match self {
            Self::Whole(whole) if whole.unsigned_abs() > EXACT_IN_A_FLOAT => {
                (whole - whole as f64 as i128) as f64
            }
            _ => 0.0,
        }
    }

    /// A cell that loses no digit. An integer beyond 64 bits becomes text.
    pub fn cell(self) -> Cell {
        match self {
            Self::Whole(whole) => {
                i64::try_from(whole).map_or_else(|_| whole.to_string().into(), Cell::Int)
            }
            Self::Real(real) => Cell::Float(real),
        }
    }

    /// The same as a float, unless it is an integer so large that a float may lose digits.
    pub fn real_if_exact(self) -> Self {
        match self {
            Self::Whole(whole) if whole.unsigned_abs() > EXACT_IN_A_FLOAT => self,
            _ => Self::Real(self.real()),
        }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        // Adding zero turns −0 into 0.
        let rounded = (self.real() + 0.0).total_cmp(&(other.real() + 0.0));
        rounded.then_with(|| self.remainder().total_cmp(&other.remainder()))
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

/// The cell that is displayed as `text`. That is a number only in its shortest spelling.
pub fn cell_written_as(text: &str) -> Cell {
    let number = Number::parse(text).map(Number::cell);
    let value = number.or_else(|| text.parse().ok().map(Cell::Bool));
    let value = value.filter(|value| value.to_string() == text);
    value.unwrap_or_else(|| text.into())
}

/// The shortest decimal that `single` stands for, so that what was 0.1 in 32 bits is 0.1 in 64.
pub fn from_single(single: f32) -> f64 {
    if single.fract() == 0.0 {
        return single.into();
    }
    let decimal = format!("{single:e}").parse();
    decimal.expect("Rust reads every float that it writes")
}

/// The same for 16 bits, which five digits tell apart.
pub fn from_half(half: pf16) -> f64 {
    let exact = f32::from(half);
    let rounded = |decimals: usize| format!("{exact:.decimals$e}").parse::<f32>().ok();
    let mut candidates = (0..5).filter(|_| exact.fract() != 0.0).filter_map(rounded);
    match candidates.find(|&single| pf16::from(single) == half) {
        Some(shortest) => from_single(shortest),
        None => exact.into(),
    }
}

/// Whether `text` is padded like `007`, could be a telephone code like `+49` or a short hash like
/// `1234e56`, or is an integer too long to hold.
#[inline(always)]
pub fn is_name_like(text: &str) -> bool {
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text).as_bytes();
    let is_padded = matches!(digits, [b'0', b'0'..=b'9', ..]);
    let is_hash = text.len() >= 6
        && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'e'))
        && text.contains('e');
    let is_odd = text.starts_with('+') || text.len() > 38;
    is_padded || is_hash || (is_odd && digits.iter().all(u8::is_ascii_digit))
}

/// Whether `text` is how a program writes NaN.
pub fn is_nan(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    unsigned.eq_ignore_ascii_case("nan")
}

/// Whether `text`, in a column of numbers, marks a missing one.
pub fn marks_missing(text: &str) -> bool {
    const MARKS: [&str; 6] = ["", "NA", "N/A", "#N/A", "<NA>", "null"];
    is_nan(text) || MARKS.iter().any(|mark| mark.eq_ignore_ascii_case(text))
}

/// Like [`marks_missing`], where a number is asked for. Elsewhere `none` is a common label.
pub fn stands_for_no_number(text: &str) -> bool {
    marks_missing(text) || text.eq_ignore_ascii_case("none")
}

pub fn parse_flag(text: &str) -> Option<bool> {
    [("true", true), ("false", false)]
        .into_iter()
        .find(|(word, _)| word.eq_ignore_ascii_case(text))
        .map(|(_, flag)| flag)
}
