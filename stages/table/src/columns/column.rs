//! One typed column.

use anyhow::{Result, bail};
use polars_arrow::array::{
    Array, BooleanArray, Float64Array, Int64Array, MutablePlString, StaticArray, Utf8ViewArray,
};
use polars_core::prelude::{DataType, Series};
use respline_stage::Cell;

use super::equality::composed;
use super::note::Note;
use crate::number::{Number, cell_written_as, stands_for_no_number};

/// Values of one type, any of which may be missing. A clone shares them.
#[derive(Clone, Debug)]
pub struct Column {
    pub(crate) values: Values,
    pub(crate) note: Note,
}

#[derive(Clone, Debug)]
pub(crate) enum Values {
    Flags(BooleanArray),
    Whole(Int64Array),
    Real(Float64Array),
    Text(Utf8ViewArray),
}

impl Column {
    pub(crate) fn new(values: Values) -> Self {
        let note = Note::default();
        Self { values, note }
    }

    /// The narrowest type that holds every cell exactly.
    pub fn of(cells: &[Cell]) -> Self {
        let present = || cells.iter().filter(|cell| !cell.is_null());
        let wholes = || Values::Whole(cells.iter().map(Cell::whole).collect());
        if present().next().is_some() && present().all(|cell| matches!(cell, Cell::Int(_))) {
            return Self::new(wholes());
        }
        if present().all(fits_a_float) {
            return Self::new(Values::Real(cells.iter().map(Cell::number).collect()));
        }
        if present().all(|cell| cell.whole().is_some()) {
            return Self::new(wholes());
        }
        if present().all(|cell| cell.flag().is_some()) {
            return Self::new(Values::Flags(cells.iter().map(Cell::flag).collect()));
        }
        let mut texts = MutablePlString::with_capacity(cells.len());
        for cell in cells {
            match cell {
                Cell::Text(text) => texts.push_value(text),
                cell if cell.is_missing() => texts.push_null(),
                cell => texts.push_value(cell.to_string()),
            }
        }
        let mut column = Self::new(Values::Text(texts.freeze()));
        column.note.is_mixed = present().any(|cell| cell.text().is_none());
        column
    }

    /// `cell`, `count` times.
    pub fn repeating(cell: &Cell, count: usize) -> Self {
        let one = Self::of(std::slice::from_ref(cell));
        if count == 1 {
            return one;
        }
        one.with_series(&one.series("").new_from_index(0, count))
    }

