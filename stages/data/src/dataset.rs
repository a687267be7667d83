//! The `dataset` stage.

use anyhow::{Context as _, Result, bail, ensure};
use respline_stage::{
    Context, Count, Decimal, File, Inputs, Invalid, Outputs, Port, Positive, Seed, Stage,
};
use respline_univariate::{Data, Distribution, Samples, Source};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::file;
use crate::functions::Function;
use crate::spacing::{clustered, densify, evenly};

/// Samples a `function`, or reads points from a `file` or from the input `table`. x is mapped so that the training
/// points span [−1, 1], or [−`span`, `span`]; y is not scaled.
///
/// Tables: `points` (`x`, `y`, `raw_x`, `raw_y`, and `role`, which is `train` or `test`) and `grid` (the same but `role`,
/// at evenly spaced x over all the points). The grid's y is the true function, and is empty if that is unknown.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Dataset {
    /// The function to sample.
    function: Option<Function>,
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
    /// Beyond the function's own ten, points are added on an even grid.
    points: Count<10, 100_000>,
    /// Sample the function at these increasing x, in place of its own ten.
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
        let sources = usize::from(self.function.is_some())
            + usize::from(self.file.is_some())
            + usize::from(ports.contains(&"table"));
        Invalid::when(
            sources != 1,
            "function",
            "give one of `function`, `file` and the input `table`",
        )?;
        Invalid::when(
            self.function.is_none() && self.points.0 != 10,
            "points",
            "this applies to a `function` only",
        )?;
        Invalid::when(
            self.function.is_none() && self.clusters.is_some(),
            "clusters",
            "this applies to a `function` only",
        )?;
        let own = self.function.is_some() && self.clusters.is_none() && self.points.0 == 10;
        Invalid::when(
            !self.at.is_empty() && !own,
            "at",
            "this needs a `function`, and neither `points` nor `clusters`",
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
                raw_y: y.clone(),
                y,
            })
        };
        let grid = evenly(x[0], x[x.len() - 1], self.grid.get());
        let truth = grid
            .iter()
            .map(|&x| self.function.map(|function| function.at(x)))
            .collect();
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
    /// x, increasing, and y.
    fn sample(&self, inputs: &Inputs, context: &Context) -> Result<(Vec<f64>, Vec<f64>)> {
        let names = [self.x.as_str(), self.y.as_str()];
        let function = match (self.function, &self.file) {
            (Some(function), _) => function,
            (_, Some(file)) => {
                let points = file::from_file(file, names, self.decimal, context);
                return points
                    .and_then(|points| file::sorted(points, context))
                    .with_context(|| context.in_file(file));
            }
            _ => return file::sorted(file::from_table(&inputs.table("table")?, names)?, context),
        };
        let (ten, count) = (function.ten_points(), self.points.get());
        let x = match self.clusters {
            Some(clusters) => clustered(
                [ten[0], ten[9]],
                count,
                clusters.get(),
                self.spread,
                &mut Source::new(self.seed.0, CLUSTER_STREAM),
            )?,
            None if self.at.is_empty() => densify(&ten, count),
            None => self.at.clone(),
        };
        let y = x.iter().map(|&x| function.at(x)).collect();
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
