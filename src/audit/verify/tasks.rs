//! Checks a task's outputs as a whole, which need not be published.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use super::Verdict::{Differs, NotMade, Unknown};
use super::{Comparison, Finding, Judge, Judgement, Method};
use crate::audit::lock::files_of_stage;
use crate::audit::{checksum, steady};
use crate::plan::TaskId;
use crate::results::{Expected, Results};
use crate::store::{Blob, Lock, Locked, LockedRun, Output, Record, ResultId};

impl Comparison<'_> {
    /// Those of the `targets` that have no published file to answer for them.
    pub(super) fn tasks(&self, targets: &[TaskId]) -> Result<Vec<Finding>> {
        let (results, plan) = (self.results, self.results.plan);
        let has_files = |&task: &TaskId| {
            let stage = plan.stage_of(task);
            let is_empty = results
                .get(task)
                .is_some_and(|it| it.for_people().count() == 0);
            let is_passed_over = stage.depends_on_clocks && self.method == Method::Recompute;
            stage.publish.is_some() && !is_empty && !is_passed_over
        };
        let tasks = plan.set_of(targets.iter().copied().filter(|task| !has_files(task)));
        let compared = targets
            .iter()
            .filter(|&&it| !plan.stage_of(it).depends_on_clocks);
        let feeds_another = plan.set_of(compared.flat_map(|&task| plan.parents(task)));
        let originals = self.lock.map(|lock| Originals::new(lock, self.judge));
        let (graph, _) = results.graph();
        let rosters = graph.rosters();

        let mut findings = Vec::new();
        for id in plan.stages.ids() {
            let stage = &plan.stages[id];
            let locked = self.lock.and_then(|it| Expected::locked(plan, it, id));
            let roster = rosters.get(stage.name.as_str()).map(|it| Blob::of(it));
            let is_as_locked = locked.is_some_and(|it| it.roster == roster);
            let runs = Vec::from_iter(locked.iter().flat_map(|it| it.runs()));
            for task in stage.tasks.iter().filter(|&task| tasks[task]) {
                let run = runs.get(stage.tasks.place_of(task)).copied().flatten();
                let judgement = match originals.as_ref().filter(|_| !stage.depends_on_clocks) {
                    _ if results.get(task).is_none() => Judgement(NotMade, None),
                    Some(_) if is_as_locked => Judgement::IDENTICAL,
                    Some(originals) => originals.judge(results, task, run)?,
                    None if self.is_everything || self.method == Method::Rerun => continue,
                    None => Unknown.because("no lock has a result to compare it with"),
                };
                let judgement = judgement.unless(&self.unproven[task]);
                // A clone has few locked results at hand, so what is made of them must answer.
                if !(judgement.0 == Unknown && self.is_everything && feeds_another[task]) {
                    findings.push(judgement.on_task(plan, task));
                }
            }
        }
        Ok(findings)
    }
}

/// What the project knows of the tasks as they were locked.
pub struct Originals<'a> {
    lock: &'a Lock,
    judge: &'a Judge<'a>,
    /// By stage and place, from the rosters that are at hand.
    ids: OnceCell<HashMap<(String, String), ResultId>>,
}

impl<'a> Originals<'a> {
    pub fn new(lock: &'a Lock, judge: &'a Judge) -> Self {
        let ids = OnceCell::new();
        Self { lock, judge, ids }
    }

    /// `task` is done, and `run` is its word in the lock.
    pub(super) fn judge(
        &self,
        results: &Results,
        task: TaskId,
        run: Option<LockedRun>,
    ) -> Result<Judgement> {
        let (plan, store, done) = (results.plan, results.store, results.done(task));
        let stage = &plan.stage_of(task).name;
        if run.is_some_and(|run| done.digest.hex().starts_with(run.digest)) {
            return Ok(Judgement::IDENTICAL);
        }
        if self.lock.names_results() && !self.lock.stages.contains_key(stage) {
            return Ok(Differs.because("it is not in the lock"));
        }
        let id = self.ids()?.get(&(stage.clone(), plan.place(task)));
        if id.is_some_and(|id| id.digest == Some(done.digest)) {
            return Ok(Judgement::IDENTICAL);
        }
        let exemption = self.judge.exemption(plan, task);
        let volatile = exemption.volatile;
        let read = |output: &Output| store.read_blob(output.blob());
        if let Some(run) = run.filter(|_| !volatile.is_empty())
            && steady::digest(done.for_people(), volatile, read)?
                .hex()
                .starts_with(run.digest)
        {
            return Ok(exemption.pass(done));
        }
        let without_files = || {
            let Some(run) = run else {
                return Ok(Unknown.because("no locked result of it is at hand"));
            };
            let checksum = checksum::of(done.for_people(), volatile, read)?;
            Ok(self.judge.checksums(run.checksum, checksum, exemption))
        };
        let folder = plan.published(task);
        let expected = match (&folder, id) {
            (Some(folder), _) => {
                let files = files_of_stage(self.lock, plan, plan.tasks[task].stage, folder);
                Some(files).filter(|files| !files.is_empty())
            }
            (None, Some(&id)) => self.judge.store().past_record(id)?.map(files_of),
            (None, None) => None,
        };
        let Some(mut expected) = expected else {
            return without_files();
        };
        let mut outputs = BTreeMap::from_iter(done.for_people().map(|it| (&it.name, it)));
        let count = outputs.len() + expected.len();
        outputs.retain(|name, _| !volatile.takes_file(name));
        expected.retain(|name, _| !volatile.takes_file(name));
        if !outputs.keys().copied().eq(expected.keys()) {
            return Ok(Differs.because("it makes other files"));
        }
        let mut worst = match outputs.len() + expected.len() < count {
            true => exemption.pass(done),
            false => Judgement::IDENTICAL,
        };
        for ((name, locked), output) in expected.iter().zip(outputs.into_values()) {
            let path = folder.clone().unwrap_or_default().join(name);
            let judgement = self
                .judge
                .file(&path, locked, output, exemption, || read(output));
            let Judgement(verdict, detail) = judgement?;
            worst = worst.max(Judgement(verdict, detail.map(|it| format!("{name}: {it}"))));
        }
        match worst.0 {
            Unknown => without_files(),
            _ => Ok(worst),
        }
    }

    fn ids(&self) -> Result<&HashMap<(String, String), ResultId>> {
        if let Some(ids) = self.ids.get() {
            return Ok(ids);
        }
        let graph = self.lock.graph(self.judge.store())?;
        let nodes = graph.current();
        let ids = nodes.map(|node| ((node.stage.clone(), node.place()), node.id()));
        Ok(self.ids.get_or_init(|| ids.collect()))
    }
}

fn files_of(record: Record) -> BTreeMap<String, Locked> {
    let files = record.outputs.iter().filter(|it| it.is_for_people());
    files.map(|file| (file.name.clone(), file.into())).collect()
}
