//! Decides which columns of text are numbers in some country's writing, or booleans.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::decimal::Evidence;
use super::typing::Built;
use super::{Decimal, Reader};
use crate::table::column::{Stray, Values};
use crate::table::number::{Number, is_name_like, marks_missing, parse_flag};
use crate::table::{Cell, Column};

/// The file that the columns came from.
pub trait File {
    fn separator(&self) -> u8;
    fn reader(&self) -> Reader<'_>;
    fn line_of(&self, row: usize) -> usize;
}

pub struct Candidate<'a> {
    pub name: &'a str,
    pub built: Built,
    pub stays_text: bool,
}

/// A row whose cell keeps its column from being numbers, and why, if there is more to say.
struct Obstacle(usize, Option<String>);

pub fn proves_comma(built: &Built) -> bool {
    matches!(built, Built::Column(column) if evidence(column).mark() == Some(Decimal::Comma))
}

/// Each candidate with its final type.
pub fn settle(
    candidates: Vec<Candidate>,
    file: &dyn File,
    warnings: &mut Vec<String>,
) -> Result<Vec<Column>> {
    let own_evidence = |candidate: &Candidate| match &candidate.built {
        Built::Column(column) if !candidate.stays_text => evidence(column),
        Built::Pointed { .. } => Evidence {
            needs_point: Some(0),
            ..Evidence::default()
        },
        _ => Evidence::default(),
    };
    let evidences: Vec<_> = candidates.iter().map(own_evidence).collect();
    let proven = |mark| {
        evidences
            .iter()
            .any(|evidence| evidence.mark() == Some(mark))
    };
    let judge = Judge {
        file,
        has_points: proven(Decimal::Point),
        has_commas: proven(Decimal::Comma),
        must_be_numbers: !file.reader().only_numbers.is_empty(),
    };
    let mut columns = Vec::new();
    for (candidate, evidence) in candidates.into_iter().zip(&evidences) {
        let (Built::Column(column) | Built::Pointed { column, .. }) = candidate.built else {
            unreachable!("it has been read again as text")
        };
        if candidate.stays_text || column.is_numeric() {
            columns.push(column);
        } else {
            columns.push(judge.retype(candidate.name, column, *evidence, warnings)?);
        }
    }
    Ok(columns)
}

fn evidence(column: &Column) -> Evidence {
    if column.is_numeric() {
        return Evidence::default();
    }
    Evidence::of(present(column))
}

/// The cells that do not mark a missing value, with their rows.
fn present(column: &Column) -> impl Iterator<Item = (usize, &str)> {
    let cells = (0..column.len()).filter_map(|row| Some((row, column.text(row)?)));
    cells.filter(|(_, cell)| !marks_missing(cell))
}

struct Judge<'a> {
    file: &'a dyn File,
    /// Whether some column can only have decimal points, and whether one can only have commas.
    has_points: bool,
    has_commas: bool,
    must_be_numbers: bool,
}

