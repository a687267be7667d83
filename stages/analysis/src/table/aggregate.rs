//! One number from a group of rows.

use anyhow::Result;
use respline_stage::{Cell, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::statistics::{deviation, margin, mean};

type Function = fn(&mut [f64]) -> Option<f64>;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Aggregate {
    Mean(String),
    Std(String),
    Median(String),
    Min(String),
    Max(String),
    Sum(String),
    Count(String),
    CiLow(String),
    CiHigh(String),
    Rise(String),
    Peak(String),
}

impl Aggregate {
    pub fn over<'a>(
        &self,
        table: &Table,
        groups: impl Iterator<Item = &'a Vec<usize>>,
    ) -> Result<Vec<Cell>> {
        let (name, function): (_, Function) = match self {
            Self::Count(name) => {
                let cells = table.column(name)?;
                return Ok(groups
                    .map(|rows| {
                        rows.iter()
                            .filter(|&&row| !cells[row].is_null())
                            .count()
                            .into()
                    })
                    .collect());
            }
            Self::Mean(name) => (name, |values| mean(values)),
            Self::Std(name) => (name, |values| deviation(values)),
            Self::Rise(name) => (name, |values| {
                largest_factor(values, least_so_far(values.iter()))
            }),
            Self::Peak(name) => (name, peak),
            Self::Median(name) => (name, median),
            Self::Min(name) => (name, |values| values.iter().copied().reduce(f64::min)),
            Self::Max(name) => (name, |values| values.iter().copied().reduce(f64::max)),
            Self::Sum(name) => (name, |values| values.iter().copied().reduce(|a, b| a + b)),
            Self::CiLow(name) => (name, |values| Some(mean(values)? - margin(values)?)),
            Self::CiHigh(name) => (name, |values| Some(mean(values)? + margin(values)?)),
        };
        let values = table.optional_numbers(name)?;
        Ok(groups
            .map(|rows| {
                function(
                    &mut rows
                        .iter()
                        .filter_map(|&row| values[row])
                        .collect::<Vec<_>>(),
                )
                .into()
            })
            .collect())
    }
}

fn median(values: &mut [f64]) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    mean(values.get(values.len().checked_sub(1)? / 2..=values.len() / 2)?)
}

fn peak(values: &mut [f64]) -> Option<f64> {
    let after: Vec<f64> = least_so_far(values.iter().rev()).collect();
    largest_factor(
        values,
        least_so_far(values.iter())
            .zip(after.iter().rev())
            .map(|(before, after)| before.max(*after)),
    )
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
