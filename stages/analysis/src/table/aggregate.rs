//! One number from a group of rows.

use anyhow::Result;
use respline_stage::Cell;
use respline_table::statistics::{deviation, margin, mean, quantile};
use respline_table::{Column, Groups, Number, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Aggregate {
    Mean(String),
    Std(String),
    Median(String),
    Quantile((String, Share)),
    Min(String),
    Max(String),
    Sum(String),
    Count(String),
    CiLow(String),
    CiHigh(String),
    Rise(String),
    Peak(String),
}

/// A number from 0 to 1.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Share(f64);

impl TryFrom<f64> for Share {
    type Error = String;

    fn try_from(share: f64) -> Result<Self, String> {
        match share {
            0.0..=1.0 => Ok(Self(share)),
            _ => Err(format!("must be from 0 to 1, not {share}")),
        }
    }
}

impl Aggregate {
    /// The column whose numbers it needs. `count` takes any, and loses nothing by a missing one.
    pub fn measured(&self) -> Option<&str> {
        (!matches!(self, Self::Count(_))).then(|| self.column())
    }

    fn column(&self) -> &str {
        let (Self::Mean(name)
        | Self::Std(name)
        | Self::Median(name)
        | Self::Quantile((name, _))
        | Self::Min(name)
        | Self::Max(name)
        | Self::Sum(name)
        | Self::Count(name)
        | Self::CiLow(name)
        | Self::CiHigh(name)
        | Self::Rise(name)
        | Self::Peak(name)) = self;
        name
    }

    pub fn over(&self, table: &Table, groups: &Groups) -> Result<Column> {
        let column = match self.measured() {
            Some(name) => table.numeric(name)?,
            None => table.column(self.column())?,
        };
        let cells = groups.iter().map(|rows| self.of(&column, rows));
        Ok(Column::of(&Vec::from_iter(cells)))
    }

    fn of(&self, column: &Column, rows: &[u32]) -> Cell {
        let rows = rows.iter().map(|&row| row as usize);
        let numbers = rows.clone().filter_map(|row| column.number(row));
        let reals = || column.reals(rows.clone());
        let interval = |sign: f64| {
            let values = reals();
            Some(mean(&values)? + sign * margin(&values)?)
        };
        let result = match self {
            Self::Count(_) => return rows.filter(|&row| !column.is_missing(row)).count().into(),
            Self::Min(_) => numbers.min(),
            Self::Max(_) => numbers.max(),
            Self::Sum(_) => numbers.reduce(add),
            Self::Mean(_) => mean(&reals()).map(Number::Real),
            Self::Std(_) => deviation(&shifted(reals(), numbers)).map(Number::Real),
            Self::Median(_) => ranked(reals(), 0.5).map(Number::Real),
            Self::Quantile((_, share)) => ranked(reals(), share.0).map(Number::Real),
            Self::CiLow(_) => interval(-1.0).map(Number::Real),
            Self::CiHigh(_) => interval(1.0).map(Number::Real),
            Self::Rise(_) => rise(&reals()).map(Number::Real),
            Self::Peak(_) => peak(&reals()).map(Number::Real),
        };
        let defined = result.filter(|number| !number.real().is_nan());
        defined.map(|number| number.real_if_exact().cell()).into()
    }
}

fn add(a: Number, b: Number) -> Number {
    let exact = match (a, b) {
        (Number::Whole(a), Number::Whole(b)) => a.checked_add(b).map(Number::Whole),
        _ => None,
    };
    exact.unwrap_or_else(|| Number::Real(a.real() + b.real()))
}

/// The numbers as floats with the same differences, even if they are too large for floats to hold.
fn shifted(reals: Vec<f64>, numbers: impl Iterator<Item = Number> + Clone) -> Vec<f64> {
    if reals.iter().all(|real| real.abs() < 1e15) {
        return reals;
    }
    let large = numbers
        .clone()
        .find_map(|number| match number.real_if_exact() {
            Number::Whole(whole) => whole.checked_neg(),
            Number::Real(_) => None,
        });
    let shift = |number| large.map_or(number, |large| add(number, Number::Whole(large)));
    numbers.map(|number| shift(number).real()).collect()
}

fn ranked(mut values: Vec<f64>, share: f64) -> Option<f64> {
    values.sort_unstable_by(f64::total_cmp);
    quantile(&values, share)
}

fn rise(values: &[f64]) -> Option<f64> {
    largest_factor(values, least_so_far(values.iter()))
}

fn peak(values: &[f64]) -> Option<f64> {
    let after: Vec<f64> = least_so_far(values.iter().rev()).collect();
    let sides = least_so_far(values.iter()).zip(after.iter().rev());
    largest_factor(values, sides.map(|(before, after)| before.max(*after)))
}

fn least_so_far<'a>(values: impl Iterator<Item = &'a f64>) -> impl Iterator<Item = f64> {
    values.scan(f64::INFINITY, |least, value| {
        *least = least.min(*value);
        Some(*least)
    })
}

fn largest_factor(values: &[f64], floors: impl Iterator<Item = f64>) -> Option<f64> {
    let factors = values
        .iter()
        .zip(floors)
        .map(|(value, floor)| value / floor);
    factors
        .reduce(f64::max)
        .filter(|_| values.iter().all(|value| *value > 0.0))
}
