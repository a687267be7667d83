//! The `dataset` stage.

use anyhow::Result;
use respline_stage::{Context, Count, Inputs, Outputs, Port, Stage};
use respline_univariate::{Data, Samples};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::functions::Function;

/// Samples a function. x is mapped so that the training points span [−1, 1]; y is not scaled.
///
/// Tables: `points` (`x`, `y`, `raw_x`, `raw_y`, and `role`, which is `train` or `test`) and `grid`
/// (the same but `role`, at evenly spaced x over all the points).
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Dataset {
    /// The function to sample.
    function: Function,
    /// Of the ten sorted points, counted from 0, `interpolation` holds out 4 to 6 and `extrapolation` 7 to 9.
    /// Added points are held out wherever they would narrow that gap.
    #[serde(default)]
    split: Split,
    /// Beyond the function's own ten, points are added on an even grid.
    #[serde(default = "ten")]
    points: Count<10, 100_000>,
    /// The number of points on the evaluation grid.
    #[serde(default = "thousand_and_one")]
    grid: Count<2, 10_001>,
}

fn thousand_and_one() -> Count<2, 10_001> {
    Count(1001)
}

fn ten() -> Count<10, 100_000> {
    Count(10)
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Split {
    #[default]
    Baseline,
    Interpolation,
    Extrapolation,
}

impl Stage for Dataset {
    const KIND: &'static str = "dataset";
    const PORTS: &'static [Port] = &[];

    fn run(&self, _: &Inputs, _: &Context) -> Result<Outputs> {
        let ten = self.function.ten_points();
        let x = densify(&ten, self.points.get());
        let held_out: Vec<bool> = x
            .iter()
            .map(|&x| match self.split {
                Split::Baseline => false,
                Split::Interpolation => ten[3] < x && x < ten[7],
                Split::Extrapolation => ten[6] < x,
            })
            .collect();
        let last = held_out.iter().rposition(|held_out| !held_out).expect("the first point is for training");
        let (low, high) = (x[0], x[last]);
        let sample = |raw_x: Vec<f64>| {
            let y: Vec<_> = raw_x.iter().map(|&x| Some(self.function.at(x))).collect();
            Samples {
                x: raw_x.iter().map(|x| 2.0 * (x - low) / (high - low) - 1.0).collect(),
                raw_x,
                raw_y: y.clone(),
                y,
            }
        };
        Data { grid: sample(evenly(ten[0], ten[9], self.grid.get())), points: sample(x), held_out }.outputs()
    }
}

fn evenly(from: f64, to: f64, count: usize) -> Vec<f64> {
    let inner = (0..count - 1).map(|i| from + (to - from) * i as f64 / (count - 1) as f64);
    inner.chain([to]).collect()
}

/// `count` points: an even grid in which each `own` point replaces its nearest neighbour.
///
/// Adding a grid to them instead would leave near-duplicates, which ruin the conditioning of training.
fn densify(own: &[f64], count: usize) -> Vec<f64> {
    let (from, to) = (own[0], own[own.len() - 1]);
    let mut x = evenly(from, to, count);
    let mut free = 0;
    for (i, &point) in own.iter().enumerate() {
        let nearest = ((point - from) / (to - from) * (count - 1) as f64).round() as usize;
        let slot = nearest.clamp(free, count - (own.len() - i));
        x[slot] = point;
        free = slot + 1;
    }
    x.sort_by(f64::total_cmp);
    x
}
