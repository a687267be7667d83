//! Which points are held out.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use super::functions::Function;
use super::params::{DatasetStage, Split};
use crate::file::Point;
use crate::random::{Random, Stream};

impl DatasetStage {
    /// A share of the places, where a place is all the rows of one x. The places with the same labels give their
    /// share and keep one, so that each label keeps a training point.
    pub(super) fn held_out_at_random(&self, points: &[Point]) -> Result<Vec<bool>> {
        let x = |row: &usize| &points[*row].values[..self.inputs()];
        let mut rows = Vec::from_iter(0..points.len());
        rows.sort_by(|a, b| x(a).partial_cmp(x(b)).expect("all are finite"));
        let mut places = Vec::from_iter(rows.chunk_by(|a, b| x(a) == x(b)));
        places.sort_by_key(|rows| rows[0]);

        let mut classes = BTreeMap::<_, Vec<_>>::new();
        for index in Random::of(self.seed, Stream::Holdout).order(places.len()) {
            let labels = BTreeSet::from_iter(places[index].iter().map(|&row| &points[row].label));
            classes.entry(labels).or_default().push(places[index]);
        }
        let mut held_out = vec![false; points.len()];
        let mut count = 0;
        for class in classes.values() {
            let share = (self.holdout * class.len() as f64).round() as usize;
            let chosen = &class[..share.min(class.len() - 1)];
            count += chosen.len();
            for row in chosen.concat() {
                held_out[row] = true;
            }
        }
        ensure!(
            count > 0 && places.len() - count >= 2,
            "{} points are too few to hold out a share of {}, counting those with the same x as one",
            places.len(),
            self.holdout
        );
        Ok(held_out)
    }

    /// What `split` holds out of the sorted `x`.
    pub(super) fn held_out_by_split(&self, x: &[f64]) -> Result<Vec<bool>> {
        if self.split == Split::Baseline {
            return Ok(vec![false; x.len()]);
        }
        let has_own_points = self.clusters.is_none() && self.at.is_empty();
        let function = self.function.filter(|_| has_own_points);
        // Where the middle stretch starts and ends, and where the last one starts.
        let [middle, after, end] = match function.and_then(Function::ten_points) {
            Some(ten) => [
                x.partition_point(|&x| x <= ten[3]),
                x.partition_point(|&x| x < ten[7]),
                x.partition_point(|&x| x <= ten[6]),
            ],
            None => [4, 7, 7].map(|tenths| {
                // Points with the same x stay on one side.
                let first = x[(x.len() * tenths + 4) / 10];
                x.partition_point(|&x| x < first)
            }),
        };
        let range = match self.split {
            Split::Interpolation => middle..after,
            _ => end..x.len(),
        };
        ensure!(
            !range.is_empty() && range.start > 0 && x.len() - range.len() >= 2,
            "{} points are too few to hold some out",
            x.len()
        );
        Ok((0..x.len()).map(|index| range.contains(&index)).collect())
    }
}
