//! A table that cannot lose count of its missing values.
//!
//! The count behind each row is in the column [`Missing::COLUMN`]. A row that is dropped for lack of
//! a value is *left out*: it is in no result, but goes on through every step beside the others, and
//! is counted by whatever would have used it.

use anyhow::Result;
use indexmap::IndexMap;
use respline_stage::{Cell, Context};

use crate::{Column, Missing, Table};

const COUNT: &str = Missing::COLUMN;

#[derive(Clone, Debug, Default)]
pub struct Counted {
    rows: Table,
    /// They have the columns of `rows`, and a count of at least 1.
    left_out: Table,
}

impl From<Table> for Counted {
    fn from(mut rows: Table) -> Self {
        if let Some(column) = rows.get(COUNT).cloned() {
            // A user's column of that name is no count, and must not be overwritten by one.
            let is_count = |row| column.is_missing(row) || count_in(&column, row).is_some();
            if !(0..rows.len()).all(is_count) {
                rows.remove(COUNT);
                rows.set(&format!("own_{COUNT}"), column);
            }
        }
        Self::new(rows, Table::new())
    }
}

impl Counted {
    /// With more rows that are left out. They may lack columns, and count for at least one each.
    pub fn leaving_out(self, rows: Table) -> Self {
        let left_out = Table::concat([self.left_out, rows]);
        Self::new(self.rows, left_out)
    }

    /// With this many rows left out that have no value at all.
    pub fn with_empty_rows(self, count: usize) -> Self {
        self.leaving_out(Table::new().with(COUNT, vec![1_u64; count]))
    }

    pub fn concat(parts: &[Self]) -> Self {
        let all = |side: fn(&Self) -> &Table| Table::concat(parts.iter().map(side).cloned());
        Self::new(all(Self::rows), all(Self::left_out))
    }

    fn new(rows: Table, mut left_out: Table) -> Self {
        if !left_out.is_empty() {
            let at_least_one = counts(&left_out).into_iter().map(|count| count.max(1));
            left_out = Table::concat([rows.head(0), left_out]).with(COUNT, at_least_one);
        }
        Self { rows, left_out }
    }

    pub fn rows(&self) -> &Table {
        &self.rows
    }

    pub fn left_out(&self) -> &Table {
        &self.left_out
    }

    /// The missing values behind each of its [`rows`](Self::rows).
    pub fn counts(&self) -> Vec<u64> {
        counts(&self.rows)
    }

    pub fn total(&self) -> u64 {
        total(&self.rows).saturating_add(total(&self.left_out))
    }

    /// With a column of counts, even if they are all 0.
    pub fn showing_counts(self) -> Self {
        let counts = self.counts();
        Self::new(self.rows.with(COUNT, counts), self.left_out)
    }

    /// After a step that changes columns, or that reorders or repeats whole rows.
    pub fn map(&self, step: impl Fn(&Table) -> Result<Table>) -> Result<Self> {
        self.map_left_out(step(&self.rows)?, step)
    }

    /// Like [`map`](Self::map), where `rows` is what `step` has already made of the table's rows.
    pub fn map_left_out(
        &self,
        rows: Table,
        step: impl Fn(&Table) -> Result<Table>,
    ) -> Result<Self> {
        let with_counts = |mut new: Table, old: &Table| {
            if !new.has(COUNT) && total(old) > 0 {
                new.set(COUNT, old.column(COUNT)?);
            }
            anyhow::Ok(new)
        };
        let left_out = match self.left_out.is_empty() {
            true => Table::new(),
            false => with_counts(step(&self.left_out)?, &self.left_out)?,
        };
        Ok(Self::new(with_counts(rows, &self.rows)?, left_out))
    }

    /// Keeps the rows that pass a test, and leaves out those for which the test gives `None`.
    ///
    /// `prepare` makes the test. It gets a table of the rows followed by those that were left out
    /// before, and the number of the first of the latter.
    pub fn filter<T: Fn(usize) -> Option<bool>>(
        &self,
        prepare: impl FnOnce(&Table, usize) -> Result<T>,
    ) -> Result<Self> {
        let all = self.all();
        let verdicts = Vec::from_iter((0..all.len()).map(prepare(&all, self.rows.len())?));
        let is_kept = |row: usize| row < self.rows.len() && verdicts[row] == Some(true);
        let left_out = all.filter(|row| !is_kept(row) && verdicts[row] != Some(false));
        Ok(Self::new(self.rows.filter(is_kept), left_out))
    }

    /// Its parts by their values in `keys`. A part may have only rows that are left out.
    pub fn split<S: AsRef<str>>(&self, keys: &[S]) -> Result<IndexMap<Vec<Cell>, Self>> {
        let all = self.placed_among(&self.rows, keys)?.all();
        let part = |(key, rows): (Vec<Cell>, Vec<usize>)| {
            let (kept, left_out) = rows.split_at(rows.partition_point(|&it| it < self.rows.len()));
            (key, Self::new(self.rows.take(kept), all.take(left_out)))
        };
        Ok(all.groups(keys)?.into_iter().map(part).collect())
    }

    /// Counts a missing value for each row that lacks a number in one of the columns `names`.
    /// `rule` is applied to these missing values, and to those that earlier steps have counted.
    pub fn measuring(&self, names: &[&str], rule: Missing, context: &Context) -> Result<Self> {
        let mut incomplete = Vec::new();
        for name in names {
            let column = self.rows.numeric(name)?;
            let empty = (0..column.len()).filter(|&row| column.number(row).is_none());
            let empty = Vec::from_iter(empty);
            rule.apply(context, name, empty.len(), column.len())?;
            incomplete.extend(empty);
        }
        rule.apply_to_earlier(context, self.total())?;
        if incomplete.is_empty() {
            return Ok(self.clone());
        }
        let mut counts = self.counts();
        for row in incomplete {
            counts[row] = counts[row].max(1);
        }
        let rows = self.rows.clone().with(COUNT, counts);
        Ok(Self::new(rows, self.left_out.clone()))
    }

