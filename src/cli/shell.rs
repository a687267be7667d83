//! `respline shell`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::targets::Narrow;
use super::terminal::as_shown;
use super::{FAILED, Global, say};
use crate::execute::Machine;
use crate::run::action_to_enter;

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
        let tasks = self.narrow.query(&[self.target]).tasks(plan, &store)?;
        let (task, action) = action_to_enter(plan, &store, &tasks)?;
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
