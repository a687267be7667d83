//! A dataset of any dimension, as every model reads it.

use anyhow::{Context as _, Result, bail, ensure};
use respline_stage::{Cell, Context, Files, Inputs, Port};
use respline_table::Table;
use respline_table::prelude::*;

use crate::classes::Classes;
use crate::columns::{count_numbered, held_out, numbered, rows};
use crate::images::{self, Preparation};
use crate::points::Points;

/// The output of `dataset`, `mnist` or `adjust`.
#[derive(Clone)]
pub struct Dataset {
    /// With one input, the points and the grid are in order of x.
    pub x: Points,
    /// For each point, its y or the code of its class.
    pub y: Vec<f64>,
    pub held_out: Vec<bool>,
    pub classes: Option<Classes>,
    pub grid: Option<Grid>,
    /// The table `points`, from which messages quote the user's own units.
    table: Table,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Train,
    /// Held out.
    Test,
}

/// Where a fitted function is evaluated.
#[derive(Clone)]
pub struct Grid {
    pub x: Points,
    /// The true function, or NaN where that is unknown.
    pub y: Vec<f64>,
}

/// Training points that have one output.
pub struct Samples {
    pub inputs: usize,
    /// One point after another.
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    /// Among all the points.
    indices: Vec<usize>,
}

impl Dataset {
    pub const PORT: Port = Port::one("data");

    pub fn read(inputs: &Inputs, context: &Context) -> Result<Self> {
        inputs.read(Self::PORT.name, |files| Self::of_files(files, context))
    }

    fn of_files(files: &dyn Files, context: &Context) -> Result<Self> {
        let table = files.find_table(Some("points"))?;
        let table = table.filter(|points| points.has("role")).context(
            "it is no dataset; pass a table of x and y through a `dataset` stage, as its input `table`",
        )?;
        let y = rows(&table, "y", 1)?;
        ensure!(
            y.iter().all(|y| y.is_finite()),
            "every point needs a finite y"
        );
        let held_out = held_out(&table)?;
        ensure!(
            held_out.iter().filter(|held_out| !**held_out).count() >= 2,
            "at least 2 training points are needed"
        );
        let x = match files.names().contains(&images::FILE) {
            true => {
                let pixels = images::read(files, &table.numbers("image")?)?;
                Preparation::read(files)?.apply(pixels, &held_out, context)?
            }
            false => places(&table, count_numbered(&table, "x"))?,
        };
        let grid = match files.find_table(Some("grid"))? {
            Some(grid) if grid.is_empty() => bail!("its table `grid` has no rows"),
            Some(grid) => Some(Grid {
                x: places(&grid, x.inputs())?,
                y: rows(&grid, "y", 1)?,
            }),
            None => None,
        };
        Ok(Self {
            x,
            y,
            held_out,
            classes: Classes::read(files)?,
            grid,
            table,
        })
    }

    /// How many outputs a model needs.
    pub fn outputs(&self) -> usize {
        self.classes.as_ref().map_or(1, Classes::outputs)
    }

    /// The number of points on the grid, or 0 without one.
    pub fn grid_size(&self) -> usize {
        self.grid.as_ref().map_or(0, |grid| grid.y.len())
    }

    /// The grid, if there is one output and the truth is known all over it. Models are tested there, or else at the
    /// held-out points.
    pub fn known_grid(&self) -> Option<&Grid> {
        let is_known = |grid: &&Grid| self.outputs() == 1 && !grid.y.iter().any(|y| y.is_nan());
        self.grid.as_ref().filter(is_known)
    }

    /// The held-out points, if there are some and models are [tested](Self::known_grid) at them.
    pub fn held_out_tests(&self) -> Option<Grid> {
        (self.known_grid().is_none() && self.held_out.contains(&true)).then(|| Grid {
            x: self.x.select(self.indices(Role::Test)),
            y: self.part(Role::Test, &self.y),
        })
    }

