//! Writes the lock.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::path::Path;

use anyhow::{Result, bail};
use rayon::prelude::*;

use super::steady::{self, Steady};
use super::verify::VolatileMatches;
use super::{Project, checksum};
use crate::disk::{is_executable, keeps_executable_bit};
use crate::environment::defining_files;
use crate::load::StageSpec;
use crate::plan::{Plan, StageId, TaskId};
use crate::problem::Problem;
use crate::results::{Results, parameters_hash, tasks_hash};
use crate::store::{Blob, Lock, Locked, LockedRun, LockedStage, Output};

/// A stage's mean time is rounded to a multiple of one over this.
const STEPS_A_SECOND: f64 = 1e4;
/// A stage's locked times are renewed if their sum is off by this factor and by this many seconds.
const TELLING_FACTOR: f64 = 1.5;
const TELLING_SECONDS: f64 = 2.0;

/// Locks every result that the pipeline now gives. All the published ones must be in place, but for
/// those of optional stages.
pub fn write_lock(project: &Project) -> Result<Lock> {
    refuse_variant(project, "`lock`")?;
    let store = &project.store;
    // A run may have made lists since the project was planned.
    let plan = project.plan_with(store)?;
    let results = Results::look_up(plan, store, &plan.tasks.map(|_| true))?;
    let skipped = results.unmade_from(|task| plan.spec_of(task).optional);
    let is_needed = |&task: &TaskId| plan.stage_of(task).publish.is_some() && !skipped[task];
    results.insist_on(&Vec::from_iter(plan.tasks.ids().filter(is_needed)))?;
    if let Some(path) = results.doubtful_files(&skipped)?.first() {
        bail!(
            "`{}` may be out of date, so nothing was locked; it comes from an optional stage that \
             has no result here, so make that or delete the file",
            path.display()
        );
    }
    results.mention_accepted();
    VolatileMatches::default().add(&results)?;

    let mut lock = Lock::empty();
    lock.pipeline = defining_files(plan);
    for (task, done) in results.known() {
        let outputs = Vec::from_iter(done.for_people());
        if let Some(folder) = plan.published(task).filter(|_| !outputs.is_empty()) {
            let entry = |output| locked_file(&results, task, &folder, output);
            let entries: Vec<_> = outputs.into_par_iter().map(entry).collect::<Result<_>>()?;
            lock.results.entry(folder).or_default().extend(entries);
        }
    }
    let earlier = Lock::versions(&project.root_file);
    let (graph, _) = results.graph();
    let rosters = graph.rosters();
    store.prepare()?;
    for id in plan.stages.ids() {
        let name = &plan.stages[id].name;
        if let Some(roster) = rosters.get(name.as_str()) {
            let stage = locked_stage(&results, id, store.put_roster(roster)?, &earlier)?;
            lock.stages.insert(name.clone(), stage);
        }
        if plan.stages[id].tasks.iter().any(|task| skipped[task]) {
            keep_if_current(&mut lock, &results, id, &earlier);
        }
    }
    lock.write(&project.root_file)?;
    Ok(lock)
}

/// A stage that lacks results here stays as an `earlier` lock has it, if its keys are the same.
fn keep_if_current(lock: &mut Lock, results: &Results, id: StageId, earlier: &[Lock]) {
    let plan = results.plan;
    let stage = &plan.stages[id];
    let name = &stage.name;
    let Some(current) = results.current_lock(id, earlier) else {
        let note = format!("the lock leaves out what `{name}` has not made, as that is optional");
        return results.store.monitor.note(&note);
    };
    let mut is_as_locked = true;
    for folder in stage.tasks.iter().filter_map(|task| plan.published(task)) {
        for (file, mut locked) in files_of_stage(current, plan, id, &folder) {
            locked.stage = plan.shares_folder(id).then(|| name.clone());
            let hash = locked.hash;
            // A task that has run here has its own result.
            let files = lock.results.entry(folder.clone()).or_default();
            is_as_locked &= files.entry(file).or_insert(locked).hash == hash;
        }
    }
    if is_as_locked {
        lock.stages
            .insert(name.clone(), current.stages[name].clone());
    }
}

/// What `lock` has of the files that `stage` publishes in `folder`.
pub(super) fn files_of_stage(
    lock: &Lock,
    plan: &Plan,
    stage: StageId,
    folder: &Path,
) -> BTreeMap<String, Locked> {
    let is_new = !lock.stages.contains_key(&plan.stages[stage].name);
    let mut files = lock.results.get(folder).cloned().unwrap_or_default();
    files.retain(|_, file| plan.owns(stage, file.stage.as_ref(), is_new));
    files
}

/// `what` needs the lock, which is not about variants.
pub fn refuse_variant(project: &Project, what: &str) -> Result<(), Problem> {
    match project.overrides.is_variant() {
        true => Err(Problem::new(format!(
            "the lock file describes the pipeline as written, so {what} takes no `--profile` or `--set`"
        ))),
        false => Ok(()),
    }
}

