//! The arguments that choose tasks.

use std::sync::Arc;

use anyhow::Result;
use clap::Args;

use crate::audit::Query;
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
    /// From a target alone, or from a stage with its axes, as in `network:width=10,seed=0`.
    pub fn parse(text: &str) -> Self {
        let (name, axes) = text.split_once(':').unwrap_or((text, ""));
        let conditions = axes.split(',').filter(|condition| !condition.is_empty());
        Self {
            target: name.to_owned(),
            narrow: Narrow {
                conditions: conditions.map(str::to_owned).collect(),
            },
        }
    }

    pub fn name(&self) -> &str {
        &self.target
    }

    pub fn conditions(&self) -> &[String] {
        &self.narrow.conditions
    }

    pub fn select(&self, plan: &Plan, store: &Arc<Store>) -> Result<Target> {
        plan.select_one(&self.target, &self.narrow.conditions)
            .or_else(|problem| {
                let mut target = by_key(plan, store, &self.target, problem)?;
                plan.narrow(&mut target, &self.narrow.conditions)?;
                Ok(target)
            })
    }
}

impl Targets {
    pub fn query(&self) -> Query {
        Query {
            names: self.names.clone(),
            conditions: self.narrow.conditions.clone(),
            at: None,
        }
    }

    pub fn select(&self, plan: &Plan, store: &Arc<Store>) -> Result<Vec<TaskId>> {
        self.query().tasks(plan, store)
    }

    /// The selected tasks, and all those behind them.
    pub fn needed(&self, plan: &Plan, store: &Arc<Store>) -> Result<TaskSet> {
        Ok(plan.with_ancestors(self.select(plan, store)?))
    }
}

/// The task whose key starts with `name`, or else the `problem` with taking `name` for
/// something else.
fn by_key(plan: &Plan, store: &Arc<Store>, name: &str, problem: Problem) -> Result<Target> {
    if !Hash::could_start_with(name) {
        return Err(problem.into());
    }
    let results = Results::look_up(plan, store, &plan.tasks.map(|_| true))?;
    let keyed = plan
        .tasks
        .ids()
        .filter_map(|task| Some((task, results.key(task)?)));
    let mut matches = keyed.filter(|(_, key)| key.hex().starts_with(name));
    let (task, first) = matches.next().ok_or(problem)?;
    if matches.any(|(_, other)| other != first) {
        return Err(Problem::new(format!("several keys start with `{name}`")).into());
    }
    Ok(Target {
        stage: plan.tasks[task].stage,
        tasks: vec![task],
    })
}
