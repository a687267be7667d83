//! A training run: what it is to do, and what comes of it.

use anyhow::Result;
use respline_table::Status;

use crate::batches::Batching;
use crate::kernels::{Job, Kernel};
use crate::network::Network;
use crate::schedule::Pace;
use crate::setup::{Backend, Setup};
use crate::stop::Stop;
use crate::trace::Moment;

/// Everything about a training run but its starting network.
pub struct Descent<'a> {
    pub setup: Setup<'a>,
    pub batching: Option<Batching>,
    pub pace: Pace,
    pub stop: Stop,
    /// A sound run may rise to about this loss, however low it starts.
    pub harmless_loss: f64,
    /// How often a diverged run may start again at half the rate.
    pub max_halvings: u64,
    /// The steps to record, increasing. If there are any, the last step is recorded too.
    pub traced: Vec<u64>,
    /// What is recorded of the network at those steps.
    pub measure: Option<Measure<'a>>,
}

pub type Measure<'a> = &'a (dyn Fn(&Network) -> Result<Vec<f64>> + Sync);

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub network: Network,
    pub status: Status,
    pub steps: u64,
    pub start_loss: f64,
    pub loss: f64,
    /// The first rate of the last try.
    pub rate: f64,
    pub halvings: u64,
    pub moments: Vec<Moment>,
}

impl<'a> Descent<'a> {
    pub(crate) fn job(&self, network: &Network) -> Job {
        Job {
            batch_size: self.batching.map(|batching| batching.size),
            has_steady_rate: self.pace.is_steady(),
            ..Job::new(network, &self.setup)
        }
    }

    pub(crate) fn kernel(&self, network: &Network) -> Result<&'static Kernel> {
        let backend = self
            .setup
            .gpu
            .map_or(self.setup.backend, |_| Backend::Candle);
        Kernel::choose(backend, &self.job(network))
    }

    pub(crate) fn useful_threads(&self, network: &Network) -> Result<usize> {
        Ok(self.kernel(network)?.useful_threads(&self.job(network)))
    }
}
