//! Lengths, and polynomials of one coordinate u of a point that is uniform on the sphere of radius √d.

use respline_stage::Count;

pub type Degree = Count<0, 12>;

/// Σ fₖqₖ(u), for the [`orthonormal`] qₖ.
pub struct Polynomial {
    pub coefficients: Vec<f64>,
}

impl Polynomial {
    /// The name of the dataset's table whose column `v` is the direction along which u is measured.
    pub const DIRECTION: &str = "direction";

    /// It has norm 1, in equal parts of these degrees.
    pub fn of_degrees(degrees: impl Iterator<Item = usize>) -> Self {
        let mut coefficients = Vec::new();
        for degree in degrees {
            coefficients.resize(coefficients.len().max(degree + 1), 0.0);
            coefficients[degree] = 1.0;
        }
        rescale(&mut coefficients, 1.0);
        Self { coefficients }
    }

    pub fn at(&self, d: f64, u: f64) -> f64 {
        let terms = self.coefficients.iter().zip(orthonormal(d, u));
        terms.map(|(f, q)| f * q).sum()
    }
}

/// H₀, H₁, …: how many spherical harmonics there are of each degree, for d of 3 or more.
pub fn harmonics(d: f64) -> impl Iterator<Item = f64> {
    // Hₖ = (2k + d − 2)/(d − 2)·binom(k + d − 3, k).
    (0..).map(f64::from).scan(1.0, move |binomial, k| {
        let count = (2.0 * k + d - 2.0) / (d - 2.0) * *binomial;
        *binomial *= (k + d - 2.0) / (k + 1.0);
        Some(count)
    })
}

/// q₀(u), q₁(u), …, where qₖ(u) = √Hₖ·Pₖ(u/√d).
pub fn orthonormal(d: f64, u: f64) -> impl Iterator<Item = f64> {
    let t = u / d.sqrt();
    let (mut before, mut p) = (0.0, 1.0);
    harmonics(d).enumerate().map(move |(k, count)| {
        let q = count.sqrt() * p;
        let (alpha, beta) = recurrence(d, k);
        (before, p) = (p, alpha * t * p - beta * before);
        q
    })
}

/// α and β of Pₖ₊₁ = αtPₖ − βPₖ₋₁, for the Gegenbauer polynomials Pₖ, which have Pₖ(1) = 1.
pub fn recurrence(d: f64, k: usize) -> (f64, f64) {
    let beta = k as f64 / (k as f64 + d - 2.0);
    (1.0 + beta, beta)
}

/// Moves `vector` to the sphere of this radius. Zero stays zero.
pub fn rescale(vector: &mut [f64], radius: f64) {
    const SHORTEST: f64 = 1e-150;
    let factor = radius / length(vector).max(SHORTEST);
    vector.iter_mut().for_each(|x| *x *= factor);
}

pub fn length(vector: &[f64]) -> f64 {
    vector.iter().map(|x| x * x).sum::<f64>().sqrt()
}

pub fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}
