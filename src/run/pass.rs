//! One pass over one plan: rounds of running what is missing, until no blob turns out damaged.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, bail};
use respline_stage::Cell;

use super::{Options, Outcome, Outcomes, Round, optional, record_only, refusal};
use crate::execute::{Local, Report, Request, Supervisor};
use crate::monitor::Event;
use crate::plan::{Plan, StageId, TaskId, TaskSet};
use crate::problem::{Broken, Problem};
use crate::results::Results;
use crate::store::{Damaged, Store};

/// Rounds that may meet damaged blobs before a run gives up.
const MAX_DAMAGED_ROUNDS: usize = 3;

/// What became of tasks in earlier passes. Their plans number the tasks differently, so these go
/// by stage and axis values.
pub type KnownOutcomes = HashMap<(StageId, Vec<Cell>), Outcome>;

pub struct Pass<'a> {
    plan: &'a Plan,
    store: &'a Arc<Store>,
    options: &'a Options<'a>,
    needed: TaskSet,
    forced: TaskSet,
    pub outcomes: Outcomes,
}

impl<'a> Pass<'a> {
    /// It is to make `wanted`. Those of the run's `targets` are forced if the options say so.
    pub fn new(
        plan: &'a Plan,
        store: &'a Arc<Store>,
        options: &'a Options,
        wanted: &[TaskId],
        targets: &[TaskId],
    ) -> Self {
        let needed = plan.with_ancestors(wanted.iter().copied());
        Self {
            plan,
            store,
            options,
            forced: plan.set_of(targets.iter().copied().filter(|_| options.force)),
            outcomes: needed.map(|&needed| needed.then_some(Outcome::Skipped)),
            needed,
        }
    }

    /// Takes over what is known, and fails the stages whose lists can give no tasks.
    pub fn after(mut self, earlier: &KnownOutcomes) -> Self {
        let plan = self.plan;
        let skipped = optional::without_values(plan);
        // A list may have been needed for the plan, and be behind no target.
        for task in plan.tasks.ids() {
            let planned = &plan.tasks[task];
            let known = (!earlier.is_empty())
                .then(|| earlier.get(&(planned.stage, planned.labels.clone())));
            if let Some(outcome) = known.flatten() {
                self.outcomes[task] = Some(outcome.clone());
            } else if let Some(message) = plan
                .obstacle(planned.stage)
                .filter(|_| self.needed[task] && !skipped[task])
            {
                self.outcomes[task] = Some(Outcome::Failed(message.as_str().into()));
                if plan.stages[planned.stage]
                    .tasks
                    .iter()
                    .find(|&task| self.needed[task])
                    == Some(task)
                {
                    let task = &plan.stages[planned.stage].name;
                    self.store.monitor.report(Event::TaskFailed {
                        task,
                        message: &message,
                    });
                }
            }
        }
        self
    }

    /// Adds what has become of its tasks.
    pub fn note_in(self, earlier: &mut KnownOutcomes) {
        for (task, outcome) in self.plan.tasks.iter().zip(self.outcomes.iter()) {
            if let Some(outcome @ (Outcome::Ran | Outcome::Failed(_) | Outcome::Absent(_))) =
                outcome
            {
                earlier.insert((task.stage, task.labels.clone()), outcome.clone());
            }
        }
    }

