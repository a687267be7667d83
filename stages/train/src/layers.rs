//! How a deep network's units are shared among its hidden layers.

use std::cmp::Reverse;

use respline_stage::Count;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const MAX_LAYERS: u64 = 100;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "must be a number of layers from 1 to 100, or a list of whole shares such as [2, 3, 2]"
)]
#[schemars(inline)]
pub enum Layers {
    Equal(Count<1, MAX_LAYERS>),
    Shares(Vec<Count<1, 1_000_000_000>>),
}

impl Default for Layers {
    fn default() -> Self {
        Self::Equal(Count(2))
    }
}

impl Layers {
    pub fn count(&self) -> usize {
        match self {
            Self::Equal(count) => count.get(),
            Self::Shares(shares) => shares.len(),
        }
    }

    /// They add up to `width`. Each share is rounded down, and the units that are left go to the
    /// layers that lost most by that, the earlier ones first.
    pub fn sizes(&self, width: usize) -> Vec<usize> {
        let shares = match self {
            Self::Equal(count) => vec![1; count.get()],
            Self::Shares(shares) => shares.iter().map(|share| share.get()).collect(),
        };
        let total: usize = shares.iter().sum();
        let mut sizes = Vec::from_iter(shares.iter().map(|share| share * width / total));
        let mut by_loss = Vec::from_iter(0..shares.len());
        by_loss.sort_by_key(|&layer| Reverse(shares[layer] * width % total));
        let left = width - sizes.iter().sum::<usize>();
        for &layer in by_loss.iter().take(left) {
            sizes[layer] += 1;
        }
        sizes
    }
}
