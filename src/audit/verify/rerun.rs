//! Computing cached tasks again, to see whether they give the same bytes.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;
use respline_stage::{Files, Outputs, UNGUARDED};

use super::Verdict::{Differs, NotMade, Unknown};
use super::{Finding, Judge, Judgement};
use crate::audit::changes::{FileChange, Side, compare_outputs};
use crate::audit::steady;
use crate::disk::is_executable;
use crate::execute::{Finished, Local, Report, Request, Supervisor, Terms};
use crate::hash::Hash;
use crate::load::Volatile;
use crate::plan::{TaskId, TaskSet};
use crate::results::Results;
use crate::run::{Limits, Options, Outcome, Round};
use crate::store::{Blob, Done, Output, Store};

/// How a task's fresh outputs differ from its cached ones.
#[derive(Default)]
struct Changes {
    in_volatile: bool,
    others: Vec<FileChange>,
}

/// Nothing that the `needed` tasks give now is stored.
pub fn check(
    results: &Results,
    needed: &TaskSet,
    judge: &Judge,
    limits: Limits,
) -> Result<Vec<Finding>> {
    let tasks = &Vec::from_iter(results.known().map(|(task, _)| task));
    let store = results.store;
    // A cache that cannot be written will do if it has the tasks' sources.
    store.prepare().ok();
    let machine = limits.machine(store)?;
    // Tasks with one key run once, and their stages may leave out different things.
    let mut by_key = HashMap::<_, Vec<_>>::new();
    for (task, done) in results.known() {
        by_key.entry(done.key).or_default().push(task);
    }
    let changes = Mutex::new(HashMap::new());
    let work = |request: &Request, supervisor: &Supervisor| {
        let done = results.done(request.task);
        let on_start = |context| supervisor.report(Report::Started(request.task, context));
        let compare = |outputs: &Outputs| {
            let of_task = |&task: &TaskId| {
                let volatile = &results.plan.spec_of(task).volatile;
                Ok((task, compare(store, done, outputs, volatile)?))
            };
            by_key[&done.key]
                .iter()
                .map(of_task)
                .collect::<Result<Vec<_>>>()
        };
        let terms = Terms {
            memory: request.memory,
            traces: None,
            watch: None,
            on_start: &on_start,
        };
        let found = machine.compute(&request.action, terms, compare)?.outcome?;
        changes
            .lock()
            .expect("inserting cannot panic")
            .extend(found);
        Ok(Finished {
            ran: true,
            ..Finished::cached(done.clone())
        })
    };
    let local = Local {
        threads: limits.jobs,
        work: &work,
    };
    let options = Options {
        force: true,
        keep_going: true,
        ..Options::local(limits)
    };
    let forced = results.plan.set_of(tasks.iter().copied());
    let ending = Round::new(results, tasks, &forced, &options)?.run(&local, &machine.cores)?;

    let outcomes: HashMap<_, _> = ending.outcomes.into_iter().collect();
    let changes = changes.lock().expect("inserting cannot panic");
    let finding = |task: TaskId| {
        let Some(done) = results.get(task) else {
            return Judgement(NotMade, None).on_task(results.plan, task);
        };
        let outputs = changes.get(&task);
        let judgement = match (outcomes.get(&task), outputs) {
            (Some(Outcome::Failed(error)), _) => Unknown.because(format!("it failed: {error}")),
            (_, None) => Unknown.because("it was stopped, or an input is damaged"),
            (
                _,
                Some(Changes {
                    in_volatile: false,
                    others,
                }),
            ) if others.is_empty() => Judgement::IDENTICAL,
            (_, Some(Changes { others, .. })) if others.is_empty() => {
                judge.exemption(results.plan, task).pass(done)
            }
            _ if done.is_accepted => Differs.because("it was accepted, but gives other bytes"),
            _ => Differs.because("it is not deterministic"),
        };
        Finding {
            outputs: outputs.map(|it| it.others.clone()).unwrap_or_default(),
            ..judgement.on_task(results.plan, task)
        }
    };
    Ok(needed.members().map(finding).collect())
}

fn compare(store: &Store, cached: &Done, fresh: &Outputs, volatile: &Volatile) -> Result<Changes> {
    let in_memory = |(name, bytes): (&str, &[u8])| Output::new(name.into(), Blob::of(bytes), false);
    let mut outputs = Vec::from_iter(fresh.iter().map(in_memory));
    let (folder, names) = fresh.on_disk().unwrap_or((Path::new(""), &[]));
    for name in names {
        let (blob, found) = store.hash_file(&folder.join(name), name)?;
        outputs.push(Output::new(name.clone(), blob, is_executable(&found)));
    }
    let read = |output: &Output| match fresh.on_disk() {
        Some(_) => Ok(fs_err::read(folder.join(&output.name))?),
        None => fresh.read(&output.name),
    };
    let old = Side {
        outputs: &cached.outputs,
        read: &|output| store.read_blob(output.blob()),
    };
    let new = Side {
        outputs: &outputs,
        read: &read,
    };
    let mut changes = Changes::default();
    for change in compare_outputs(&old, &new)? {
        // The twin that later stages get of a CSV file has the same columns.
        let name = change.file.trim_start_matches(UNGUARDED);
        let is_volatile = volatile.takes_file(name)
            || (!volatile.is_empty()
                && steady(&old, &change.file, volatile)? == steady(&new, &change.file, volatile)?);
        match is_volatile {
            true => changes.in_volatile = true,
            false => changes.others.push(change),
        }
    }
    Ok(changes)
}

/// The hash of the steady part of the output `name`, if there is one.
fn steady(side: &Side, name: &str, volatile: &Volatile) -> Result<Hash> {
    let file = side.outputs.iter().find(|output| output.name == name);
    steady::digest(file, volatile, side.read)
}
