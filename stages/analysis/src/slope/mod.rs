//! The `slope` stage.

mod fit;

use anyhow::{Result, bail, ensure};
use respline_stage::{
    Cell, Context, Inputs, Invalid, Many, Missing, Outputs, Port, Positive, Rows, Stage,
};
use respline_status::Status;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::fit::{Flaw, Sample, fit};
use crate::counts::{self, Earlier, Statuses};

/// The table's columns, but for those of `by` and the counts of runs.
const OWN_COLUMNS: [&str; 12] = [
    "slope",
    "intercept",
    "ci_low",
    "ci_high",
    "r2",
    "converged_slope",
    "converged_ci_low",
    "converged_ci_high",
    "x",
    "y",
    "note",
    Missing::COLUMN,
];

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
    /// Fit once for each value of these columns. None may have the name of a column of the result.
    #[serde(default)]
    by: Many<String>,
    /// A mean below this is taken for rounding error, and gives no slope.
    #[serde(default = "rounding_level")]
    floor: Positive,
    /// What to do about [missing values](tables.md#missing-values) of `y`. By default `warn`.
    missing: Option<Missing>,
}

pub(crate) fn seed() -> String {
    "seed".into()
}

fn rounding_level() -> Positive {
    Positive(1e-12)
}

impl Stage for Slope {
    const KIND: &'static str = "slope";
    const PORTS: &'static [Port] = &[Port::table("table")];

    fn check(&self, _: &[&str]) -> Result<(), Invalid> {
        for name in self.by.iter() {
            let mut taken = OWN_COLUMNS.iter().chain(&counts::RUN_COUNTS);
            let message = format!(
                "the result has a column `{name}` of its own; give yours another name first"
            );
            Invalid::when(taken.any(|own| own == name), "by", message)?;
        }
        Ok(())
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let table = inputs.table("table")?;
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

        let statuses = Statuses::of(&table);
        let sample = |&row: &usize| {
            Some(Sample {
                x: x[row],
                y: y[row].filter(|_| !statuses.is(row, Status::Diverged))?,
                seed: seeds.as_ref().map_or(Cell::Null, |seeds| seeds.key(row)),
            })
        };
        let mut result = Rows::new();
        let mut all_missing = 0;
        let earlier = Earlier::of(&table);
        for (key, rows) in table.groups(&self.by)? {
            let samples: Vec<_> = rows.iter().filter_map(sample).collect();
            let converged = rows
                .iter()
                .filter(|&&row| statuses.is(row, Status::Converged));
            let converged = fit(&Vec::from_iter(converged.filter_map(sample)), self.floor.0).ok();
            let all = fit(&samples, self.floor.0);
            let missing = rows.len() - samples.len();
            all_missing += missing;
            let missing = missing as u64 + earlier.within(rows.iter().copied());
            let is_unexplained =
                |&&row: &&usize| y[row].is_none() && !statuses.is(row, Status::Diverged);
            let note = self.note(&all, rows.iter().filter(is_unexplained).count());
            let all = all.ok();
            let ends = |law: Option<fit::PowerLaw>| {
                law.and_then(|law| law.interval)
                    .map_or([None; 2], |ends| ends.map(Some))
            };
            let [low, high] = ends(all);
            let [converged_low, converged_high] = ends(converged);

            let mut cells: Vec<_> = self.by.iter().map(String::as_str).zip(key).collect();
            cells.extend([
                ("slope", all.map(|law| law.line.slope).into()),
                ("intercept", all.map(|law| law.line.intercept).into()),
                ("ci_low", low.into()),
                ("ci_high", high.into()),
                ("r2", all.and_then(|law| law.line.r2).into()),
            ]);
            cells.extend(statuses.counts(rows.iter().copied()));
            cells.extend([
                (
                    "converged_slope",
                    converged.map(|law| law.line.slope).into(),
                ),
                ("converged_ci_low", converged_low.into()),
                ("converged_ci_high", converged_high.into()),
                ("x", self.x.as_str().into()),
                ("y", self.y.as_str().into()),
                ("note", note.into()),
                (Missing::COLUMN, missing.into()),
            ]);
            result.push(cells);
        }
        let rule = self.missing.unwrap_or_default();
        rule.apply(context, &self.y, all_missing, table.len())?;
        rule.apply_to_earlier(context, "the slope", earlier.within(0..table.len()))?;
        let mut result = result.finish();
        counts::drop_unneeded(&mut result, self.missing);
        Outputs::new().table_with_csv("slope", &result)
    }
}

impl Slope {
    /// Why anything is missing. `empty` rows have no value, although they did not diverge.
    fn note(&self, law: &Result<fit::PowerLaw, Flaw>, empty: usize) -> Option<String> {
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