    pub fn len(&self) -> usize {
        self.array().len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether no row has a value. Such a column goes with any type.
    pub fn is_blank(&self) -> bool {
        self.array().null_count() == self.len()
    }

    pub fn is_numeric(&self) -> bool {
        matches!(self.values, Values::Whole(_) | Values::Real(_))
    }

    /// Whether it has both numbers and text, and not merely text that spells numbers.
    pub fn is_mixed(&self) -> bool {
        self.note.is_mixed
    }

    /// Whether its values name things, exactly as they are written, and measure nothing. An axis is
    /// one. An empty cell then means that the column does not apply.
    pub fn is_label(&self) -> bool {
        self.note.is_label
    }

    pub fn into_label(mut self) -> Self {
        self.note.is_label = true;
        self
    }

    pub fn is_text(&self) -> bool {
        matches!(self.values, Values::Text(_))
    }

    pub fn is_whole(&self) -> bool {
        matches!(self.values, Values::Whole(_))
    }

    pub fn is_boolean(&self) -> bool {
        matches!(self.values, Values::Flags(_))
    }

    pub fn cell(&self, row: usize) -> Cell {
        match &self.values {
            Values::Flags(flags) => flags.get(row).into(),
            Values::Whole(wholes) => wholes.get(row).into(),
            Values::Real(reals) => reals.get(row).into(),
            Values::Text(texts) if self.note.is_mixed => texts.get(row).map(cell_written_as).into(),
            Values::Text(texts) => texts.get(row).into(),
        }
    }

    /// The cell as it is compared: NaN is the same as an empty cell, and `é` has one form.
    pub fn key(&self, row: usize) -> Cell {
        match self.cell(row) {
            cell if cell.is_missing() => Cell::Null,
            Cell::Text(text) if !text.is_ascii() => Cell::Text(composed(&text).into()),
            cell => cell,
        }
    }

    pub fn cells(&self) -> Vec<Cell> {
        (0..self.len()).map(|row| self.cell(row)).collect()
    }

    pub fn text(&self, row: usize) -> Option<&str> {
        match &self.values {
            Values::Text(texts) => texts.get(row),
            _ => None,
        }
    }

    /// The number in `row`, or that its text spells.
    #[inline]
    pub fn number(&self, row: usize) -> Option<Number> {
        match &self.values {
            Values::Flags(_) => None,
            Values::Whole(wholes) => Some(Number::Whole(wholes.get(row)?.into())),
            Values::Real(reals) => reals
                .get(row)
                .filter(|real| !real.is_nan())
                .map(Number::Real),
            Values::Text(texts) => Number::parse(texts.get(row)?),
        }
    }

    /// The numbers in `rows`, without those that are missing.
    pub fn reals(&self, rows: impl Iterator<Item = usize>) -> Vec<f64> {
        match &self.values {
            // A loop this short lets the processor wait for many scattered rows at once.
            Values::Real(reals) if reals.null_count() == 0 => {
                let mut picked: Vec<_> = rows.map(|row| reals.values()[row]).collect();
                picked.retain(|real| !real.is_nan());
                picked
            }
            _ => rows
                .filter_map(|row| Some(self.number(row)?.real()))
                .collect(),
        }
    }

    /// Whether `row` is empty or NaN.
    pub fn is_missing(&self, row: usize) -> bool {
        match &self.values {
            Values::Real(reals) => reals.get(row).is_none_or(f64::is_nan),
            _ => self.array().is_null(row),
        }
    }

    /// Fails unless each row has a [`number`](Self::number) or stands for none.
    pub(crate) fn ensure_numbers(&self, name: &str) -> Result<()> {
        if self.is_numeric() {
            return Ok(());
        }
        let is_there = |text: &str| (0..self.len()).any(|row| self.text(row) == Some(text));
        let stray = self.note.stray.as_deref();
        // A cell may then spell a number, as `1.200` does, and yet mean another.
        if let Some((stray, reason)) = stray.and_then(|it| Some((it, it.reason.as_ref()?))) {
            bail!(
                "column `{name}` is not numbers: {}: {reason}",
                stray.place()
            );
        }
        let stray = stray.filter(|it| !stands_for_no_number(&it.text) && is_there(&it.text));
        let is_fine = |row: usize| {
            self.is_missing(row)
                || self.number(row).is_some()
                || self.text(row).is_some_and(stands_for_no_number)
        };
        let (cell, place) = match ((0..self.len()).find(|&row| !is_fine(row)), stray) {
            (None, _) => return Ok(()),
            (_, Some(stray)) => (stray.text.as_str().into(), stray.place()),
            (Some(row), None) => (self.cell(row), format!("row {} of the table", row + 1)),
        };
        bail!("column `{name}` holds `{cell}`, which is not a number, in {place}")
    }

    /// The same with the type that its present values call for, as it is saved.
    pub(crate) fn settled(self) -> Self {
        if self.note.is_mixed || self.is_blank() {
            return Self::of(&self.cells());
        }
        self
    }

    /// The values as polars is to compare them.
    pub(crate) fn key_series(&self, name: &str) -> Series {
        match &self.values {
            Values::Real(reals) if reals.values().iter().any(|real| real.is_nan()) => {
                let present = reals
                    .iter()
                    .map(|real| real.copied().filter(|r| !r.is_nan()));
                Self::new(Values::Real(present.collect())).series(name)
            }
            Values::Text(texts) if !texts.non_null_values_iter().all(str::is_ascii) => {
                let texts = Vec::from_iter(texts.iter().map(|text| text.map(composed)));
                Self::new(Values::Text(Utf8ViewArray::from_slice(texts))).series(name)
            }
            _ => self.series(name),
        }
    }

    pub(crate) fn series(&self, name: &str) -> Series {
        let series = Series::from_arrow(name.into(), self.array().to_boxed());
        series.expect("polars has each of our types")
    }

    /// Other rows of this column, which polars has picked.
    pub(crate) fn with_series(&self, series: &Series) -> Self {
        Self::from_series(series, self.note.clone())
    }

    pub(crate) fn from_series(series: &Series, note: Note) -> Self {
        fn only_chunk<A: Array + Clone>(series: &Series) -> A {
            let chunk = series.chunks()[0].as_any().downcast_ref::<A>();
            chunk.expect("the type was matched").clone()
        }
        let series = series.rechunk();
        let values = match series.dtype() {
            DataType::Boolean => Values::Flags(only_chunk(&series)),
            DataType::Int64 => Values::Whole(only_chunk(&series)),
            DataType::Float64 => Values::Real(only_chunk(&series)),
            _ => Values::Text(only_chunk(&series)),
        };
        Self { values, note }
    }

    pub(crate) fn array(&self) -> &dyn Array {
        match &self.values {
            Values::Flags(array) => array,
            Values::Whole(array) => array,
            Values::Real(array) => array,
            Values::Text(array) => array,
        }
    }
}

pub(crate) fn fits_a_float(cell: &Cell) -> bool {
    match cell {
        Cell::Int(whole) => matches!(
            Number::Whole((*whole).into()).real_if_exact(),
            Number::Real(_)
        ),
        cell => cell.number().is_some(),
    }
}

impl FromIterator<Option<f64>> for Column {
    fn from_iter<I: IntoIterator<Item = Option<f64>>>(values: I) -> Self {
        Self::new(Values::Real(values.into_iter().collect()))
    }
}
