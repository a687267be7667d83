//! Checks the files that tasks publish.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;

use super::Verdict::{Close, Differs, LeftOut, NotMade, Steady};
use super::judge::Exemption;
use super::{Comparison, Finding, Judgement, Method, Subject};
use crate::audit::lock::files_of_stage;
use crate::disk::is_executable;
use crate::plan::TaskId;
use crate::store::{Lock, Locked, Output};

const NO_LONGER_MADE: &str = "it is no longer made";

impl Comparison<'_> {
    /// Those of the `targets`, and of the tasks behind them.
    pub(super) fn files(&self, targets: &[TaskId]) -> Result<Vec<Finding>> {
        let tasks = self.results.plan.with_ancestors(targets.iter().copied());
        let folders_of = |task| self.folders(task).into_iter().map(move |it| (task, it));
        let folders = Vec::from_iter(tasks.members().flat_map(folders_of));
        let check = |(task, folder): &(TaskId, PathBuf)| self.folder(*task, folder);
        let findings: Vec<_> = folders.par_iter().map(check).collect::<Result<_>>()?;
        let mut findings = Vec::from_iter(findings.into_iter().flatten());

        let path_of = |finding: &Finding| match &finding.subject {
            Subject::File { path } => Some(path.clone()),
            Subject::Task { .. } => None,
        };
        let seen = HashSet::<_>::from_iter(findings.iter().filter_map(path_of));
        let locked = self.lock.filter(|_| self.is_everything).map(Lock::ledger);
        let mut gone = locked.unwrap_or_default();
        gone.retain(|path, _| !seen.contains(path));
        // The files of a stage that depends on clocks are not held to the lock.
        for (task, folder) in &folders {
            let stage = self.results.plan.stage_of(*task);
            if stage.depends_on_clocks {
                gone.retain(|_, it| it.folder != *folder || !it.may_be_of(&stage.name));
            }
        }
        findings.extend(
            gone.into_keys()
                .map(|path| Differs.because(NO_LONGER_MADE).on_file(path)),
        );
        Ok(findings)
    }

    /// Where `task` publishes. One that stands in for a list's tasks answers for all their folders.
    fn folders(&self, task: TaskId) -> Vec<PathBuf> {
        let plan = self.results.plan;
        let stage = plan.stage_of(task);
        let Some(shared) = stage.publish.as_ref().filter(|_| stage.is_open) else {
            return Vec::from_iter(plan.published(task));
        };
        if stage.tasks.place_of(task) > 0 {
            return Vec::new();
        }
        let of_lock = |lock: &Lock| {
            let has_own =
                |it: &Path| !files_of_stage(lock, plan, plan.tasks[task].stage, it).is_empty();
            let folders = lock.results.keys().filter(|it| it.parent() == Some(shared));
            Vec::from_iter(folders.filter(|it| has_own(it)).cloned())
        };
        let own = self.lock.map(of_lock).unwrap_or_default();
        if own.is_empty() {
            vec![shared.clone()]
        } else {
            own
        }
    }

    fn folder(&self, task: TaskId, folder: &Path) -> Result<Vec<Finding>> {
        let plan = self.results.plan;
        let depends_on_clocks = plan.stage_of(task).depends_on_clocks;
        if depends_on_clocks && self.method == Method::Recompute {
            return Ok(Vec::new());
        }
        let done = self.results.get(task);
        let outputs = done.iter().flat_map(|done| done.for_people());
        let outputs = BTreeMap::from_iter(outputs.map(|output| (&output.name, output)));
        let expected = match self.lock.filter(|_| !depends_on_clocks) {
            Some(lock) => files_of_stage(lock, plan, plan.tasks[task].stage, folder),
            None => BTreeMap::from_iter(outputs.values().map(|&it| (it.name.clone(), it.into()))),
        };
        if done.is_none() && expected.is_empty() {
            return Ok(vec![Judgement(NotMade, None).on_task(plan, task)]);
        }
        let exemption = self.judge.exemption(plan, task);
        let check = |name: &String| {
            let path = folder.join(name);
            let judgement = match (expected.get(name), outputs.get(name)) {
                // Even its name may change from run to run.
                _ if done.is_some() && exemption.volatile.takes_file(name) => {
                    Judgement(LeftOut, None)
                }
                (None, _) => Differs.because("it is not in the lock"),
                (Some(_), None) if done.is_some() => Differs.because(NO_LONGER_MADE),
                (Some(locked), None) => self.unmade(&path, name, locked, exemption)?,
                (Some(locked), Some(output)) => self.made(&path, locked, output, exemption)?,
            };
            Ok(judgement.unless(&self.unproven[task]).on_file(path))
        };
        let names = BTreeSet::from_iter(expected.keys().chain(outputs.keys().copied()));
        names.into_par_iter().map(check).collect()
    }

    fn made(
        &self,
        path: &Path,
        locked: &Locked,
        output: &Output,
        exemption: Exemption,
    ) -> Result<Judgement> {
        let read = || self.results.store.read_blob(output.blob());
        let result = self.judge.file(path, locked, output, exemption, read)?;
        // A run apart from the project has published nothing.
        if self.method == Method::Recompute {
            return Ok(result);
        }
        Ok(match self.published(path, &output.name)? {
            None => Differs.because("it is missing; `respline run` publishes it"),
            Some(found) if found == *output => result,
            // A lock of format 1 has no executable bit to hold it to.
            Some(found) if found.hash == output.hash => {
                Differs.because("its executable bit differs")
            }
            Some(found) => result.max(self.judge_published(path, locked, &found, exemption)?),
        })
    }

    /// That a file is as it was locked says nothing of what the pipeline gives now.
    fn unmade(
        &self,
        path: &Path,
        name: &str,
        locked: &Locked,
        exemption: Exemption,
    ) -> Result<Judgement> {
        let Some(found) = self.published(path, name)? else {
            return Ok(NotMade.because("there is no published file either"));
        };
        Ok(
            match self.judge_published(path, locked, &found, exemption)? {
                Judgement::IDENTICAL => NotMade.because("the published file is the locked one"),
                _ if exemption.volatile.takes_file(name) => Judgement(NotMade, None),
                Judgement(Steady | Close, detail) => Judgement(NotMade, detail),
                worse => worse,
            },
        )
    }

    fn judge_published(
        &self,
        path: &Path,
        locked: &Locked,
        found: &Output,
        exemption: Exemption,
    ) -> Result<Judgement> {
        let read = || Ok(fs_err::read(self.results.plan.pipeline.root().join(path))?);
        let Judgement(verdict, detail) = self.judge.file(path, locked, found, exemption, read)?;
        let detail = detail.map(|detail| format!("in the published file, {detail}"));
        Ok(Judgement(verdict, detail))
    }

    fn published(&self, path: &Path, name: &str) -> Result<Option<Output>> {
        let file = self.results.plan.pipeline.root().join(path);
        if !file.is_file() {
            return Ok(None);
        }
        let store = self.results.store;
        let (blob, found) = store.hash_file(&file, &path.to_string_lossy())?;
        Ok(Some(Output::new(name.into(), blob, is_executable(&found))))
    }
}
