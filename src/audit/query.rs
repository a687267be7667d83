//! What a user asks for by name, and the tasks of a plan that this means.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::disk::path_from;
use crate::hash::Hash;
use crate::plan::{Plan, StageId, Target, TaskId};
use crate::problem::Problem;
use crate::results::{Results, known_files};
use crate::store::Store;

#[derive(Clone, Default)]
pub struct Query {
    /// Stages, paths, or the starts of hashes. With none, it asks for everything.
    pub names: Vec<String>,
    /// Each is `axis=value`.
    pub conditions: Vec<String>,
    /// A run or a commit of the past.
    pub at: Option<String>,
}

impl Query {
    /// From a name alone, or from a stage with its axes, as in `network:width=10,seed=0`.
    pub fn parse(text: &str) -> Self {
        let (name, axes) = text.split_once(':').unwrap_or((text, ""));
        let conditions = axes.split(',').filter(|condition| !condition.is_empty());
        Self {
            names: vec![name.to_owned()],
            conditions: conditions.map(str::to_owned).collect(),
            at: None,
        }
    }

    pub fn is_everything(&self) -> bool {
        self.names.is_empty()
    }

    /// The tasks that it means in the pipeline as it stands, whether or not they have run.
    pub fn tasks(&self, plan: &Plan, store: &Arc<Store>) -> Result<Vec<TaskId>> {
        let mut targets = Vec::new();
        if self.is_everything() {
            targets = plan.select(&[], &self.conditions)?;
        }
        for name in &self.names {
            if let Some(mut target) = by_shared_file(plan, store, name) {
                plan.narrow(&mut target, &self.conditions)?;
                targets.push(target);
                continue;
            }
            match plan.select(std::slice::from_ref(name), &self.conditions) {
                Ok(found) => targets.extend(found),
                Err(problem) => {
                    let mut target = by_key(plan, store, name)?.ok_or(problem)?;
                    plan.narrow(&mut target, &self.conditions)?;
                    targets.push(target);
                }
            }
        }
        Ok(targets.into_iter().flat_map(|it| it.tasks).collect())
    }
}

/// The task that has published the file `name` in a shared folder. The plan alone cannot tell.
fn by_shared_file(plan: &Plan, store: &Store, name: &str) -> Option<Target> {
    if plan.has_stage(name) {
        return None;
    }
    let known = known_files(plan, store);
    let from_here = path_from(plan.pipeline.root(), Path::new(name));
    let entry = known.get(&from_here).or(known.get(Path::new(name)))?;
    let is_its_stage = |&id: &StageId| entry.stage.as_ref() == Some(&plan.stages[id].name);
    let stage = plan.stages.ids().find(is_its_stage)?;
    let (declared, _) = plan.spec(stage).publish.as_ref()?;
    let mut tasks = plan.stages[stage].tasks.iter();
    let task = tasks.find(|&task| plan.subfolder(declared, task) == entry.folder)?;
    let tasks = vec![task];
    plan.shares_folder(stage).then_some(Target { stage, tasks })
}

/// The task whose key starts with `name`.
fn by_key(plan: &Plan, store: &Arc<Store>, name: &str) -> Result<Option<Target>> {
    if !Hash::could_start_with(name) {
        return Ok(None);
    }
    let results = Results::look_up(plan, store, &plan.tasks.map(|_| true))?;
    let keyed = plan
        .tasks
        .ids()
        .filter_map(|task| Some((task, results.key(task)?)));
    let mut matches = keyed.filter(|(_, key)| key.hex().starts_with(name));
    let Some((task, first)) = matches.next() else {
        return Ok(None);
    };
    if matches.any(|(_, other)| other != first) {
        return Err(Problem::new(format!("several keys start with `{name}`")).into());
    }
    Ok(Some(Target {
        stage: plan.tasks[task].stage,
        tasks: vec![task],
    }))
}
