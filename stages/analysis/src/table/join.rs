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
    let remedy = if on.is_empty() { "`group`" } else { "`on`" };
    let join = Join::new(table, other, on, remedy)?;
    if on.is_empty() {
        join.ensure_keys_are_meant()?;
    }
    join.finish()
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
    let given = Table::of(given.columns().map(|(name, it)| (name, it.into_label()))).into();
    let join = Join::new(table, &given, on, "`on`")?;

    // An entry that leaves a key out matches the rows in which that is empty.
    let matched = HashSet::<usize>::from_iter(join.partners.iter().flatten());
    for (index, entry) in entries.iter().enumerate() {
        let lacking = join
            .keys
            .iter()
            .find(|key| !entry.contains_key(**key) && given.rows().has(key));
        if let Some(key) = lacking.filter(|_| !matched.contains(&index)) {
            let number = index + 1;
            bail!("entry {number} has no `{key}`, as others have, and so matches no row");
        }
    }
    // Where each entry has found a row, the keys are plainly as they were meant.
    if on.is_empty() && matched.len() < entries.len() {
        join.ensure_keys_are_meant()?;
    }
    join.finish()
}

/// Two tables whose rows have been matched.
struct Join<'a> {
    table: &'a Counted,
    other: &'a Counted,
    keys: Vec<&'a str>,
    partners: Partners,
}

impl<'a> Join<'a> {
    /// `remedy` is the parameter that a message points to if the rows of `other` are not distinct.
    fn new(table: &'a Counted, other: &'a Counted, on: &'a [String], remedy: &str) -> Result<Self> {
        let (ours, theirs) = (table.rows(), other.rows());
        let mut keys = Vec::from_iter(on.iter().map(String::as_str));
        if keys.is_empty() {
            keys = theirs.names();
            // Counts of missing values say nothing of which rows belong together.
            keys.retain(|name| ours.has(name) && *name != Missing::COLUMN);
        }
        ensure!(
            !keys.is_empty() || theirs.len() == 1,
            "it shares no column with the table"
        );
        for key in &keys {
            ours.column(key)?
                .ensure_clear_partners(key, &theirs.column(key)?)?;
        }
        theirs.ensure_distinct(&keys, remedy)?;
        Ok(Self {
            table,
            other,
            partners: ours.partners(theirs, &keys)?,
            keys,
        })
    }

    /// Fails if fewer keys would tell the rows of `other` apart, and would give a partner to a row
    /// that has none. The other keys may then be shared by chance.
    fn ensure_keys_are_meant(&self) -> Result<()> {
        let (theirs, shared) = (self.other.rows(), &self.keys[..]);
        let is_alone = Vec::from_iter(self.partners.iter().map(|partner| partner.is_none()));
        if !is_alone.contains(&true) {
            return Ok(());
        }
        let alone = self.table.rows().filter(|row| is_alone[row]);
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

    fn finish(self) -> Result<Counted> {
        let (ours, theirs, keys) = (self.table.rows(), self.other.rows(), &self.keys);
        if !ours.is_empty() && self.partners.iter().all(|partner| partner.is_none()) {
            bail!(
                "it matches no row; the table's first has {}",
                ours.place(keys, 0)?
            );
        }
        let mut added = theirs.clone();
        for name in keys.iter().chain([&Missing::COLUMN]) {
            added.remove(name);
        }
        let join =
            |rows: &Table, partners: &Partners| side_by_side(rows, &partners.rows_of(&added));
        let joined = self
            .table
            .map_left_out(join(ours, &self.partners), |rows| {
                Ok(join(rows, &rows.partners(theirs, keys)?))
            })?;
        joined.resting_on(self.other, keys)
    }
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
