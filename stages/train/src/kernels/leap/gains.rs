//! What k steps do to one mode of the kernel, with hλ = u.
//!
//! A mode's *gain* is the sum of its residuals over the k steps, for a unit of residual to be fitted.

/// Below this uk, the closed forms lose digits and their series take over.
const SMALL: f64 = 1e-3;

/// 1 − (1 − u)ᵏ: the share of the residual that is fitted.
pub fn fitted(u: f64, steps: u64) -> f64 {
    match u < 0.5 {
        true => -libm::expm1(steps as f64 * libm::log1p(-u.max(0.0))),
        false => 1.0 - libm::pow(1.0 - u, steps as f64),
    }
}

/// For a residual that is all there from the start. It tends to k for a small u.
pub fn gain(u: f64, steps: u64) -> f64 {
    if u > 1e-300 {
        fitted(u, steps) / u
    } else {
        steps as f64
    }
}

/// For one that comes and goes as 4t(1 − t), while t runs from 0 to 1.
pub fn gain_in_middle(u: f64, steps: u64) -> f64 {
    let z = u * steps as f64;
    // The φ functions of exponential integrators: φₙ₊₁ = ∫ exp(−z(1 − t)) tⁿ/n! dt.
    let (second, third) = if z < SMALL {
        (0.5 - z / 6.0, 1.0 / 6.0 - z / 24.0)
    } else {
        let second = (1.0 + libm::expm1(-z) / z) / z;
        (second, (0.5 - second) / z)
    };
    steps as f64 * (4.0 * second - 8.0 * third)
}

/// For one that goes and comes back as 1 − 4t(1 − t).
pub fn gain_at_ends(u: f64, steps: u64) -> f64 {
    gain(u, steps) - gain_in_middle(u, steps)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gains_are_the_sums_that_single_steps_give() {
        let steps = 100_000;
        for u in [0.0, 1e-9, 2e-8, 1e-6, 1e-5, 1e-4] {
            let summed = |residual: fn(f64) -> f64| {
                let at = |step| residual((step as f64 + 0.5) / steps as f64);
                (0..steps).fold(0.0, |sum, step| sum + at(step) - u * sum)
            };
            for (closed, summed) in [
                (gain(u, steps), summed(|_| 1.0)),
                (gain_in_middle(u, steps), summed(|t| 4.0 * t * (1.0 - t))),
                (gain_at_ends(u, steps), summed(|t| (1.0 - 2.0 * t).powi(2))),
            ] {
                assert!(
                    (closed / summed - 1.0).abs() < 1e-3,
                    "{u}: {closed}, {summed}"
                );
            }
        }
    }
}
