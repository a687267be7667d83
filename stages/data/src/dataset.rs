//! The `dataset` stage.

use anyhow::{Context as _, Result, bail, ensure};
use respline_formula::Formula;
use respline_stage::{
    Context, Count, Decimal, File, Inputs, Invalid, Outputs, Port, Positive, Seed, Stage, Table,
};
use respline_univariate::{Data, Distribution, Samples, Source};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::file;
use crate::functions::Function;
use crate::spacing::{clustered, densify, evenly};

/// Samples a `function` or a `formula`, or reads points from a `file` or from the input `table`. x is mapped so that the training
/// points span [−1, 1], or [−`span`, `span`]; y only by `scale`.
///
/// Tables: `points` (`x`, `y`, `raw_x`, `raw_y`, and `role`, which is `train` or `test`) and `grid` (the same but `role`,
/// at evenly spaced x over all the points). The grid's y is the true function, and is empty if that is unknown.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Dataset {
    /// The function to sample.
    function: Option<Function>,
    /// A [formula](tables.md#formulas) in x to sample, such as `sin(3 * x) * exp(-x)`.
    formula: Option<Formula>,
    /// `[from, to]`, over which the `formula` is sampled evenly.
    range: Option<[f64; 2]>,
    /// A factor on y, noise included. `raw_y` is without it.
    scale: f64,
    /// A CSV, Parquet or JSON file, relative to the pipeline file.
    file: Option<File>,
    /// The column of x, in any letter case.
    x: String,
    /// The column of y.
    y: String,
    /// A CSV file's decimal mark. It is needed only if every number could be read both ways.
    decimal: Option<Decimal>,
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
    /// For `clusters` and `noise`.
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
            x: "x".into(),
            y: "y".into(),
            decimal: None,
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

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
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
        let sources = [
            self.function.is_some(),
            self.formula.is_some(),
            self.file.is_some(),
            ports.contains(&"table"),
        ];
        Invalid::when(
            sources.iter().filter(|&&given| given).count() != 1,
            "function",
            "give one of `function`, `formula`, `file` and the input `table`",
        )?;
        let is_sampled = self.function.is_some() || self.formula.is_some();
        let only_sampled = "this applies to a `function` or a `formula` only";
        Invalid::when(!is_sampled && self.points.0 != 10, "points", only_sampled)?;
        Invalid::when(
            !is_sampled && self.clusters.is_some(),
            "clusters",
            only_sampled,
        )?;
        let own = is_sampled && self.clusters.is_none() && self.points.0 == 10;
        Invalid::when(
            !self.at.is_empty() && !own,
            "at",
            "this needs a `function` or a `formula`, and neither `points` nor `clusters`",
        )?;
        self.check_formula()?;
        Invalid::when(
            self.scale.abs() > 1e100,
            "scale",
            "must be up to 1e100 in size",
        )?;
        let ordered = self.at.len() != 1
            && self.at.is_sorted_by(|a, b| a < b)
            && self.at.iter().all(|x| x.abs() <= 1e30);
        Invalid::when(
            !ordered,
            "at",
            "needs two or more increasing values, up to 1e30 in size",
        )?;
        Invalid::when(
            !(1e-6..=1e6).contains(&self.span.0),
            "span",
            "must be from 1e-6 to 1e6",
        )?;
        Invalid::when(
            !(0.0..=1e150).contains(&self.noise),
            "noise",
            "must be from 0 to 1e150",
        )
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let (x, mut y) = self.sample(inputs, context)?;
        if self.noise > 0.0 {
            let mut random = Source::new(self.seed.0, NOISE_STREAM);
            y.iter_mut()
                .for_each(|y| *y += random.sample(Distribution::Normal(Positive(self.noise))));
        }
        let held_out = self.held_out(&x)?;
        let last = held_out
            .iter()
            .rposition(|held_out| !held_out)
            .expect("the first point is for training");
        let (low, high) = (x[0], x[last]);
        let samples = |raw_x: Vec<f64>, y: Vec<Option<f64>>| {
            let x: Vec<f64> = raw_x
                .iter()
                .map(|x| self.span.0 * (2.0 * (x - low) / (high - low) - 1.0))
                .collect();
            if let Some(index) = x.windows(2).position(|pair| pair[0] >= pair[1]) {
                bail!(
                    "near x = {} the points are too close together to tell apart",
                    raw_x[index]
                );
            }
            Ok(Samples {
                x,
                raw_x,
                y: y.iter().map(|y| y.map(|y| self.scale * y)).collect(),
                raw_y: y,
            })
        };
        let grid = evenly(x[0], x[x.len() - 1], self.grid.get());
        let truth = self.truth(&grid)?;
        ensure!(
            y.iter().all(|y| (self.scale * y).abs() <= 1e153),
            "`scale` makes y too large to square"
        );
        Data {
            points: samples(x, y.into_iter().map(Some).collect())?,
            grid: samples(grid, truth)?,
            held_out,
        }
        .outputs()
    }
}

