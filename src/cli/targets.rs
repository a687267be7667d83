//! The arguments that choose tasks.

use std::sync::Arc;

use anyhow::Result;
use clap::Args;

use crate::hash::Hash;
use crate::plan::{Plan, Target, TaskId, TaskSet};
use crate::problem::Problem;
use crate::results::Results;
use crate::store::Store;

/// One stage, or some of its tasks.
#[derive(Args)]
pub struct OneTarget {
    /// A stage's name, a published path, or the start of a task's key
    target: String,
    #[command(flatten)]
    narrow: Narrow,
}

#[derive(Args)]
pub struct Targets {
    /// Stages' names, published paths, or the starts of tasks' keys [default: everything]
    #[arg(value_name = "TARGET")]
    pub names: Vec<String>,
    #[command(flatten)]
    narrow: Narrow,
}

#[derive(Args)]
struct Narrow {
    /// Only the tasks with this value on this axis
    #[arg(long = "where", value_name = "AXIS=VALUE")]
    conditions: Vec<String>,
}

impl OneTarget {
    pub fn select(&self, plan: &Plan, store: &Arc<Store>) -> Result<Target> {
        plan.select_one(&self.target, &self.narrow.conditions)
            .or_else(|problem| by_key(plan, store, &self.target, problem))
    }
}

impl Targets {
    pub fn select(&self, plan: &Plan, store: &Arc<Store>) -> Result<Vec<TaskId>> {
        let conditions = &self.narrow.conditions;
        let mut targets = Vec::new();
        if self.names.is_empty() {
            targets = plan.select(&[], conditions)?;
        }
        for name in &self.names {
            match plan.select(std::slice::from_ref(name), conditions) {
                Ok(found) => targets.extend(found),
                Err(problem) => targets.push(by_key(plan, store, name, problem)?),
            }
        }
        Ok(targets
            .into_iter()
            .flat_map(|target| target.tasks)
            .collect())
    }

    /// The selected tasks, and all those behind them.
    pub fn needed(&self, plan: &Plan, store: &Arc<Store>) -> Result<TaskSet> {
        Ok(plan.with_ancestors(self.select(plan, store)?))
    }
}

/// The cached task whose key starts with `name`, or else the `problem` with taking `name` for
/// something else.
fn by_key(plan: &Plan, store: &Arc<Store>, name: &str, problem: Problem) -> Result<Target> {
    if !Hash::could_start_with(name) {
        return Err(problem.into());
    }
    let results = Results::look_up(plan, store, &plan.tasks.map(|_| true))?;
    let mut matches = results
        .known()
        .filter(|(_, done)| done.key.hex().starts_with(name));
    let (task, first) = matches.next().ok_or(problem)?;
    if matches.any(|(_, other)| other.key != first.key) {
        return Err(Problem::new(format!("several keys start with `{name}`")).into());
    }
    Ok(Target {
        stage: plan.tasks[task].stage,
        tasks: vec![task],
    })
}
