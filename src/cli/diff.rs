//! `respline diff`.

use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Args;
use indexmap::IndexSet;

use super::{Global, print};
use crate::audit::{Difference, FileChange, Presence, between_runs, between_tasks};
use crate::hash::Hash;
use crate::key::Change;
use crate::overrides::Overrides;
use crate::plan::Plan;
use crate::problem::Problem;
use crate::results::Results;
use crate::store::{Keys, Shelf, Store};

/// Tasks of one stage, and lines about one task.
const MOST_SHOWN: usize = 6;

#[derive(Args)]
#[command(
    after_help = "With no argument, it compares the latest run that changed anything with the \
                  one before.\n\
                  With a target, it does that for the target and what is behind it.\n\
                  With two arguments, it compares two runs or two tasks. A run is @0 for the \
                  latest, @1 for the one before, or\n\
                  @PROFILE. A task is a key from `lineage`, a published path, or a stage with \
                  its axes: network:width=10,seed=0."
)]
pub struct Diff {
    #[arg(num_args = 0..=2, value_name = "WHAT")]
    sides: Vec<String>,
}

impl Diff {
    pub fn run(self, global: &Global) -> Result<u8> {
        let (plan, store) = (global.plan()?, global.store()?);
        let differences = self.differences(plan, &store)?;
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

    fn differences(&self, plan: &Plan, store: &Arc<Store>) -> Result<Vec<Difference>> {
        let is_run = |side: &String| side.starts_with('@');
        let mut only = None;
        let [old, new] = match &self.sides[..] {
            [] => ["@1", "@0"],
            [run] if is_run(run) => [run, "@0"],
            [_] => {
                let targets = plan.select(&self.sides, &[])?;
                only = Some(plan.with_ancestors(targets.into_iter().flat_map(|one| one.tasks)));
                ["@1", "@0"]
            }
            [old, new, ..] if is_run(old) && is_run(new) => [old.as_str(), new],
            [old, new, ..] => {
                let keys = [task_key(plan, store, old)?, task_key(plan, store, new)?];
                return between_tasks(store, keys);
            }
        };
        let runs = [&run_keys(plan, store, old)?, &run_keys(plan, store, new)?];
        between_runs(plan, store, runs, only.as_ref())
    }
}

fn stage_lines(differences: &[Difference]) -> Vec<String> {
    let mut lines = Vec::new();
    for difference in differences.iter().take(MOST_SHOWN) {
        let Difference {
            task,
            state,
            changes,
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
        lines.extend(changes.chain(outputs).map(|line| format!("  {line}")));
    }
    if differences.len() > MOST_SHOWN {
        let (rest, stage) = (differences.len() - MOST_SHOWN, &differences[0].stage);
        lines.push(format!(
            "and {rest} more tasks of {stage}, which `--json` lists"
        ));
    }
    lines
}

/// `run` is `@AGE` or `@PROFILE`.
fn run_keys(plan: &Plan, store: &Store, run: &str) -> Result<Keys> {
    let name = &run[1..];
    let (overrides, age) = match name.parse() {
        Ok(age) => (plan.overrides.clone(), age),
        Err(_) => (
            Overrides {
                profile: Some(name.to_owned()),
                set: Vec::new(),
            },
            0,
        ),
    };
    let journal = store.journal(&store.variant(plan.pipeline.identity(), &overrides), age)?;
    let journal = journal.with_context(|| format!("the cache has no run {run} of this project"))?;
    Ok(journal.keys)
}

/// A key need not belong to the pipeline as it now stands.
fn task_key(plan: &Plan, store: &Arc<Store>, name: &str) -> Result<Hash> {
    if Hash::could_start_with(name) {
        let keys = Shelf::RESULTS
            .into_iter()
            .flat_map(|shelf| store.list(shelf));
        let matches: IndexSet<_> = keys.filter(|key| key.hex().starts_with(name)).collect();
        if matches.len() == 1 {
            return Ok(matches[0]);
        }
    }
    let (stage, axes) = name.split_once(':').unwrap_or((name, ""));
    let conditions = axes.split(',').filter(|condition| !condition.is_empty());
    let target = plan.select_one(stage, &Vec::from_iter(conditions.map(str::to_owned)))?;
    let [task] = target.tasks[..] else {
        let problem = Problem::new(format!("`{name}` is {} tasks, not one", target.tasks.len()));
        return Err(problem
            .hint("give all its axes, as in `network:width=10,seed=0`")
            .into());
    };
    Ok(Results::require(plan, store, &[task])?.done(task).key)
}
