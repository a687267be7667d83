//! Columns taken from another table.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, bail, ensure};
use respline_stage::Cell;
use respline_table::{Counted, Missing, Partners, Rows, Table};

/// With more shared columns than this, only the first are tried as keys of their own.
const MAX_TRIED: usize = 16;

/// Gives each row of `table` the other columns of the row of `other` that agrees with it in the
/// columns `on`, or else in all that both have.
pub fn with_table(table: &Counted, other: &Counted, on: &[String]) -> Result<Counted> {
    let (ours, theirs) = (table.rows(), other.rows());
    let keys = keys(ours, theirs, on);
    ensure!(
        !keys.is_empty() || theirs.len() == 1,
        "it shares no column with the table"
    );
    for key in &keys {
        ours.column(key)?
            .ensure_clear_partners(key, &theirs.column(key)?)?;
    }
    theirs.ensure_distinct(&keys, if on.is_empty() { "`group`" } else { "`on`" })?;
    let partners = ours.partners(theirs, &keys)?;
    let is_alone = Vec::from_iter(partners.iter().map(|partner| partner.is_none()));
    if on.is_empty() && is_alone.contains(&true) {
        ensure_keys_are_meant(&ours.filter(|row| is_alone[row]), theirs, &keys)?;
    }
    if !ours.is_empty() && !is_alone.contains(&false) {
        bail!(
            "it matches no row; the table's first has {}",
            ours.place(&keys, 0)?
        );
    }

    let mut added = theirs.clone();
    for name in keys.iter().chain([&Missing::COLUMN]) {
        added.remove(name);
    }
    let join = |rows: &Table, partners: &Partners| side_by_side(rows, &partners.rows_of(&added));
    let joined = table.map_left_out(join(ours, &partners), |rows| {
        Ok(join(rows, &rows.partners(theirs, &keys)?))
    })?;
    joined.resting_on(other, &keys)
}

/// A column of `right` whose name is taken gets another.
fn side_by_side(left: &Table, right: &Table) -> Table {
    let mut joined = left.clone();
    for (name, column) in right.columns() {
        let mut name = name.to_owned();
        while joined.has(&name) {
            name += "_right";
        }
        joined.set(&name, column);
    }
    joined
}

/// Like [`with_table`], for rows that are written in the pipeline.
pub fn with_rows(
    table: &Counted,
    entries: &[BTreeMap<String, Cell>],
    on: &[String],
) -> Result<Counted> {
    let mut given = Rows::new();
    for entry in entries {
        given.push(entry.clone());
    }
    let given = given.finish();
    let given = Table::of(given.columns().map(|(name, it)| (name, it.into_label())));

    // An entry that leaves a key out matches the rows in which that is empty.
    let keys = keys(table.rows(), &given, on);
    let matched: HashSet<usize> = table
        .rows()
        .partners(&given, &keys)?
        .iter()
        .flatten()
        .collect();
    for (index, entry) in entries.iter().enumerate() {
        let lacking = keys
            .iter()
            .find(|key| given.has(key) && !entry.contains_key(**key));
        if let Some(key) = lacking.filter(|_| !matched.contains(&index)) {
            let number = index + 1;
            bail!("entry {number} has no `{key}`, as others have, and so matches no row");
        }
    }
    // Where each entry has found a row, its keys are plainly as they were meant.
    let keys = Vec::from_iter(keys.into_iter().map(str::to_owned));
    let on = if matched.len() == entries.len() {
        &keys
    } else {
        on
    };
    with_table(table, &given.into(), on)
}

fn keys<'a>(ours: &Table, theirs: &'a Table, on: &'a [String]) -> Vec<&'a str> {
    if !on.is_empty() {
        return on.iter().map(String::as_str).collect();
    }
    let mut shared = theirs.names();
    // Counts of missing values say nothing of which rows belong together.
    shared.retain(|name| ours.has(name) && *name != Missing::COLUMN);
    shared
}

/// Fails if fewer columns than the `shared` ones would tell the rows of `theirs` apart, and would give
/// a partner to one of the rows that are `alone`. The others may then be shared by chance.
fn ensure_keys_are_meant(alone: &Table, theirs: &Table, shared: &[&str]) -> Result<()> {
    let all_but = |index: usize| [&shared[..index], &shared[index + 1..]].concat();
    let tried = || 0..shared.len().min(MAX_TRIED);
    let leading = tried().map(|count| shared[..count].to_vec());
    for fewer in leading.chain(tried().map(all_but)) {
        if fewer.is_empty() || !theirs.is_distinct(&fewer)? {
            continue;
        }
        let partners = alone.partners(theirs, &fewer)?;
        let Some(row) = partners.iter().position(|partner| partner.is_some()) else {
            continue;
        };
        let partner = partners.rows_of(theirs).take(&[row]);
        for &name in shared {
            if alone
                .take(&[row])
                .partners(&partner, &[name])?
                .iter()
                .all(|it| it.is_none())
            {
                bail!(
                    "both tables have `{name}`, which parts the rows with {}; if it is a key, set \
                     `on: {shared:?}`, and if not, `on: {fewer:?}`",
                    alone.place(&fewer, row)?,
                );
            }
        }
    }
    Ok(())
}
