//! A value with its 95% interval.

use respline_table::statistics::{half_width, margin, mean, welch};

#[derive(Default)]
pub struct Estimate {
    pub value: Option<f64>,
    pub interval: Option<[f64; 2]>,
}

impl Estimate {
    pub fn mean(sample: &[f64]) -> Self {
        Self::around(mean(sample), margin(sample))
    }

    pub fn geometric_mean(sample: &[f64]) -> Self {
        logarithms(sample).map_or(Self::default(), |logarithms| Self::mean(&logarithms).exp())
    }

    /// The ratio of two geometric means, with Welch's interval for their logarithms.
    pub fn ratio(above: &[f64], below: &[f64]) -> Self {
        let Some((above, below)) = logarithms(above).zip(logarithms(below)) else {
            return Self::default();
        };
        let half = welch(&above, &below).and_then(|(error, freedom)| half_width(error, freedom));
        let difference = mean(&above).zip(mean(&below)).map(|(a, b)| a - b);
        Self::around(difference, half).exp()
    }

    /// The geometric mean of the ratios within pairs.
    pub fn paired_ratio(above: &[f64], below: &[f64]) -> Self {
        let Some((above, below)) = logarithms(above).zip(logarithms(below)) else {
            return Self::default();
        };
        let differences = above.iter().zip(below).map(|(above, below)| above - below);
        Self::mean(&Vec::from_iter(differences)).exp()
    }

    fn around(value: Option<f64>, half: Option<f64>) -> Self {
        Self {
            value,
            interval: value
                .zip(half)
                .map(|(value, half)| [value - half, value + half]),
        }
    }

    fn exp(self) -> Self {
        Self {
            value: self.value.map(libm::exp),
            interval: self.interval.map(|ends| ends.map(libm::exp)),
        }
    }
}

fn logarithms(sample: &[f64]) -> Option<Vec<f64>> {
    sample
        .iter()
        .map(|&value| (value > 0.0).then(|| libm::log(value)))
        .collect()
}
