//! The `slope` stage.

mod bend;
mod fit;

use anyhow::{Result, bail, ensure};
use respline_stage::{Cell, Context, Inputs, Invalid, Many, Outputs, Port, Positive, Stage};
use respline_table::prelude::*;
use respline_table::statistics::range;
use respline_table::{Column, Counted, Missing, Rows, Runs, Status, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::bend::{local_slopes, misfit};
use self::fit::{Flaw, PowerLaw, Sample, fit};
use crate::columns::{ensure_own_names, seed};
use crate::counts;

const SLOPE_COLUMNS: [&str; 3] = ["slope", "ci_low", "ci_high"];
const CONVERGED_COLUMNS: [&str; 3] = ["converged_slope", "converged_ci_low", "converged_ci_high"];
const OTHER_COLUMNS: [&str; 6] = ["intercept", "r2", "x", "y", "note", Missing::COLUMN];

/// The further columns for `from` or `to`, for `max_misfit`, and of the table `local`.
const RANGE_COLUMNS: [&str; 2] = ["x_min", "x_max"];
const BEND_COLUMNS: [&str; 4] = ["misfit", "bends", "local_min", "local_max"];
const LOCAL_COLUMNS: [&str; 2] = ["x_from", "x_to"];

/// Fits a power law: least squares of ln(mean y over seeds) on ln x.
///
/// Table `slope`: `slope`, `intercept`, `ci_low` and `ci_high` (95%, by jackknife over seeds with Student's t),
/// `r2`; the counts `runs`, `diverged` and `unconverged`; `converged_slope`, `converged_ci_low` and
/// `converged_ci_high` over converged trials alone; the fitted columns' names `x` and `y`; and a `note` that says why
/// anything is missing. Diverged trials are left out of the means. Unconverged ones stay in, and so do dead ones,
/// which `dead_runs` counts.
///
/// With `from` or `to`, it adds the fitted range as `x_min` and `x_max`. With `max_misfit` it adds `misfit`, `bends`, and
/// the least and greatest slope between neighbours in that range, `local_min` and `local_max`. Table `local` then has
/// the `slope`, `ci_low` and `ci_high` from each `x_from` to the next `x_to`, over all x.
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
    /// Fit once for each value of these columns. None may have the name of a column of the result.
    #[serde(default)]
    by: Many<String>,
    /// Fit only from this x on.
    from: Option<Positive>,
    /// Fit only up to this x.
    to: Option<Positive>,
    /// The factor by which the line may miss the 95% interval of a mean, such as 1.1. Beyond it the curve `bends`, and
    /// a figure draws no line.
    max_misfit: Option<Positive>,
    /// A mean below this is taken for rounding error, and gives no slope.
    #[serde(default = "rounding_level")]
    floor: Positive,
    /// What to do about [missing values](tables.md#missing-values) of `y`. By default `warn`.
    missing: Option<Missing>,
}

fn rounding_level() -> Positive {
    Positive(1e-12)
}

impl Stage for Slope {
    const KIND: &'static str = "slope";
    const PORTS: &'static [Port] = &[Port::table("table")];

