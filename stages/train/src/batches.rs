//! Which points each step of minibatch descent learns from.

use respline_data::Random;

/// The streams below this draw starting weights.
const FIRST_STREAM: u64 = 1 << 63;

#[derive(Clone, Copy, Debug)]
pub struct Batching {
    pub size: usize,
    pub seed: u64,
}

/// Each *epoch* visits every point once, in an order of its own. Its last batch may be smaller.
///
/// A batch follows from the step alone, so a checkpoint need not hold any of this.
pub struct Batches {
    batching: Batching,
    points: usize,
    epoch: Option<u64>,
    order: Vec<usize>,
}

impl Batches {
    pub fn new(batching: Batching, points: usize) -> Self {
        Self {
            batching,
            points,
            epoch: None,
            order: Vec::new(),
        }
    }

    pub fn in_epoch(&self) -> u64 {
        self.points.div_ceil(self.batching.size) as u64
    }

    /// The indices of the points for the step that follows `steps` others.
    pub fn after(&mut self, steps: u64) -> &[usize] {
        let Batching { size, seed } = self.batching;
        let in_epoch = self.in_epoch();
        let epoch = steps / in_epoch;
        if self.epoch != Some(epoch) {
            self.order = Random::new(seed, FIRST_STREAM + epoch).order(self.points);
            self.epoch = Some(epoch);
        }
        let first = (steps % in_epoch) as usize * size;
        &self.order[first..self.points.min(first + size)]
    }
}
