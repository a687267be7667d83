//! `respline shell`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;

use super::targets::Narrow;
use super::terminal::as_shown;
use super::{FAILED, Global, say};
use crate::environment::Resolving;
use crate::execute::{Action, Machine};
use crate::plan::{Plan, TaskId};
use crate::problem::Problem;
use crate::results::Results;

#[derive(Args)]
pub struct Shell {
    /// A stage's name, a published path, or the start of a task's key
    target: String,
    #[command(flatten)]
    narrow: Narrow,
    /// Where it gets its folders [default: $TMPDIR]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,
}

impl Shell {
    pub fn run(self, global: &Global) -> Result<u8> {
        let (plan, store) = (global.plan()?, global.store()?);
        let task = only_command(
            plan,
            &self.narrow.query(&[self.target]).tasks(plan, &store)?,
        )?;
        store.prepare()?;
        let needed = plan.with_ancestors([task]);
        let results =
            Results::look_up_except(plan, &store, &needed, &plan.set_of([]), Resolving::Allowed)?;
        results.insist_on(&Vec::from_iter(plan.parents(task)))?;
        if let Some(obstacle) = plan.obstacle(plan.tasks[task].stage) {
            anyhow::bail!("{obstacle}");
        }
        let action = Arc::new(Action::new(&results, task, results.prepare(task)?, false)?);
        let greet = |is_restored: bool| {
            let state = if is_restored {
                "as its last try left it"
            } else {
                "as its command finds it"
            };
            say(&format!(
                "This is a copy of the folder of {}, {state}.",
                plan.describe(task)
            ));
            say("Nothing that you do here is kept. `eval \"$RESPLINE_CMD\"` runs its command:");
            let scripts = plan.spec_of(task).command.iter();
            for line in scripts.flat_map(|command| command.script.lines()) {
                say(&format!("  {}", as_shown(line)));
            }
        };
        let status = Machine::new(store.clone(), 1, self.scratch)?.enter(&action, greet)?;
        Ok(status.code().map_or(FAILED, |code| code as u8))
    }
}

fn only_command(plan: &Plan, tasks: &[TaskId]) -> Result<TaskId, Problem> {
    let stage = &plan.stage_of(tasks[0]).name;
    if plan.spec_of(tasks[0]).command.is_none() {
        return Err(Problem::new(format!(
            "`{stage}` is a built-in stage, and has no folder"
        )));
    }
    match tasks {
        [task] => Ok(*task),
        _ => {
            let problem = Problem::new(format!(
                "that is {} tasks of `{stage}`, not one",
                tasks.len()
            ));
            Err(problem.hint("give its key, or `--where axis=value` for each of its axes"))
        }
    }
}
