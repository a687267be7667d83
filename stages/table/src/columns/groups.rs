//! Rows that agree in some columns.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hash};

use anyhow::{Result, bail};
use hashbrown::{DefaultHashBuilder, HashTable};
use indexmap::IndexMap;
use polars_arrow::array::{StaticArray, Utf8ViewArray, View};
use respline_stage::Cell;

use super::Table;
use super::column::Values;
use super::equality::composed;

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
        let mut numbers = vec![0; self.len()];
        let mut count = 1;
        for name in names {
            count = match &self.column(name.as_ref())?.values {
                Values::Flags(flags) => subdivide(&mut numbers, |row| flags.get(row)),
                Values::Whole(wholes) => subdivide(&mut numbers, |row| wholes.get(row)),
                Values::Real(reals) => subdivide(&mut numbers, |row| real_key(reals.get(row)?)),
                Values::Text(texts) => subdivide(&mut numbers, |row| TextKey::of(texts, row)),
            };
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

/// Splits the groups that `numbers` gives by each row's `key`. It numbers the new groups in order of
/// first appearance, and returns their count.
fn subdivide<K: Hash + Eq>(numbers: &mut [u32], key: impl Fn(usize) -> K) -> usize {
    /// A row stands for its key, which keeps the table small when most rows differ.
    struct Group {
        first_row: u32,
        old_number: u32,
        number: u32,
    }
    let hasher = DefaultHashBuilder::default();
    let identity = |group: &Group| (group.old_number, key(group.first_row as usize));
    let mut groups = HashTable::new();
    for (row, number) in numbers.iter_mut().enumerate() {
        let own = (*number, key(row));
        let hash = hasher.hash_one(&own);
        if let Some(group) = groups.find(hash, |group| identity(group) == own) {
            *number = group.number;
            continue;
        }
        let group = Group {
            first_row: row as u32,
            old_number: *number,
            number: groups.len() as u32,
        };
        *number = group.number;
        groups.insert_unique(hash, group, |group| hasher.hash_one(identity(group)));
    }
    groups.len()
}

/// NaN is the same as an empty cell, and adding zero turns −0 into 0.
fn real_key(real: f64) -> Option<u64> {
    (!real.is_nan()).then(|| (real + 0.0).to_bits())
}

/// A text in its [`composed`] form.
#[derive(PartialEq, Eq, Hash)]
enum TextKey<'a> {
    /// Its length and its bytes, as polars packs a short text.
    Packed(u128),
    Long(Cow<'a, str>),
}

impl<'a> TextKey<'a> {
    #[inline(always)]
    fn of(texts: &'a Utf8ViewArray, row: usize) -> Option<Self> {
        const BEYOND_ASCII: u128 = u128::from_ne_bytes([0x80; 16]);
        let text = texts.get(row)?;
        let view = texts.views()[row];
        if view.is_inline() && view.as_u128() & BEYOND_ASCII == 0 {
            return Some(Self::Packed(view.as_u128()));
        }
        let text = composed(text);
        Some(match text.len() <= View::MAX_INLINE_SIZE as usize {
            true => Self::Packed(View::new_inline(text.as_bytes()).as_u128()),
            false => Self::Long(text),
        })
    }
}
