//! A finished run as tables.

use std::iter::repeat_n;

use anyhow::Result;
use respline_stage::{Context, Outputs};
use respline_table::Status;
use respline_table::Table;
use respline_table::prelude::*;
use respline_univariate::{Examples, Points};

use crate::descent::{Descent, Outcome};
use crate::life::is_dead;
use crate::network::Network;
use crate::predict::predict;

pub struct Results<'a> {
    pub data: &'a Examples,
    pub descent: &'a Descent<'a>,
    pub start: &'a Network,
    pub outcome: &'a Outcome,
    pub context: &'a Context,
}

impl Results<'_> {
    pub fn has_diverged(&self) -> bool {
        self.outcome.status == Status::Diverged
    }

    pub fn summary(&self) -> Result<Table> {
        let outcome = self.outcome;
        let has_ended_well = !self.has_diverged();
        let dead = || is_dead(&outcome.network, self.descent.setup.x, self.context);
        Ok(Table::row([
            ("status", outcome.status.into()),
            ("dead", has_ended_well.then(dead).transpose()?.into()),
            ("steps", outcome.steps.into()),
            ("train_loss", has_ended_well.then_some(outcome.loss).into()),
            ("start_loss", finite(outcome.start_loss).into()),
            ("rate", outcome.rate.into()),
            ("halvings", outcome.halvings.into()),
            ("parameters", self.start.parameter_count().into()),
        ]))
    }

    /// Adds `grid` and `points`.
    pub fn add_fit(&self, mut outputs: Outputs) -> Result<Outputs> {
        let data = self.data;
        if let Some(grid) = &data.grid {
            let table = data.predictions(&grid.x, &self.at_end(&grid.x)?);
            outputs = outputs.table("grid", &self.with_start(table, &grid.x)?)?;
        }
        let table = data.fitted_points(&self.at_end(&data.x)?);
        outputs.table("points", &self.with_start(table, &data.x)?)
    }

    fn at_end(&self, x: &Points) -> Result<Vec<f64>> {
        if self.has_diverged() {
            return Ok(vec![f64::NAN; x.count() * self.data.outputs()]);
        }
        predict(
            &self.outcome.network,
            x,
            self.descent.setup.precision,
            self.context,
        )
    }

    fn with_start(&self, table: Table, x: &Points) -> Result<Table> {
        if self.data.outputs() > 1 {
            return Ok(table);
        }
        let f = predict(self.start, x, self.descent.setup.precision, self.context)?;
        Ok(table.with("start", f.into_iter().map(finite)))
    }

    /// Adds `trace` and `snapshots`, as far as they were recorded.
    pub fn add_trace(&self, outputs: Outputs) -> Result<Outputs> {
        if self.descent.traced.is_empty() {
            return Ok(outputs);
        }
        let moments = || self.outcome.moments.iter();
        let trace = Table::new()
            .with("step", moments().map(|moment| moment.step))
            .with("loss", moments().map(|moment| moment.loss))
            .with("rate", moments().map(|moment| moment.rate));
        let outputs = outputs.table("trace", &trace)?;
        if self.descent.measure.is_none() {
            return Ok(outputs);
        }
        let grid = self.descent.setup.grid;
        let x = grid.select(moments().flat_map(|_| 0..grid.count()));
        let f = Vec::from_iter(moments().flat_map(|moment| &moment.values).copied());
        let steps = moments().flat_map(|moment| repeat_n(moment.step, grid.count()));
        let steps = Table::new().with("step", steps);
        let predictions = self.data.predictions(&x, &f);
        let snapshots = Table::of(steps.columns().chain(predictions.columns()));
        outputs.table("snapshots", &snapshots)
    }
}

fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}