    fn check(&self, _: &[&str]) -> Result<(), Invalid> {
        let is_reversed = self
            .from
            .zip(self.to)
            .is_some_and(|(from, to)| from.0 >= to.0);
        Invalid::when(is_reversed, "to", "must be above `from`")?;
        let is_too_small = self.max_misfit.is_some_and(|factor| factor.0 < 1.0);
        Invalid::when(
            is_too_small,
            "max_misfit",
            "is a factor, and must be at least 1",
        )?;
        let mut taken = [SLOPE_COLUMNS, CONVERGED_COLUMNS, counts::RUN_COUNTS].concat();
        taken.extend(OTHER_COLUMNS);
        if self.has_range() {
            taken.extend(RANGE_COLUMNS);
        }
        if self.max_misfit.is_some() {
            taken.extend(BEND_COLUMNS.iter().chain(&LOCAL_COLUMNS));
        }
        ensure_own_names("by", &self.by, &taken)
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let counted = inputs.counted("table")?;
        let table = counted.rows();
        ensure!(!table.is_empty(), "the table has no rows");
        let x = table.numbers(&self.x)?;
        let y = table.optional_numbers(&self.y)?;
        if let Some(x) = x.iter().find(|x| **x <= 0.0 || !x.is_finite()) {
            bail!("column `{}` holds {x}, which has no logarithm", self.x);
        }
        let seeds = if self.over == seed() {
            table.column(&self.over).ok()
        } else {
            Some(table.column(&self.over)?)
        };
        let over = seeds.as_ref().map(|_| &self.over);
        let identity: Vec<_> = self.by.iter().chain([&self.x]).chain(over).collect();
        table.ensure_distinct(&identity, "`by`")?;

        let runs = Runs::of(table);
        let sample = |&row: &usize| {
            Some(Sample {
                x: x[row],
                y: y[row].filter(|_| !runs.is(row, Status::Diverged))?,
                seed: seeds.as_ref().map_or(Cell::Null, |seeds| seeds.key(row)),
            })
        };
        let mut result = Rows::new();
        let mut local = Rows::new();
        for (key, mut rows) in table.groups(&self.by)? {
            let mut cells: Vec<_> = self.by.iter().map(String::as_str).zip(key).collect();
            if self.max_misfit.is_some() {
                let everywhere = Vec::from_iter(rows.iter().filter_map(sample));
                self.add_local_slopes(&cells, &everywhere, &mut local);
            }
            rows.retain(|&row| self.covers(x[row]));
            let samples: Vec<_> = rows.iter().filter_map(sample).collect();
            let converged = rows.iter().filter(|&&row| runs.is(row, Status::Converged));
            let converged = fit(&Vec::from_iter(converged.filter_map(sample)), self.floor.0).ok();
            let all = fit(&samples, self.floor.0);
            let is_unexplained =
                |&&row: &&usize| y[row].is_none() && !runs.is(row, Status::Diverged);
            let note = self.note(&all, rows.iter().filter(is_unexplained).count());
            let all = all.ok();

            let [slope, low, high] = slope_cells(SLOPE_COLUMNS, all);
            let intercept = ("intercept", all.map(|law| law.line.intercept).into());
            let r2 = ("r2", all.and_then(|law| law.line.r2).into());
            cells.extend([slope, intercept, low, high, r2]);
            cells.extend(counts::of_rows(&runs, rows.iter().copied()));
            cells.extend(slope_cells(CONVERGED_COLUMNS, converged));
            cells.extend([
                ("x", self.x.as_str().into()),
                ("y", self.y.as_str().into()),
                ("note", note.into()),
            ]);
            cells.extend(self.range_cells(&samples));
            cells.extend(self.bend_cells(&samples, all));
            if !self.by.iter().any(|name| name == counts::DEAD_RUNS) {
                let dead = runs.count_dead(rows.iter().copied());
                cells.extend(dead.map(|count| (counts::DEAD_RUNS, count.into())));
            }
            result.push(cells);
        }
        let mut result = result.finish();
        for name in self.by.iter() {
            result.change(name, Column::into_label)?;
        }
        let mut result = self
            .fitted(&counted, context)?
            .summed_up(result, &self.by)?;
        if self.missing.is_some() {
            result = result.showing_counts();
        }
        let outputs = Outputs::new().counted("slope", &result)?;
        let outputs = outputs.csv("slope", result.rows())?;
        match self.max_misfit {
            Some(_) => outputs.table_with_csv("local", &local.finish()),
            None => Ok(outputs),
        }
    }
}

