//! The mean over repeats with its interval, for `band` and `bar`.

use anyhow::{Result, ensure};
use respline_table::statistics::{deviation, margin, mean, range, standard_error};
use respline_table::{Rows, Table};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::split::{Needs, Split, by_place};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Averaging {
    /// By default `ci`, the mean's 95% interval. A list names the two columns that hold the ends.
    interval: Option<Interval>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected `ci`, `se`, `sd`, `range`, `none`, or a list of two columns"
)]
enum Interval {
    Computed(Spread),
    Columns([String; 2]),
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Spread {
    Ci,
    Se,
    Sd,
    Range,
    None,
}

/// One series of one panel, by increasing x.
pub struct Means {
    pub panel: usize,
    pub series: usize,
    pub points: Vec<Mean>,
}

pub struct Mean {
    pub x: f64,
    pub y: Option<f64>,
    pub interval: Option<[f64; 2]>,
}

impl Averaging {
    pub fn needs(&self) -> Needs<'_> {
        match &self.interval {
            Some(Interval::Columns(ends)) => Needs {
                more_columns: Some(ends),
                ..Needs::USUAL
            },
            _ => Needs::USUAL,
        }
    }

    /// The means, and the same as a table.
    pub fn compute(&self, split: &Split) -> Result<(Vec<Means>, Table)> {
        let Split { columns, table, .. } = split;
        let x = split.x()?;
        let y = split.y()?;
        let levels = table.column(&columns.x)?;
        let given = match &self.interval {
            Some(Interval::Columns([low, high])) => {
                Some([table.optional_numbers(low)?, table.optional_numbers(high)?])
            }
            _ => None,
        };
        let mut all = Vec::new();
        let mut summary = Rows::new();
        for (panel, members) in split.panels.values().enumerate() {
            for (&series, rows) in members {
                let mut points = Vec::new();
                for (x, rows) in by_place(rows, &x) {
                    let values: Vec<f64> = rows.iter().filter_map(|&row| y[row]).collect();
                    ensure!(
                        given.is_none() || rows.len() == 1,
                        "with columns for its `interval`, the table needs one row for each mean, and \
                     not {}",
                        rows.len()
                    );
                    let interval = match &given {
                        Some([low, high]) => low[rows[0]].zip(high[rows[0]]).map(<[f64; 2]>::from),
                        None => self.spread().and_then(|spread| spread.of(&values)),
                    };
                    let point = Mean {
                        x: x.real(),
                        y: mean(&values),
                        interval,
                    };
                    let mut cells = split.keys(panel, series);
                    cells.extend([
                        (columns.x.as_str(), levels.cell(rows[0])),
                        ("y.mean", point.y.into()),
                        ("y.low", interval.map(|[low, _]| low).into()),
                        ("y.high", interval.map(|[_, high]| high).into()),
                        ("y.count", values.len().into()),
                        ("y.missing", (rows.len() - values.len()).into()),
                    ]);
                    summary.push(cells);
                    points.push(point);
                }
                all.push(Means {
                    panel,
                    series,
                    points,
                });
            }
        }
        Ok((all, summary.finish()))
    }

    /// The legend's words for the intervals, if any of `means` has one that is computed.
    pub fn meaning(&self, means: &[Means]) -> Option<&'static str> {
        let mut points = means.iter().flat_map(|means| &means.points);
        points.find(|point| point.interval.is_some())?;
        match self.spread()? {
            Spread::Ci => Some("95% interval"),
            Spread::Se => Some("± standard error"),
            Spread::Sd => Some("± standard deviation"),
            Spread::Range => Some("range"),
            Spread::None => None,
        }
    }

    fn spread(&self) -> Option<Spread> {
        match self.interval {
            None => Some(Spread::Ci),
            Some(Interval::Computed(spread)) => Some(spread),
            Some(Interval::Columns(_)) => None,
        }
    }
}

impl Spread {
    fn of(self, values: &[f64]) -> Option<[f64; 2]> {
        let centre = mean(values).filter(|_| values.len() > 1)?;
        let half = match self {
            Self::Ci => margin(values)?,
            Self::Se => standard_error(values)?,
            Self::Sd => deviation(values)?,
            Self::Range => return range(values.iter().copied()),
            Self::None => return None,
        };
        Some([centre - half, centre + half])
    }
}
