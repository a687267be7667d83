//! `respline accept`.

use anyhow::Result;
use clap::Args;
use indexmap::IndexMap;
use serde_json::json;

use super::{Global, Targets, print, say};
use crate::audit::accept;
use crate::environment::Resolving;
use crate::problem::Problem;
use crate::results::Results;
use crate::run::record_only;

#[derive(Args)]
pub struct Accept {
    #[command(flatten)]
    targets: Targets,
    /// Why the edit cannot matter. It is kept with the results
    #[arg(short = 'm', long, value_name = "TEXT")]
    reason: Option<String>,
}

impl Accept {
    pub fn run(self, global: &Global) -> Result<u8> {
        if self.targets.names.is_empty() {
            let problem = Problem::new("`accept` needs the stages whose results are to be kept");
            return Err(problem
                .hint("`respline why` shows what has changed in each")
                .into());
        }
        let (plan, store) = (global.plan()?, global.store()?);
        let targets = plan.set_of(self.targets.select(plan, &store)?);
        store.prepare()?;
        let needed = plan.with_ancestors(targets.members());
        let results =
            Results::look_up_except(plan, &store, &needed, &plan.set_of([]), Resolving::Allowed)?;
        let accepted = accept(&results, &targets, self.reason.as_deref())?;
        record_only(&results)?;

        if global.json {
            let items = accepted.iter().map(|(task, mark)| {
                let name = json!({"stage": plan.stage_of(*task).name, "axes": plan.axes(*task)});
                print::merged(name, json!({"from": mark.from, "changes": mark.changes}))
            });
            print::json(&json!({"accepted": Vec::from_iter(items)}))?;
        } else {
            let mut groups = IndexMap::<_, Vec<_>>::new();
            for (task, mark) in &accepted {
                groups
                    .entry((plan.tasks[*task].stage, &mark.changes))
                    .or_default()
                    .push(*task);
            }
            for ((_, changes), tasks) in groups {
                let heading = format!("accepted {}, despite", print::tasks(plan, &tasks));
                let changes = changes.iter().map(|change| format!("  {change}"));
                print::lines([heading].into_iter().chain(changes))?;
            }
        }
        let unmade = targets
            .members()
            .filter(|&task| results.get(task).is_none())
            .count();
        if unmade > 0 {
            say(&format!(
                "{unmade} tasks have never run, and so have nothing to keep"
            ));
        }
        match accepted.len() {
            0 => say("there was nothing to accept"),
            _ => results.mention_accepted(),
        }
        Ok(0)
    }
}
