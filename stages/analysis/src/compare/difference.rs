//! The difference of two means, with Student's or Welch's test of it.

use respline_table::statistics::{half_width, mean, standard_error, two_sided_p, welch};

/// A standard error below this share of the largest value is only rounding error.
const ROUNDING: f64 = 1e-14;

pub struct Difference {
    pub value: Option<f64>,
    /// Or why there is none.
    pub test: Result<Test, &'static str>,
}

#[derive(Clone, Copy)]
pub struct Test {
    /// The 95% interval.
    pub interval: [f64; 2],
    pub p: f64,
}

impl Difference {
    /// The mean of `own` less that of `baseline`. If they are paired, they are in the same order.
    pub fn of(own: &[f64], baseline: &[f64], is_paired: bool) -> Self {
        let (value, spread) = if is_paired {
            let gaps = Vec::from_iter(own.iter().zip(baseline).map(|(a, b)| a - b));
            let freedom = gaps.len() as f64 - 1.0;
            (
                mean(&gaps),
                standard_error(&gaps).map(|error| (error, freedom)),
            )
        } else {
            let means = mean(own).zip(mean(baseline));
            (means.map(|(a, b)| a - b), welch(own, baseline))
        };
        let sizes = own.iter().chain(baseline).map(|value| value.abs());
        let largest = sizes.fold(0.0, f64::max);
        let test = match (value, spread) {
            (None, _) => Err("no difference: there are no values to compare"),
            (Some(value), _) if !value.is_finite() => Err("no test: a value is infinite"),
            (_, None) => Err("no test: it needs two repeats on each side"),
            // A script that ignores its seed would otherwise prove any difference, with p = 0.
            (_, Some((error, _))) if error <= ROUNDING * largest => match is_paired {
                true => Err("no test: all pairs differ by the same amount"),
                false => Err("no test: the repeats do not vary"),
            },
            (Some(value), Some((error, freedom))) => {
                Test::of(value, error, freedom).ok_or("no test: the values are too large")
            }
        };
        Self {
            value: value.filter(|value| !value.is_nan()),
            test,
        }
    }
}

impl Test {
    fn of(value: f64, standard_error: f64, degrees_of_freedom: f64) -> Option<Self> {
        let half = half_width(standard_error, degrees_of_freedom)?;
        Some(Self {
            interval: [value - half, value + half],
            p: two_sided_p(value / standard_error, degrees_of_freedom)?,
        })
    }
}
