//! Files a task's earlier result under its new key, after an edit that a person says cannot matter.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Project;
use super::earlier::{Earlier, PastResults};
use super::edits::{Edit, Edits, bring_edited};
use super::finder::Finder;
use crate::clock;
use crate::environment::Resolving;
use crate::hash::Hash;
use crate::key::{Change, Ingredients};
use crate::plan::{Plan, StageId, TaskId, TaskSet};
use crate::results::{Prepared, Results};
use crate::run::record_only;
use crate::store::{Accepted, Output, Provenance, Record, Shelf};

pub struct AcceptOptions<'a> {
    /// The run whose results are meant. Without it, each task takes its nearest.
    pub from: Option<&'a str>,
    pub reason: Option<&'a str>,
    pub dry_run: bool,
}

#[derive(Default)]
pub struct Acceptance {
    pub taken: Vec<Taken>,
    /// Tasks that were not asked for, but have the key of one that was, and so its result.
    pub twins: Vec<TaskId>,
    /// How many targets have no earlier result, and are left to run.
    pub unmade: usize,
}

pub struct Taken {
    pub task: TaskId,
    pub mark: Accepted,
    /// Of the run that computed the outputs.
    pub provenance: Provenance,
    /// Each is given only for the first task that it reached.
    pub edits: Vec<Edit>,
}

/// If one of `targets` cannot be accepted, none is.
pub fn accept(
    plan: &Plan,
    project: &Project,
    targets: &TaskSet,
    options: &AcceptOptions,
) -> Result<Acceptance> {
    let store = &project.store;
    let resolving = if options.dry_run {
        Resolving::Forbidden
    } else {
        store.prepare()?;
        Resolving::Allowed
    };
    let wanted = plan.with_ancestors(possible_twins(plan, targets));
    let results = Results::look_up_resolving(plan, store, &wanted, resolving)?;
    let mut accepter = Accepter {
        results: &results,
        options,
        past: PastResults::of(project, options.from)?,
        finder: Finder::new(project),
        edits: Edits::default(),
        versions: HashMap::new(),
        records: HashMap::new(),
        acceptance: Acceptance::default(),
    };
    for task in wanted.members() {
        // What has been accepted upstream may have made it a hit.
        if results.get(task).is_none() {
            results.find(task)?;
        }
        if targets[task] && results.get(task).is_none() {
            let refusal = || format!("{} cannot be accepted, so nothing was", plan.describe(task));
            accepter.take(task).with_context(refusal)?;
        }
    }
    for task in wanted.members() {
        accepter.note_if_twin(task)?;
    }
    let unmade = targets.members().filter(|&it| results.get(it).is_none());
    accepter.acceptance.unmade = unmade.count();
    if !options.dry_run {
        for record in accepter.records.values() {
            store.put_record(Shelf::Records, record)?;
        }
        record_only(&results)?;
        results.mention_accepted();
    }
    Ok(accepter.acceptance)
}

/// The tasks with the kind and the command of a target. No other can have a target's key.
fn possible_twins(plan: &Plan, targets: &TaskSet) -> Vec<TaskId> {
    let work = |task: TaskId| {
        let spec = plan.spec_of(task);
        (spec.kind.name, spec.command.as_ref().map(|it| &it.script))
    };
    let mut wanted = Vec::from_iter(targets.members().map(work));
    wanted.dedup();
    let tasks = plan.tasks.ids();
    tasks.filter(|&it| wanted.contains(&work(it))).collect()
}

struct Accepter<'a> {
    results: &'a Results<'a>,
    options: &'a AcceptOptions<'a>,
    past: PastResults,
    finder: Finder<'a>,
    edits: Edits,
    /// For a stage's ingredient and its value now, the value that the accepted results had.
    versions: HashMap<(StageId, String, String), Option<String>>,
    /// By their new keys.
    records: HashMap<Hash, Record>,
    acceptance: Acceptance,
}

