//! Points in the plane, as the tables `points` and `grid` of the stages for two dimensions.

use anyhow::{Context, Result, ensure};
use respline_stage::{Files, Outputs};
use respline_table::Table;
use respline_table::prelude::*;

/// A function's values, as a table of `x1`, `x2` and `y`.
#[derive(Clone, PartialEq)]
pub struct Field {
    pub x: Vec<[f64; 2]>,
    /// `None` where the function is unknown, or the network diverged.
    pub y: Vec<Option<f64>>,
}

/// A dataset. All its points are for training.
pub struct Scatter {
    pub points: Field,
    pub grid: Field,
}

impl Field {
    pub fn read(files: &dyn Files, name: &str) -> Result<Self> {
        let table = files
            .find_table(Some(name))?
            .filter(|table| table.has("x2"));
        let table = table.context("it has no points in two dimensions; `dataset-2d` makes them")?;
        let x = table
            .numbers("x1")?
            .into_iter()
            .zip(table.numbers("x2")?)
            .map(Into::into)
            .collect();
        Ok(Self {
            x,
            y: table.optional_numbers("y")?,
        })
    }

    pub fn table(&self) -> Table {
        let coordinate = |k: usize| self.x.iter().map(move |x| x[k]);
        Table::new()
            .with("x1", coordinate(0))
            .with("x2", coordinate(1))
            .with("y", self.y.iter().copied())
    }

    /// Other values at the same places.
    pub fn with(&self, y: impl IntoIterator<Item = f64>) -> Self {
        Self {
            x: self.x.clone(),
            y: y.into_iter().map(|y| y.is_finite().then_some(y)).collect(),
        }
    }
}

impl Scatter {
    pub const MAX_POINTS: usize = 2000;

    pub fn read(files: &dyn Files) -> Result<Self> {
        let data = Self {
            points: Field::read(files, "points")?,
            grid: Field::read(files, "grid")?,
        };
        ensure!(!data.points.y.contains(&None), "every point needs a y");
        ensure!(
            (3..=Self::MAX_POINTS).contains(&data.points.x.len()),
            "it needs from 3 to {} points",
            Self::MAX_POINTS
        );
        Ok(data)
    }

    pub fn targets(&self) -> Vec<f64> {
        self.points.y.iter().flatten().copied().collect()
    }

    pub fn outputs(&self) -> Result<Outputs> {
        Outputs::new()
            .table("points", &self.points.table())?
            .table("grid", &self.grid.table())
    }

    /// Adds the tables `grid` and `points` of a surface that was fitted to this data.
    pub fn fitted(
        &self,
        outputs: Outputs,
        surface: impl Fn(&[[f64; 2]]) -> Vec<f64>,
    ) -> Result<Outputs> {
        let [grid, points] =
            [&self.grid, &self.points].map(|field| field.with(surface(&field.x)).table());
        outputs
            .table("grid", &grid)?
            .table("points", &points.with("target", self.targets()))
    }
}
