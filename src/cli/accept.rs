//! `respline accept`.

use anyhow::Result;
use clap::Args;
use indexmap::IndexMap;
use serde_json::json;

use super::diff::edit_lines;
use super::{Global, Targets, print, say};
use crate::audit::{AcceptOptions, Acceptance, Taken, accept};
use crate::plan::{Plan, TaskId};
use crate::problem::Problem;
use crate::store::moment;

#[derive(Args)]
pub struct Accept {
    #[command(flatten)]
    targets: Targets,
    /// Why the edit cannot matter. It is kept with the results
    #[arg(short = 'm', long, value_name = "TEXT")]
    reason: Option<String>,
    /// Take the results of this run, such as @2 [default: each task's nearest]
    #[arg(long, value_name = "RUN")]
    from: Option<String>,
    /// Show what would be accepted, with the changed lines, and accept nothing
    #[arg(long)]
    dry_run: bool,
}

impl Accept {
    pub fn run(self, global: &Global) -> Result<u8> {
        if self.targets.names.is_empty() {
            let problem = Problem::new("`accept` needs the stages whose results are to be kept");
            return Err(problem
                .hint("`respline why` shows what has changed in each")
                .into());
        }
        let (plan, project) = (global.plan()?, global.project()?);
        let targets = plan.set_of(self.targets.query().tasks(plan, &project.store)?);
        let options = AcceptOptions {
            from: self.from.as_deref(),
            reason: self.reason.as_deref(),
            dry_run: self.dry_run,
        };
        let acceptance = accept(plan, &project, &targets, &options)?;
        if global.json {
            print::json(&self.as_json(plan, &acceptance))?;
        } else {
            print::lines(self.lines(plan, &acceptance))?;
        }
        if let unmade @ 1.. = acceptance.unmade {
            let when = (self.from).map_or("have never run".into(), |it| format!("are not in {it}"));
            say(&format!(
                "{unmade} tasks {when}, and so have nothing to keep"
            ));
        }
        if acceptance.taken.is_empty() {
            say("there was nothing to accept");
        }
        Ok(0)
    }

    fn as_json(&self, plan: &Plan, acceptance: &Acceptance) -> serde_json::Value {
        let name =
            |&task: &TaskId| json!({"stage": plan.stage_of(task).name, "axes": plan.axes(task)});
        let item = |Taken {
                        task, mark, edits, ..
                    }: &Taken| {
            let rest = json!({"from": mark.from, "changes": mark.changes, "edits": edits});
            print::merged(name(task), rest)
        };
        json!({
            "dry_run": self.dry_run,
            "accepted": Vec::from_iter(acceptance.taken.iter().map(item)),
            "twins": Vec::from_iter(acceptance.twins.iter().map(name)),
        })
    }

    fn lines(&self, plan: &Plan, acceptance: &Acceptance) -> Vec<String> {
        let verb = if self.dry_run {
            "would accept"
        } else {
            "accepted"
        };
        let stage = |task: TaskId| plan.tasks[task].stage;
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for taken in &acceptance.taken {
            let group = groups.entry((stage(taken.task), &taken.mark.changes));
            group.or_default().push(taken);
        }
        let mut lines = Vec::new();
        for ((_, changes), group) in groups {
            let tasks = Vec::from_iter(group.iter().map(|taken| taken.task));
            lines.push(format!("{verb} {}, despite", print::tasks(plan, &tasks)));
            let edits = group.iter().flat_map(|taken| &taken.edits);
            let edits = edits.flat_map(|edit| edit_lines(edit, usize::MAX));
            let made = &group[0].provenance;
            let origin = format!("computed at {}", moment(made.started, &made.git));
            let details = changes.iter().cloned().chain(edits).chain([origin]);
            lines.extend(print::indented(details.collect()));
        }
        for twins in acceptance.twins.chunk_by(|&a, &b| stage(a) == stage(b)) {
            let tasks = print::tasks(plan, twins);
            lines.push(format!("{verb} {tasks} too, as the very same work"));
        }
        lines
    }
}
