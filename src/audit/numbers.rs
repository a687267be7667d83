//! The numbers in an output, and how far those of two outputs are apart.

use std::fmt;

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use respline_stage::{Cell, Files, Table};
use safetensors::{Dtype, SafeTensors};
use serde::Serialize;

use crate::store::Hash;

/// A file, split into its numbers and all the rest.
pub struct Numbers {
    /// By column or tensor. An empty cell is NaN.
    pub series: IndexMap<String, Vec<f64>>,
    /// Covers names, lengths, text, and where the numbers are not finite.
    pub rest: Hash,
}

impl Numbers {
    /// `None` for a picture, or any other file whose numbers cannot be read.
    pub fn of(name: &str, bytes: &[u8]) -> Option<Self> {
        let (mut series, mut rest) = (IndexMap::new(), Vec::<String>::new());
        match name.rsplit('.').next()? {
            "svg" | "pdf" | "png" => return None,
            "safetensors" => {
                for (name, tensor) in SafeTensors::deserialize(bytes).ok()?.iter() {
                    let values = match tensor.dtype() {
                        Dtype::F64 => tensor
                            .data()
                            .as_chunks()
                            .0
                            .iter()
                            .map(|bytes| f64::from_le_bytes(*bytes))
                            .collect(),
                        Dtype::F32 => tensor
                            .data()
                            .as_chunks()
                            .0
                            .iter()
                            .map(|bytes| f32::from_le_bytes(*bytes).into())
                            .collect(),
                        _ => return None,
                    };
                    series.insert(name.to_owned(), values);
                }
                series.sort_keys();
            }
            extension @ ("parquet" | "csv") => {
                let table = if extension == "csv" {
                    Table::from_csv(bytes)
                } else {
                    Table::from_parquet(bytes)
                }
                .ok()?;
                for (name, cells) in table.columns() {
                    if cells.iter().any(|cell| cell.number().is_some()) {
                        series.insert(
                            name.to_owned(),
                            cells
                                .iter()
                                .map(|cell| cell.number().unwrap_or(f64::NAN))
                                .collect(),
                        );
                    } else {
                        rest.extend(
                            [name.to_owned()]
                                .into_iter()
                                .chain(cells.iter().map(Cell::to_string)),
                        );
                    }
                }
            }
            _ => {
                let mut numbers = Vec::new();
                for word in str::from_utf8(bytes)
                    .ok()?
                    .split(|c: char| c.is_whitespace() || ",;:=[](){}\"".contains(c))
                {
                    let number = word.parse::<f64>().ok();
                    numbers.extend(number);
                    rest.push(if number.is_some() {
                        "#".to_owned()
                    } else {
                        word.to_owned()
                    });
                }
                series.extend((!numbers.is_empty()).then(|| ("numbers".to_owned(), numbers)));
            }
        }
        for (name, values) in &series {
            let unusual = values
                .iter()
                .enumerate()
                .filter(|(_, value): &(_, &f64)| !value.is_finite());
            rest.extend(
                [format!("{name} {}", values.len())]
                    .into_iter()
                    .chain(unusual.map(|(row, value)| format!("{row} {value}"))),
            );
        }
        Some(Self {
            series,
            rest: Hash::of_pieces(rest.iter().map(String::as_bytes)),
        })
    }
}

/// An output that differs between two results.
#[derive(Debug, Serialize)]
pub struct FileChange {
    pub file: String,
    /// What differs besides the numbers, if anything.
    pub note: Option<&'static str>,
    /// The columns that moved, the furthest first.
    pub columns: Vec<Movement>,
}

#[derive(Debug, Serialize)]
pub struct Movement {
    pub column: String,
    pub largest_difference: f64,
    /// That over the column's largest magnitude.
    pub relative: f64,
    /// Counted from 1.
    pub row: usize,
    pub old: f64,
    pub new: f64,
}

pub fn compare_outputs(old: &dyn Files, new: &dyn Files) -> Result<Vec<FileChange>> {
    let (old_names, new_names): (IndexSet<&str>, IndexSet<&str>) = (
        old.names().into_iter().collect(),
        new.names().into_iter().collect(),
    );
    let mut changes = Vec::new();
    for &name in old_names.union(&new_names) {
        let (note, columns) = match (old_names.contains(name), new_names.contains(name)) {
            (true, false) => (Some("removed"), Vec::new()),
            (false, _) => (Some("added"), Vec::new()),
            _ => {
                let (before, after) = (old.read(name)?, new.read(name)?);
                if before == after {
                    continue;
                }
                match Numbers::of(name, &before).zip(Numbers::of(name, &after)) {
                    Some((old, new)) if old.rest != new.rest => (
                        Some("its shape, text or empty cells differ"),
                        movements(&old, &new),
                    ),
                    Some((old, new)) => (None, movements(&old, &new)),
                    None => (None, Vec::new()),
                }
            }
        };
        changes.push(FileChange {
            file: name.to_owned(),
            note: note.or(columns.is_empty().then_some("its bytes differ")),
            columns,
        });
    }
    Ok(changes)
}

/// Columns of unequal length are not compared, as their rows may not correspond.
fn movements(old: &Numbers, new: &Numbers) -> Vec<Movement> {
    let movement = |(column, old): (&String, &Vec<f64>)| {
        let new = new
            .series
            .get(column)
            .filter(|new| new.len() == old.len())?;
        let differences = (0..old.len())
            .map(|row| ((old[row] - new[row]).abs(), row))
            .filter(|(difference, _)| *difference > 0.0 && difference.is_finite());
        let (largest_difference, row) = differences.max_by(|a, b| a.0.total_cmp(&b.0))?;
        let size = old
            .iter()
            .chain(new)
            .filter(|value| value.is_finite())
            .fold(0.0, |size, value| value.abs().max(size));
        Some(Movement {
            column: column.clone(),
            largest_difference,
            relative: largest_difference / size,
            row: row + 1,
            old: old[row],
            new: new[row],
        })
    };
    let mut movements: Vec<_> = old.series.iter().filter_map(movement).collect();
    movements.sort_by(|a, b| b.relative.total_cmp(&a.relative));
    movements
}

impl fmt::Display for FileChange {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let short = |value: f64, digits| Cell::from(value).rounded(digits);
        let moved = self.columns.iter().take(3).map(
            |Movement {
                 column,
                 largest_difference,
                 row,
                 old,
                 new,
                 ..
             }| {
                format!(
                    "`{column}` moved by up to {} (row {row}: {} -> {})",
                    short(*largest_difference, 3),
                    short(*old, 6),
                    short(*new, 6)
                )
            },
        );
        let more = (self.columns.len() > 3)
            .then(|| format!("and {} more columns", self.columns.len() - 3));
        write!(
            f,
            "{}: {}",
            self.file,
            self.note
                .map(str::to_owned)
                .into_iter()
                .chain(moved)
                .chain(more)
                .collect::<Vec<_>>()
                .join("; ")
        )
    }
}