fn locked_file(
    results: &Results,
    task: TaskId,
    folder: &Path,
    output: &Output,
) -> Result<(String, Locked)> {
    let path = folder.join(&output.name);
    let file = results.plan.pipeline.root().join(&path);
    let found = results.store.hash_file(&file, &path.to_string_lossy());
    let is_result = |(blob, found): (Blob, Metadata)| {
        let has_mode = is_executable(&found) == output.executable;
        blob == output.blob() && (has_mode || !keeps_executable_bit(&file))
    };
    if !found.is_ok_and(is_result) {
        bail!(
            "`{}` is not the result of {}, so nothing was locked; `respline lock --run` publishes \
             the results first",
            path.display(),
            results.plan.describe(task)
        );
    }
    let plan = results.plan;
    let stage = plan.stage_of(task);
    let is_shared = plan.shares_folder(plan.tasks[task].stage);
    let read = |output: &Output| results.store.read_blob(output.blob());
    let names = &plan.spec_of(task).volatile;
    let steady = Steady::of(output, names, || read(output))?.hash;
    let locked = Locked {
        stage: is_shared.then(|| stage.name.clone()),
        volatile: stage.depends_on_clocks,
        steady: steady.filter(|&hash| hash != output.hash),
        checksum: checksum::of((!stage.depends_on_clocks).then_some(output), names, read)?,
        ..Locked::from(output)
    };
    Ok((output.name.clone(), locked))
}

/// A stage whose results are as in an `earlier` lock keeps its times unless they are far off, so
/// that it stays as it was.
fn locked_stage(
    results: &Results,
    id: StageId,
    roster: Blob,
    earlier: &[Lock],
) -> Result<LockedStage> {
    let plan = results.plan;
    let stage = &plan.stages[id];
    let tasks = Vec::from_iter(stage.tasks.iter());
    let (tasks_hash, parameters) = (tasks_hash(plan, id), parameters_hash(plan, id));
    let StageSpec { kind, volatile, .. } = plan.spec(id);
    // A roster has only the hashes of whole outputs, which a volatile part changes.
    let has_runs = (kind.makes_trials || !volatile.is_empty()) && !stage.depends_on_clocks;
    let runs = if has_runs { &tasks[..] } else { &[] };
    let read = |output: &Output| results.store.read_blob(output.blob());
    let digest = |&task: &TaskId| {
        let digest = match results.get(task) {
            None => return Ok(None),
            Some(done) if volatile.is_empty() => done.digest,
            Some(done) => steady::digest(done.for_people(), volatile, read)?,
        };
        Ok(Some(format!("{:.8}", digest.short())))
    };
    let digests: Vec<_> = runs.par_iter().map(digest).collect::<Result<_>>()?;

    let is_same_work = |old: &&LockedStage| {
        let old_digests = old.runs().map(|run| Some(run?.digest));
        old.tasks == tasks_hash
            && old.parameters == parameters
            && old_digests.eq(digests.iter().map(Option::as_deref))
    };
    let mut namesakes = earlier.iter().flat_map(|lock| lock.stages.get(&stage.name));
    let old = namesakes.find(is_same_work);
    let made = Vec::from_iter(tasks.iter().flat_map(|&it| Some((it, results.get(it)?))));
    let seconds: f64 = made.iter().map(|(_, done)| done.seconds).sum();
    let timed = old.filter(|old| !are_far_apart(old.seconds_each * made.len() as f64, seconds));
    let old_runs = Vec::from_iter(old.iter().flat_map(|old| old.runs()));
    let word = |(place, &task): (usize, &TaskId)| {
        let Some((done, digest)) = results.get(task).zip(digests[place].as_deref()) else {
            return Ok(LockedRun::word(None));
        };
        let old = old_runs.get(place).copied().flatten();
        let checksum = match old.and_then(|old| old.checksum) {
            None => checksum::of(done.for_people(), volatile, read)?,
            known => known,
        };
        Ok(LockedRun::word(Some(LockedRun {
            digest,
            checksum,
            seconds: timed.and(old).map_or(done.seconds, |old| old.seconds),
        })))
    };
    let words: Result<Vec<_>> = runs.par_iter().enumerate().map(word).collect();

    let mean = (seconds / made.len() as f64 * STEPS_A_SECOND).round() / STEPS_A_SECOND;
    let accepted = made.iter().filter(|(_, done)| done.is_accepted);
    let is_whole = made.len() == tasks.len();
    let has_keys = is_whole && plan.spec(id).optional;
    Ok(LockedStage {
        keys: has_keys.then(|| results.keys_hash(id)).flatten(),
        premises: is_whole.then(|| results.premises_hash(id)).flatten(),
        seconds_each: timed.map_or(mean, |old| old.seconds_each),
        tasks: tasks_hash,
        parameters,
        runs: words?.join(" "),
        accepted: accepted.map(|&(task, _)| plan.describe(task)).collect(),
        volatile: volatile.names(),
        roster: Some(roster),
    })
}

fn are_far_apart(one: f64, other: f64) -> bool {
    let (shorter, longer) = (one.min(other), one.max(other));
    longer > TELLING_FACTOR * shorter && longer - shorter > TELLING_SECONDS
}
