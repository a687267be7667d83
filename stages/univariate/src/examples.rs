//! Any dataset as inputs and targets, and a model's predictions on it as tables.
//!
//! Lists of points are flat: all the numbers of the first point, then those of the second.
//! A prediction that is unknown, as after a divergence, is NaN.

use anyhow::{Context, Result, bail, ensure};
use respline_stage::{Cell, Files};
use respline_table::Table;
use respline_table::prelude::*;

use crate::{Classes, Images, Points, roles};

/// Without test images, one image in this many is held out.
const HELD_OUT_IMAGE: usize = 5;

/// The output of `dataset`, `dataset-2d`, `mnist`, or of a stage that adjusts one.
pub struct Examples {
    /// With one input, the points and the grid are in order of x.
    pub x: Points,
    /// For each point, its y or the code of its class.
    pub y: Vec<f64>,
    pub held_out: Vec<bool>,
    pub classes: Option<Classes>,
    pub grid: Option<Grid>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Train,
    /// Held out.
    Test,
}

/// Where a fitted function is evaluated.
pub struct Grid {
    pub x: Points,
    /// The true function, where it is known.
    pub y: Vec<Option<f64>>,
}

/// The names of `count` columns: `stem` for one, and otherwise `stem` with 1, 2 and so on.
pub fn numbered(stem: &str, count: usize) -> Vec<String> {
    match count {
        1 => vec![stem.to_owned()],
        _ => (1..=count)
            .map(|number| format!("{stem}{number}"))
            .collect(),
    }
}

impl Examples {
    pub fn read(files: &dyn Files) -> Result<Self> {
        let examples = match files.names().contains(&Images::FILE) {
            true => Self::of_images(files)?,
            false => Self::of_tables(files)?,
        };
        ensure!(
            examples.indices(Role::Train).count() >= 2,
            "at least 2 training points are needed"
        );
        Ok(examples)
    }

    fn of_tables(files: &dyn Files) -> Result<Self> {
        let points = files.find_table(Some("points"))?;
        let points = points.filter(|points| points.has("role") || points.has("x2"));
        let points = points.context(
            "it is no dataset; pass a table of x and y through a `dataset` stage, as its input `table`",
        )?;
        let inputs = 1 + (2..).take_while(|i| points.has(&format!("x{i}"))).count();
        let places = |table: &Table| {
            let x = rows(table, "x", inputs)?;
            ensure!(
                x.iter().all(|x| x.is_finite()) && (inputs > 1 || x.is_sorted()),
                "x must be finite and increasing"
            );
            Ok(Points::new(inputs, x))
        };
        let y = rows(&points, "y", 1)?;
        ensure!(
            y.iter().all(|y| y.is_finite()),
            "every point needs a finite y"
        );
        let grid = match files.find_table(Some("grid"))? {
            Some(grid) if grid.is_empty() => bail!("its table `grid` has no rows"),
            Some(grid) => Some(Grid {
                x: places(&grid)?,
                y: grid.optional_numbers("y")?,
            }),
            None => None,
        };
        Ok(Self {
            x: places(&points)?,
            held_out: held_out(&points)?,
            y,
            classes: Classes::read(files)?,
            grid,
        })
    }

    fn of_images(files: &dyn Files) -> Result<Self> {
        let (mut images, tests) = Images::read(files)?;
        let count = images.labels.len();
        let is_held_out =
            |index: usize| tests.is_none() && (index + 1).is_multiple_of(HELD_OUT_IMAGE);
        let mut held_out = Vec::from_iter((0..count).map(is_held_out));
        if let Some(tests) = tests {
            images.pixels.extend(tests.pixels);
            images.labels.extend(tests.labels);
            held_out.resize(images.labels.len(), true);
        }
        Ok(Self {
            x: Points::of_pixels(Images::PIXELS, images.pixels),
            y: images.labels.into_iter().map(f64::from).collect(),
            held_out,
            classes: Some(Classes((0..Images::CLASSES).map(Cell::from).collect())),
            grid: None,
        })
    }

