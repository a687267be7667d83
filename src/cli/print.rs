//! Data on stdout.

use std::io::{BufWriter, Write, stdout};

use anyhow::Result;
use respline_stage::Cell;
use respline_table::{Column, Table};
use serde::Serialize;
use serde_json::Value;

use crate::label::{at_most, printable};
use crate::plan::{Plan, TaskId};

pub fn bytes(bytes: &[u8]) -> Result<()> {
    let mut out = stdout().lock();
    out.write_all(bytes)?;
    Ok(out.flush()?)
}

pub fn json(value: &impl Serialize) -> Result<()> {
    bytes((serde_json::to_string_pretty(value)? + "\n").as_bytes())
}

/// Lines for people. Tabs stay, and other control characters are spelt out.
pub fn lines(lines: impl IntoIterator<Item = String>) -> Result<()> {
    let line = |line: String| {
        line.split('\t')
            .map(printable)
            .collect::<Vec<_>>()
            .join("\t")
            + "\n"
    };
    bytes(lines.into_iter().map(line).collect::<String>().as_bytes())
}

pub fn indented(lines: Vec<String>) -> impl Iterator<Item = String> {
    lines.into_iter().map(|line| format!("  {line}"))
}

/// The first of some tasks, and a count of the others.
pub fn tasks(plan: &Plan, tasks: &[TaskId]) -> String {
    at_most(1, tasks.iter().map(|&task| plan.describe(task))).join(" ")
}

/// The word that stands for a state or a verdict in JSON.
pub fn word(value: impl Serialize) -> String {
    serde_json::json!(value)
        .as_str()
        .unwrap_or_default()
        .to_owned()
}

/// The fields of two JSON objects in one.
pub fn merged(mut first: Value, second: Value) -> Value {
    if let (Some(first), Value::Object(second)) = (first.as_object_mut(), second) {
        first.extend(second);
    }
    first
}

/// A list with one object for each row.
pub fn json_rows(table: &Table) -> Result<()> {
    // JSON has no infinity, and `null` would hide it.
    let value = |cell: &Cell| {
        if cell.number().is_some_and(f64::is_infinite) {
            cell.to_string().into()
        } else {
            cell.clone()
        }
    };
    let columns: Vec<_> = table.columns().collect();
    let row = |row: usize| {
        let cells = columns
            .iter()
            .map(|(name, column)| (*name, value(&column.cell(row))));
        cells.collect::<indexmap::IndexMap<_, Cell>>()
    };
    json(&(0..table.len()).map(row).collect::<Vec<_>>())
}

/// Aligned columns, with numbers on the right and to four significant digits.
pub fn aligned(table: &Table) -> Result<()> {
    let column = |(name, column): (&str, Column)| {
        let cells = column.cells();
        let texts: Vec<String> = [printable(name)]
            .into_iter()
            .chain(cells.iter().map(|cell| printable(&cell.rounded(4))))
            .collect();
        let width = texts
            .iter()
            .map(|text| text.chars().count())
            .max()
            .unwrap_or(0);
        (
            texts,
            width,
            cells.iter().any(|cell| cell.number().is_some()),
        )
    };
    let columns: Vec<_> = table.columns().map(column).collect();
    let mut out = BufWriter::new(stdout().lock());
    for row in 0..=table.len() {
        let pad = |(texts, width, numeric): &(Vec<String>, usize, bool)| {
            let space = " ".repeat(width - texts[row].chars().count());
            if *numeric {
                space + &texts[row]
            } else {
                texts[row].clone() + &space
            }
        };
        writeln!(
            out,
            "{}",
            columns
                .iter()
                .map(pad)
                .collect::<Vec<_>>()
                .join("  ")
                .trim_end()
        )?;
    }
    Ok(out.flush()?)
}

/// Ends a command that wrote `paths`.
pub fn files(as_json: bool, paths: &[std::path::PathBuf]) -> Result<u8> {
    if as_json {
        let files: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
        json(&serde_json::json!({"files": files}))?;
    }
    Ok(0)
}
