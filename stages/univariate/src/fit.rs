//! A fitted curve as the tables `grid` and `points`.

use anyhow::Result;
use respline_table::Table;

use crate::{Data, Samples};

/// A curve's values on a dataset's grid and at its points. A diverged network has none.
#[derive(Clone, Debug)]
pub struct Fit {
    pub grid: Vec<Option<f64>>,
    pub points: Vec<Option<f64>>,
}

impl Fit {
    /// Evaluates `curve`, which is given increasing x.
    pub fn of(data: &Data, curve: impl Fn(&[f64]) -> Result<Vec<f64>>) -> Result<Self> {
        let at = |x: &[f64]| {
            curve(x).map(|y| y.into_iter().map(|y| y.is_finite().then_some(y)).collect())
        };
        Ok(Self {
            grid: at(&data.grid.x)?,
            points: at(&data.points.x)?,
        })
    }

    pub fn missing(data: &Data) -> Self {
        Self {
            grid: vec![None; data.grid.x.len()],
            points: vec![None; data.points.x.len()],
        }
    }

    /// The tables `grid` and `points`.
    pub fn tables(&self, data: &Data) -> (Table, Table) {
        let points =
            curve_table(&data.points, &self.points).with("target", data.points.y.iter().copied());
        (curve_table(&data.grid, &self.grid), points)
    }
}

fn curve_table(at: &Samples, y: &[Option<f64>]) -> Table {
    Table::new().with("x", &at.x).with("y", y.iter().copied())
}
