//! The one function that runs an action, on whichever machine an executor has brought it to.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use respline_stage::{Allowance, Context, Cores, Inputs, Outputs};

use super::apart::run_until_stopped;
use super::gpus::Lease;
use super::watch::{Sight, Watch};
use super::watching::Watching;
use super::workplace::Provider;
use super::{Action, Finished, Gpus, orphan, outputs};
use crate::clock;
use crate::disk::{ScratchFolder, remove_tree};
use crate::key::Device;
use crate::load::kinds::{Failure, Kind};
use crate::load::what_is_absent;
use crate::store::{Attempt, HOST, Record, Shelf, Store, Traces};

pub struct Machine {
    pub store: Arc<Store>,
    pub cores: Arc<Cores>,
    pub gpus: Gpus,
    /// Where commands get their folders.
    pub scratch: ScratchFolder,
    /// How much sooner a signal from outside may reach a command than us.
    pub signal_delay: Duration,
    pub watching: Watching,
}

/// Called as a task starts, with the context in which it runs.
pub type OnStart<'a> = &'a dyn Fn(Arc<Context>);

/// How one run of an action is made.
pub struct Terms<'a> {
    /// `None` sets no limit.
    pub memory: Option<u64>,
    /// Without them it starts from no checkpoint, and leaves no trace.
    pub traces: Option<Arc<Traces>>,
    pub watch: Option<Watch>,
    pub on_start: OnStart<'a>,
}

/// One run of an action.
pub struct Trial<T> {
    pub outcome: Result<T>,
    pub(super) warnings: Vec<String>,
    pub(super) seconds: f64,
    pub(super) sight: Option<Sight>,
}

impl Machine {
    /// Without `scratch`, commands run in the system's temporary folder.
    pub fn new(store: Arc<Store>, cores: usize, scratch: Option<PathBuf>) -> Result<Self> {
        if let Some(folder) = &scratch {
            fs_err::create_dir_all(folder)?;
        }
        let scratch = ScratchFolder::within(&scratch.unwrap_or_else(std::env::temp_dir))?;
        Ok(Self {
            watching: Watching::new(&store, scratch.path()),
            store,
            cores: Arc::new(Cores {
                count: cores,
                ..Cores::default()
            }),
            gpus: Gpus::default(),
            scratch,
            signal_delay: Duration::ZERO,
        })
    }

    /// Runs `action` within `memory` and stores its result, unless the cache has one by now.
    pub fn perform(
        &self,
        action: &Arc<Action>,
        memory: Option<u64>,
        on_start: OnStart,
    ) -> Result<Finished> {
        let store = &self.store;
        // Another process may be running the same action. Its result is there once this is ours.
        let mut attempt = Attempt::begin(store, action.key, action.owner, action.call)?;
        if let Some(done) = action.cached(store)? {
            attempt.succeed();
            return Ok(Finished::cached(done));
        }
        if let Some(earlier) = &attempt.earlier {
            orphan::stop(earlier, action.resources.grace(), &store.monitor);
        }
        if action.forced {
            attempt.forget_earlier_calls()?;
        }
        let started = clock::now();
        let compute = |watch| {
            let terms = Terms {
                memory,
                traces: Some(attempt.traces.clone()),
                watch,
                on_start,
            };
            self.compute(action, terms, |outputs| outputs::keep(store, outputs))
        };
        let (trial, watched) = self.watching.over(action, &attempt.traces, compute)?;

        if let Err(error) = &trial.outcome
            && action.resources.retries > 0
            && !store.monitor.is_interrupted()
        {
            attempt.fail_for_now(error.to_string().lines().next().unwrap_or_default());
        }

        let remarks = trial.warnings.iter();
        let remarks = remarks.map(|warning| format!("warning: {warning}\n"));
        let mut record = match attempt.log(remarks.collect()) {
            Ok(log) => action.record(log),
            // The task's own failure matters more than a failure to keep its log.
            Err(error) => return Err(trial.outcome.err().unwrap_or(error)),
        };
        record.provenance.host = HOST.clone();
        record.provenance.started = started;
        record.provenance.seconds = trial.seconds;
        match trial.outcome {
            Ok(outputs) => record.outputs = outputs,
            Err(error) => return Err(self.note_failure(record, error)),
        }
        record.watched = watched;
        store.supersede(Shelf::Records, &record)?;
        attempt.succeed();
        Ok(Finished {
            done: Arc::new(record.into()),
            ran: true,
        })
    }

    /// Keeps the log of a task that has failed, and adds to its error where to look next.
    fn note_failure(&self, mut record: Record, mut error: anyhow::Error) -> anyhow::Error {
        let message = match self.store.monitor.proceed() {
            Ok(()) => what_is_absent(&error).unwrap_or_else(|| format!("{error:#}")),
            Err(interrupted) => interrupted.to_string(),
        };
        let first_line = message.lines().next().unwrap_or_default();
        record.log.remark(&format!("error: {first_line}\n"));
        self.store.put_record(Shelf::Failures, &record).ok();
        if let Some(Failure { hints, .. }) = error.downcast_mut() {
            let key = record.key.short();
            hints.push(format!(
                "`respline log {key}` prints its whole log, and `respline shell {key}` opens its \
                 folder"
            ));
            if self.store.has_checkpoint(record.key) {
                hints.push("it will go on from its checkpoint; `--force` starts afresh".to_owned());
            }
        }
        error
    }

