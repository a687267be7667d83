//! Rows that agree in some columns.

use anyhow::{Result, bail};
use indexmap::IndexMap;
use polars_core::prelude::{DataFrame, GroupsIndicator, IdxCa, IntoColumn, Series};
use respline_stage::Cell;

use super::Table;

/// polars takes some 50 bytes a row to group, so it gets a long table in slices of this many rows.
const SLICE_ROWS: usize = 1 << 17;

/// A table's rows by group. Groups are in order of first appearance, and so are their rows.
#[derive(Debug)]
pub struct Groups {
    rows: Vec<u32>,
    /// Where each group starts in `rows`, and where the last one ends.
    bounds: Vec<usize>,
}

impl Groups {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u32]> {
        let spans = self.bounds.array_windows();
        spans.map(|&[start, end]| &self.rows[start..end])
    }

    /// The first row of each group.
    pub fn firsts(&self) -> Vec<usize> {
        let firsts = self.iter().filter_map(<[u32]>::first);
        firsts.map(|&row| row as usize).collect()
    }

    /// From the number of each row's group.
    fn numbered(numbers: &[u32], count: usize) -> Self {
        let mut bounds = vec![0; count + 1];
        for &number in numbers {
            bounds[number as usize + 1] += 1;
        }
        for group in 0..count {
            bounds[group + 1] += bounds[group];
        }
        let mut next = bounds.clone();
        let mut rows = vec![0; numbers.len()];
        for (row, &number) in (0..).zip(numbers) {
            rows[next[number as usize]] = row;
            next[number as usize] += 1;
        }
        Self { rows, bounds }
    }
}

impl Table {
    /// With no `names` there is one group, even of no rows. It fails if two values may or may not be
    /// meant as one.
    pub fn partition<S: AsRef<str>>(&self, names: &[S]) -> Result<Groups> {
        let groups = self.equal_rows(names)?;
        let firsts = groups.firsts();
        for name in names.iter().map(S::as_ref) {
            self.column(name)?.ensure_clear_keys(name, &firsts)?;
        }
        Ok(groups)
    }

    fn equal_rows<S: AsRef<str>>(&self, names: &[S]) -> Result<Groups> {
        let key = |(index, name): (usize, &S)| {
            Ok(self.column(name.as_ref())?.key_series(&index.to_string()))
        };
        let keys: Vec<Series> = names.iter().enumerate().map(key).collect::<Result<_>>()?;
        let mut numbers = vec![0; self.len()];
        if keys.is_empty() {
            return Ok(Groups::numbered(&numbers, 1));
        }
        // Each slice's groups are numbered apart, and then those with equal first rows are merged.
        let mut firsts = Vec::new();
        for (index, slice) in numbers.chunks_mut(SLICE_ROWS).enumerate() {
            let start = index * SLICE_ROWS;
            let part = keys.iter().map(|key| key.slice(start as i64, slice.len()));
            let own = number_groups(part.collect(), slice, firsts.len() as u32)?;
            firsts.extend(own.into_iter().map(|row| start as u32 + row));
        }
        if self.len() <= SLICE_ROWS {
            return Ok(Groups::numbered(&numbers, firsts.len()));
        }
        let mut merged = vec![0; firsts.len()];
        let firsts = IdxCa::from_vec("".into(), firsts);
        let leaders = keys.iter().map(|key| key.take(&firsts));
        let count = number_groups(leaders.collect::<Result<_, _>>()?, &mut merged, 0)?.len();
        for number in &mut numbers {
            *number = merged[*number as usize];
        }
        Ok(Groups::numbered(&numbers, count))
    }

    /// Whether no two rows agree in all of `names`.
    pub fn is_distinct<S: AsRef<str>>(&self, names: &[S]) -> Result<bool> {
        Ok(self.equal_rows(names)?.iter().all(|rows| rows.len() <= 1))
    }

    /// Row numbers by their values in `names`, in order of first appearance.
    pub fn groups<S: AsRef<str>>(&self, names: &[S]) -> Result<IndexMap<Vec<Cell>, Vec<usize>>> {
        let columns = names.iter().map(|name| self.column(name.as_ref()));
        let columns: Vec<_> = columns.collect::<Result<_>>()?;
        let entry = |rows: &[u32]| {
            let first = *rows.first()? as usize;
            let key = columns.iter().map(|column| column.key(first)).collect();
            Some((key, rows.iter().map(|&row| row as usize).collect()))
        };
        Ok(self.partition(names)?.iter().filter_map(entry).collect())
    }

    /// Fails if two rows agree in all of `names`, as pooling them would silently mix different
    /// experiments. The message ends by telling the user to name the column that tells them apart
    /// in `parameter`.
    pub fn ensure_distinct<S: AsRef<str>>(&self, names: &[S], parameter: &str) -> Result<()> {
        let groups = self.partition(names)?;
        let Some(rows) = groups.iter().find(|rows| rows.len() > 1) else {
            return Ok(());
        };
        let first = rows[0] as usize;
        let place = format!("{} rows have {}", rows.len(), self.place(names, first)?);
        let mut varying = self.columns().filter(|(_, column)| {
            let differs = |&row: &u32| column.key(row as usize) != column.key(first);
            rows.iter().any(differs)
        });
        match varying.next() {
            Some((name, _)) => bail!(
                "{place}; they differ in `{name}`, so name that in {parameter} or narrow the input"
            ),
            None => bail!("{place}, and are the same in every column"),
        }
    }

    /// `name=value, name=value`, for a message.
    pub fn place<S: AsRef<str>>(&self, names: &[S], row: usize) -> Result<String> {
        let part = |name: &S| {
            let name = name.as_ref();
            Ok(format!("{name}={}", self.column(name)?.key(row)))
        };
        Ok(names
            .iter()
            .map(part)
            .collect::<Result<Vec<_>>>()?
            .join(", "))
    }
}

/// Writes each row's group in `numbers`, counting from `base`, and returns the groups' first rows.
fn number_groups(keys: Vec<Series>, numbers: &mut [u32], base: u32) -> Result<Vec<u32>> {
    let keys = keys.into_iter().map(IntoColumn::into_column).collect();
    let no_values = DataFrame::empty();
    let (multithreaded, in_order) = (false, true);
    let grouped = no_values.group_by_with_series(keys, multithreaded, in_order)?;
    let mut firsts = Vec::new();
    for (number, group) in (base..).zip(grouped.get_groups().iter()) {
        firsts.push(group.first());
        match group {
            GroupsIndicator::Idx((_, rows)) => {
                rows.iter().for_each(|&row| numbers[row as usize] = number);
            }
            GroupsIndicator::Slice([first, count]) => {
                numbers[first as usize..][..count as usize].fill(number);
            }
        }
    }
    Ok(firsts)
}
