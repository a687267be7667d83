//! A model's predictions on a dataset, as the tables `grid` and `points`.

use anyhow::{Result, ensure};
use respline_stage::{Files, Outputs};
use respline_table::Table;
use respline_table::prelude::*;

use crate::columns::{held_out, roles, rows, with_rows};
use crate::dataset::Dataset;
use crate::points::Points;

/// A model's tables repeat up to this many inputs. More, such as pixels, would fill the cache.
const MOST_REPEATED_INPUTS: usize = 16;

/// A model's outputs, one point after another. One that is unknown, as after a divergence, is NaN.
pub struct Fit {
    pub at_points: Vec<f64>,
    /// It is empty if the data has no grid.
    pub on_grid: Vec<f64>,
}

impl Fit {
    pub fn of(data: &Dataset, model: impl Fn(&Points) -> Result<Vec<f64>>) -> Result<Self> {
        let on_grid = data.grid.as_ref().map(|grid| model(&grid.x));
        Ok(Self {
            on_grid: on_grid.transpose()?.unwrap_or_default(),
            at_points: model(&data.x)?,
        })
    }

    /// What a model's tables have in `column`, which is `y` or a network's `start`. It must have been
    /// fitted to this data: comparing it with any other gives a meaningless number.
    pub fn read(data: &Dataset, files: &dyn Files, column: &str) -> Result<Self> {
        let points = files.table(Some("points"))?;
        let grid = data.grid.as_ref().zip(files.find_table(Some("grid"))?);
        ensure!(
            grid.is_some() == data.grid.is_some(),
            "it has no table `grid`, with its values on the grid of the input `data`"
        );
        let is_on_same_grid = grid
            .as_ref()
            .is_none_or(|(own, theirs)| is_at(theirs, &own.x));
        let is_same = rows(&points, "target", 1)? == data.y
            && is_at(&points, &data.x)
            && (!points.has("role") || held_out(&points)? == data.held_out)
            && is_on_same_grid;
        ensure!(
            is_same,
            "it was fitted to other data than the input `data`; give both the same stage"
        );
        let on_grid = grid.map(|(_, table)| rows(&table, column, data.outputs()));
        Ok(Self {
            at_points: rows(&points, column, data.outputs())?,
            on_grid: on_grid.transpose()?.unwrap_or_default(),
        })
    }

    /// Adds `grid`, if the data has one, and `points`. `start` is what a network gave before training.
    pub fn write(
        &self,
        data: &Dataset,
        start: Option<&Self>,
        mut outputs: Outputs,
    ) -> Result<Outputs> {
        if let Some(grid) = &data.grid {
            let mut table = predictions(data, &grid.x, &self.on_grid);
            if let Some(start) = start {
                table = with_rows(table, "start", 1, &start.on_grid);
            }
            outputs = outputs.table("grid", &table)?;
        }
        let mut table = predictions(data, &data.x, &self.at_points).with("target", &data.y);
        if let Some(classes) = &data.classes {
            let labels = data.y.iter().map(|&code| classes.label(code));
            table = table.with("target_class", labels);
        }
        if data.x.inputs() > 1 {
            table = table.with("role", roles(&data.held_out));
        }
        if let Some(start) = start {
            table = with_rows(table, "start", 1, &start.at_points);
        }
        outputs.table("points", &table)
    }
}

/// A model's outputs `f` at the places `x`, and the classes of the `data` that they choose.
pub fn predictions(data: &Dataset, x: &Points, f: &[f64]) -> Table {
    let mut table = Table::new();
    if let Some(numbers) = repeated(x) {
        table = with_rows(table, "x", x.inputs(), numbers);
    }
    table = with_rows(table, "y", data.outputs(), f);
    let Some(classes) = &data.classes else {
        return table;
    };
    let label = |outputs| classes.chosen(outputs).map(|code| classes.label(code));
    table.with("class", f.chunks(data.outputs()).map(label))
}

/// The coordinates, if a model's tables have them.
fn repeated(x: &Points) -> Option<&[f64]> {
    x.numbers().filter(|_| x.inputs() <= MOST_REPEATED_INPUTS)
}

fn is_at(table: &Table, x: &Points) -> bool {
    match repeated(x) {
        Some(own) => rows(table, "x", x.inputs()).is_ok_and(|theirs| theirs == own),
        None => table.len() == x.count(),
    }
}
