//! A power law through the means over seeds, with an interval by jackknife.

use std::collections::BTreeMap;

use respline_stage::Cell;
use respline_table::Number;
use respline_table::statistics::{deviation, half_width, mean};

#[derive(Clone)]
pub struct Sample {
    pub x: f64,
    pub y: f64,
    pub seed: Cell,
}

#[derive(Clone, Copy)]
pub struct PowerLaw {
    /// Of ln y against ln x.
    pub line: Line,
    /// The 95% interval of its slope.
    pub interval: Option<[f64; 2]>,
}

#[derive(Clone, Copy)]
pub struct Line {
    pub slope: f64,
    pub intercept: f64,
    pub r2: Option<f64>,
}

/// Why there is no slope, and at which x.
pub enum Flaw {
    RoundingLevel(f64),
    NoLogarithm(f64),
    TooFew,
}

/// The samples at one x.
pub struct Level<'a> {
    pub x: f64,
    pub samples: Vec<&'a Sample>,
}

/// By increasing x.
pub fn levels(samples: &[Sample]) -> Vec<Level<'_>> {
    let mut by_x = BTreeMap::<Number, Vec<&Sample>>::new();
    for sample in samples {
        by_x.entry(Number::Real(sample.x)).or_default().push(sample);
    }
    let levels = by_x.into_iter().map(|(x, samples)| Level {
        x: x.real(),
        samples,
    });
    levels.collect()
}

/// A mean below `floor` is taken for rounding error.
pub fn fit(samples: &[Sample], floor: f64) -> Result<PowerLaw, Flaw> {
    let levels = levels(samples);
    let mut points = Vec::new();
    for level in &levels {
        let y = mean(&level.values()).expect("a level has a sample");
        points.push(logarithms(level.x, y, floor)?);
    }
    let line = regress(&points)?;
    let half = jackknife(&levels, &points, floor);
    Ok(PowerLaw {
        line,
        interval: half.map(|half| [line.slope - half, line.slope + half]),
    })
}

/// With sᵢ the slope without seed i of n, the variance is (n − 1)/n·Σ(sᵢ − s̄)².
fn jackknife(levels: &[Level], points: &[[f64; 2]], floor: f64) -> Option<f64> {
    // For each seed, the levels that it is at, and their means without it.
    let mut changes = BTreeMap::<&Cell, Vec<(usize, Option<f64>)>>::new();
    for (index, level) in levels.iter().enumerate() {
        for (sample, rest) in level.samples.iter().zip(level.means_without_each()) {
            changes.entry(&sample.seed).or_default().push((index, rest));
        }
    }
    let mut slopes = Vec::new();
    for own in changes.into_values() {
        let mut points: Vec<_> = points.iter().copied().map(Some).collect();
        for (index, rest) in own {
            let point = rest.map(|y| logarithms(levels[index].x, y, floor));
            points[index] = point.transpose().ok()?;
        }
        slopes.push(
            regress(&Vec::from_iter(points.into_iter().flatten()))
                .ok()?
                .slope,
        );
    }
    let n = slopes.len() as f64;
    half_width(deviation(&slopes)? * (n - 1.0) / n.sqrt(), n - 1.0)
}

impl Level<'_> {
    pub fn values(&self) -> Vec<f64> {
        self.samples.iter().map(|sample| sample.y).collect()
    }

    /// From the sums before and after each. Subtracting one huge value from the total would leave
    /// only rounding error.
    fn means_without_each(&self) -> Vec<Option<f64>> {
        let values = self.values();
        let mut after = vec![0.0; values.len()];
        for index in (1..values.len()).rev() {
            after[index - 1] = after[index] + values[index];
        }
        let others = values.len() - 1;
        let mut before = 0.0;
        let mut means = Vec::new();
        for (value, after) in values.iter().zip(after) {
            means.push((others > 0).then(|| (before + after) / others as f64));
            before += value;
        }
        means
    }
}

fn logarithms(x: f64, y: f64, floor: f64) -> Result<[f64; 2], Flaw> {
    if y.abs() < floor {
        Err(Flaw::RoundingLevel(x))
    } else if y < 0.0 || !y.is_finite() {
        Err(Flaw::NoLogarithm(x))
    } else {
        Ok([libm::log(x), libm::log(y)])
    }
}

/// Least squares of v on u, for points [u, v].
fn regress(points: &[[f64; 2]]) -> Result<Line, Flaw> {
    if points.len() < 2 {
        return Err(Flaw::TooFew);
    }
    let centre =
        [0, 1].map(|k| points.iter().map(|point| point[k]).sum::<f64>() / points.len() as f64);
    let product = |j: usize, k: usize| -> f64 {
        let terms = points
            .iter()
            .map(|point| (point[j] - centre[j]) * (point[k] - centre[k]));
        terms.sum()
    };
    let [uu, uv, vv] = [product(0, 0), product(0, 1), product(1, 1)];
    Ok(Line {
        slope: uv / uu,
        intercept: centre[1] - uv / uu * centre[0],
        r2: (vv > 0.0).then(|| uv * uv / (uu * vv)),
    })
}
