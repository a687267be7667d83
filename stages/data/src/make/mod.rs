//! The `dataset` stage, which makes a dataset from a function or from a user's points.

mod check;
mod functions;
mod labels;
mod mapping;
mod params;
mod sample;
mod spacing;
mod split;
mod tables;

use anyhow::{Context as _, Result};
use respline_stage::{Context, Inputs, Invalid, Outputs, Port, Positive, Stage};
use respline_table::prelude::*;

pub use self::params::DatasetStage;
use self::tables::Unmapped;
use crate::file::{self, Columns, MAX_POINTS, Point};
use crate::init::Distribution;
use crate::random::{Random, Stream};

/// The most points with several inputs.
const MAX_ROWS: usize = 10_000_000;
/// About the memory that a drawn number takes, with its copies, before the tables are written.
const BYTES_FOR_NUMBER: usize = 64;

impl Stage for DatasetStage {
    const KIND: &'static str = "dataset";
    const PORTS: &'static [Port] = &[Port::table("table").optional()];

    fn check(&self, ports: &[&str]) -> Result<(), Invalid> {
        self.check_parameters(ports)
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let run = || self.tables(&self.unmapped(inputs, context)?);
        match &self.file {
            Some(file) => run().with_context(|| context.in_file(file)),
            None => run(),
        }
    }
}

impl DatasetStage {
    fn unmapped(&self, inputs: &Inputs, context: &Context) -> Result<Unmapped> {
        if self.inputs() > 1 {
            let numbers = self.inputs() * (self.points.get() + self.grid_size());
            context.reserve((BYTES_FOR_NUMBER * numbers) as u64)?;
        }
        let mut jitter = Random::of(self.seed, Stream::Jitter);
        let points = match self.is_sampled() {
            true => self.sample(&mut jitter)?,
            false => self.read(inputs, context)?,
        };
        file::ensure_two(&points)?;
        let column = |index: usize| Vec::from_iter(points.iter().map(|point| point.values[index]));
        let x = Vec::from_iter((0..self.inputs()).map(column));
        let (mut y, classes) = match self.classes {
            true => {
                let classes = labels::classes_of(&points, &self.y, &self.keep_labels)?;
                let codes = points.iter().filter_map(|point| classes.code(&point.label));
                (codes.collect(), Some(classes))
            }
            false => (column(x.len()), None),
        };
        if self.noise > 0.0 {
            for y in &mut y {
                *y += jitter.sample(Distribution::Normal(Positive(self.noise)));
            }
        }
        let held_out = match self.holdout > 0.0 {
            true => self.held_out_at_random(&points)?,
            false => self.held_out_by_split(&x[0])?,
        };
        Ok(Unmapped {
            x,
            y,
            held_out,
            classes,
        })
    }

    /// The user's own points. With one input they are sorted by it.
    fn read(&self, inputs: &Inputs, context: &Context) -> Result<Vec<Point>> {
        let names = self.names();
        let number = (!self.classes).then_some(&self.y);
        let columns = Columns {
            numbers: &Vec::from_iter(names.iter().chain(number).map(String::as_str)),
            label: self.classes.then_some(&self.y),
            most_points: match self.inputs() {
                1 => MAX_POINTS,
                _ => MAX_ROWS,
            },
        };
        let mut points = match &self.file {
            Some(file) => columns.of_file(file, &self.layout, context)?,
            None if self.rows.is_empty() => columns.of_table(&inputs.table("table")?)?,
            None => columns.of_rows(&self.rows)?,
        };
        if self.inputs() == 1 {
            file::sort(&mut points);
        }
        Ok(points)
    }
}
