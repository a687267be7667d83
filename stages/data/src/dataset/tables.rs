//! The tables that `dataset` writes.

use anyhow::{Result, bail, ensure};
use respline_stage::{Outputs, Rows, Table};
use respline_univariate::{Classes, Samples, numbered, roles};

use super::mapping::Mapping;
use super::{Dataset, Unmapped};
use crate::spacing::evenly;

impl Dataset {
    pub(super) fn tables(&self, data: &Unmapped) -> Result<Outputs> {
        let fit = |name: &str, column: &[f64]| {
            let training = column
                .iter()
                .zip(&data.held_out)
                .filter(|(_, held_out)| !**held_out);
            let values = Vec::from_iter(training.map(|(value, _)| *value));
            Mapping::fit(name, &values, self.standardize)
        };
        let for_x = self
            .x
            .iter()
            .zip(&data.x)
            .map(|(name, column)| fit(name, column));
        let for_x: Vec<_> = for_x.collect::<Result<_>>()?;
        let for_y = match self.standardize && !self.classes {
            true => fit(&self.y, &data.y)?,
            false => Mapping::Identity,
        };
        let y = Vec::from_iter(data.y.iter().map(|&y| self.scale * for_y.apply(y)));
        ensure!(
            y.iter().all(|y| y.abs() <= 1e153),
            "`scale` makes y too large to square"
        );

        let names = numbered("x", data.x.len());
        let mut points = Table::new();
        for ((name, column), mapping) in names.iter().zip(&data.x).zip(&for_x) {
            points = points.with(name, self.mapped(column, *mapping)?);
        }
        points = points.with("y", y);
        for (name, column) in names.iter().zip(&data.x) {
            points = points.with(&format!("raw_{name}"), column);
        }
        points = points
            .with("raw_y", &data.y)
            .with("role", roles(&data.held_out));
        if let Some(classes) = &data.classes {
            points = points.with("class", data.y.iter().map(|&code| classes.label(code)));
        }

        let mut outputs = Outputs::new().table("points", &points)?;
        if let [for_x] = for_x[..] {
            outputs = outputs.table("grid", &self.grid_of(data, for_x, for_y)?.table())?;
        }
        if self.standardize || for_x.len() > 1 {
            outputs = outputs.table("mapping", &self.mapping_table(&for_x, for_y))?;
        }
        match &data.classes {
            Some(classes) => outputs.table(Classes::TABLE, &class_table(classes, data)),
            None => Ok(outputs),
        }
    }

    fn mapped(&self, column: &[f64], mapping: Mapping) -> Result<Vec<f64>> {
        let x = Vec::from_iter(column.iter().map(|&x| self.span.0 * mapping.apply(x)));
        if let Some(index) = x.iter().position(|x| !x.is_finite()) {
            bail!("x = {} is too far from the training points", column[index]);
        }
        let has_merged = |&i: &usize| x[i] == x[i + 1] && column[i] != column[i + 1];
        if let Some(index) = (0..x.len() - 1)
            .find(has_merged)
            .filter(|_| self.x.len() == 1)
        {
            bail!(
                "near x = {} the points are too close together to tell apart",
                column[index]
            );
        }
        Ok(x)
    }

    fn grid_of(&self, data: &Unmapped, for_x: Mapping, for_y: Mapping) -> Result<Samples> {
        let sorted = &data.x[0];
        let raw_x = evenly(sorted[0], sorted[sorted.len() - 1], self.grid.get());
        if let Some([x, _]) = raw_x.array_windows().find(|[a, b]| a >= b) {
            bail!("near x = {x} the points are too close together to tell apart");
        }
        let mut raw_y = self.truth(&raw_x)?;
        if let Some(classes) = &data.classes {
            for y in &mut raw_y {
                *y = classes.code(&(*y).into());
            }
        }
        Ok(Samples {
            x: self.mapped(&raw_x, for_x)?,
            y: raw_y
                .iter()
                .map(|y| y.map(|y| self.scale * for_y.apply(y)))
                .collect(),
            raw_x,
            raw_y,
        })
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
        for (index, name) in numbered("x", for_x.len()).iter().enumerate() {
            add(name, &self.x[index], for_x[index], self.span.0);
        }
        if !self.classes {
            add("y", &self.y, for_y, self.scale);
        }
        rows.finish()
    }
}

fn class_table(classes: &Classes, data: &Unmapped) -> Table {
    let mut counts = vec![[0_usize; 2]; classes.0.len()];
    for (&code, &held_out) in data.y.iter().zip(&data.held_out) {
        counts[classes.index(code)][usize::from(held_out)] += 1;
    }
    Table::new()
        .with("class", classes.0.iter().cloned())
        .with("y", classes.0.iter().map(|label| classes.code(label)))
        .with("train", counts.iter().map(|[train, _]| *train))
        .with("test", counts.iter().map(|[_, test]| *test))
}