    /// Runs `action` and hands its outputs to `collect`. It stores no result itself.
    pub fn compute<T>(
        &self,
        action: &Arc<Action>,
        terms: Terms,
        collect: impl FnOnce(&Outputs) -> Result<T>,
    ) -> Result<Trial<T>> {
        let allowance = Arc::new(terms.memory.map_or_else(Allowance::default, Allowance::of));
        allowance.reserve(action.cost.bytes)?;
        let lease = self.gpus.lease(action.resources.gpus);
        let environment = action.environment.as_ref();
        let in_use = environment
            .map(|it| it.begin_use(&self.store))
            .transpose()?;
        let provider = Provider::new(
            self,
            action,
            &lease,
            allowance.clone(),
            terms.traces,
            terms.watch,
        )?;
        let provider = Arc::new(provider);
        let start = Instant::now();
        let context = self.context(action, &provider, &lease)?;
        let context = Arc::new(context.within(allowance.clone()));
        (terms.on_start)(context.clone());

        let kind = action.kind()?;
        let run = {
            let (action, provider, context) = (action.clone(), provider.clone(), context.clone());
            let store = self.store.clone();
            move || run_kind(kind, &action, &provider.inputs(), &context, &store)
        };
        let outputs = if kind.is_command() {
            run().and_then(|outputs| self.unless_signalled(outputs, start))
        } else {
            provider.announce(None);
            run_until_stopped(run, &context, action.resources.grace())
        };
        let seconds = start.elapsed().as_secs_f64();
        let out = outputs.as_ref().ok().and_then(Outputs::on_disk);
        let finish = |watch: &Watch| watch.finish(out.map(|(folder, _)| folder));
        let sight = provider.watch.as_ref().map(finish).transpose()?;
        let kept_its_packages = in_use.map_or(Ok(()), |it| it.end());
        // What it saved may have been computed with other packages.
        if kept_its_packages.is_err()
            && let Some(checkpoint) = context.checkpoint()?
        {
            remove_tree(&checkpoint)?;
        }
        let outputs = kept_its_packages.and(outputs);
        // A stage may have taken a refused reservation for a missing table, and gone on.
        allowance.check()?;
        let (outcome, _folders) = match outputs {
            Ok(outputs) => (collect(&outputs), Some(outputs)),
            Err(error) => (Err(error), None),
        };
        // An output may be a link to an input, so the inputs go last.
        let outcome = provider.recall_loans().and(outcome);
        let outcome = outcome.and_then(|collected| {
            provider
                .keep_strays()?
                .into_iter()
                .for_each(|warning| context.warn(warning));
            Ok(collected)
        });
        Ok(Trial {
            outcome,
            warnings: context.warnings(),
            seconds,
            sight,
        })
    }

    /// The action's time limit counts from now.
    pub(super) fn context(
        &self,
        action: &Action,
        provider: &Arc<Provider>,
        lease: &Lease,
    ) -> Result<Context> {
        let resources = action.resources;
        let interrupt = self.store.monitor.interrupt.clone();
        let deadline = resources.time.map(|limit| Instant::now() + limit);
        let first_gpu = lease.places.first().copied();
        // A program that spreads its batch over the GPUs that it finds would give another result.
        let (wanted, given) = (resources.gpus, lease.places.len());
        ensure!(
            given == 0 || given == wanted,
            "it asks for {wanted} GPUs, and there are only {given}; lower `resources.gpu`"
        );
        let gpu = (action.device == Device::Cuda).then(|| self.gpus.number(first_gpu.unwrap_or(0)));
        let context = Context::new(provider.snapshots()?, interrupt, deadline)
            .on(self.cores.clone(), resources.threads(), gpu)
            .at(provider.clone());
        Ok(context)
    }

    /// A command may answer SIGTERM by saving its work and exiting with 0, which is no result.
    fn unless_signalled(&self, outputs: Outputs, start: Instant) -> Result<Outputs> {
        std::thread::sleep(self.signal_delay.min(start.elapsed()));
        self.store.monitor.proceed()?;
        Ok(outputs)
    }
}

/// Runs a stage, and passes on the choices that were made in reading its inputs.
fn run_kind(
    kind: &Kind,
    action: &Action,
    inputs: &Inputs,
    context: &Context,
    store: &Store,
) -> Result<Outputs> {
    let outcome = (kind.run)(&action.parameters, inputs, context, store);
    let outcome = outcome.map_err(|error| with_other_tables(error, action, store));
    let warnings = inputs.warnings();
    match outcome {
        // Such a choice is a likely cause of a failure.
        Err(error) if !warnings.is_empty() => Err(error.context(warnings.join("; "))),
        outcome => {
            warnings
                .into_iter()
                .for_each(|warning| context.warn(warning));
            outcome
        }
    }
}

/// A column that is missing may be in another of an input's tables.
fn with_other_tables(error: anyhow::Error, action: &Action, store: &Store) -> anyhow::Error {
    let message = format!("{error:#}");
    let lacks_column = !error.is::<Failure>() && message.contains("there is no column");
    let inputs = action.inputs.iter().filter(|_| lacks_column);
    match Vec::from_iter(inputs.filter_map(|it| it.other_tables(store))).join("\n") {
        hints if hints.is_empty() => error,
        hints => anyhow::anyhow!("{message}\n{hints}"),
    }
}
