//! The training loop, which is the same for every stage and kernel.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::ThreadPoolBuilder;
use respline_stage::Context;
use respline_table::Status;

use crate::batches::Batches;
use crate::checkpoint::{Checkpoint, Saving, Tape};
use crate::descent::{Descent, Outcome};
use crate::kernels::Stepper;
use crate::life::is_dead;
use crate::network::Network;
use crate::rest::{self, Stillness};
use crate::schedule::{Pace, Rates};
use crate::setup::Backend;
use crate::stop::StopRules;
use crate::trace::Moment;

/// About how often the loop reports its progress, and asks whether to go on.
const POLL: Duration = Duration::from_millis(5);

impl Descent<'_> {
    /// It goes on from the task's checkpoint, if there is one.
    pub fn run(&self, start: &Network, context: &Context) -> Result<Outcome> {
        self.run_in(start, context.checkpoint()?, Saving::default(), context)
    }

    /// With its checkpoint in this `folder`.
    pub(crate) fn run_in(
        &self,
        start: &Network,
        folder: Option<PathBuf>,
        saving: Saving,
        context: &Context,
    ) -> Result<Outcome> {
        let kernel = self.kernel(start)?.name;
        let checkpoint = folder.map(|folder| Checkpoint::new(&folder, kernel, saving));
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

    fn try_until_stable(
        &self,
        start: &Network,
        mut checkpoint: Option<Checkpoint>,
        context: &Context,
    ) -> Result<Outcome> {
        let mut run = Run::new(self, start, self.pace.rate, 0, context)?;
        if let Some(checkpoint) = &checkpoint {
            checkpoint.restore(|tape| run.keep(tape), context)?;
        }
        loop {
            let outcome = run.finish(checkpoint.as_mut(), context)?;
            if outcome.status != Status::Diverged || outcome.halvings == self.max_halvings {
                return Ok(outcome);
            }
            run = Run::new(
                self,
                start,
                outcome.rate / 2.0,
                outcome.halvings + 1,
                context,
            )?;
        }
    }
}

/// One try at a descent, under way.
struct Run<'a> {
    descent: &'a Descent<'a>,
    stepper: Box<dyn Stepper + 'a>,
    most_threads: usize,
    batches: Option<Batches>,
    rates: Rates,
    rules: StopRules,
    stillness: Stillness,
    halvings: u64,
    steps: u64,
    start_loss: f64,
    /// As last looked at.
    loss: f64,
    /// The step at which the stop rules next look at the loss.
    next_verdict: u64,
    moments: Vec<Moment>,
    is_at_rest: bool,
}

impl<'a> Run<'a> {
    fn new(
        descent: &'a Descent,
        start: &Network,
        rate: f64,
        halvings: u64,
        context: &Context,
    ) -> Result<Self> {
        let setup = descent.setup;
        let mut stepper = descent.kernel(start)?.start(start, setup)?;
        let most_threads = descent.useful_threads(start)?;
        stepper.spread(context.threads().min(most_threads));
        let loss = stepper.loss()?;
        let pace = Pace {
            rate,
            ..descent.pace
        };
        let batches = |batching| Batches::new(batching, setup.x.count());
        Ok(Self {
            descent,
            stepper,
            most_threads,
            batches: descent.batching.map(batches),
            rates: Rates::new(pace, descent.stop.max_steps.0),
            rules: StopRules::new(descent.stop, loss, descent.harmless_loss),
            stillness: Stillness::new(loss, setup.rule),
            halvings,
            steps: 0,
            start_loss: loss,
            loss,
            next_verdict: 0,
            moments: Vec::new(),
            is_at_rest: false,
        })
    }

    /// All that steps change.
    fn keep(&mut self, tape: &mut Tape) -> Result<()> {
        self.stepper.keep(tape)?;
        self.rules.keep(tape)?;
        tape.keep(&mut self.rates)?;
        tape.keep(&mut self.stillness)?;
        tape.keep(&mut self.halvings)?;
        tape.keep(&mut self.steps)?;
        tape.keep(&mut self.loss)?;
        tape.keep(&mut self.next_verdict)?;
        tape.keep(&mut self.moments)?;
        tape.keep(&mut self.is_at_rest)
    }

