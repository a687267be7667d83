//! Tables put under each other, and side by side.

use anyhow::Result;
use indexmap::IndexMap;
use polars_core::prelude::{DataFrame, IdxCa, IntoColumn, Series};
use polars_ops::frame::{DataFrameJoinOps, JoinArgs, JoinType, MaintainOrderJoin};
use respline_stage::Cell;

use super::equality::{Padded, unify};
use super::note::Note;
use super::{Column, Table};

/// For each row of one table, the row of another that agrees with it, if any.
pub struct Partners {
    rows: IdxCa,
}

impl Partners {
    pub fn iter(&self) -> impl Iterator<Item = Option<usize>> {
        self.rows.iter().map(|row| Some(row? as usize))
    }

    /// The partners' rows, from their table. A row without one is empty.
    pub fn rows_of(&self, other: &Table) -> Table {
        other.take_indices(&self.rows)
    }
}

impl Table {
    /// The rows of all `tables`. A column that one of them lacks is empty there.
    pub fn concat(tables: impl IntoIterator<Item = Self>) -> Self {
        // Each column's pieces, and the rows that they cover.
        let mut pieces = IndexMap::<String, (Vec<Column>, usize)>::new();
        let mut height = 0;
        let fill_to = |(own, covered): &mut (Vec<Column>, usize), height: usize| {
            if *covered < height {
                own.push(Column::repeating(&Cell::Null, height - *covered));
            }
        };
        for table in tables {
            for (name, column) in table.columns() {
                let entry = pieces.entry(name.to_owned()).or_default();
                fill_to(entry, height);
                entry.0.push(column);
                entry.1 = height + table.len();
            }
            height += table.len();
        }
        Self::of(pieces.into_iter().map(|(name, mut entry)| {
            fill_to(&mut entry, height);
            (name, Column::concat(entry.0))
        }))
    }

    /// Matches rows on the columns `keys`, in which the rows of `other` must be distinct.
    pub fn partners<S: AsRef<str>>(&self, other: &Self, keys: &[S]) -> Result<Partners> {
        let mut sides = [Vec::new(), Vec::new()];
        let mut names = Vec::new();
        for name in keys.iter().map(S::as_ref) {
            let mut pair = [self.column(name)?, other.column(name)?];
            unify(&mut pair, Padded::Spells);
            let key = names.len().to_string();
            for (side, column) in sides.iter_mut().zip(&pair) {
                side.push(column.key_series(&key).into_column());
            }
            names.push(key);
        }
        if keys.is_empty() {
            let rows = IdxCa::from_vec("".into(), vec![0; self.len()]);
            return Ok(Partners { rows });
        }
        let [left, mut right] = sides;
        right.push(IdxCa::from_vec("row".into(), (0..other.len() as u32).collect()).into_column());
        let arguments = JoinArgs {
            nulls_equal: true,
            maintain_order: MaintainOrderJoin::Left,
            ..JoinArgs::new(JoinType::Left)
        };
        let left = DataFrame::new(self.len(), left)?;
        let right = DataFrame::new(other.len(), right)?;
        let joined = left.join(&right, &names, &names, arguments, None)?;
        let rows = joined.column("row")?.idx()?.clone();
        Ok(Partners { rows })
    }
}

impl Column {
    /// There must be at least one piece.
    pub(crate) fn concat(mut pieces: Vec<Self>) -> Self {
        if pieces.len() == 1 {
            return pieces.remove(0);
        }
        let mut note = Note::of_all(&pieces);
        unify(&mut pieces, Padded::StaysApart);
        note.is_mixed = pieces[0].note.is_mixed;
        let chunks: Vec<_> = pieces
            .iter()
            .map(|piece| piece.array().to_boxed())
            .collect();
        let series = Series::from_arrow_chunks("".into(), chunks);
        Self::from_series(&series.expect("the pieces have one type"), note)
    }

    /// `count` empty cells of this column's type.
    pub(crate) fn blank(&self, count: usize) -> Self {
        let series = Series::full_null("".into(), count, self.series("").dtype());
        Self::from_series(&series, Default::default())
    }
}