/// The cells of a slope and of its interval, under these `names`.
fn slope_cells(names: [&str; 3], law: Option<PowerLaw>) -> [(&str, Cell); 3] {
    let [low, high] = cells_of_ends(law.and_then(|law| law.interval));
    let slope = law.map(|law| law.line.slope).into();
    [(names[0], slope), (names[1], low), (names[2], high)]
}

fn cells_of_ends(ends: Option<[f64; 2]>) -> [Cell; 2] {
    ends.map_or([Cell::Null, Cell::Null], |ends| ends.map(Cell::from))
}

impl Slope {
    /// The rows in its range, with a count for each whose `y` is missing or from a diverged run.
    fn fitted(&self, table: &Counted, context: &Context) -> Result<Counted> {
        let covered = table.filter(|rows, _| {
            let x = rows.optional_numbers(&self.x)?;
            Ok(move |row: usize| x[row].map(|x| self.covers(x)))
        })?;
        let without_diverged = |rows: &Table| {
            let runs = Runs::of(rows);
            let y = rows.optional_numbers(&self.y)?.into_iter().enumerate();
            let y = y.map(|(row, y)| y.filter(|_| !runs.is(row, Status::Diverged)));
            Ok(rows.clone().with(&self.y, y))
        };
        let rule = self.missing.unwrap_or_default();
        covered
            .map(without_diverged)?
            .measuring(&[&self.y], rule, context)
    }

    fn has_range(&self) -> bool {
        self.from.or(self.to).is_some()
    }

    fn covers(&self, x: f64) -> bool {
        self.from.is_none_or(|from| from.0 <= x) && self.to.is_none_or(|to| x <= to.0)
    }

    fn range_cells(&self, samples: &[Sample]) -> Vec<(&'static str, Cell)> {
        if !self.has_range() {
            return Vec::new();
        }
        let ends = cells_of_ends(range(samples.iter().map(|sample| sample.x)));
        RANGE_COLUMNS.into_iter().zip(ends).collect()
    }

    fn bend_cells(&self, samples: &[Sample], law: Option<PowerLaw>) -> Vec<(&'static str, Cell)> {
        let Some(limit) = self.max_misfit else {
            return Vec::new();
        };
        let misfit = law.map(|law| misfit(samples, law.line));
        let bends = misfit.map(|misfit| misfit > limit.0);
        let local = local_slopes(samples, self.floor.0);
        let slopes = local.iter().filter_map(|local| local.law);
        let [least, most] = cells_of_ends(range(slopes.map(|law| law.line.slope)));
        let cells = [misfit.into(), bends.into(), least, most];
        BEND_COLUMNS.into_iter().zip(cells).collect()
    }

    fn add_local_slopes(&self, key: &[(&str, Cell)], samples: &[Sample], table: &mut Rows) {
        for local in local_slopes(samples, self.floor.0) {
            let mut cells = key.to_vec();
            cells.extend(LOCAL_COLUMNS.into_iter().zip(local.ends.map(Cell::from)));
            cells.extend(slope_cells(SLOPE_COLUMNS, local.law));
            table.push(cells);
        }
    }

    /// Why anything is missing. `empty` rows have no value, although they did not diverge.
    fn note(&self, law: &Result<PowerLaw, Flaw>, empty: usize) -> Option<String> {
        let mean_at = |x: &f64| format!("no slope: the mean at {}={}", self.x, Cell::from(x));
        Some(match law {
            Err(Flaw::RoundingLevel(x)) => format!("{} is at rounding level", mean_at(x)),
            Err(Flaw::NoLogarithm(x)) => format!("{} has no logarithm", mean_at(x)),
            Err(Flaw::TooFew) => format!(
                "no slope: fewer than two values of `{}` have a result",
                self.x
            ),
            Ok(_) if empty > 0 => format!("{empty} rows have no `{}`, and are left out", self.y),
            Ok(law) if law.interval.is_none() => {
                format!("no interval: too few values of `{}`", self.over)
            }
            Ok(_) => return None,
        })
    }
}
