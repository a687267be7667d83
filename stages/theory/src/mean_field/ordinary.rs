//! Neurons σ(wx) of one input, whose limit is found by following its PDE's characteristics.
//!
//! The law ρ of w follows ∂ρ/∂t = −∂(ρu)/∂w, with the velocity u(w) = 2E[(y − f)σ′(wx)x]. All the mass that starts at
//! one w moves together, so the limit is a map from starting to present weights, and that map keeps their order.

use respline_data::{Activation, Random};
use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use super::law::{density, histogram, non_normality};
use super::neurons::{DIVERGED, Moment, Neurons};

/// Normal laws are cut off at this many standard deviations.
const REACH: f64 = 6.0;
/// Of the trapezoid rules over the input and over the starting weight.
const INPUT_NODES: usize = 121;
const PARTICLES: usize = 241;
/// The longest step in time of the limit.
pub const LIMIT_STEP: f64 = 0.1;
/// The limit's law is given by at least this many quantiles.
const QUANTILES: usize = 50_000;

pub struct Ordinary {
    teachers: Teachers,
    weights: Vec<f64>,
    limit: Limit,
    /// Evenly spaced quantiles of the standard normal law, the same number for each neuron.
    quantiles: Vec<f64>,
    /// σ′(wx) for each neuron, in the present step.
    slopes: Vec<f64>,
    /// The histograms span −`reach` to `reach`.
    reach: f64,
}

/// The target y, as the mean of some neurons.
pub struct Teachers {
    pub activation: Activation,
    pub weights: Vec<f64>,
}

impl Ordinary {
    /// `weights` were drawn from N(0, `deviation`²).
    pub fn new(teachers: Teachers, deviation: f64, weights: Vec<f64>) -> Self {
        let count = QUANTILES.next_multiple_of(weights.len());
        let quantile = |i| Normal::standard().inverse_cdf((i as f64 + 0.5) / count as f64);
        let farthest = teachers.weights.iter().fold(0.0, |far, w| w.abs().max(far));
        Self {
            limit: Limit::new(deviation),
            quantiles: (0..count).map(quantile).collect(),
            slopes: vec![0.0; weights.len()],
            reach: f64::max(4.0 * deviation, 2.0 * farthest),
            teachers,
            weights,
        }
    }
}

impl Neurons for Ordinary {
    fn step(&mut self, samples: &mut Random, epsilon: f64) {
        let x = samples.normal();
        let mut sum = 0.0;
        for (w, slope) in self.weights.iter().zip(&mut self.slopes) {
            let at = self.teachers.activation.at(w * x);
            sum += at.0;
            *slope = at.1;
        }
        let f = sum / self.weights.len() as f64;
        let pull = 2.0 * epsilon * (self.teachers.at(x) - f) * x;
        for (w, slope) in self.weights.iter_mut().zip(&self.slopes) {
            *w += pull * slope;
        }
    }

    fn measure(&mut self, time: f64) -> Option<Moment> {
        self.limit.advance(&self.teachers, time);
        let share = 1.0 / self.weights.len() as f64;
        let risk = self.teachers.risk(self.weights.iter().map(|&w| (w, share)));
        let limit_risk = self.teachers.risk(self.limit.law(&self.limit.particles));
        if !(0.0..DIVERGED).contains(&(risk + limit_risk)) {
            return None;
        }
        let mut own = self.weights.clone();
        own.sort_by(f64::total_cmp);
        let mut limit = Vec::from_iter(self.quantiles.iter().map(|&z| self.limit.image(z)));
        limit.sort_by(f64::total_cmp);
        // The Wasserstein distance pairs equal quantiles.
        let each = limit.len() / own.len();
        let gaps = (0..limit.len()).map(|i| (limit[i] - own[i / each]).abs());
        let wasserstein = gaps.sum::<f64>() / limit.len() as f64;
        let moment_error = (mean_square(&own) - mean_square(&limit)).abs();
        Some(Moment {
            cells: vec![
                ("risk", risk.into()),
                ("limit_risk", limit_risk.into()),
                ("moment_error", moment_error.into()),
                ("wasserstein", wasserstein.into()),
                ("non_normality", non_normality(&own).into()),
                ("limit_non_normality", non_normality(&limit).into()),
            ],
            density: histogram(&own, self.reach, |w, bin| density(&limit, w, bin)),
        })
    }
}