/// A network's stream is its width, so these share no numbers with any network of the same seed.
const NOISE_STREAM: u64 = u64::MAX;
const CLUSTER_STREAM: u64 = u64::MAX - 1;

impl Dataset {
    fn check_formula(&self) -> Result<(), Invalid> {
        if self.formula.is_none() {
            return Invalid::when(
                self.range.is_some(),
                "range",
                "this applies to a `formula` only",
            );
        }
        Invalid::when(
            self.range.is_some() != self.at.is_empty(),
            "formula",
            "it needs either `range` or `at`",
        )?;
        let is_valid = |[from, to]: [f64; 2]| -1e30 <= from && from < to && to <= 1e30;
        Invalid::when(
            !self.range.is_none_or(is_valid),
            "range",
            "needs two increasing values, up to 1e30 in size",
        )?;
        let unknown = self.truth(&[0.0]).err();
        let message = unknown
            .as_ref()
            .map(|error| format!("its only variable is `x`: {error:#}"));
        Invalid::when(unknown.is_some(), "formula", message.unwrap_or_default())
    }

    /// The true function at `x`, where it is known.
    fn truth(&self, x: &[f64]) -> Result<Vec<Option<f64>>> {
        let Some(formula) = &self.formula else {
            return Ok(x
                .iter()
                .map(|&x| self.function.map(|function| function.at(x)))
                .collect());
        };
        let values = formula.over(&Table::new().with("x", x))?.cells();
        Ok(values
            .iter()
            .map(|value| value.number().filter(|y| y.abs() <= 1e150))
            .collect())
    }

    /// x, increasing, and y.
    fn sample(&self, inputs: &Inputs, context: &Context) -> Result<(Vec<f64>, Vec<f64>)> {
        let names = [self.x.as_str(), self.y.as_str()];
        let own = match (self.function, self.range, &self.file) {
            (Some(function), ..) => function.ten_points(),
            (_, Some(range), _) => range.to_vec(),
            (.., Some(file)) => {
                let points = file::from_file(file, names, self.decimal, context);
                return points
                    .and_then(|points| file::sorted(points, context))
                    .with_context(|| context.in_file(file));
            }
            _ if self.formula.is_some() => self.at.clone(),
            _ => return file::sorted(file::from_table(&inputs.table("table")?, names)?, context),
        };
        let count = self.points.get();
        let x = match self.clusters {
            Some(clusters) => clustered(
                [own[0], own[own.len() - 1]],
                count,
                clusters.get(),
                self.spread,
                &mut Source::new(self.seed.0, CLUSTER_STREAM),
            )?,
            None if self.at.is_empty() => densify(&own, count),
            None => self.at.clone(),
        };
        let defined = |(y, x): (Option<f64>, &f64)| {
            y.with_context(|| format!("the formula is undefined or too large at x = {x}"))
        };
        let y = self
            .truth(&x)?
            .into_iter()
            .zip(&x)
            .map(defined)
            .collect::<Result<_>>()?;
        Ok((x, y))
    }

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
            None => [4, 7, 7].map(|tenths| (x.len() * tenths + 4) / 10),
        };
        let range = match self.split {
            Split::Baseline => return Ok(vec![false; x.len()]),
            Split::Interpolation => middle..after,
            Split::Extrapolation => end..x.len(),
        };
        ensure!(
            !range.is_empty() && x.len() - range.len() >= 2,
            "{} points are too few to hold some out",
            x.len()
        );
        Ok((0..x.len()).map(|index| range.contains(&index)).collect())
    }
}
