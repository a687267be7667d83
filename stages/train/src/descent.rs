//! The training loop, which is the same for every backend.

use anyhow::Result;
use rayon::ThreadPoolBuilder;
use respline_stage::Context;
use respline_status::Status;

use crate::backend::{self, Dense, Kernel, Leap, Setup};
use crate::loss::Loss;
use crate::network::Network;
use crate::predict::predict;
use crate::schedule::{Plateau, Rates, Schedule};
use crate::stop::{Stop, StopRules};
use crate::trace::{Moment, Trace};

/// Everything about a training run but its start and its rate.
pub struct Descent<'a> {
    pub kernel: Kernel,
    pub setup: Setup<'a>,
    pub y: &'a [f64],
    pub loss: Loss,
    pub delta: f64,
    pub schedule: Schedule,
    pub schedule_every: u64,
    pub plateau: Plateau,
    pub stop: Stop,
    pub trace: Option<Trace>,
    /// Where a trace records predictions.
    pub grid: &'a [f64],
    /// Steps between looks at the context.
    pub poll_every: u64,
}

pub struct Outcome {
    pub network: Network,
    pub status: Status,
    pub steps: u64,
    pub start_loss: f64,
    pub loss: f64,
    pub moments: Vec<Moment>,
}

impl Descent<'_> {
    pub fn run(&self, start: &Network, rate: f64, context: &Context) -> Result<Outcome> {
        let threads = match start {
            Network::Shallow(shallow) if self.kernel == Kernel::Dense => {
                Dense::useful_threads(shallow.units.len())
            }
            _ => 1,
        };
        match threads.min(context.cores()) {
            1 => self.descend(start, rate, context),
            // The whole loop runs inside the pool, whose threads then stay awake from step to step.
            threads => ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()?
                .install(|| self.descend(start, rate, context)),
        }
    }

    fn descend(&self, start: &Network, mut rate: f64, context: &Context) -> Result<Outcome> {
        let mut backend = match (self.kernel, start) {
            // It alone needs the targets.
            (Kernel::Leap(tolerance), Network::Shallow(shallow)) => {
                Box::new(Leap::new(shallow, self.setup, self.y, self.grid, tolerance))
            }
            _ => backend::start(self.kernel, start, self.setup)?,
        };
        let can_leap = matches!(self.kernel, Kernel::Leap(_));
        let mut gradient = vec![0.0; self.y.len()];
        let start_loss = self
            .loss
            .evaluate(self.delta, backend.outputs(), self.y, &mut gradient);
        let mut rules = StopRules::new(self.stop, start_loss);
        let mut rates = Rates::new(self.schedule, self.plateau, rate);
        let traced = self
            .trace
            .map_or(Vec::new(), |trace| trace.steps(self.stop.max_steps.0));
        let mut moments = Vec::new();
        let (mut steps, mut loss, mut next_poll) = (0, start_loss, 0);
        let (mut updates, mut next_update) = (0, 0);
        loop {
            let verdict = rules.verdict(steps, loss);
            if let Some(trace) = &self.trace
                && verdict.map_or(traced.get(moments.len()) == Some(&steps), |status| {
                    status != Status::Diverged
                })
            {
                let grid = match trace.predictions {
                    true => predict(
                        &backend.network()?,
                        self.setup.activation,
                        self.grid,
                        context,
                    )?,
                    false => Vec::new(),
                };
                moments.push(Moment {
                    step: steps,
                    loss,
                    rate,
                    grid,
                });
            }
            if let Some(status) = verdict {
                return Ok(Outcome {
                    network: backend.network()?,
                    status,
                    steps,
                    start_loss,
                    loss,
                    moments,
                });
            }
            if steps >= next_poll {
                context.proceed()?;
                context.set_progress(rules.progress(steps, loss));
                backend.spread(context.threads());
                next_poll = steps + self.poll_every;
            }
            if steps >= next_update {
                rate = rates.next(updates, loss);
                updates += 1;
                next_update += self.schedule_every;
            }
            let leap = can_leap.then(|| {
                let reach = rules.reach(steps, traced.get(moments.len()).copied());
                backend.leap(rate, reach)
            });
            match leap.flatten() {
                Some(length) => steps += length,
                None => {
                    backend.step(&gradient, rate)?;
                    steps += 1;
                }
            }
            loss = self
                .loss
                .evaluate(self.delta, backend.outputs(), self.y, &mut gradient);
        }
    }
}