impl Teachers {
    fn at(&self, x: f64) -> f64 {
        let values = self.weights.iter().map(|w| self.activation.at(w * x).0);
        values.sum::<f64>() / self.weights.len() as f64
    }

    /// E(y − f)², for a `law` of weights with their probabilities.
    fn risk(&self, law: impl Iterator<Item = (f64, f64)> + Clone) -> f64 {
        let at = |(x, probability): (f64, f64)| {
            let terms = law.clone().map(|(w, p)| p * self.activation.at(w * x).0);
            probability * (self.at(x) - terms.sum::<f64>()).powi(2)
        };
        normal_nodes(INPUT_NODES).map(at).sum()
    }
}

/// The present weights of neurons that started on an even grid.
struct Limit {
    time: f64,
    particles: Vec<f64>,
    probabilities: Vec<f64>,
}

impl Limit {
    fn new(deviation: f64) -> Self {
        let nodes = || normal_nodes(PARTICLES);
        Self {
            time: 0.0,
            particles: nodes().map(|(z, _)| deviation * z).collect(),
            probabilities: nodes().map(|(_, probability)| probability).collect(),
        }
    }

    fn law<'a>(&'a self, particles: &'a [f64]) -> impl Iterator<Item = (f64, f64)> + Clone {
        let probabilities = self.probabilities.iter().copied();
        particles.iter().copied().zip(probabilities)
    }

    /// By the midpoint rule.
    fn advance(&mut self, teachers: &Teachers, time: f64) {
        let steps = ((time - self.time) / LIMIT_STEP).ceil();
        let length = (time - self.time) / steps;
        for _ in 0..steps as u64 {
            let moved = |by: &[f64], length: f64| {
                let pairs = self.particles.iter().zip(self.velocities(teachers, by));
                Vec::from_iter(pairs.map(|(w, velocity)| w + length * velocity))
            };
            let halfway = moved(&self.particles, 0.5 * length);
            self.particles = moved(&halfway, length);
        }
        self.time = time;
    }

    fn velocities(&self, teachers: &Teachers, particles: &[f64]) -> Vec<f64> {
        let mut velocities = vec![0.0; particles.len()];
        for (x, probability) in normal_nodes(INPUT_NODES) {
            let at = Vec::from_iter(particles.iter().map(|w| teachers.activation.at(w * x)));
            let terms = at.iter().zip(&self.probabilities);
            let f: f64 = terms.map(|((value, _), p)| p * value).sum();
            let pull = 2.0 * probability * (teachers.at(x) - f) * x;
            for (velocity, (_, slope)) in velocities.iter_mut().zip(at) {
                *velocity += pull * slope;
            }
        }
        velocities
    }

    /// Where a neuron is that started `z` standard deviations from 0.
    fn image(&self, z: f64) -> f64 {
        let place = (z + REACH) / (2.0 * REACH) * (PARTICLES - 1) as f64;
        let left = (place as usize).min(PARTICLES - 2);
        let [from, to] = [self.particles[left], self.particles[left + 1]];
        from + (place - left as f64) * (to - from)
    }
}

/// The trapezoid rule for the standard normal law: values with their probabilities.
fn normal_nodes(count: usize) -> impl Iterator<Item = (f64, f64)> {
    let spacing = 2.0 * REACH / (count - 1) as f64;
    let values = (0..count).map(move |i| i as f64 * spacing - REACH);
    values.map(move |z| (z, spacing * Normal::standard().pdf(z)))
}

fn mean_square(values: &[f64]) -> f64 {
    values.iter().map(|w| w * w).sum::<f64>() / values.len() as f64
}
