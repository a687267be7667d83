//! Random numbers that are the same on every machine.

use std::f64::consts::TAU;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use respline_stage::{Positive, Seed};

use crate::init::Distribution;
use crate::sphere::rescale;

pub struct Random(ChaCha8Rng);

/// What is drawn. Each has a stream of its own, so changing one size leaves the other draws as they were.
#[derive(Clone, Copy)]
#[repr(u64)]
pub enum Stream {
    Inputs = 0,
    Weights = 1,
    Noise = 3,
    Target = 4,
    Order = 5,
    // Those of `dataset`. A network's stream is its width, so these are far from any network's.
    Direction = u64::MAX - 5,
    Grid = u64::MAX - 4,
    Points = u64::MAX - 3,
    Holdout = u64::MAX - 2,
    Clusters = u64::MAX - 1,
    /// The candidates for points that keep apart, and after those the noise on y.
    Jitter = u64::MAX,
}

impl Random {
    /// The streams of one seed are independent.
    pub fn new(seed: u64, stream: u64) -> Self {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        let mut generator = ChaCha8Rng::from_seed(key);
        generator.set_stream(stream);
        Self(generator)
    }

    pub fn of(seed: Seed, stream: Stream) -> Self {
        Self::new(seed.0, stream as u64)
    }

    /// Uniform on [0, 1).
    pub fn unit(&mut self) -> f64 {
        let bits = f64::MANTISSA_DIGITS;
        (self.0.next_u64() >> (u64::BITS - bits)) as f64 / (1u64 << bits) as f64
    }

    /// Uniform on 0, 1, …, `bound` − 1.
    pub fn below(&mut self, bound: usize) -> usize {
        (self.unit() * bound as f64) as usize
    }

    /// The numbers below `count`, in a random order.
    pub fn order(&mut self, count: usize) -> Vec<usize> {
        let mut order = Vec::from_iter(0..count);
        for i in 0..count {
            order.swap(i, i + self.below(count - i));
        }
        order
    }

    pub fn normal(&mut self) -> f64 {
        self.sample(Distribution::Normal(Positive(1.0)))
    }

    pub fn sample(&mut self, from: Distribution) -> f64 {
        match from {
            Distribution::Uniform(Positive(a)) => a * (2.0 * self.unit() - 1.0),
            // Box and Muller's transform.
            Distribution::Normal(Positive(sigma)) => {
                sigma * (-2.0 * libm::log(1.0 - self.unit())).sqrt() * libm::cos(TAU * self.unit())
            }
            Distribution::Sphere(Positive(radius)) => radius.copysign(self.unit() - 0.5),
        }
    }

    /// `count` numbers. They are independent, unless they are to lie on a sphere together.
    pub fn vector(&mut self, from: Distribution, count: usize) -> Vec<f64> {
        match (from, count) {
            (Distribution::Sphere(Positive(radius)), 2) => {
                let angle = TAU * self.unit();
                vec![radius * libm::cos(angle), radius * libm::sin(angle)]
            }
            (Distribution::Sphere(Positive(radius)), 3..) => {
                let mut vector = Vec::from_iter((0..count).map(|_| self.normal()));
                rescale(&mut vector, radius);
                vector
            }
            _ => (0..count).map(|_| self.sample(from)).collect(),
        }
    }

    pub fn on_sphere(&mut self, d: usize, radius: f64) -> Vec<f64> {
        self.vector(Distribution::Sphere(Positive(radius)), d)
    }
}
