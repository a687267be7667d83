//! A dataset with one input and one output, as the tables `points` and `grid`.

use anyhow::{Result, bail, ensure};
use respline_stage::{Cell, Files, Outputs};
use respline_table::Table;
use respline_table::prelude::*;

use crate::Examples;

/// The output of `dataset` and of `adjust`.
#[derive(Clone, Debug)]
pub struct Data {
    /// All the points, in order of x.
    pub points: Samples,
    /// Which of them training must not see.
    pub held_out: Vec<bool>,
    /// The evaluation grid, with the true function on it.
    pub grid: Samples,
}

/// A function's values, as the stages see them and in the dataset's own units.
#[derive(Clone, Debug)]
pub struct Samples {
    pub x: Vec<f64>,
    /// `None` where the function is unknown, which only a grid allows.
    pub y: Vec<Option<f64>>,
    pub raw_x: Vec<f64>,
    pub raw_y: Vec<Option<f64>>,
}

/// The column `role`.
pub fn roles(held_out: &[bool]) -> impl Iterator<Item = &'static str> {
    let role = |held_out: &bool| if *held_out { "test" } else { "train" };
    held_out.iter().map(role)
}

impl Data {
    pub fn read(files: &dyn Files) -> Result<Self> {
        let examples = Examples::read(files)?;
        ensure!(
            examples.x.inputs() == 1,
            "it has {} inputs, and this stage takes one",
            examples.x.inputs()
        );
        ensure!(
            examples.outputs() == 1,
            "it has {} classes, and this stage takes two at most",
            examples.outputs()
        );
        Ok(Self {
            points: Samples::read(&files.table(Some("points"))?)?,
            held_out: examples.held_out,
            grid: Samples::read(&files.table(Some("grid"))?)?,
        })
    }

    pub fn outputs(&self) -> Result<Outputs> {
        let points = self.points.table().with("role", roles(&self.held_out));
        Outputs::new()
            .table("points", &points)?
            .table("grid", &self.grid.table())
    }

    /// The training points' x and y, for a curve that must pass through them.
    pub fn to_interpolate(&self) -> Result<(Vec<f64>, Vec<f64>)> {
        let points = &self.points;
        let mut kept = Vec::from_iter((0..points.x.len()).filter(|&i| !self.held_out[i]));
        kept.dedup_by_key(|i| (points.x[*i], points.y[*i]));
        if let Some(&[a, b]) = kept
            .array_windows()
            .find(|[a, b]| points.x[*a] == points.x[*b])
        {
            bail!(
                "two training points have x = {}, with different y: {} and {}; no curve passes through both, but a `spline` with `smoothing` takes them",
                Cell::from(points.raw_x[a]),
                Cell::from(points.raw_y[a]),
                Cell::from(points.raw_y[b]),
            );
        }
        let point = |i: usize| Some((points.x[i], points.y[i]?));
        Ok(kept.into_iter().filter_map(point).unzip())
    }

    /// The training points' x and y.
    pub fn training(&self) -> (Vec<f64>, Vec<f64>) {
        let points = self.points.x.iter().zip(&self.points.y).zip(&self.held_out);
        points
            .filter(|(_, held_out)| !**held_out)
            .filter_map(|((&x, &y), _)| Some((x, y?)))
            .unzip()
    }
}

impl Samples {
    fn read(table: &Table) -> Result<Self> {
        Ok(Self {
            x: table.numbers("x")?,
            y: table.optional_numbers("y")?,
            raw_x: table.numbers("raw_x")?,
            raw_y: table.optional_numbers("raw_y")?,
        })
    }

    pub fn table(&self) -> Table {
        Table::new()
            .with("x", &self.x)
            .with("y", self.y.iter().copied().map(Cell::from))
            .with("raw_x", &self.raw_x)
            .with("raw_y", self.raw_y.iter().copied().map(Cell::from))
    }
}
