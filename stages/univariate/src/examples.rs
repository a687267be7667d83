//! Any dataset as inputs and targets, and a model's predictions on it.
//!
//! Lists of points are flat: all the numbers of the first point, then those of the second.
//! A prediction that is unknown, as after a divergence, is NaN.

use anyhow::{Context, Result, ensure};
use respline_stage::{Cell, Files, Table};

use crate::{Classes, Images};

/// Without test images, one image in this many is held out.
const HELD_OUT_IMAGE: usize = 5;

/// The output of `dataset`, `dataset-2d`, `mnist`, or of a stage that adjusts one.
pub struct Examples {
    /// The number of inputs. With one, the points and the grid are in order of x.
    pub inputs: usize,
    /// Empty for images, whose pixels are too many to repeat in a table of predictions.
    x: Vec<f64>,
    /// For each point, its y or the code of its class.
    pub y: Vec<f64>,
    pub held_out: Vec<bool>,
    pub classes: Option<Classes>,
    pub grid: Option<Grid>,
}

/// Where a fitted function is evaluated.
pub struct Grid {
    pub x: Vec<f64>,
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
            examples.training_points() >= 2,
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
            Ok(x)
        };
        let y = rows(&points, "y", 1)?;
        ensure!(
            y.iter().all(|y| y.is_finite()),
            "every point needs a finite y"
        );
        let grid = match files.find_table(Some("grid"))? {
            Some(grid) => Some(Grid {
                x: places(&grid)?,
                y: grid.optional_numbers("y")?,
            }),
            None => None,
        };
        Ok(Self {
            inputs,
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
            images.labels.extend(tests.labels);
            held_out.resize(images.labels.len(), true);
        }
        Ok(Self {
            inputs: Images::PIXELS,
            x: Vec::new(),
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

    fn training_points(&self) -> usize {
        self.held_out.iter().filter(|held_out| !**held_out).count()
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

    /// A model's outputs at the points, and on the grid. It must have been fitted to this data:
    /// comparing it with any other gives a meaningless number.
    pub fn read_fit(&self, files: &dyn Files) -> Result<[Vec<f64>; 2]> {
        let points = files.table(Some("points"))?;
        let grid = self.grid.as_ref().zip(files.find_table(Some("grid"))?);
        let is_at = |table: &Table, x: &[f64]| {
            x.is_empty() || rows(table, "x", self.inputs).is_ok_and(|theirs| theirs == x)
        };
        let is_same = rows(&points, "target", 1)? == self.y
            && is_at(&points, &self.x)
            && (!points.has("role") || held_out(&points)? == self.held_out)
            && grid.is_some() == self.grid.is_some()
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
