//! The one equality of filters, groups, joins and gathers.
//!
//! Numbers are equal by value, and text letter by letter, in either of Unicode's forms. Where a number meets text, it stands
//! for the text that spells it: its own shortest spelling if that is there, or else the only other.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::mem::discriminant;

use icu_normalizer::ComposingNormalizerBorrowed;
use respline_stage::Cell;

use super::Column;
use super::column::{Values, fits_a_float};
use crate::number::{Number, cell_written_as, is_name_like, marks_missing, parse_flag};

/// `text` with each letter and its accents as one character, which is how most systems type them.
pub(crate) fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    ComposingNormalizerBorrowed::new_nfc().normalize(text)
}

/// Whether text that may be a name, such as `007`, counts as spelling a number.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Padded {
    Spells,
    StaysApart,
}

/// For each number or boolean, the texts that spell it.
#[derive(Debug, Default)]
struct Spellings(HashMap<Cell, BTreeSet<String>>);

impl Spellings {
    fn within<'a>(columns: impl IntoIterator<Item = &'a Column>, padded: Padded) -> Self {
        let mut spellings = Self::default();
        let texts = columns
            .into_iter()
            .filter_map(|column| match &column.values {
                Values::Text(texts) => Some(texts.non_null_values_iter()),
                _ => None,
            });
        for text in texts.flatten() {
            if let Some(value) = value_of(text, padded) {
                let known = spellings.0.entry(value).or_default();
                if !known.contains(text) {
                    known.insert(text.to_owned());
                }
            }
        }
        spellings
    }

    /// The text that `cell` stands for, unless that is its own spelling.
    fn other(&self, cell: &Cell) -> Option<&str> {
        let known = self.0.get(cell).filter(|known| known.len() == 1)?;
        let only = known.first()?;
        (*only != cell.to_string()).then_some(only)
    }
}

fn value_of(text: &str, padded: Padded) -> Option<Cell> {
    if padded == Padded::StaysApart && is_name_like(text) {
        return None;
    }
    let number = Number::parse(text).map(Number::cell);
    let value = number.or_else(|| parse_flag(text).map(Cell::Bool));
    value.filter(|value| value.text().is_none())
}

/// Finds what a user's value is called in one column.
#[derive(Debug)]
pub struct Matcher {
    is_text: bool,
    is_mixed: bool,
    spellings: Spellings,
}

impl Matcher {
    pub fn new(column: &Column) -> Self {
        Self {
            is_text: column.is_text(),
            is_mixed: column.note.is_mixed,
            spellings: Spellings::within([column], Padded::Spells),
        }
    }

    /// The [`Column::key`] of the rows that equal `wanted`.
    pub fn key(&self, wanted: &Cell) -> Cell {
        if wanted.is_missing() {
            return Cell::Null;
        }
        if !self.is_text {
            let spelt = wanted
                .text()
                .and_then(|text| value_of(text, Padded::StaysApart));
            return spelt.unwrap_or_else(|| wanted.clone());
        }
        let other = self.spellings.other(wanted);
        let text = other.map_or_else(|| wanted.to_string(), str::to_owned);
        let text = composed(&text).into_owned();
        if self.is_mixed {
            cell_written_as(&text)
        } else {
            text.into()
        }
    }
}

/// Gives `columns` one type, under which equal cells are the same.
pub(crate) fn unify(columns: &mut [Column], padded: Padded) {
    let filled = || columns.iter().filter(|column| !column.is_blank());
    let Some(first) = filled().next().or(columns.first()).cloned() else {
        return;
    };
    let has_first_type = |column: &Column| {
        discriminant(&column.values) == discriminant(&first.values) && !column.note.is_mixed
    };
    if filled().all(has_first_type) {
        for column in columns.iter_mut().filter(|column| !has_first_type(column)) {
            *column = first.blank(column.len());
        }
    } else if filled().all(fits_floats) {
        for column in columns {
            *column = (0..column.len())
                .map(|row| column.cell(row).number())
                .collect();
        }
    } else {
        unify_cell_by_cell(columns, padded);
    }
}

fn fits_floats(column: &Column) -> bool {
    match &column.values {
        Values::Real(_) => true,
        Values::Whole(wholes) => wholes
            .non_null_values_iter()
            .all(|i| fits_a_float(&i.into())),
        _ => false,
    }
}

fn unify_cell_by_cell(columns: &mut [Column], padded: Padded) {
    let spellings = Spellings::within(columns.iter(), padded);
    let mut cells: Vec<Cell> = columns.iter().flat_map(Column::cells).collect();
    // A file whose column holds only `NA` cannot tell that it is one of numbers. The others can.
    let only_marks = cells.iter().filter_map(Cell::text).all(marks_missing);
    for cell in &mut cells {
        if only_marks && cell.text().is_some() {
            *cell = Cell::Null;
        } else if let Some(text) = spellings.other(cell) {
            *cell = text.into();
        }
    }
    let all = Column::of(&cells);
    let series = all.series("");
    let mut start = 0;
    for column in columns {
        *column = all.with_series(&series.slice(start, column.len()));
        start += column.len() as i64;
    }
}
