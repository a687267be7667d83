//! Finds the task for `respline shell`.

use std::sync::Arc;

use anyhow::{Result, bail};

use crate::environment::Resolving;
use crate::execute::Action;
use crate::plan::{Plan, TaskId};
use crate::problem::Problem;
use crate::results::Results;
use crate::store::Store;

/// `tasks` must be one command, whose inputs have been made.
pub fn action_to_enter(
    plan: &Plan,
    store: &Arc<Store>,
    tasks: &[TaskId],
) -> Result<(TaskId, Arc<Action>)> {
    let (task, count) = (tasks[0], tasks.len());
    let stage = &plan.stage_of(task).name;
    if plan.spec_of(task).command.is_none() {
        bail!(Problem::new(format!(
            "`{stage}` is a built-in stage, and has no folder"
        )));
    }
    if count > 1 {
        let problem = Problem::new(format!("that is {count} tasks of `{stage}`, not one"));
        bail!(problem.hint("give its key, or `--where axis=value` for each of its axes"));
    }
    store.prepare()?;
    let needed = plan.with_ancestors([task]);
    let results = Results::look_up_resolving(plan, store, &needed, Resolving::Allowed)?;
    results.insist_on(&Vec::from_iter(plan.parents(task)))?;
    if let Some(obstacle) = plan.obstacle(plan.tasks[task].stage) {
        bail!("{obstacle}");
    }
    let action = Action::new(&results, task, results.prepare(task)?, false)?;
    Ok((task, Arc::new(action)))
}