    /// How many outputs a model needs.
    pub fn outputs(&self) -> usize {
        self.classes.as_ref().map_or(1, Classes::outputs)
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

    /// A model's outputs `f` at the places `x`, and the classes that they choose. An image's pixels
    /// are too many to repeat.
    pub fn predictions(&self, x: &Points, f: &[f64]) -> Table {
        let mut table = Table::new();
        if let Some(numbers) = x.numbers() {
            table = with_rows(table, "x", x.inputs(), numbers);
        }
        table = with_rows(table, "y", self.outputs(), f);
        let Some(classes) = &self.classes else {
            return table;
        };
        let label = |outputs| classes.chosen(outputs).map(|code| classes.label(code));
        table.with("class", f.chunks(self.outputs()).map(label))
    }

    /// The table `points` of a model that has the outputs `f` there.
    pub fn fitted_points(&self, f: &[f64]) -> Table {
        let mut table = self.predictions(&self.x, f).with("target", &self.y);
        if let Some(classes) = &self.classes {
            let labels = self.y.iter().map(|&code| classes.label(code));
            table = table.with("target_class", labels);
        }
        match self.x.inputs() {
            1 => table,
            _ => table.with("role", roles(&self.held_out)),
        }
    }

    /// A model's outputs at the points, and on the grid. It must have been fitted to this data:
    /// comparing it with any other gives a meaningless number.
    pub fn read_fit(&self, files: &dyn Files) -> Result<[Vec<f64>; 2]> {
        let points = files.table(Some("points"))?;
        let grid = self.grid.as_ref().zip(files.find_table(Some("grid"))?);
        ensure!(
            grid.is_some() == self.grid.is_some(),
            "it has no table `grid`, with its values on the grid of the input `data`"
        );
        let is_at = |table: &Table, x: &Points| {
            let theirs = || rows(table, "x", x.inputs());
            x.numbers()
                .is_none_or(|own| theirs().is_ok_and(|theirs| theirs == own))
        };
        let is_same = rows(&points, "target", 1)? == self.y
            && is_at(&points, &self.x)
            && (!points.has("role") || held_out(&points)? == self.held_out)
            && grid
                .as_ref()
                .is_none_or(|(own, theirs)| is_at(theirs, &own.x));
        ensure!(
            is_same,
            "it was fitted to other data than the input `data`; give both the same stage"
        );
        let on_grid = grid.map(|(_, table)| rows(&table, "y", self.outputs()));
        Ok([
            rows(&points, "y", self.outputs())?,
            on_grid.transpose()?.unwrap_or_default(),
        ])
    }
}

/// A table without the column `role` holds nothing out.
fn held_out(points: &Table) -> Result<Vec<bool>> {
    if !points.has("role") {
        return Ok(vec![false; points.len()]);
    }
    let roles = points.cells("role")?;
    Ok(roles
        .iter()
        .map(|role| role.text() != Some("train"))
        .collect())
}

/// The [`numbered`] columns of `table`, row by row.
fn rows(table: &Table, stem: &str, count: usize) -> Result<Vec<f64>> {
    let mut values = vec![0.0; table.len() * count];
    for (index, name) in numbered(stem, count).iter().enumerate() {
        for (row, value) in values.chunks_mut(count).zip(table.optional_numbers(name)?) {
            row[index] = value.unwrap_or(f64::NAN);
        }
    }
    Ok(values)
}

/// The inverse of [`rows`].
fn with_rows(mut table: Table, stem: &str, count: usize, values: &[f64]) -> Table {
    for (index, name) in numbered(stem, count).iter().enumerate() {
        let column = values.chunks(count).map(|row| row[index]);
        table = table.with(name, column.map(|value| value.is_finite().then_some(value)));
    }
    table
}
