//! The `dataset` stage.

mod check;
mod labels;
mod mapping;
mod sample;
mod tables;

use anyhow::{Context as _, Result, ensure};
use respline_stage::{
    Cell, Context, Count, File, Inputs, Invalid, Many, Outputs, Port, Positive, Seed, Stage,
};
use respline_table::Formula;
use respline_table::Layout;
use respline_table::prelude::*;
use respline_univariate::{Classes, Distribution, Source};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::file::{self, Columns, MAX_POINTS, Point};
use crate::functions::Function;

const MAX_INPUTS: usize = 10_000;
/// The most points with several inputs.
const MAX_ROWS: usize = 10_000_000;

/// Samples a `function` or a `formula`, or reads points from a `file` or from the input `table`. Each input is mapped so
/// that the training points span [−1, 1], or [−`span`, `span`]; y only by `scale`.
///
/// Table `points` has `x`, `y`, `raw_x`, `raw_y`, and `role`, which is `train` or `test`. With one input there may be
/// 100,000, which are sorted by x, and table `grid` has the same columns but `role` at evenly spaced x over all of them. The
/// grid's y is the true function, and is empty if that is unknown. Several inputs are called `x1`, `x2` and so on, may
/// have ten million points, and have a grid only if they come from a `formula`. It is then `grid` further random points.
///
/// With several inputs or `standardize`, table `mapping` has each column's `name`, its `source` in the file, and the `centre`
/// and `unit` in name = (source − centre)/unit. With `classes`, `points` has each point's `class`, and table `classes` has each
/// `class`, its `y`, and its numbers of `train` and `test` points.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Dataset {
    /// The function to sample.
    function: Option<Function>,
    /// A [formula](tables.md#formulas) in x to sample, such as `sin(3 * x) * exp(-x)`. If `x` is a list, it is in those names.
    formula: Option<Formula>,
    /// `[from, to]`, over which the `formula` is sampled evenly. Several inputs are each drawn from it at random.
    range: Option<[f64; 2]>,
    /// A factor on y, noise included. `raw_y` is without it.
    scale: f64,
    /// A [table's file](tables.md#reading), relative to the pipeline file.
    file: Option<File>,
    #[serde(flatten)]
    layout: Layout,
    /// The column of x, in any letter case, or a list of columns.
    x: Many<String>,
    /// The column of y.
    y: String,
    /// Whether y holds [labels](own-work.md#classes): text, booleans or whole numbers.
    classes: bool,
    /// Labels that are classes although they look like mistakes, such as `NA`, or `yes` beside `Yes`.
    keep_labels: Many<String>,
    /// The share of the points to hold out at random, from each class alike.
    holdout: f64,
    /// Map each input to a mean of 0 and a standard deviation of `span` over the training points, and y to 0 and `scale`.
    standardize: bool,
    /// Of ten sorted points, counted from 0, `interpolation` holds out 4 to 6 and `extrapolation` 7 to 9. Points added to
    /// a function's ten are held out wherever they would narrow that gap. Other points are split in the same shares.
    split: Split,
    /// How many to sample. Beyond a function's own ten, points are added on an even grid.
    points: Count<10, 100_000>,
    /// Sample at these increasing x, in place of a function's own ten or a `range`.
    at: Vec<f64>,
    /// Half the length that the training points are mapped to.
    span: Positive,
    /// Draw the function's points, but for the two ends, around this many random centres.
    clusters: Option<Count<1, 1000>>,
    /// The standard deviation of a cluster, as a share of the range of x.
    spread: Positive,
    /// The standard deviation of normal noise on each point's y.
    noise: f64,
    /// For `clusters`, `noise`, `holdout`, and the points of a `formula` of several inputs.
    seed: Seed,
    /// The number of points on the evaluation grid.
    grid: Count<2, 10_001>,
}

