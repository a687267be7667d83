//! Why a task has no result.

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use respline_stage::Stopped;
use serde::Serialize;

use super::edits::is_about;
use super::values::KeyedValues;
use crate::hash::Hash;
use crate::key::{Change, Ingredients, is_of_files};
use crate::load::{Job, tells_of_absence};
use crate::overrides::Overrides;
use crate::plan::{Plan, TaskId, TaskSet};
use crate::results::Results;
use crate::store::{Blob, Record, Runner, Shelf, Store};

pub struct Stale {
    pub task: TaskId,
    pub reason: Reason,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    New,
    Changed,
    /// Nothing has changed, but its result is gone from the cache.
    Lost,
    /// It last ran as it now stands, and failed.
    Failed,
    /// It is optional, and when it last ran as it now stands a program was absent.
    Skipped,
    /// It was stopped or killed, and has left a checkpoint.
    Paused,
    Running,
    /// Only its inputs may have changed.
    Waiting,
    /// It stands in for the tasks that a list will give.
    Open,
    /// Its key cannot be worked out.
    Broken,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Reason {
    pub state: State,
    /// How it differs from the last task of this stage and these axis values that had a result.
    pub changes: Vec<Change>,
    /// The stages that it needs results from first. If those give the same bytes as before, it
    /// may not have to run.
    pub waiting_for: Vec<String>,
    pub error: Option<String>,
    /// Who runs it, if it is running.
    #[serde(skip)]
    pub runner: Option<Runner>,
}

/// How many of a stage's tasks are in each state.
#[derive(Default, Serialize)]
pub struct Tally {
    pub cached: usize,
    pub to_run: usize,
    pub waiting: usize,
    /// These two are among those to run.
    pub running: usize,
    pub failed: usize,
    /// That of the first of the most urgent tasks.
    pub reason: Option<String>,
    #[serde(skip)]
    urgency: Option<u8>,
}

/// The `wanted` tasks that have no result.
pub fn stale_tasks(results: &Results, wanted: &TaskSet) -> Result<Vec<Stale>> {
    let (plan, store) = (results.plan, results.store);
    // A variant that has not run yet is compared with the plain project.
    let journal = |overrides| store.journal(&store.variant(plan.pipeline.identity(), overrides), 0);
    let journals = [journal(&plan.overrides)?, journal(&Overrides::default())?];
    let explain = |task: TaskId| {
        let (stage, place) = (&plan.stage_of(task).name, plan.place(task));
        let mut journals = journals.iter().flatten();
        let last_key = journals.find_map(|journal| journal.keys.get(stage, &place));
        let reason = reason(results, task, last_key)?;
        Ok(Stale { task, reason })
    };
    let missing = wanted.members().filter(|&task| results.get(task).is_none());
    missing.map(explain).collect()
}

fn reason(results: &Results, task: TaskId, last_key: Option<Hash>) -> Result<Reason> {
    let plan = results.plan;
    let missing = plan
        .parents(task)
        .filter(|&parent| results.get(parent).is_none());
    let waiting_for: IndexSet<_> = missing.map(|parent| &plan.stage_of(parent).name).collect();
    if plan.stage_of(task).is_open {
        return Ok(reason_to_be_open(plan, task, waiting_for));
    }
    let prepared = waiting_for.is_empty().then(|| results.prepare(task));
    let now = match &prepared {
        Some(Ok(prepared)) => Ok(Some(prepared.ingredients.clone())),
        Some(Err(error)) => Err(format!("{error:#}")),
        None => results
            .own_ingredients(task)
            .map_err(|error| format!("{error:#}")),
    };
    let prepared = prepared.and_then(Result::ok);
    // A result under today's key is a miss only for what its command read beyond its `files`.
    let keys = prepared.iter().map(|it| it.key).chain(last_key);
    let mut records = keys.filter_map(|key| results.store.result(key).transpose());
    let before = records.next().transpose()?;
    let last_key = last_key.or(before.as_ref().map(|record| record.key));
    let mut changes = Vec::new();
    if let (Some(before), Ok(Some(now))) = (&before, &now) {
        changes = before.ingredients.changes_to(now);
        changes.retain(|change| waiting_for.is_empty() || !change.is_input());
        let job = prepared.as_ref().map(|it| &*it.job);
        if let Some(job) = job.or(plan.tasks[task].parameters.job()) {
            explain_files(&mut changes, results, task, before, job)?;
        }
        if let Some(watched) = &before.watched
            && plan.spec_of(task).is_watched()
        {
            changes.extend(results.outdated(watched, &before.provenance.host)?);
        }
    }
    let key = now
        .as_ref()
        .ok()
        .and_then(Option::as_ref)
        .map(Ingredients::key);
    if let Some(key) = key.filter(|_| waiting_for.is_empty())
        && let Some(reason) = attempted(results.store, key, plan.spec_of(task).optional)?
    {
        return Ok(Reason { changes, ..reason });
    }
    let state = match last_key {
        _ if now.is_err() => State::Broken,
        None => State::New,
        Some(_) if !changes.is_empty() => State::Changed,
        Some(_) if !waiting_for.is_empty() => State::Waiting,
        Some(_) => State::Lost,
    };
    Ok(Reason {
        state,
        changes,
        waiting_for: waiting_for.into_iter().cloned().collect(),
        error: now.err(),
        runner: None,
    })
}

/// Of the `changes` to a command's `files`, keeps those to the files that it read, and for a
/// configuration file tells which values differ.
fn explain_files(
    changes: &mut Vec<Change>,
    results: &Results,
    task: TaskId,
    before: &Record,
    job: &Job,
) -> Result<()> {
    if let Some(read) = results.edits_read(before, task, job)? {
        let of_files = Vec::from_iter(changes.extract_if(.., |it| is_of_files(&it.field)));
        for name in &read {
            // The ingredients name neither a file's mode nor, if there are very many, each file.
            let unnamed = || Change {
                field: format!("file {name}"),
                old: Some("as it was".to_owned()),
                new: Some("changed".to_owned()),
            };
            let named = of_files.iter().find(|it| is_about(it, name));
            changes.push(named.cloned().unwrap_or_else(unnamed));
        }
    }
    for (name, text) in &results.sources(task, job)?.copies {
        let Some(place) = changes.iter().position(|it| is_about(it, name)) else {
            continue;
        };
        let keys = changed_keys(results.store, name, &changes[place], text).unwrap_or_default();
        let in_file = |key: &Change| Change {
            field: format!("{} in {name}", key.field),
            ..key.clone()
        };
        if !keys.is_empty() {
            changes.splice(place..=place, keys.iter().map(in_file));
        }
    }
    Ok(())
}

/// `None` if the copy from before this `change` is not at hand.
fn changed_keys(store: &Store, name: &str, change: &Change, text: &str) -> Option<Vec<Change>> {
    let hash = serde_json::from_str(change.old.as_ref()?).ok()?;
    let size = store.size_of(hash)?;
    let old = KeyedValues::read(name, size, || store.read_blob(Blob { hash, size })).ok()??;
    let new = KeyedValues::read(name, size, || anyhow::Ok(text.into())).ok()??;
    Some(old.changes_to(&new))
}

/// What has come of the tries at `key`, if there is anything to tell.
fn attempted(store: &Store, key: Hash, is_optional: bool) -> Result<Option<Reason>> {
    let reason = |state, error, runner| Reason {
        state,
        changes: Vec::new(),
        waiting_for: Vec::new(),
        error,
        runner,
    };
    if store.is_running(key) {
        return Ok(Some(reason(State::Running, None, store.runner(key))));
    }
    let failure = store.record(Shelf::Failures, key)?;
    let error = failure.and_then(|record| record.log.error().map(str::to_owned));
    Ok(
        match error.filter(|error| *error != Stopped::Interrupted.to_string()) {
            Some(error) if is_optional && tells_of_absence(&error) => {
                Some(reason(State::Skipped, Some(error), None))
            }
            Some(error) => Some(reason(State::Failed, Some(error), None)),
            None => store
                .has_checkpoint(key)
                .then(|| reason(State::Paused, None, None)),
        },
    )
}

fn reason_to_be_open(plan: &Plan, task: TaskId, waiting_for: IndexSet<&String>) -> Reason {
    let obstacle = plan.obstacle(plan.tasks[task].stage);
    Reason {
        state: obstacle.as_ref().map_or(State::Open, |_| State::Broken),
        changes: Vec::new(),
        waiting_for: waiting_for.into_iter().cloned().collect(),
        error: obstacle,
        runner: None,
    }
}

impl Tally {
    /// `stale` are those of the `needed` tasks that have no result.
    pub fn by_stage<'a>(
        plan: &'a Plan,
        needed: &TaskSet,
        stale: &[Stale],
    ) -> IndexMap<&'a str, Self> {
        let mut stages = IndexMap::<&str, Self>::new();
        for task in needed.members() {
            stages.entry(&plan.stage_of(task).name).or_default().cached += 1;
        }
        for Stale { task, reason } in stale {
            stages[plan.stage_of(*task).name.as_str()].count_as_stale(reason);
        }
        stages
    }

    fn count_as_stale(&mut self, reason: &Reason) {
        let urgency = match reason.state {
            State::Waiting | State::Open => 0,
            State::New | State::Changed | State::Lost | State::Running | State::Broken => 1,
            State::Paused | State::Skipped => 2,
            State::Failed => 3,
        };
        if Some(urgency) > self.urgency {
            self.urgency = Some(urgency);
            self.reason = reason.lines().into_iter().next();
        }
        self.cached -= 1;
        match reason.state {
            State::Waiting | State::Open => self.waiting += 1,
            _ => self.to_run += 1,
        }
        self.running += usize::from(reason.state == State::Running);
        self.failed += usize::from(reason.state == State::Failed);
    }
}

impl Reason {
    pub fn lines(&self) -> Vec<String> {
        let own = match self.state {
            State::New => Some("never run before".to_owned()),
            State::Lost => {
                Some("its earlier result is missing from the cache, or damaged".to_owned())
            }
            State::Failed => self.error.as_ref().map(|error| format!("failed: {error}")),
            State::Skipped => self.error.as_ref().map(|error| format!("skipped: {error}")),
            State::Paused => Some("stopped, and goes on from its checkpoint".to_owned()),
            State::Running => Some("running".to_owned()),
            _ => self.error.clone(),
        };
        let stages = self.waiting_for.join(", ");
        let waiting = (!stages.is_empty()).then(|| match self.state {
            State::Open => format!("waits for {stages}, and its tasks are known only then"),
            _ => format!("waits for {stages}"),
        });
        own.into_iter()
            .chain(self.changes.iter().map(Change::to_string))
            .chain(waiting)
            .collect()
    }
}