    /// `summary` has a row for each group of this table by `keys`. Each of those rows gets its
    /// group's count. A group that has a count and no row in `summary` is left out.
    pub fn summed_up<S: AsRef<str>>(&self, summary: Table, keys: &[S]) -> Result<Self> {
        let Some(group_counts) = self.placed_among(&summary, keys)?.counts_by(keys)? else {
            return Ok(Self::new(summary, Table::new()));
        };
        let (rows, is_taken) = add_counts(summary, &group_counts, keys)?;
        Ok(Self::new(rows, group_counts.filter(|row| !is_taken[row])))
    }

    /// Adds to each row the counts of those of `other` that agree with it in `keys`.
    pub fn resting_on<S: AsRef<str>>(self, other: &Self, keys: &[S]) -> Result<Self> {
        match other.placed_among(&self.rows, keys)?.counts_by(keys)? {
            Some(group_counts) => {
                self.map(|rows| Ok(add_counts(rows.clone(), &group_counts, keys)?.0))
            }
            None => Ok(self),
        }
    }

    /// Fills in the `keys` that a left-out row lacks, as the row for a task without results may. The
    /// row is repeated for each group of `table` that agrees with the keys that it does have.
    fn placed_among<S: AsRef<str>>(&self, table: &Table, keys: &[S]) -> Result<Self> {
        if self.left_out.is_empty() {
            return Ok(self.clone());
        }
        let left_out = self.left_out.groups(keys)?;
        if !left_out.keys().flatten().any(Cell::is_null) {
            return Ok(self.clone());
        }
        let groups = table.groups(keys)?;
        let mut places = Vec::new();
        for (key, rows) in &left_out {
            let agrees =
                |own: &&Vec<Cell>| key.iter().zip(*own).all(|(a, b)| a.is_null() || a == b);
            let mut full_keys = match key.contains(&Cell::Null) {
                true => Vec::from_iter(groups.keys().filter(agrees)),
                false => Vec::new(),
            };
            if full_keys.is_empty() {
                full_keys.push(key);
            }
            places.extend(
                full_keys
                    .into_iter()
                    .flat_map(|full_key| rows.iter().map(move |&row| (row, full_key))),
            );
        }
        let mut placed = self
            .left_out
            .take(&Vec::from_iter(places.iter().map(|(row, _)| *row)));
        for (index, name) in keys.iter().enumerate() {
            let cells = Vec::from_iter(places.iter().map(|(_, full_key)| full_key[index].clone()));
            placed.change(name.as_ref(), |_| Column::of(&cells))?;
        }
        Ok(Self::new(self.rows.clone(), placed))
    }

    /// A row for each group by `keys` that has missing values, with their count.
    fn counts_by<S: AsRef<str>>(&self, keys: &[S]) -> Result<Option<Table>> {
        if self.total() == 0 {
            return Ok(None);
        }
        let all = self.all();
        let own = counts(&all);
        let incomplete = all.filter(|row| own[row] > 0);
        let own = counts(&incomplete);
        let groups = incomplete.partition(keys)?;
        let sum = |rows: &[u32]| saturating_sum(rows.iter().map(|&row| own[row as usize]));
        let group_counts = incomplete.select(keys)?.take(&groups.firsts());
        Ok(Some(group_counts.with(COUNT, groups.iter().map(sum))))
    }

    /// Its rows, and then those that are left out.
    fn all(&self) -> Table {
        match self.left_out.is_empty() {
            true => self.rows.clone(),
            false => Table::concat([self.rows.clone(), self.left_out.clone()]),
        }
    }
}

/// Adds each count of `group_counts` to the row of `table` that agrees in `keys`. It also says which rows of
/// `group_counts` had such a row.
fn add_counts<S: AsRef<str>>(
    table: Table,
    group_counts: &Table,
    keys: &[S],
) -> Result<(Table, Vec<bool>)> {
    let (mut own, theirs) = (counts(&table), counts(group_counts));
    let mut is_taken = vec![false; group_counts.len()];
    for (count, partner) in own
        .iter_mut()
        .zip(table.partners(group_counts, keys)?.iter())
    {
        if let Some(partner) = partner {
            *count = count.saturating_add(theirs[partner]);
            is_taken[partner] = true;
        }
    }
    match is_taken.contains(&true) {
        true => Ok((table.with(COUNT, own), is_taken)),
        false => Ok((table, is_taken)),
    }
}

fn counts(table: &Table) -> Vec<u64> {
    let mut counts = vec![0; table.len()];
    if let Some(column) = table.get(COUNT) {
        for (row, count) in counts.iter_mut().enumerate() {
            *count = count_in(column, row).unwrap_or(0);
        }
    }
    counts
}

fn total(table: &Table) -> u64 {
    match table.has(COUNT) {
        true => saturating_sum(counts(table).into_iter()),
        false => 0,
    }
}

fn saturating_sum(counts: impl Iterator<Item = u64>) -> u64 {
    counts.fold(0, u64::saturating_add)
}

fn count_in(column: &Column, row: usize) -> Option<u64> {
    column.cell(row).whole()?.try_into().ok()
}