    /// The indices of the points that have this role.
    pub fn indices(&self, role: Role) -> impl Iterator<Item = usize> {
        (0..self.y.len()).filter(move |&index| self.held_out[index] == (role == Role::Test))
    }

    /// Those points' part of `values`, which has the same number of values for each point.
    pub fn part(&self, role: Role, values: &[f64]) -> Vec<f64> {
        let each = values.len() / self.y.len();
        let of_point = |index: usize| &values[index * each..][..each];
        self.indices(role).flat_map(of_point).copied().collect()
    }

    /// The outputs that a model should give at all the points. More than two classes are one-hot.
    pub fn targets(&self) -> Vec<f64> {
        let outputs = self.outputs();
        if outputs == 1 {
            return self.y.clone();
        }
        let one_hot = |&code: &f64| (0..outputs).map(move |class| f64::from(class as f64 == code));
        self.y.iter().flat_map(one_hot).collect()
    }

    pub fn ensure_one_output(&self) -> Result<()> {
        ensure!(
            self.outputs() == 1,
            "the data has {} classes, and this stage takes two at most",
            self.outputs()
        );
        Ok(())
    }

    /// All the training points, for a model with one output.
    pub fn training(&self) -> Result<Samples> {
        self.ensure_one_output()?;
        Ok(self.samples(&Vec::from_iter(self.indices(Role::Train))))
    }

    /// The training points without exact repeats, and how often each occurs.
    pub fn distinct(&self) -> Result<(Samples, Vec<f64>)> {
        self.ensure_one_output()?;
        let x = self.x.all_numbers();
        let point = |index: &usize| (&x[self.x.place(*index)], self.y[*index]);
        let mut sorted = Vec::from_iter(self.indices(Role::Train));
        sorted.sort_by(|a, b| point(a).partial_cmp(&point(b)).expect("all are finite"));
        let repeats = sorted.chunk_by(|a, b| point(a) == point(b));
        let (kept, counts): (Vec<_>, _) = repeats.map(|same| (same[0], same.len() as f64)).unzip();
        Ok((self.samples(&kept), counts))
    }

    /// The [distinct](Self::distinct) training points, for a function that must pass through them.
    pub fn to_interpolate(&self) -> Result<Samples> {
        let (samples, _) = self.distinct()?;
        let place = |row: usize| &samples.x[self.x.place(row)];
        if let Some(row) = (1..samples.y.len()).find(|&row| place(row - 1) == place(row)) {
            let (a, b) = (samples.indices[row - 1], samples.indices[row]);
            bail!(
                "two training points have {}, with different y: {} and {}; no curve passes through both, but a `spline` with `smoothing` takes them",
                self.describe(a)?,
                self.as_given("y", a)?,
                self.as_given("y", b)?,
            );
        }
        Ok(samples)
    }

    fn samples(&self, indices: &[usize]) -> Samples {
        Samples {
            inputs: self.x.inputs(),
            x: self.x.to_numbers(indices.iter().copied()),
            y: indices.iter().map(|&index| self.y[index]).collect(),
            indices: indices.to_vec(),
        }
    }

    /// Where the point with this index is.
    fn describe(&self, index: usize) -> Result<String> {
        let mut parts = Vec::new();
        for name in numbered("x", self.x.inputs()) {
            parts.push(format!("{name} = {}", self.as_given(&name, index)?));
        }
        Ok(parts.join(", "))
    }

    /// A point's value in a column, before any rescaling.
    fn as_given(&self, name: &str, index: usize) -> Result<Cell> {
        let column = match self.table.get(&format!("raw_{name}")) {
            Some(raw) => raw.clone(),
            None => self.table.column(name)?,
        };
        Ok(column.cell(index))
    }
}

fn places(table: &Table, inputs: usize) -> Result<Points> {
    let x = rows(table, "x", inputs)?;
    ensure!(
        x.iter().all(|x| x.is_finite()) && (inputs > 1 || x.is_sorted()),
        "x must be finite and increasing"
    );
    Ok(Points::new(inputs, x))
}
