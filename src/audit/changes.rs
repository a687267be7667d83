//! How the outputs of two results differ.

use std::fmt;

use anyhow::Result;
use indexmap::IndexMap;
use respline_stage::Cell;
use serde::Serialize;

use super::edits::{MAX_TEXT_BYTES, hunks};
use super::numbers::Numbers;
use super::values::KeyedValues;
use crate::key::Change;
use crate::label::at_most;
use crate::load::Volatile;
use crate::store::Output;

const MODE_ONLY: &str = "its executable bit differs";
/// Of a file's changed columns and keys, in its line for people.
const MOST_COLUMNS: usize = 3;
const MOST_KEYS: usize = 50;
const PROSE: [&str; 4] = [".md", ".rst", ".tex", ".typ"];

/// One result's outputs, and how to read them.
pub struct Side<'a> {
    pub outputs: &'a [Output],
    pub read: &'a dyn Fn(&Output) -> Result<Vec<u8>>,
}

/// An output that differs between two results.
#[derive(Clone, Debug, Serialize)]
pub struct FileChange {
    pub file: String,
    /// What differs besides the numbers, if anything.
    pub note: Option<&'static str>,
    /// The columns that moved, the furthest first.
    pub columns: Vec<Movement>,
    /// In their place for JSON, YAML or TOML, the keys whose values differ.
    pub keys: Vec<Change>,
    /// In their place for prose, the hunks of a unified diff.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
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

pub fn compare_outputs(old: &Side, new: &Side) -> Result<Vec<FileChange>> {
    let mut pairs = IndexMap::<&str, [Option<&Output>; 2]>::new();
    for (index, side) in [old, new].into_iter().enumerate() {
        for output in side.outputs {
            pairs.entry(&output.name).or_default()[index] = Some(output);
        }
    }
    let mut changes = Vec::new();
    for (name, pair) in pairs
        .into_iter()
        .filter(|(_, [before, after])| before != after)
    {
        let keys = changed_keys([old, new], pair)?;
        let lines = changed_lines([old, new], pair)?;
        let (note, columns) = match pair {
            _ if !lines.is_empty() => (Some("its text differs"), Vec::new()),
            _ if !keys.is_empty() => (None, Vec::new()),
            [_, None] => (Some("removed"), Vec::new()),
            [None, _] => (Some("added"), Vec::new()),
            [Some(before), Some(after)] if before.hash == after.hash => {
                (Some(MODE_ONLY), Vec::new())
            }
            [Some(before), Some(after)] => match old.numbers(before)?.zip(new.numbers(after)?) {
                Some((before, after)) => {
                    let note = "its shape, text or empty cells differ";
                    (
                        (before.rest != after.rest || before.layout != after.layout)
                            .then_some(note),
                        movements(&before, &after),
                    )
                }
                None => (None, Vec::new()),
            },
        };
        let is_unexplained = columns.is_empty() && keys.is_empty();
        changes.push(FileChange {
            file: name.to_owned(),
            note: note.or(is_unexplained.then_some("its bytes differ")),
            columns,
            keys,
            lines,
        });
    }
    Ok(changes)
}

fn changed_keys([old, new]: [&Side; 2], outputs: [Option<&Output>; 2]) -> Result<Vec<Change>> {
    let [Some(before), Some(after)] = outputs else {
        return Ok(Vec::new());
    };
    let values = old.values(before)?.zip(new.values(after)?);
    Ok(values.map_or_else(Vec::new, |(before, after)| before.changes_to(&after)))
}

fn changed_lines([old, new]: [&Side; 2], outputs: [Option<&Output>; 2]) -> Result<Vec<String>> {
    let [Some(before), Some(after)] = outputs else {
        return Ok(Vec::new());
    };
    let texts = old.prose(before)?.zip(new.prose(after)?);
    Ok(texts.map_or_else(Vec::new, |(before, after)| hunks(&before, &after)))
}

impl Side<'_> {
    fn prose(&self, output: &Output) -> Result<Option<String>> {
        if output.size > MAX_TEXT_BYTES || !PROSE.iter().any(|it| output.name.ends_with(it)) {
            return Ok(None);
        }
        Ok(String::from_utf8((self.read)(output)?).ok())
    }

    fn values(&self, output: &Output) -> Result<Option<KeyedValues>> {
        KeyedValues::read(&output.name, output.size, || (self.read)(output))
    }

    fn numbers(&self, output: &Output) -> Result<Option<Numbers>> {
        Numbers::read(&output.name, output.size, &Volatile::default(), || {
            (self.read)(output)
        })
    }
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
        let mut parts = Vec::from_iter(self.note.map(str::to_owned));
        parts.extend(at_most(MOST_COLUMNS, &self.columns));
        parts.extend(at_most(MOST_KEYS, &self.keys));
        write!(f, "{}: {}", self.file, parts.join("; "))
    }
}

impl fmt::Display for Movement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { column, row, .. } = self;
        let difference = Cell::from(self.largest_difference).rounded(3);
        let [old, new] = [self.old, self.new].map(|value| Cell::from(value).rounded(6));
        write!(
            f,
            "`{column}` moved by up to {difference} (row {row}: {old} -> {new})"
        )
    }
}