impl Accepter<'_> {
    fn take(&mut self, task: TaskId) -> Result<()> {
        let (results, plan, store) = (self.results, self.results.plan, self.results.store);
        let stage = plan.stage_of(task);
        let candidates = self.past.results_of(store, &stage.name, plan.place(task))?;
        if candidates.is_empty() && !stage.is_open {
            return Ok(());
        }
        for parent in plan.parents(task) {
            self.note_if_twin(parent)?;
            ensure!(
                results.get(parent).is_some(),
                "its input `{}` has no result; run or accept that first",
                plan.stage_of(parent).name
            );
        }
        ensure!(!stage.is_open, "its tasks are not known");

        let prepared = results.prepare(task)?;
        let sources = results.sources(task, &prepared.job)?;
        self.edits.know_of(&sources);
        let old = self.choose(&candidates, &prepared.ingredients, &sources.files)?;
        if self.options.from.is_none() {
            self.past.check_none_lacks(plan, task, &candidates, store)?;
            self.check_same_version(task, &old.ingredients, &prepared.ingredients)?;
        }
        for output in &old.outputs {
            store.fetch(output.blob())?;
            let is_whole = store.has_blob(output.blob());
            ensure!(is_whole, "its earlier result is no longer in the cache");
        }
        let mut mark = self.mark(old, &prepared);
        let mut watched = None;
        if let Some(before) = &old.watched {
            let outdated = results.outdated(before, &old.provenance.host)?;
            mark.changes.extend(outdated.iter().map(Change::to_string));
            if !self.options.dry_run {
                watched = Some(store.put_reads(&results.brought_up_to_date(before)?)?);
            }
        }
        self.acceptance.taken.push(Taken {
            task,
            mark: mark.clone(),
            provenance: old.provenance.clone(),
            edits: (self.edits).since(store, old, &prepared.ingredients, &sources.files)?,
        });
        let now = results.provenance(task);
        let record = Record {
            key: prepared.key,
            ingredients: prepared.ingredients,
            sources: match self.options.dry_run {
                true => None,
                false => sources.keep(store)?,
            },
            // The host, the time and the commit stay those of the run that made the outputs.
            provenance: Provenance {
                parents: now.parents,
                consulted: now.consulted,
                ..old.provenance.clone()
            },
            accepted: Some(mark),
            watched,
            ..old.clone()
        };
        let first = self.records.entry(record.key).or_insert(record.clone());
        ensure!(
            first.outputs == record.outputs,
            "it is now the same task as {}, and their earlier results differ",
            first.provenance.describe()
        );
        results.set(task, Arc::new(record.into()));
        Ok(())
    }

    /// The record of the nearest of `candidates`, if only its code differs from the task's `now`.
    fn choose<'c>(
        &mut self,
        candidates: &'c [Earlier],
        now: &Ingredients,
        sources: &[Output],
    ) -> Result<&'c Record> {
        let check = |it: &Earlier| check_only_code_differs(&it.record.ingredients, now, sources);
        let store = self.results.store;
        // The locked result comes last, and may have come without its sources.
        if let [latest, .., last] = candidates {
            bring_edited(&self.finder, [&latest.record, &last.record])?;
        }
        let (nearest, rival) = Earlier::nearest(candidates, now, &mut self.edits, store)?;
        if let Some(rival) = rival {
            // Choosing between two that would both be refused would not help.
            ensure!(
                candidates.iter().all(|it| check(it).is_err()),
                "the runs {nearest} and {rival} gave it different results, and neither is plainly \
                 nearer; choose with `--from`, and see its changes with `--dry-run`"
            );
        }
        check(nearest)?;
        Ok(&nearest.record)
    }

    /// A task that has run only on another branch has no nearer result than that branch's. The
    /// stage's other tasks show that it is of other code.
    fn check_same_version(
        &mut self,
        task: TaskId,
        old: &Ingredients,
        now: &Ingredients,
    ) -> Result<()> {
        let stage = self.results.plan.tasks[task].stage;
        for (field, value) in &now.0 {
            let was = old.0.get(field);
            let entry = self.versions.entry((stage, field.clone(), value.clone()));
            ensure!(
                entry.or_insert_with(|| was.cloned()).as_ref() == was,
                "its nearest result was made with another `{field}` than those of the stage's \
                 other tasks; choose a run with `--from`"
            );
        }
        Ok(())
    }

    fn mark(&self, old: &Record, now: &Prepared) -> Accepted {
        let changes = old.ingredients.changes_to(&now.ingredients);
        let earlier = old.accepted.iter().flat_map(|mark| mark.changes.clone());
        Accepted {
            from: old.accepted.as_ref().map_or(old.key, |mark| mark.from),
            time: clock::now(),
            changes: Vec::from_iter(earlier.chain(changes.iter().map(Change::to_string))),
            reason: self.options.reason.map(str::to_owned),
        }
    }

    fn note_if_twin(&mut self, task: TaskId) -> Result<()> {
        let results = self.results;
        if results.get(task).is_some() {
            return Ok(());
        }
        let Some(record) = results.key(task).and_then(|key| self.records.get(&key)) else {
            return results.find(task);
        };
        results.set(task, Arc::new(record.clone().into()));
        self.acceptance.twins.push(task);
        Ok(())
    }
}

/// Other inputs or parameters make another experiment, whatever a person says.
fn check_only_code_differs(old: &Ingredients, now: &Ingredients, sources: &[Output]) -> Result<()> {
    let changes = old.changes_to(now);
    let is_upgrade = changes.iter().any(|change| change.field == "code");
    let is_command = now.0.get("kind").is_some_and(|kind| kind == "cmd");
    for change in &changes {
        ensure!(
            !change.is_input(),
            "its earlier result was made from other inputs ({change})"
        );
        let is_parameter = match is_command {
            true => change.field.starts_with("with.variables"),
            false => change.field.starts_with("with.") && !is_of_source(change, sources),
        };
        let is_excused = is_upgrade && is_respelling(change);
        ensure!(
            change.field != "kind" && (!is_parameter || is_excused),
            "its earlier result was made with other parameters ({change}); `respline run` \
             computes it"
        );
    }
    Ok(())
}

/// A file in a built-in stage's parameters stands there as its hash.
fn is_of_source(change: &Change, sources: &[Output]) -> bool {
    let hash = |side: &Option<String>| serde_json::from_str::<Hash>(side.as_ref()?).ok();
    let is_source = |new| sources.iter().any(|file| file.hash == new);
    hash(&change.old).is_some() && hash(&change.new).is_some_and(is_source)
}

/// Whether another release could have written the same parameters so: with one more or one fewer,
/// or with `1e-3` for `0.001`.
fn is_respelling(change: &Change) -> bool {
    let (Some(old), Some(new)) = (&change.old, &change.new) else {
        return true;
    };
    meaning(old) == meaning(new)
}

/// `text` as JSON, with every number as a float. A command's variable is JSON within a string.
fn meaning(text: &str) -> Value {
    fn plain(value: Value) -> Value {
        match value {
            Value::String(text) => meaning(&text),
            Value::Array(items) => items.into_iter().map(plain).collect(),
            Value::Object(fields) => fields.into_iter().map(|(k, v)| (k, plain(v))).collect(),
            Value::Number(number) => number.as_f64().into(),
            other => other,
        }
    }
    match (text.parse::<f64>(), serde_json::from_str(text)) {
        (Ok(number), _) if number.is_finite() => number.into(),
        (_, Ok(value)) => plain(value),
        _ => text.into(),
    }
}