impl Default for Dataset {
    fn default() -> Self {
        Self {
            function: None,
            formula: None,
            range: None,
            scale: 1.0,
            file: None,
            x: Many(vec!["x".into()]),
            y: "y".into(),
            classes: false,
            keep_labels: Many::default(),
            holdout: 0.0,
            standardize: false,
            layout: Layout::default(),
            split: Split::Baseline,
            points: Count(10),
            at: Vec::new(),
            span: Positive(1.0),
            clusters: None,
            spread: Positive(0.05),
            noise: 0.0,
            seed: Count(0),
            grid: Count(1001),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Split {
    Baseline,
    Interpolation,
    Extrapolation,
}

impl Stage for Dataset {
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

/// A network's stream is its width, so these share no numbers with any network of the same seed.
const NOISE_STREAM: u64 = u64::MAX;
const CLUSTER_STREAM: u64 = u64::MAX - 1;
const HOLDOUT_STREAM: u64 = u64::MAX - 2;
const POINT_STREAM: u64 = u64::MAX - 3;
const GRID_STREAM: u64 = u64::MAX - 4;

/// The points in their own units.
struct Unmapped {
    /// A column for each input.
    x: Vec<Vec<f64>>,
    /// For classes, their codes.
    y: Vec<f64>,
    held_out: Vec<bool>,
    classes: Option<Classes>,
}

impl Dataset {
    fn unmapped(&self, inputs: &Inputs, context: &Context) -> Result<Unmapped> {
        let points = match self.function.is_some() || self.formula.is_some() {
            true => self.sample(context)?,
            false => self.read(inputs, context)?,
        };
        file::ensure_two(&points)?;
        let column = |index: usize| Vec::from_iter(points.iter().map(|point| point.values[index]));
        let x = Vec::from_iter((0..self.x.len()).map(column));
        let (mut y, classes) = match self.classes {
            true => {
                let classes = labels::classes_of(&points, &self.y, &self.keep_labels)?;
                let codes = points.iter().filter_map(|point| classes.code(&point.label));
                (codes.collect(), Some(classes))
            }
            false => (column(x.len()), None),
        };
        if self.noise > 0.0 {
            let mut random = Source::new(self.seed.0, NOISE_STREAM);
            for y in &mut y {
                *y += random.sample(Distribution::Normal(Positive(self.noise)));
            }
        }
        let held_out = match self.holdout > 0.0 {
            true => self.held_out_at_random(&points)?,
            false => self.held_out(&x[0])?,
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
        let number = (!self.classes).then_some(&self.y);
        let columns = Columns {
            numbers: &Vec::from_iter(self.x.iter().chain(number).map(String::as_str)),
            label: self.classes.then_some(&self.y),
            most_points: if self.x.len() == 1 {
                MAX_POINTS
            } else {
                MAX_ROWS
            },
        };
        let mut points = match &self.file {
            Some(file) => columns.of_file(file, &self.layout, context)?,
            None => columns.of_table(&inputs.table("table")?)?,
        };
        if self.x.len() == 1 {
            file::sort(&mut points);
        }
        Ok(points)
    }

    /// Each label gives its share, and keeps at least one training point.
    fn held_out_at_random(&self, points: &[Point]) -> Result<Vec<bool>> {
        let mut order = Source::new(self.seed.0, HOLDOUT_STREAM).order(points.len());
        let label = |index: &usize| -> &Cell { &points[*index].label };
        order.sort_by_key(label);
        let mut held_out = vec![false; points.len()];
        for class in order.chunk_by(|a, b| label(a) == label(b)) {
            let count = (self.holdout * class.len() as f64).round() as usize;
            for &index in &class[..count.min(class.len() - 1)] {
                held_out[index] = true;
            }
        }
        let count = held_out.iter().filter(|held_out| **held_out).count();
        ensure!(
            count > 0 && points.len() - count >= 2,
            "{} points are too few to hold out a share of {}",
            points.len(),
            self.holdout
        );
        Ok(held_out)
    }

    /// What `split` holds out of the sorted `x`.
    fn held_out(&self, x: &[f64]) -> Result<Vec<bool>> {
        // Where the middle stretch starts and ends, and where the last one starts.
        let [middle, after, end] = match self
            .function
            .filter(|_| self.clusters.is_none() && self.at.is_empty())
            .map(Function::ten_points)
        {
            Some(ten) => [
                x.partition_point(|&x| x <= ten[3]),
                x.partition_point(|&x| x < ten[7]),
                x.partition_point(|&x| x <= ten[6]),
            ],
            None => [4, 7, 7].map(|tenths| {
                // Points with the same x stay on one side.
                let first = x[(x.len() * tenths + 4) / 10];
                x.partition_point(|&x| x < first)
            }),
        };
        let range = match self.split {
            Split::Baseline => return Ok(vec![false; x.len()]),
            Split::Interpolation => middle..after,
            Split::Extrapolation => end..x.len(),
        };
        ensure!(
            !range.is_empty() && range.start > 0 && x.len() - range.len() >= 2,
            "{} points are too few to hold some out",
            x.len()
        );
        Ok((0..x.len()).map(|index| range.contains(&index)).collect())
    }
}
