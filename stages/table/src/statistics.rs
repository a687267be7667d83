//! Means, intervals and quantiles. Sums run in the order given, so their bits never vary.

use statrs::distribution::{ContinuousCDF, StudentsT};

pub fn mean(values: &[f64]) -> Option<f64> {
    let unit = unit(values);
    let sum: f64 = values.iter().map(|value| value / unit).sum();
    (!values.is_empty()).then(|| sum / values.len() as f64 * unit)
}

/// The sample standard deviation, with n − 1.
pub fn deviation(values: &[f64]) -> Option<f64> {
    let unit = unit(values);
    let mean = mean(values).filter(|_| values.len() > 1)? / unit;
    let gaps = values.iter().map(|value| value / unit - mean);
    let squares: f64 = gaps.map(|gap| gap * gap).sum();
    Some((squares / (values.len() - 1) as f64).sqrt() * unit)
}

/// A power of two in whose units sums and squares of `values` neither overflow nor vanish.
fn unit(values: &[f64]) -> f64 {
    let largest = values
        .iter()
        .fold(0.0, |largest, value| value.abs().max(largest));
    if largest == 0.0 || !largest.is_finite() || (1e-100..1e100).contains(&largest) {
        return 1.0;
    }
    libm::scalbn(1.0, libm::ilogb(largest))
}

pub fn standard_error(values: &[f64]) -> Option<f64> {
    Some(deviation(values)? / (values.len() as f64).sqrt())
}

/// The half-width of the 95% interval of the mean.
pub fn margin(values: &[f64]) -> Option<f64> {
    half_width(standard_error(values)?, values.len() as f64 - 1.0)
}

/// The half-width of a 95% interval by Student's t.
pub fn half_width(standard_error: f64, degrees_of_freedom: f64) -> Option<f64> {
    // statrs' search slows down and loses digits as t nears the normal distribution.
    let t = if degrees_of_freedom > 1000.0 {
        nearly_normal(degrees_of_freedom)
    } else {
        StudentsT::new(0.0, 1.0, degrees_of_freedom)
            .ok()?
            .inverse_cdf(0.975)
    };
    // statrs uses the platform's maths library. Rounding keeps its last bits out of our tables.
    Some((t * 1e8).round() / 1e8 * standard_error)
}

/// Student's 97.5% point, to about ν⁻⁴ (Abramowitz and Stegun, 26.7.5).
fn nearly_normal(nu: f64) -> f64 {
    let z = 1.959_963_984_540_054;
    let square = z * z;
    let g1 = z * (square + 1.0) / 4.0;
    let g2 = z * ((5.0 * square + 16.0) * square + 3.0) / 96.0;
    let g3 = z * (((3.0 * square + 19.0) * square + 17.0) * square - 15.0) / 384.0;
    z + (g1 + (g2 + g3 / nu) / nu) / nu
}

/// The value a `share` of the way through `sorted`, interpolated linearly as in NumPy and R.
pub fn quantile(sorted: &[f64], share: f64) -> Option<f64> {
    let position = share * sorted.len().checked_sub(1)? as f64;
    let low = sorted[position.floor() as usize];
    let high = sorted[position.ceil() as usize];
    let weight = position.fract();
    Some(if low == high {
        low
    } else {
        low * (1.0 - weight) + high * weight
    })
}
