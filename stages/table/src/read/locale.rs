//! Decides which columns of text are numbers in some country's writing, or booleans.

use std::sync::Arc;

use respline_stage::Cell;

use super::Decimal;
use super::decimal::Evidence;
use super::layout::WHERE;
use super::typing::Built;
use crate::Column;
use crate::columns::column::Values;
use crate::columns::note::Stray;
use crate::number::{Number, is_name_like, marks_missing, parse_flag};

/// A column with no number among this many first cells is plainly text.
const LOOKED_AT: usize = 20;

/// How the file that the columns came from writes numbers.
pub struct Conventions<'a> {
    pub separator: u8,
    /// What the user has said.
    pub decimal: Option<Decimal>,
    pub line_of: &'a dyn Fn(usize) -> usize,
}

/// What the user has said of a column.
#[derive(Clone, Copy, PartialEq)]
pub enum Meant {
    Text,
    Numbers,
    Unsaid,
}

/// A row whose cell keeps its column from being numbers, and why, if there is more to say.
struct Obstacle(usize, Option<String>);

pub fn proves_comma(built: &Built) -> bool {
    let is_proof = |it: Evidence| it.mark() == Some(Decimal::Comma) && it.is_no_list;
    matches!(built, Built::Column(column) if is_proof(evidence(column)))
}

/// Each column with its final type.
pub fn settle(columns: Vec<(Built, Meant)>, file: &Conventions) -> Vec<Column> {
    let own_evidence = |(built, meant): &(Built, Meant)| match built {
        Built::Column(column) if *meant != Meant::Text => {
            let mut own = evidence(column);
            // Semicolons are the sign of a language with decimal commas.
            own.is_no_list |= *meant == Meant::Numbers || file.separator == b';';
            own
        }
        Built::Pointed { .. } => Evidence {
            needs_point: Some(0),
            ..Evidence::default()
        },
        _ => Evidence::default(),
    };
    let evidences: Vec<_> = columns.iter().map(own_evidence).collect();
    let proving = |mark| evidences.iter().filter(move |it| it.mark() == Some(mark));
    let retyper = Retyper {
        file,
        has_points: proving(Decimal::Point).next().is_some(),
        has_commas: proving(Decimal::Comma).any(|evidence| evidence.is_no_list),
    };
    let settled = |((built, meant), &evidence): ((Built, Meant), &Evidence)| {
        let (Built::Column(column) | Built::Pointed { column, .. }) = built else {
            unreachable!("it has been read again as text")
        };
        if meant == Meant::Text || column.is_numeric() {
            return column;
        }
        retyper.retype(column, meant, evidence)
    };
    columns.into_iter().zip(&evidences).map(settled).collect()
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

struct Retyper<'a> {
    file: &'a Conventions<'a>,
    /// Whether some column can only have decimal points, and whether one can only have commas.
    has_points: bool,
    has_commas: bool,
}

impl Retyper<'_> {
    fn retype(&self, mut column: Column, meant: Meant, evidence: Evidence) -> Column {
        if present(&column).next().is_none() {
            return column;
        }
        if present(&column).all(|(_, cell)| parse_flag(cell).is_some()) {
            let flags = (0..column.len()).map(|row| parse_flag(column.text(row)?));
            return Column::new(Values::Flags(flags.collect()));
        }
        let mark = self.mark(&column, meant, evidence);
        let Obstacle(row, reason) = match mark.and_then(|it| self.numbers(&column, meant, it)) {
            Ok(numbers) => return numbers.unwrap_or(column),
            Err(obstacle) => obstacle,
        };
        let is_number = |(_, cell): (usize, &str)| Number::parse(cell).is_some();
        let is_among_numbers = present(&column).take(LOOKED_AT).any(is_number);
        column.note.stray = Some(Arc::new(Stray {
            text: column.text(row).unwrap_or("").to_owned(),
            line: (self.file.line_of)(row),
            origin: None,
            reason,
            is_among_numbers,
        }));
        column
    }

    fn mark(&self, column: &Column, meant: Meant, evidence: Evidence) -> Result<Decimal, Obstacle> {
        if let Some(given) = self.file.decimal {
            return Ok(given);
        }
        if let Some(row) = evidence.no_number {
            return Err(Obstacle(row, None));
        }
        let unsure = |row: usize, doubt: &str| {
            let cell = column.cell(row);
            let reason =
                format!("`{cell}` may {doubt}; set `decimal` to `point` or `comma` {WHERE}");
            Err(Obstacle(row, Some(reason)))
        };
        let (list, mark) = (
            "be a list or a number",
            "have a decimal mark or a thousands separator",
        );
        let first_comma = present(column).find(|(_, cell)| cell.contains(','));
        let may_be_list = first_comma.is_some() && !evidence.is_no_list;
        let is_told = meant == Meant::Numbers || self.file.separator == b';';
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
                    (self.file.line_of)(comma)
                );
                Err(Obstacle(point, Some(reason)))
            }
            (Some(row), None, _) if may_be_list && !evidence.has_odd_item => unsure(row, list),
            (None, Some(row), _) if !is_told && (self.has_points || !self.has_commas) => {
                unsure(row, list)
            }
            (None, Some(_), _) => Ok(Decimal::Comma),
            (None, None, Some(row)) => match (self.has_points, self.has_commas) {
                (false, true) => Ok(Decimal::Comma),
                _ if first_comma.is_some() && !is_told => unsure(row, mark),
                (true, false) => Ok(Decimal::Point),
                // Semicolons are the sign of a language that may group thousands by points.
                _ if first_comma.is_some() || self.file.separator == b';' => unsure(row, mark),
                _ => Ok(Decimal::Point),
            },
            _ => Ok(Decimal::Point),
        }
    }

    /// `None` if the cells are better kept as they are written, as `007` is.
    fn numbers(
        &self,
        column: &Column,
        meant: Meant,
        mark: Decimal,
    ) -> Result<Option<Column>, Obstacle> {
        let may_be_spaced_list =
            mark == Decimal::Point && self.file.separator != b';' && self.file.decimal.is_none();
        let mut cells = Vec::new();
        for row in 0..column.len() {
            let text = column.text(row).unwrap_or("");
            if marks_missing(text) {
                cells.push(Cell::Null);
                continue;
            }
            let plain = mark.normalise(text).ok_or(Obstacle(row, None))?;
            let number = Number::parse(&plain).ok_or(Obstacle(row, None))?;
            let is_name = is_name_like(&plain) || (may_be_spaced_list && text.contains(' '));
            if is_name && meant != Meant::Numbers {
                return Ok(None);
            }
            cells.push(number.cell());
        }
        Ok(Some(Column::of(&cells)).filter(Column::is_numeric))
    }
}
