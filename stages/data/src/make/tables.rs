//! The tables that `dataset` writes.

use anyhow::{Result, bail, ensure};
use respline_stage::{Cell, Outputs};
use respline_table::prelude::*;
use respline_table::{Rows, Table};

use super::mapping::{Mapping, extent};
use super::params::DatasetStage;
use super::spacing::{evenly, lattice};
use crate::classes::Classes;
use crate::columns::{numbered, roles};
use crate::sphere::Polynomial;

/// A little below the root of the largest number.
const LARGEST_SCALED_Y: f64 = 1e153;

/// The points in their own units.
pub struct Unmapped {
    /// A column for each input.
    pub x: Vec<Vec<f64>>,
    /// For classes, their codes.
    pub y: Vec<f64>,
    pub held_out: Vec<bool>,
    pub classes: Option<Classes>,
}

impl DatasetStage {
    pub(super) fn tables(&self, data: &Unmapped) -> Result<Outputs> {
        let fit = |name: &str, column: &[f64]| {
            let points = column.iter().zip(&data.held_out);
            let training = points.filter(|(_, held_out)| !**held_out);
            let values = Vec::from_iter(training.map(|(value, _)| *value));
            Mapping::fit(name, &values, self.standardize)
        };
        let mut for_x = Vec::new();
        for (name, column) in self.names().iter().zip(&data.x) {
            for_x.push(match self.is_mapped() {
                true => fit(name, column)?,
                false => Mapping::Identity,
            });
        }
        let for_y = match self.standardize && !self.classes {
            true => fit(&self.y, &data.y)?,
            false => Mapping::Identity,
        };
        let y = Vec::from_iter(data.y.iter().map(|&y| self.scale * for_y.apply(y)));
        ensure!(
            y.iter().all(|y| y.abs() <= LARGEST_SCALED_Y),
            "`scale` makes y too large to square"
        );

        let mut points = self
            .table_of(&data.x, &for_x, y.into_iter().map(Some))?
            .with("raw_y", &data.y)
            .with("role", roles(&data.held_out));
        if let Some(classes) = &data.classes {
            points = points.with("class", data.y.iter().map(|&code| classes.label(code)));
        }

        let mut outputs = Outputs::new().table("points", &points)?;
        if let Some(raw_x) = self.grid_places(data)? {
            outputs = outputs.table("grid", &self.grid_at(&raw_x, data, &for_x, for_y)?)?;
        }
        if self.standardize || (for_x.len() > 1 && self.is_mapped()) {
            outputs = outputs.table("mapping", &self.mapping_table(&for_x, for_y))?;
        }
        if let Some(sphere) = self.sphere.filter(|_| !self.degrees.is_empty()) {
            let direction = Table::new().with("v", self.direction(sphere));
            outputs = outputs.table(Polynomial::DIRECTION, &direction)?;
        }
        match &data.classes {
            Some(classes) => outputs.table(Classes::TABLE, &classes.table(&data.y, &data.held_out)),
            None => Ok(outputs),
        }
    }

    fn mapped(&self, column: &[f64], mapping: Mapping) -> Result<Vec<f64>> {
        let x = Vec::from_iter(column.iter().map(|&x| self.span.0 * mapping.apply(x)));
        if let Some(index) = x.iter().position(|x| !x.is_finite()) {
            bail!("x = {} is too far from the training points", column[index]);
        }
        let has_merged = |&i: &usize| x[i] == x[i + 1] && column[i] != column[i + 1];
        if self.inputs() == 1
            && let Some(index) = (0..x.len() - 1).find(has_merged)
        {
            bail!(
                "near x = {} the points are too close together to tell apart",
                column[index]
            );
        }
        Ok(x)
    }

    /// The columns that `points` and `grid` start with: the inputs, `y`, and the inputs in their own units.
    fn table_of(
        &self,
        raw_x: &[Vec<f64>],
        for_x: &[Mapping],
        y: impl Iterator<Item = Option<f64>>,
    ) -> Result<Table> {
        let names = numbered("x", raw_x.len());
        let mut table = Table::new();
        for ((name, column), mapping) in names.iter().zip(raw_x).zip(for_x) {
            table = table.with(name, self.mapped(column, *mapping)?);
        }
        table = table.with("y", y.map(Cell::from));
        if self.is_mapped() {
            for (name, column) in names.iter().zip(raw_x) {
                table = table.with(&format!("raw_{name}"), column);
            }
        }
        Ok(table)
    }

    /// A column for each input, if the data has a grid.
    fn grid_places(&self, data: &Unmapped) -> Result<Option<Vec<Vec<f64>>>> {
        if let Some(side) = self.lattice {
            let range = |column: &Vec<f64>| match self.is_sampled() {
                true => self.sampled_range(),
                false => self.range.unwrap_or(extent(column)),
            };
            let ranges = Vec::from_iter(data.x.iter().map(range));
            return Ok(Some(lattice(&ranges, side.get())));
        }
        let [sorted] = &data.x[..] else {
            return Ok(self.is_sampled().then(|| self.random_grid()));
        };
        let raw_x = evenly(sorted[0], sorted[sorted.len() - 1], self.grid.get());
        if let Some([x, _]) = raw_x.array_windows().find(|[a, b]| a >= b) {
            bail!("near x = {x} the points are too close together to tell apart");
        }
        Ok(Some(vec![raw_x]))
    }

    fn grid_at(
        &self,
        raw_x: &[Vec<f64>],
        data: &Unmapped,
        for_x: &[Mapping],
        for_y: Mapping,
    ) -> Result<Table> {
        let mut raw_y = self.truth(raw_x)?;
        if let Some(classes) = &data.classes {
            for y in &mut raw_y {
                *y = classes.code(&(*y).into());
            }
        }
        let y = raw_y.iter().map(|y| y.map(|y| self.scale * for_y.apply(y)));
        let table = self.table_of(raw_x, for_x, y)?;
        Ok(table.with("raw_y", raw_y.into_iter().map(Cell::from)))
    }

    fn mapping_table(&self, for_x: &[Mapping], for_y: Mapping) -> Table {
        let mut rows = Rows::new();
        let mut add = |name: &str, source: &str, mapping: Mapping, factor: f64| {
            let (centre, unit) = mapping.centre_and_unit();
            rows.push([
                ("name", name.into()),
                ("source", source.into()),
                ("centre", centre.into()),
                ("unit", (unit / factor).into()),
            ]);
        };
        let sources = self.names();
        for (index, name) in numbered("x", for_x.len()).iter().enumerate() {
            add(name, &sources[index], for_x[index], self.span.0);
        }
        if !self.classes {
            add("y", &self.y, for_y, self.scale);
        }
        rows.finish()
    }
}
