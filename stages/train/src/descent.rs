//! A training run: what it is to do, and what comes of it.

use anyhow::Result;
use rayon::ThreadPoolBuilder;
use respline_stage::Context;
use respline_table::Status;

use crate::backend::{Route, Setup};
use crate::batches::Batching;
use crate::checkpoint::{Checkpoint, Saving};
use crate::network::Network;
use crate::run::Run;
use crate::schedule::Pace;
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
    /// Full-batch descent at a constant rate, with nothing recorded.
    pub fn new(setup: Setup<'a>, rate: f64, stop: Stop) -> Self {
        Self {
            setup,
            batching: None,
            pace: Pace::constant(rate),
            stop,
            harmless_loss: 0.0,
            max_halvings: 0,
            traced: Vec::new(),
            measure: None,
        }
    }

    /// It goes on from the task's checkpoint, if there is one.
    pub fn run(&self, start: &Network, context: &Context) -> Result<Outcome> {
        let folder = context.checkpoint()?;
        let checkpoint = folder.map(|folder| Checkpoint::new(folder, Saving::default()));
        self.run_with(start, checkpoint, context)
    }

    pub(crate) fn run_with(
        &self,
        start: &Network,
        checkpoint: Option<Checkpoint>,
        context: &Context,
    ) -> Result<Outcome> {
        let tries = || self.try_until_stable(start, checkpoint, context);
        match self.useful_threads(start)?.min(context.cores()) {
            1 => tries(),
            // The whole loop runs inside the pool, whose threads then stay awake from step to step.
            threads => ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()?
                .install(tries),
        }
    }

    pub(crate) fn useful_threads(&self, network: &Network) -> Result<usize> {
        let points = self.batching.map_or(self.setup.x.count(), |it| it.size);
        Ok(Route::of(self, network)?.useful_threads(network, points))
    }

    fn try_until_stable(
        &self,
        start: &Network,
        mut checkpoint: Option<Checkpoint>,
        context: &Context,
    ) -> Result<Outcome> {
        let mut run = Run::new(self, start, self.pace.rate, 0)?;
        if let Some(checkpoint) = &checkpoint {
            checkpoint.restore(|tape| run.keep(tape), context)?;
        }
        loop {
            let outcome = run.finish(checkpoint.as_mut(), context)?;
            if outcome.status != Status::Diverged || outcome.halvings == self.max_halvings {
                return Ok(outcome);
            }
            run = Run::new(self, start, outcome.rate / 2.0, outcome.halvings + 1)?;
        }
    }
}
