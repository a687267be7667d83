//! The `slope` stage.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use respline_stage::{Cell, Context, Inputs, Many, Outputs, Port, Positive, Stage, Table};
use respline_status::Status;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::statistics::{Statuses, deviation, half_width, mean};

/// Fits a power law: least squares of ln(mean y over seeds) on ln x.
///
/// Table `slope`: `slope`, `intercept`, `ci_low` and `ci_high` (95%, by jackknife over seeds with Student's t),
/// `r2`; the counts `runs`, `diverged` and `unconverged`; `converged_slope`, `converged_ci_low` and
/// `converged_ci_high` over converged runs alone; the fitted columns' names `x` and `y`; and a `note` that says why
/// anything is missing. Diverged runs are left out of the means. Unconverged ones stay in.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Slope {
    /// The column on the horizontal axis.
    x: String,
    /// The column whose mean is fitted.
    y: String,
    /// The column that tells repeats apart. Without it in the table there is no interval.
    #[serde(default = "seed")]
    over: String,
    /// Fit once for each value of these columns.
    #[serde(default)]
    by: Many<String>,
    /// A mean below this is taken for rounding error, and gives no slope.
    #[serde(default = "rounding_level")]
    floor: Positive,
}

pub(crate) fn seed() -> String {
    "seed".into()
}

fn rounding_level() -> Positive {
    Positive(1e-12)
}

#[derive(Clone)]
struct Sample {
    x: Cell,
    y: f64,
    seed: Cell,
}

struct Line {
    slope: f64,
    intercept: f64,
    r2: Option<f64>,
}

impl Stage for Slope {
    const KIND: &'static str = "slope";
    const PORTS: &'static [Port] = &[Port::table("table")];

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let table = inputs.table("table")?;
        ensure!(!table.is_empty(), "the table has no rows");
        let (x, y) = (table.numbers(&self.x)?, table.optional_numbers(&self.y)?);
        if let Some(x) = x.iter().find(|x| **x <= 0.0 || !x.is_finite()) {
            bail!("column `{}` holds {x}, which has no logarithm", self.x);
        }
        let seeds = if self.over == seed() {
            table.column(&self.over).ok()
        } else {
            Some(table.column(&self.over)?)
        };
        let identity: Vec<_> = self
            .by
            .iter()
            .chain([&self.x])
            .chain(seeds.map(|_| &self.over))
            .collect();
        table.ensure_distinct(&identity, "`by`")?;

        let statuses = Statuses::of(&table);
        let sample = |row: usize| {
            let y = y[row].filter(|_| !statuses.is(row, Status::Diverged))?;
            Some(Sample {
                x: x[row].into(),
                y,
                seed: seeds.map_or(Cell::Null, |seeds| seeds[row].clone()),
            })
        };
        let mut result = Table::new();
        for (key, rows) in table.groups(&self.by)? {
            let all: Vec<_> = rows.iter().filter_map(|&row| sample(row)).collect();
            let converged: Vec<_> = rows
                .iter()
                .filter(|&&row| statuses.is(row, Status::Converged))
                .filter_map(|&row| sample(row))
                .collect();
            let empty = rows
                .iter()
                .filter(|&&row| y[row].is_none() && !statuses.is(row, Status::Diverged))
                .count();
            let line = self.fit(&all);
            let [slope, low, high] = self.estimate(&all);
            let [converged_slope, converged_low, converged_high] = self.estimate(&converged);
            let note = match &line {
                Err(reason) => Some(format!("no slope: {reason}")),
                Ok(_) if empty > 0 => Some(format!(
                    "{empty} rows have no `{}`, and are left out",
                    self.y
                )),
                Ok(_) if low.is_none() => {
                    Some(format!("no interval: too few values of `{}`", self.over))
                }
                Ok(_) => None,
            };
            let line = line.ok();
            let cells = self.by.iter().map(String::as_str).zip(key).chain([
                ("slope", slope.into()),
                ("intercept", line.as_ref().map(|line| line.intercept).into()),
                ("ci_low", low.into()),
                ("ci_high", high.into()),
                ("r2", line.and_then(|line| line.r2).into()),
            ]);
            result.append(Table::row(cells.chain(statuses.counts(&rows)).chain([
                ("converged_slope", converged_slope.into()),
                ("converged_ci_low", converged_low.into()),
                ("converged_ci_high", converged_high.into()),
                ("x", self.x.as_str().into()),
                ("y", self.y.as_str().into()),
                ("note", note.into()),
            ])));
        }
        Outputs::new().table_with_csv("slope", &result)
    }
}

impl Slope {
    /// The slope, and the ends of its interval.
    fn estimate(&self, samples: &[Sample]) -> [Option<f64>; 3] {
        let Ok(Line { slope, .. }) = self.fit(samples) else {
            return [None; 3];
        };
        let half = self.jackknife(samples);
        [
            Some(slope),
            half.map(|half| slope - half),
            half.map(|half| slope + half),
        ]
    }

    /// With sᵢ the slope without seed i of n, the variance is (n − 1)/n·Σ(sᵢ − s̄)².
    fn jackknife(&self, samples: &[Sample]) -> Option<f64> {
        let seeds: BTreeSet<&Cell> = samples.iter().map(|sample| &sample.seed).collect();
        let without = |seed: &Cell| {
            self.fit(samples.iter().filter(|sample| sample.seed != *seed))
                .ok()
                .map(|line| line.slope)
        };
        let slopes: Vec<f64> = seeds.into_iter().map(without).collect::<Option<_>>()?;
        let n = slopes.len() as f64;
        half_width(deviation(&slopes)? * (n - 1.0) / n.sqrt(), n - 1.0)
    }

    fn fit<'a>(&self, samples: impl IntoIterator<Item = &'a Sample>) -> Result<Line, String> {
        let mut by_x = BTreeMap::<&Cell, Vec<f64>>::new();
        for sample in samples {
            by_x.entry(&sample.x).or_default().push(sample.y);
        }
        let (mut u, mut v) = (Vec::new(), Vec::new());
        for (x, y) in by_x.iter().filter_map(|(x, y)| x.number().zip(mean(y))) {
            let place = || format!("the mean at {}={}", self.x, Cell::from(x));
            if y.abs() < self.floor.0 {
                return Err(format!("{} is at rounding level", place()));
            } else if y < 0.0 || !y.is_finite() {
                return Err(format!("{} has no logarithm", place()));
            }
            u.push(libm::log(x));
            v.push(libm::log(y));
        }
        let (Some(mean_u), Some(mean_v), true) = (mean(&u), mean(&v), u.len() > 1) else {
            return Err(format!(
                "fewer than two values of `{}` have a result",
                self.x
            ));
        };
        let product = |a: &[f64], mean_a: f64, b: &[f64], mean_b: f64| -> f64 {
            a.iter()
                .zip(b)
                .map(|(a, b)| (a - mean_a) * (b - mean_b))
                .sum()
        };
        let (uu, uv, vv) = (
            product(&u, mean_u, &u, mean_u),
            product(&u, mean_u, &v, mean_v),
            product(&v, mean_v, &v, mean_v),
        );
        Ok(Line {
            slope: uv / uu,
            intercept: mean_v - uv / uu * mean_u,
            r2: (vv > 0.0).then(|| uv * uv / (uu * vv)),
        })
    }
}