    fn finish(
        mut self,
        mut checkpoint: Option<&mut Checkpoint>,
        context: &Context,
    ) -> Result<Outcome> {
        let mut steps_between_polls = 1;
        let status = 'run: loop {
            self.poll(checkpoint.as_deref_mut(), context)?;
            let began = Instant::now();
            let next_poll = self.steps + steps_between_polls;
            while self.steps < next_poll {
                let is_judged = self.steps >= self.next_verdict;
                if let Some(status) = self.look(is_judged)? {
                    break 'run status;
                }
                if is_judged && self.stillness.is_suspected(self.steps, self.loss) {
                    self.advance_or_rest(context)?;
                } else {
                    self.advance()?;
                }
            }
            // A leap overshoots, and tells nothing of how long steps take.
            let has_time = self.steps == next_poll && began.elapsed() < POLL;
            steps_between_polls = match has_time {
                true => 2 * steps_between_polls,
                false => steps_between_polls.div_ceil(2),
            };
        };
        let network = self.stepper.network()?;
        let is_suspect =
            matches!(status, Status::MaxSteps | Status::Stalled) && self.rules.has_risen_fatally();
        let was_killed = is_suspect && is_dead(&network, self.descent.setup.x, context)?;
        Ok(Outcome {
            network,
            status: if was_killed { Status::Diverged } else { status },
            steps: self.steps,
            start_loss: self.start_loss,
            loss: self.loss,
            rate: self.rates.first(),
            halvings: self.halvings,
            moments: self.moments,
        })
    }

    fn poll(&mut self, checkpoint: Option<&mut Checkpoint>, context: &Context) -> Result<()> {
        let answer = context.proceed();
        if let Some(checkpoint) = checkpoint.filter(|it| it.is_due(answer.is_err())) {
            checkpoint.save(|tape| self.keep(tape), context);
        }
        context.set_progress(self.rules.progress(self.steps, self.loss));
        self.stepper
            .spread(context.threads().min(self.most_threads));
        Ok(answer?)
    }

    /// Shows the loss to whatever needs it at this step. Returns the status if the run ends here.
    #[inline(always)]
    fn look(&mut self, is_judged: bool) -> Result<Option<Status>> {
        let is_traced = self.next_traced() == Some(self.steps);
        if self.steps > 0 && (is_judged || is_traced || self.rates.needs_loss(self.steps)) {
            self.loss = self.stepper.loss()?;
        }
        let mut verdict = None;
        if is_judged {
            verdict = self.rules.verdict(self.steps, self.loss);
            // With minibatches the loss is a pass of its own, and a GPU must be waited for.
            if self.batches.is_some() || self.descent.setup.gpu.is_some() {
                let in_epoch = self.batches.as_ref().map_or(1, Batches::in_epoch);
                self.next_verdict = self.rules.next_need(self.steps, in_epoch);
                // A loss that blows up and kills every unit may be small again by now.
                if self.rules.has_diverged(self.stepper.worst_loss()?) {
                    return Ok(Some(Status::Diverged));
                }
            }
        }
        let is_recorded = match verdict {
            None => is_traced,
            Some(Status::Diverged) => false,
            Some(_) => !self.descent.traced.is_empty(),
        };
        if is_recorded {
            self.record()?;
        }
        Ok(verdict)
    }

    fn next_traced(&self) -> Option<u64> {
        self.descent.traced.get(self.moments.len()).copied()
    }

    fn record(&mut self) -> Result<()> {
        let values = match self.descent.measure {
            Some(measure) => measure(&self.stepper.network()?)?,
            None => Vec::new(),
        };
        self.moments.push(Moment {
            step: self.steps,
            loss: self.loss,
            rate: self.rates.current(),
            values,
        });
        Ok(())
    }

    /// Takes a step or a leap.
    #[inline(always)]
    fn advance(&mut self) -> Result<()> {
        let rate = self.rates.after(self.steps, self.loss);
        let reach = || self.rules.reach(self.steps, self.next_traced());
        if self.is_at_rest {
            self.steps += reach().steps;
            self.rates.after(self.steps - 1, self.loss);
            return Ok(());
        }
        if self.descent.setup.backend == Backend::Leap {
            let mut reach = reach();
            reach.steps = reach.steps.min(self.rates.next_update() - self.steps);
            if let Some(length) = self.stepper.leap(rate, reach) {
                self.steps += length;
                return Ok(());
            }
        }
        let batch = self.batches.as_mut().map(|it| it.after(self.steps));
        self.stepper.step(batch, rate)?;
        self.steps += 1;
        Ok(())
    }

    #[cold]
    fn advance_or_rest(&mut self, context: &Context) -> Result<()> {
        let before = self.stepper.network()?;
        self.advance()?;
        if !self.is_at_rest && self.stepper.network()? == before {
            self.is_at_rest = rest::stays(&before, self.descent, context)?;
        }
        Ok(())
    }
}
