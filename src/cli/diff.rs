//! `respline diff`.

use anyhow::Result;
use clap::Args;
use indexmap::IndexSet;

use super::{Global, Subject, print};
use crate::audit::{Difference, Edit, FileChange, Presence, Stages, between_runs, between_tasks};
use crate::hash::Hash;
use crate::key::Change;
use crate::plan::Plan;
use crate::problem::Problem;
use crate::store::ResultId;

/// Tasks of one stage, and lines about one task.
const MOST_SHOWN: usize = 6;
/// Of the changes in one file.
const MOST_LINES: usize = 200;

#[derive(Args)]
#[command(
    after_help = "With no argument, it compares the latest run that changed anything with the \
                  one before.\n\
                  With a target, it does that for the target and what is behind it.\n\
                  With two arguments, it compares two runs or two tasks. A run is @0 for the \
                  latest, @1 for the one before, or\n\
                  @PROFILE, @COMMIT or @DAY. A task is a key from `lineage`, a published path, or a stage with \
                  its axes: network:width=10,seed=0."
)]
pub struct Diff {
    #[arg(num_args = 0..=2, value_name = "WHAT")]
    sides: Vec<String>,
}

impl Diff {
    pub fn run(self, global: &Global) -> Result<u8> {
        let differences = self.differences(global)?;
        if global.json {
            print::json(&serde_json::json!({"tasks": differences}))?;
        } else if differences.is_empty() {
            print::lines(["no difference".to_owned()])?;
        } else {
            print::lines(
                differences
                    .chunk_by(|a, b| a.stage == b.stage)
                    .flat_map(stage_lines),
            )?;
        }
        Ok(0)
    }

    fn differences(&self, global: &Global) -> Result<Vec<Difference>> {
        let is_run = |side: &String| side.starts_with('@');
        let history = global.history()?;
        let [old, new] = match &self.sides[..] {
            [run] if is_run(run) => [run, "@0"],
            [] | [_] => ["@1", "@0"],
            [old, new, ..] if is_run(old) && is_run(new) => [old.as_str(), new],
            [old, new, ..] => {
                let results = [one_result(global, old)?, one_result(global, new)?];
                return between_tasks(&history.store, results);
            }
        };
        let stages = match &self.sides[..] {
            [target] if !is_run(target) => Stages::Only(stages_behind(global, target)?),
            // The pipeline only gives the order, so it need not load.
            _ => Stages::All(global.plan().map(stages_of).unwrap_or_default()),
        };
        let runs = [
            history.find(old)?.graph(&history.store)?,
            history.find(new)?.graph(&history.store)?,
        ];
        between_runs(&history.store, runs.each_ref(), &stages)
    }
}

fn stages_of(plan: &Plan) -> IndexSet<String> {
    plan.stages.iter().map(|stage| stage.name.clone()).collect()
}

fn stages_behind(global: &Global, target: &str) -> Result<IndexSet<String>> {
    let plan = global.plan()?;
    if !plan.has_stage(target) && Hash::could_start_with(target) {
        let selection = Subject::named(target).select(global)?;
        return Ok(selection
            .lineage()
            .iter()
            .map(|node| node.stage.clone())
            .collect());
    }
    let targets = plan.select(&[target.to_owned()], &[])?;
    let behind = plan.with_ancestors(targets.into_iter().flat_map(|one| one.tasks));
    Ok(behind
        .members()
        .map(|task| plan.stage_of(task).name.clone())
        .collect())
}

fn stage_lines(differences: &[Difference]) -> Vec<String> {
    let mut lines = Vec::new();
    for difference in differences.iter().take(MOST_SHOWN) {
        let Difference {
            task,
            state,
            changes,
            edits,
            outputs,
            ..
        } = difference;
        let is_same = *state == Presence::Changed && outputs.is_empty();
        let remark = if is_same {
            ", with the same outputs"
        } else {
            ""
        };
        lines.push(format!("{task}: {}{remark}", print::word(state)));
        let changes = print::at_most(MOST_SHOWN, changes.iter().map(Change::to_string).collect());
        let outputs = print::at_most(
            MOST_SHOWN,
            outputs.iter().map(FileChange::to_string).collect(),
        );
        let edits = edits.iter().flat_map(|edit| edit_lines(edit, MOST_LINES));
        lines.extend(
            changes
                .chain(edits)
                .chain(outputs)
                .map(|line| format!("  {line}")),
        );
    }
    if differences.len() > MOST_SHOWN {
        let (rest, stage) = (differences.len() - MOST_SHOWN, &differences[0].stage);
        lines.push(format!(
            "and {rest} more tasks of {stage}, which `--json` lists"
        ));
    }
    lines
}

pub fn edit_lines(edit: &Edit, most: usize) -> impl Iterator<Item = String> {
    let hunks = print::at_most(most, edit.lines.clone()).map(|line| format!("  {line}"));
    [format!("in {}:", edit.file)].into_iter().chain(hunks)
}

fn one_result(global: &Global, name: &str) -> Result<ResultId> {
    let selection = Subject::named(name).select(global)?;
    let [node] = selection.nodes()[..] else {
        let problem = Problem::new(format!(
            "`{name}` is {} tasks, not one",
            selection.chosen.len()
        ));
        return Err(problem
            .hint("give all its axes, as in `network:width=10,seed=0`")
            .into());
    };
    Ok(node.id())
}
