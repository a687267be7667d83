//! Which points are held out.

use anyhow::{Result, ensure};
use respline_stage::Cell;

use super::functions::Function;
use super::params::{DatasetStage, Split};
use crate::file::Point;
use crate::random::{Random, Stream};

impl DatasetStage {
    /// Each label gives its share, and keeps at least one training point.
    pub(super) fn held_out_at_random(&self, points: &[Point]) -> Result<Vec<bool>> {
        let mut order = Random::of(self.seed, Stream::Holdout).order(points.len());
        let label = |index: &usize| -> &Cell { &points[*index].label };
        order.sort_by_key(label);
        let mut held_out = vec![false; points.len()];
        for class in order.chunk_by(|a, b| label(a) == label(b)) {
            let count = (self.holdout * class.len() as f64).round() as usize;
            for &index in &class[..count.min(class.len() - 1)] {
                held_out[index] = true;
            }
        }
        let count = held_out.iter().filter(|held_out| **held_out).count();
        ensure!(
            count > 0 && points.len() - count >= 2,
            "{} points are too few to hold out a share of {}",
            points.len(),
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
