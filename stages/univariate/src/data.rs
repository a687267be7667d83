//! A dataset as the tables `points` and `grid`.

use anyhow::{Context, Result, ensure};
use respline_stage::{Cell, Files, Outputs, Table};

/// The output of `dataset` and of `adjust`.
#[derive(Clone, Debug)]
pub struct Data {
    /// All the points, by increasing x.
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

impl Data {
    pub fn read(files: &dyn Files) -> Result<Self> {
        let points = files
            .find_table(Some("points"))?
            .filter(|points| points.has("role"));
        let points = points
            .context("it is no dataset; pass a table of x and y through a `dataset` stage, as its input `table`")?;
        let held_out = points
            .cells("role")?
            .iter()
            .map(|role| role.text() != Some("train"))
            .collect();
        let data = Self {
            points: Samples::read(&points)?,
            held_out,
            grid: Samples::read(&files.table(Some("grid"))?)?,
        };
        ensure!(
            data.points.y.iter().all(|y| y.is_some_and(f64::is_finite)),
            "every point needs a finite y"
        );
        ensure!(
            data.training().0.len() >= 2,
            "at least 2 training points are needed"
        );
        Ok(data)
    }

    pub fn outputs(&self) -> Result<Outputs> {
        let roles = self
            .held_out
            .iter()
            .map(|&held_out| if held_out { "test" } else { "train" });
        Outputs::new()
            .table("points", &self.points.table().with("role", roles))?
            .table("grid", &self.grid.table())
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
        let x = table.numbers("x")?;
        ensure!(
            x.iter().all(|x| x.is_finite()) && x.is_sorted_by(|a, b| a < b),
            "x must be finite and increasing"
        );
        Ok(Self {
            x,
            y: table.optional_numbers("y")?,
            raw_x: table.numbers("raw_x")?,
            raw_y: table.optional_numbers("raw_y")?,
        })
    }

    fn table(&self) -> Table {
        Table::new()
            .with("x", &self.x)
            .with("y", self.y.iter().copied().map(Cell::from))
            .with("raw_x", &self.raw_x)
            .with("raw_y", self.raw_y.iter().copied().map(Cell::from))
    }
}
