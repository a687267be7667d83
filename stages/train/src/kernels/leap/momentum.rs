//! What k steps with the momentum β do to one mode of the kernel, with hλ = u.
//!
//! With s = ηJv for the velocity v, a step is s ← βs + ur and then r ← r − s.

use std::array::from_fn;

type Square = [[f64; 4]; 4];

/// Once a mode has stopped swinging, it moves as under plain descent with so many times the rate.
pub fn speed_up(u: f64, beta: f64) -> f64 {
    // The share d that a step fits is the smaller root of d² − (1 − β + u)d + u. Where no root is
    // real the mode is fitted early in any leap, and so it is at a share of a half.
    let sum = 1.0 - beta + u;
    let root = (sum * sum - 4.0 * u).max(0.0).sqrt();
    (2.0 / (sum + root)).min(0.5 / u.max(0.0))
}

/// Two sums of the residuals, each as its factors of the first r and the first s.
pub struct Sums {
    /// Σ rₜ, which moves the weights.
    pub plain: [f64; 2],
    /// Σ βᵏ⁻¹⁻ᵗ rₜ, which gives the last velocity.
    pub recent: [f64; 2],
}

pub fn sums(u: f64, beta: f64, steps: u64) -> Sums {
    // What a step adds to r, s and the two sums. With the identity added, a small u would be lost.
    let mut power: Square = [
        [-u, -beta, 0.0, 0.0],
        [u, beta - 1.0, 0.0, 0.0],
        [1.0, 0.0, 0.0, 0.0],
        [1.0, 0.0, 0.0, beta - 1.0],
    ];
    let mut total = Square::default();
    for bit in 0..u64::BITS - steps.leading_zeros() {
        if steps >> bit & 1 == 1 {
            total = one_after_other(&total, &power);
        }
        power = one_after_other(&power, &power);
    }
    Sums {
        plain: [total[2][0], total[2][1]],
        recent: [total[3][0], total[3][1]],
    }
}

/// (I + A)(I + B) − I.
fn one_after_other(a: &Square, b: &Square) -> Square {
    let product = |i: usize, j: usize| (0..4).map(|k| a[i][k] * b[k][j]).sum::<f64>();
    from_fn(|i| from_fn(|j| a[i][j] + b[i][j] + product(i, j)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_are_those_that_single_steps_give() {
        for (u, beta) in [(0.0, 0.9), (1e-4, 0.9), (0.3, 0.5), (3.7, 0.9)] {
            let found = sums(u, beta, 1237);
            for (start, (mut r, mut s)) in [(1.0, 0.0), (0.0, 1.0)].into_iter().enumerate() {
                let (mut plain, mut recent) = (0.0, 0.0);
                for _ in 0..1237 {
                    plain += r;
                    recent = beta * recent + r;
                    s = beta * s + u * r;
                    r -= s;
                }
                assert!((found.plain[start] - plain).abs() < 1e-8, "{u}");
                assert!((found.recent[start] - recent).abs() < 1e-8, "{u}");
            }
        }
    }
}
