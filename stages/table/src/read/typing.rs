//! Builds a typed column from cells of text, in one pass where it can.

use polars_arrow::array::{MutableArray, MutablePlString, MutablePrimitiveArray};

use super::Decimal;
use crate::Column;
use crate::columns::column::Values;
use crate::columns::note::Tenths;
use crate::number::{Number, is_name_like, is_nan, marks_missing};

/// It takes the cells for plain numbers until one is not.
pub struct Builder {
    state: State,
    capacity: usize,
    /// Whether a cell was a word for a missing value, such as `NA`.
    has_word: bool,
    has_number: bool,
    /// Whether a cell's point can only be a decimal one. In `1.234` it may group thousands.
    proves_point: bool,
    tenths: Tenths,
}

enum State {
    Whole(MutablePrimitiveArray<i64>),
    Real(MutablePrimitiveArray<f64>),
    Text(MutablePlString),
    /// It is text after all, and the earlier cells must be read again.
    GivenUp,
}

/// What became of a column.
#[derive(Clone)]
pub enum Built {
    Column(Column),
    /// Numbers with points, and whether one of those must be a decimal point.
    Pointed {
        column: Column,
        is_certain: bool,
    },
    NeedsText,
}

impl Builder {
    pub fn new(capacity: usize) -> Self {
        Self {
            state: State::Whole(MutablePrimitiveArray::with_capacity(capacity)),
            capacity,
            has_word: false,
            has_number: false,
            proves_point: false,
            tenths: Tenths::default(),
        }
    }

    pub fn for_text(capacity: usize) -> Self {
        Self {
            state: State::Text(MutablePlString::with_capacity(capacity)),
            ..Self::new(0)
        }
    }

    pub fn push(&mut self, cell: &str) {
        match &mut self.state {
            State::Text(texts) => texts.push((!cell.is_empty()).then_some(cell)),
            State::GivenUp => {}
            State::Whole(wholes) => match cell.parse() {
                Ok(whole) if !is_name_like(cell) => {
                    wholes.push(Some(whole));
                    self.has_number = true;
                }
                _ => self.push_other(cell),
            },
            State::Real(reals) => match plain_real(cell) {
                Some(real) => {
                    reals.push(Some(real));
                    self.tenths.note(cell);
                    self.has_number = true;
                    self.proves_point = self.proves_point || Decimal::Comma.parse(cell).is_none();
                }
                None => self.push_other(cell),
            },
        }
    }

    /// For a cell that does not fit the type so far.
    fn push_other(&mut self, cell: &str) {
        match &mut self.state {
            State::Whole(wholes) if marks_missing(cell) => wholes.push_null(),
            State::Real(reals) if marks_missing(cell) => reals.push_null(),
            State::Whole(wholes) if plain_real(cell).is_some() => {
                self.state = as_reals(wholes, self.capacity);
                return self.push(cell);
            }
            State::Whole(wholes) if wholes.is_empty() => {
                *self = Self::for_text(self.capacity);
                return self.push(cell);
            }
            _ => self.state = State::GivenUp,
        }
        self.has_word |= !cell.is_empty() && !is_nan(cell);
    }

    pub fn finish(self) -> Built {
        match self.state {
            State::GivenUp => Built::NeedsText,
            State::Text(texts) => Built::Column(Column::new(Values::Text(texts.freeze()))),
            // With no number beside it, `NA` may be a name.
            _ if self.has_word && !self.has_number => Built::NeedsText,
            State::Whole(wholes) => Built::Column(Column::new(Values::Whole(wholes.into()))),
            State::Real(reals) => {
                let mut column = Column::new(Values::Real(reals.into()));
                column.note.tenths = self.tenths.shared();
                let is_certain = self.proves_point;
                Built::Pointed { column, is_certain }
            }
        }
    }
}

/// The float that `cell` spells, unless it may be a name, or is an integer that would lose digits.
#[inline(always)]
fn plain_real(cell: &str) -> Option<f64> {
    let real: f64 = cell.parse().ok().filter(|_| !is_name_like(cell))?;
    if real.abs() < 1e15 {
        return Some(real);
    }
    match Number::parse(cell)?.real_if_exact() {
        Number::Real(real) => Some(real),
        Number::Whole(_) => None,
    }
}

fn as_reals(wholes: &MutablePrimitiveArray<i64>, capacity: usize) -> State {
    let mut reals = MutablePrimitiveArray::with_capacity(capacity);
    for whole in wholes.iter() {
        match whole.map(|&whole| Number::Whole(whole.into()).real_if_exact()) {
            Some(Number::Whole(_)) => return State::GivenUp,
            number => reals.push(number.map(Number::real)),
        }
    }
    State::Real(reals)
}
