//! Random numbers that are the same on every machine.

use std::f64::consts::TAU;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use respline_stage::Positive;

use crate::Distribution;

pub struct Source(ChaCha8Rng);

impl Source {
    /// The streams of one seed are independent.
    pub fn new(seed: u64, stream: u64) -> Self {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        let mut generator = ChaCha8Rng::from_seed(key);
        generator.set_stream(stream);
        Self(generator)
    }

    /// Uniform on [0, 1).
    pub fn unit(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// The numbers below `count`, in a random order.
    pub fn order(&mut self, count: usize) -> Vec<usize> {
        let mut order = Vec::from_iter(0..count);
        for i in 0..count {
            order.swap(i, i + (self.unit() * (count - i) as f64) as usize);
        }
        order
    }

    pub fn sample(&mut self, from: Distribution) -> f64 {
        match from {
            Distribution::Uniform(Positive(a)) => a * (2.0 * self.unit() - 1.0),
            // Box and Muller's transform.
            Distribution::Normal(Positive(sigma)) => {
                sigma * (-2.0 * libm::log(1.0 - self.unit())).sqrt() * libm::cos(TAU * self.unit())
            }
        }
    }
}