impl Judge<'_> {
    fn retype(
        &self,
        name: &str,
        mut column: Column,
        evidence: Evidence,
        warnings: &mut Vec<String>,
    ) -> Result<Column> {
        if !self.must_be_numbers && present(&column).next().is_none() {
            return Ok(column);
        }
        if !self.must_be_numbers && present(&column).all(|(_, cell)| parse_flag(cell).is_some()) {
            let flags = (0..column.len()).map(|row| parse_flag(column.text(row)?));
            return Ok(Column::new(Values::Flags(flags.collect())));
        }
        let mark = self.mark(&column, evidence);
        let Obstacle(row, reason) = match mark.and_then(|mark| self.numbers(&column, mark)) {
            Ok(Some(numbers)) => {
                if let Some(row) = evidence.needs_comma.filter(|_| self.may_hold_lists()) {
                    let (line, cell) = (self.file.line_of(row), column.cell(row));
                    let taken = "is taken for a number with a decimal comma";
                    warnings.push(format!("row {line}: `{cell}` in `{name}` {taken}"));
                }
                return Ok(numbers);
            }
            Ok(None) => return Ok(column),
            Err(obstacle) => obstacle,
        };
        let line = self.file.line_of(row);
        let text = column.text(row).unwrap_or("").to_owned();
        match reason {
            Some(reason) if self.must_be_numbers => bail!("row {line}: {reason}"),
            None if self.must_be_numbers && text.is_empty() => {
                bail!("row {line}: `{name}` is empty")
            }
            None if self.must_be_numbers => {
                bail!("row {line}: `{name}` is `{text}`, which is not a finite number")
            }
            _ => {}
        }
        let place = format!("row {line}");
        column.note.stray = Some(Arc::new(Stray {
            text,
            place,
            reason,
        }));
        Ok(column)
    }

    /// Unless semicolons separate the cells, `64,64` is as likely a list as a number.
    fn may_hold_lists(&self) -> bool {
        let is_told = self.must_be_numbers || self.file.reader().decimal.is_some();
        self.file.separator() != b';' && !is_told
    }

    fn mark(&self, column: &Column, evidence: Evidence) -> Result<Decimal, Obstacle> {
        if let Some(given) = self.file.reader().decimal {
            return Ok(given);
        }
        if let Some(row) = evidence.no_number {
            let is_label = |(_, cell): &(usize, &str)| Number::parse(cell).is_none();
            let first = present(column).find(is_label).map_or(row, |(row, _)| row);
            return Err(Obstacle(
                if self.must_be_numbers { row } else { first },
                None,
            ));
        }
        let unsure = |row: usize| {
            let reason = format!(
                "`{}` may have a decimal mark or a thousands separator; set `decimal` to `point` \
                 or `comma` in the `read` or `dataset` stage that takes this file",
                column.cell(row)
            );
            Err(Obstacle(row, Some(reason)))
        };
        match (
            evidence.needs_point,
            evidence.needs_comma,
            evidence.doubtful,
        ) {
            (Some(point), Some(comma), _) => {
                let reason = format!(
                    "`{}` has a decimal point, and `{}` in row {} a decimal comma",
                    column.cell(point),
                    column.cell(comma),
                    self.file.line_of(comma)
                );
                Err(Obstacle(point, Some(reason)))
            }
            (None, Some(row), _) if self.may_hold_lists() && self.has_points => unsure(row),
            (None, Some(_), _) => Ok(Decimal::Comma),
            (None, None, Some(row)) => {
                let has_comma = present(column).any(|(_, cell)| cell.contains(','));
                match (self.has_points, self.has_commas) {
                    _ if has_comma && self.may_hold_lists() => unsure(row),
                    (true, false) => Ok(Decimal::Point),
                    (false, true) if self.may_hold_lists() => unsure(row),
                    (false, true) => Ok(Decimal::Comma),
                    // Semicolons are the sign of a language that may group thousands by points.
                    _ if has_comma || self.file.separator() == b';' => unsure(row),
                    _ => Ok(Decimal::Point),
                }
            }
            _ => Ok(Decimal::Point),
        }
    }

    /// `None` if the cells are better kept as they are written, as `007` is.
    fn numbers(&self, column: &Column, mark: Decimal) -> Result<Option<Column>, Obstacle> {
        let mut cells = Vec::new();
        for row in 0..column.len() {
            let text = column.text(row).unwrap_or("");
            if marks_missing(text) && !self.must_be_numbers {
                cells.push(Cell::Null);
                continue;
            }
            let plain = mark.normalise(text).ok_or(Obstacle(row, None))?;
            let number = Number::parse(&plain).ok_or(Obstacle(row, None))?;
            if self.must_be_numbers && !number.real().is_finite() {
                return Err(Obstacle(row, None));
            }
            if self.must_be_numbers {
                cells.push(number.real().into());
                continue;
            }
            let is_list = self.may_hold_lists() && mark == Decimal::Point && text.contains(' ');
            if is_name_like(&plain) || is_list {
                return Ok(None);
            }
            cells.push(number.cell());
        }
        Ok(Some(Column::of(&cells)).filter(Column::is_numeric))
    }
}
