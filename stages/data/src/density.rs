//! A density that is given by a table.

use anyhow::{Result, bail, ensure};
use respline_stage::Cell;
use respline_table::Table;

use crate::file::LARGEST;

/// It is linear between its knots, and zero beyond them.
pub struct Density {
    pub x: Vec<f64>,
    values: Vec<f64>,
    /// The mass below each knot.
    below: Vec<f64>,
}

impl Density {
    const MAX_KNOTS: usize = 100_000;

    /// It scales the `values` to a mass of 1.
    pub fn new(x: Vec<f64>, values: Vec<f64>) -> Result<Self> {
        ensure!(
            (2..=Self::MAX_KNOTS).contains(&x.len()),
            "ζ needs from 2 to {} rows",
            Self::MAX_KNOTS
        );
        ensure!(
            x.iter().chain(&values).all(|value| value.abs() <= LARGEST),
            "ζ and its x must be finite"
        );
        ensure!(
            x.is_sorted_by(|a, b| a < b),
            "the x of ζ must be increasing"
        );
        if let Some((x, value)) = x.iter().zip(&values).find(|(_, value)| **value < 0.0) {
            bail!(
                "ζ is {} at x = {}, but a density cannot be negative",
                Cell::from(value),
                Cell::from(x)
            );
        }
        let mut below = vec![0.0];
        for i in 1..x.len() {
            below.push(below[i - 1] + 0.5 * (x[i] - x[i - 1]) * (values[i] + values[i - 1]));
        }
        let total = below[x.len() - 1];
        ensure!(total > 0.0, "ζ is zero everywhere");
        let scaled = |values: Vec<f64>| values.into_iter().map(|value| value / total).collect();
        Ok(Self {
            x,
            values: scaled(values),
            below: scaled(below),
        })
    }

    pub fn table(&self) -> Table {
        Table::new().with("x", &self.x).with("zeta", &self.values)
    }

    /// A few digits that tell it from other densities.
    pub fn digest(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        for value in self.x.iter().chain(&self.values) {
            hasher.update(&value.to_le_bytes());
        }
        hasher.finalize().to_hex()[..8].to_owned()
    }

    /// The index of the segment that holds `x`, or else of the nearest.
    pub fn segment(&self, x: f64) -> usize {
        self.x
            .partition_point(|&knot| knot <= x)
            .clamp(1, self.x.len() - 1)
            - 1
    }

    pub fn at(&self, x: f64) -> f64 {
        let i = self.segment(x);
        let t = (x - self.x[i]) / (self.x[i + 1] - self.x[i]);
        if (0.0..=1.0).contains(&t) {
            (1.0 - t) * self.values[i] + t * self.values[i + 1]
        } else {
            0.0
        }
    }

    pub fn is_zero_between(&self, a: f64, b: f64) -> bool {
        let overlaps = |i: &usize| self.x[*i] < b && a < self.x[i + 1];
        (self.segment(a)..=self.segment(b))
            .filter(overlaps)
            .all(|i| self.values[i] + self.values[i + 1] == 0.0)
    }

    /// The x with the mass `share` below it, for a share in [0, 1).
    pub fn quantile(&self, share: f64) -> f64 {
        let i = self.below.partition_point(|&below| below <= share) - 1;
        let (mass, length) = (share - self.below[i], self.x[i + 1] - self.x[i]);
        let p = self.values[i];
        let slope = (self.values[i + 1] - self.values[i]) / length;
        // The root of ps + ½·slope·s² = mass, in the form that does not cancel.
        self.x[i]
            + (2.0 * mass / (p + (p * p + 2.0 * slope * mass).max(0.0).sqrt()))
                .max(0.0)
                .min(length)
    }
}
