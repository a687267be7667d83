//! Columns taken from another table.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, bail, ensure};
use respline_stage::{Cell, Context, Missing, Partners, Rows, Table};

use crate::counts::Earlier;

/// Gives each row of `table` the other columns of the row of `other` that agrees with it on their
/// common columns. `name` is what the user calls `other`.
pub fn with_table(
    table: &mut Table,
    other: &Table,
    name: &str,
    context: &Context,
) -> Result<Partners> {
    // Counts of missing values say nothing of which rows belong together.
    let adds_counts = Earlier::of(table).known() && Earlier::of(other).known();
    let is_count = |column: &str| adds_counts && column == Missing::COLUMN;
    let mut keys = other.names();
    keys.retain(|column| table.has(column) && !is_count(column));
    ensure!(
        !keys.is_empty() || other.len() == 1,
        "it shares no column with the table"
    );
    other.ensure_distinct(&keys, "`group`")?;

    let partners = table.partners(other, &keys)?;
    if !table.is_empty() && partners.iter().all(|partner| partner.is_none()) {
        context.warn(format!(
            "{name} matches no row, so its columns are empty; the first row has {}",
            table.place(&keys, 0)?
        ));
    }
    if let Some((column, text)) = &partners.padded {
        context.warn(format!(
            "to join {name}, `{text}` in `{column}` is taken for a number"
        ));
    }
    let found = partners.rows_of(other);
    for (column, values) in found.columns() {
        if is_count(column) {
            let sides = [Earlier::of(table), Earlier::of(&found)];
            let sums = (0..table.len()).map(|row| sides[0].within([row]) + sides[1].within([row]));
            *table = table.clone().with(column, sums);
        } else if !table.has(column) {
            table.set(column, values);
        }
    }
    Ok(partners)
}

/// The same for rows that are written in the pipeline.
pub fn with_rows(
    table: &mut Table,
    entries: &[BTreeMap<String, Cell>],
    context: &Context,
) -> Result<()> {
    let mut given = Rows::new();
    for entry in entries {
        given.push(entry.clone());
    }
    let given = given.finish();
    let mut keys = given.names();
    keys.retain(|column| table.has(column));
    let partners = with_table(table, &given, "`rows`", context)?;

    // An entry that leaves a key out matches the rows in which that is empty.
    let matched: HashSet<usize> = partners.iter().flatten().collect();
    for (index, entry) in entries
        .iter()
        .enumerate()
        .filter(|(index, _)| !matched.contains(index))
    {
        if let Some(key) = keys.iter().find(|key| !entry.contains_key(**key)) {
            bail!(
                "entry {} has no `{key}`, as others have, and so matches no row",
                index + 1
            );
        }
    }
    Ok(())
}
