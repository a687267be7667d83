//! Means, intervals, tests and quantiles. Sums run in the order given, so their bits never vary.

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
    // Floats of one sign are in the order of their bits, which are faster to compare.
    let sizes = values.iter().filter(|value| !value.is_nan());
    let largest = f64::from_bits(sizes.map(|it| it.abs().to_bits()).max().unwrap_or(0));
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

/// The standard error of the difference of two means, and its degrees of freedom, by Welch.
///
/// With each mean's standard error eᵢ, they are e = √(e₁² + e₂²) and 1/Σ (eᵢ/e)⁴/(nᵢ − 1).
pub fn welch(first: &[f64], second: &[f64]) -> Option<(f64, f64)> {
    let errors = [standard_error(first)?, standard_error(second)?];
    let error = libm::hypot(errors[0], errors[1]);
    if error == 0.0 {
        return Some((0.0, (first.len() + second.len() - 2) as f64));
    }
    let term = |own: f64, sample: &[f64]| libm::pow(own / error, 4.0) / (sample.len() - 1) as f64;
    Some((
        error,
        1.0 / (term(errors[0], first) + term(errors[1], second)),
    ))
}

/// The chance that Student's t lies at least as far from 0 as `t` does.
pub fn two_sided_p(t: f64, degrees_of_freedom: f64) -> Option<f64> {
    let student = StudentsT::new(0.0, 1.0, degrees_of_freedom).ok()?;
    // Eight digits keep the last bits of the platform's maths library out of our tables.
    Some(rounded(2.0 * student.sf(t.abs()), 8))
}

/// Holm's correction for testing several hypotheses. Of m p-values, the k-th smallest is multiplied by
/// m − k + 1, and raised to the result before it. One that is `None` is no test, and does not count.
pub fn holm(p_values: &[Option<f64>]) -> Vec<Option<f64>> {
    let places = p_values.iter().enumerate();
    let mut tests = Vec::from_iter(places.filter_map(|(place, p)| Some((place, (*p)?))));
    tests.sort_by(|(_, a), (_, b)| a.total_cmp(b));
    let mut adjusted = vec![None; p_values.len()];
    let mut largest: f64 = 0.0;
    for (rank, &(place, p)) in tests.iter().enumerate() {
        largest = largest.max(p * (tests.len() - rank) as f64);
        adjusted[place] = Some(largest.min(1.0));
    }
    adjusted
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

/// The least and the greatest.
pub fn range(values: impl IntoIterator<Item = f64>) -> Option<[f64; 2]> {
    let ranges = values.into_iter().map(|value| [value; 2]);
    ranges.reduce(|[low, high], [value, _]| [low.min(value), high.max(value)])
}

/// `value` to this many significant digits, of which there must be at least one.
pub fn rounded(value: f64, digits: usize) -> f64 {
    let text = format!("{value:.*e}", digits - 1);
    text.parse().expect("Rust reads every float that it writes")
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