    /// Runs what is missing, and then gives the results to `finish`, unless the run is dry or
    /// interrupted.
    pub fn run<T>(&mut self, finish: impl Fn(&Results) -> Result<T>) -> Result<Option<T>> {
        let (plan, store) = (self.plan, self.store);
        // A damaged blob shows only when it is read. The next round then checks every blob that it
        // relies on, and computes again what is lost.
        let mut damaged_rounds = 0;
        while damaged_rounds < MAX_DAMAGED_ROUNDS {
            let losses = store.losses();
            for task in plan.tasks.ids() {
                self.forced[task] &= self.outcomes[task] != Some(Outcome::Ran);
            }
            let resolving = self.options.resolving();
            let results =
                Results::look_up_for_run(plan, store, &self.needed, &self.forced, resolving)?;
            let found_damage = self.run_missing(&results)?;
            if self.options.dry_run {
                return Ok(None);
            }
            if store.monitor.is_interrupted() {
                record_only(&results)?;
                return Ok(None);
            }
            match finish(&results) {
                Ok(value) if !found_damage => return Ok(Some(value)),
                Err(error) if !error.is::<Damaged>() => return Err(error),
                _ => {}
            }
            // Each round may find other blobs that the remote lacks, and has warned of them.
            if store.losses() == losses {
                damaged_rounds += 1;
                store.monitor.warn(if store.has_borrowed() {
                    "some outputs were never fetched from the remote, or are damaged; they are \
                     computed again"
                } else {
                    "a blob in the cache was damaged; it is set aside and computed again"
                });
            }
        }
        bail!("blobs in the cache keep turning out damaged; check the disk")
    }

    /// Returns whether a task met a damaged blob.
    fn run_missing(&mut self, results: &Results) -> Result<bool> {
        for (task, _) in results.known() {
            self.note(task, Outcome::Cached);
        }
        let missing = self.choose_tasks(results);
        if missing.is_empty() {
            return Ok(false);
        }
        let options = self.options;
        if !options.keep_going {
            refuse_broken(results, &missing)?;
        }
        let round = Round::new(results, &missing, &self.forced, options)?;
        if options.dry_run {
            return Ok(false);
        }
        self.store.prepare()?;
        let machine = options.limits.machine(self.store)?;
        let perform = |request: &Request, supervisor: &Supervisor| {
            let on_start = |context| supervisor.report(Report::Started(request.task, context));
            machine.perform(&request.action, request.memory, &on_start)
        };
        let local = Local {
            threads: options.limits.jobs.min(missing.len()),
            work: &perform,
        };
        let ending = round.run(&local, &machine.cores)?;
        for (task, outcome) in ending.outcomes {
            self.note(task, outcome);
        }
        Ok(ending.found_damage)
    }

    /// The needed tasks that have no result, and can get one. No task is tried again after failing,
    /// and once a failure has stopped the run, only what was lost is made again.
    fn choose_tasks(&mut self, results: &Results) -> Vec<TaskId> {
        let plan = self.plan;
        let has_failed = |outcome: &Option<Outcome>| matches!(outcome, Some(Outcome::Failed(_)));
        let has_stopped = !self.options.keep_going && self.outcomes.iter().any(has_failed);
        let mut is_hopeless = plan.set_of([]);
        let mut missing = Vec::new();
        for task in self
            .needed
            .members()
            .filter(|&task| results.get(task).is_none())
        {
            let follows_hopeless = plan.parents(task).any(|parent| is_hopeless[parent]);
            if !follows_hopeless && let Some(absent) = optional::known_excuse(results, task) {
                self.outcomes[task] = Some(absent);
            }
            let is_over = match self.outcomes[task] {
                Some(Outcome::Failed(_) | Outcome::Absent(_)) => true,
                Some(Outcome::Skipped) => has_stopped,
                _ => false,
            };
            is_hopeless[task] = is_over || follows_hopeless || plan.stage_of(task).is_open;
            if !is_hopeless[task] {
                missing.push(task);
            }
        }
        missing
    }

    fn note(&mut self, task: TaskId, outcome: Outcome) {
        // What an earlier round ran, this one finds in the cache.
        if outcome != Outcome::Cached || self.outcomes[task] != Some(Outcome::Ran) {
            self.outcomes[task] = Some(outcome);
        }
    }
}

/// A task that is known to be broken stops a run before it begins, and not hours into it.
fn refuse_broken(results: &Results, tasks: &[TaskId]) -> Result<(), Problem> {
    let known_fault = |&task: &TaskId| {
        let broken = Broken::from(results.check_files(task).err()?);
        broken.0.span.is_some().then_some(broken)
    };
    let fault = tasks.iter().find_map(known_fault);
    fault.map_or(Ok(()), |broken| {
        Err(refusal(broken, results.plan, results.store))
    })
}
