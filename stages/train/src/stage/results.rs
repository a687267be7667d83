//! A finished run as tables.

use std::iter::repeat_n;

use anyhow::Result;
use respline_data::{Dataset, Fit, Grid, Points, Units, predictions};
use respline_stage::{Context, Outputs};
use respline_table::prelude::*;
use respline_table::{Rows, Status, Table};

use crate::descent::{Descent, Outcome};
use crate::life::is_dead;
use crate::network::Network;
use crate::predict::predict;

pub struct Results<'a> {
    pub data: &'a Dataset,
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
    pub fn add_fit(&self, outputs: Outputs) -> Result<Outputs> {
        let data = self.data;
        let precision = self.descent.setup.precision;
        let fit_of = |network| Fit::of(data, |x| predict(network, x, precision, self.context));
        let unknown = |x: &Points| Ok(vec![f64::NAN; x.count() * data.outputs()]);
        let end = match self.has_diverged() {
            true => Fit::of(data, unknown)?,
            false => fit_of(&self.outcome.network)?,
        };
        let start = (data.outputs() == 1).then(|| fit_of(self.start));
        end.write(data, start.transpose()?.as_ref(), outputs)
    }

    /// Adds `trace`, `snapshots` and `held_out`, as far as they were recorded.
    pub fn add_trace(&self, outputs: Outputs) -> Result<Outputs> {
        if self.descent.traced.is_empty() {
            return Ok(outputs);
        }
        let moments = || self.outcome.moments.iter();
        let mut trace = Table::new()
            .with("step", moments().map(|moment| moment.step))
            .with("loss", moments().map(|moment| moment.loss))
            .with("rate", moments().map(|moment| moment.rate));
        if self.descent.measure.is_none() {
            return outputs.table("trace", &trace);
        }
        // A moment's values are the predictions on the grid. With `keep_start`, any at held-out points follow, and
        // then the movement.
        let count = self.data.grid_size() * self.data.outputs();
        let (mut on_grid, mut held_out, mut movements) = (Vec::new(), Rows::new(), Vec::new());
        for moment in moments() {
            on_grid.extend(&moment.values[..count]);
            if let [at_points @ .., movement] = &moment.values[count..] {
                movements.push(*movement);
                for y in at_points {
                    held_out.push([("step", moment.step.into()), ("y", (*y).into())]);
                }
            }
        }
        if !movements.is_empty() {
            trace = trace.with("movement", movements);
        }
        let mut outputs = outputs.table("trace", &trace)?;
        if let Some(Grid { x: grid, .. }) = &self.data.grid {
            let x = grid.select(moments().flat_map(|_| 0..grid.count()));
            let steps = moments().flat_map(|moment| repeat_n(moment.step, grid.count()));
            let steps = Table::new().with("step", steps);
            let predictions = predictions(self.data, &x, &on_grid);
            let snapshots = Table::of(steps.columns().chain(predictions.columns()));
            outputs = outputs.table("snapshots", &snapshots)?;
        }
        let held_out = held_out.finish();
        match held_out.is_empty() {
            true => Ok(outputs),
            false => outputs.table(Units::HELD_OUT, &held_out),
        }
    }
}

fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}
