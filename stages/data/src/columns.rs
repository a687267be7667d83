//! Points as the columns of a table.
//!
//! Lists of points are flat: all the numbers of the first point, then those of the second.

use anyhow::Result;
use respline_table::Table;

/// The names of `count` columns: `stem` for one, and otherwise `stem` with 1, 2 and so on.
pub fn numbered(stem: &str, count: usize) -> Vec<String> {
    match count {
        1 => vec![stem.to_owned()],
        _ => (1..=count)
            .map(|number| format!("{stem}{number}"))
            .collect(),
    }
}

/// How many [`numbered`] columns `table` has, if it has any.
pub fn count_numbered(table: &Table, stem: &str) -> usize {
    let has = |number: &usize| table.has(&format!("{stem}{number}"));
    1 + (2..).take_while(has).count()
}

/// The [`numbered`] columns of `table`, row by row. An empty cell is NaN.
pub fn rows(table: &Table, stem: &str, count: usize) -> Result<Vec<f64>> {
    let mut values = vec![0.0; table.len() * count];
    for (index, name) in numbered(stem, count).iter().enumerate() {
        for (row, value) in values.chunks_mut(count).zip(table.optional_numbers(name)?) {
            row[index] = value.unwrap_or(f64::NAN);
        }
    }
    Ok(values)
}

/// The inverse of [`rows`].
pub fn with_rows(mut table: Table, stem: &str, count: usize, values: &[f64]) -> Table {
    for (index, name) in numbered(stem, count).iter().enumerate() {
        let column = values.chunks(count).map(|row| row[index]);
        table = table.with(name, column.map(|value| value.is_finite().then_some(value)));
    }
    table
}

/// The column `role`.
pub fn roles(held_out: &[bool]) -> impl Iterator<Item = &'static str> {
    let role = |held_out: &bool| if *held_out { "test" } else { "train" };
    held_out.iter().map(role)
}

/// The inverse of [`roles`].
pub fn held_out(points: &Table) -> Result<Vec<bool>> {
    let roles = points.cells("role")?;
    Ok(Vec::from_iter(
        roles.iter().map(|role| role.text() != Some("train")),
    ))
}
