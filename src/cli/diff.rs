//! `respline diff`.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result};
use clap::Args;
use serde::Serialize;

use super::{Global, print};
use crate::audit::{FileChange, compare_outputs};
use crate::key::Change;
use crate::load::Overrides;
use crate::plan::Plan;
use crate::problem::Problem;
use crate::run::{Results, Stored};
use crate::store::{Hash, Record, Shelf, Store};

/// Tasks of one stage, and lines about one task.
const MOST_SHOWN: usize = 6;

#[derive(Args)]
#[command(
    after_help = "With no argument, it compares the latest run that changed anything with the one before.
With a target, it does that for the target and what is behind it.
With two arguments, it compares two runs or two tasks. A run is @0 for the latest, @1 for the one before, or
@PROFILE. A task is a key from `lineage`, a published path, or a stage with its axes: network:width=10,seed=0."
)]
pub struct Diff {
    #[arg(num_args = 0..=2, value_name = "WHAT")]
    sides: Vec<String>,
}

#[derive(Serialize)]
struct Difference {
    task: String,
    #[serde(skip)]
    stage: String,
    /// `added`, `removed` or `changed`.
    state: &'static str,
    changes: Vec<Change>,
    outputs: Vec<FileChange>,
}

impl Diff {
    pub fn run(self, global: &Global) -> Result<u8> {
        let (plan, store) = (global.plan()?, global.store()?);
        let differences = match &self.sides.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [] => between_runs(&plan, &store, ["@1", "@0"], None)?,
            [run] if run.starts_with('@') => between_runs(&plan, &store, [run, "@0"], None)?,
            [target] => between_runs(&plan, &store, ["@1", "@0"], Some(target))?,
            [old, new] if old.starts_with('@') && new.starts_with('@') => {
                between_runs(&plan, &store, [old, new], None)?
            }
            sides => between_tasks(
                &store,
                [
                    task_key(&plan, &store, sides[0])?,
                    task_key(&plan, &store, sides[1])?,
                ],
            )?,
        };
        if global.json {
            print::json(&serde_json::json!({"tasks": differences}))?;
            return Ok(0);
        }
        let mut lines = if differences.is_empty() {
            vec!["no difference".to_owned()]
        } else {
            Vec::new()
        };
        for stage in differences.chunk_by(|a, b| a.stage == b.stage) {
            for Difference {
                task,
                state,
                changes,
                outputs,
                ..
            } in stage.iter().take(MOST_SHOWN)
            {
                lines.push(format!(
                    "{task}: {state}{}",
                    if *state == "changed" && outputs.is_empty() {
                        ", with the same outputs"
                    } else {
                        ""
                    }
                ));
                let details =
                    print::at_most(MOST_SHOWN, changes.iter().map(Change::to_string).collect());
                lines.extend(
                    details
                        .chain(print::at_most(
                            MOST_SHOWN,
                            outputs.iter().map(FileChange::to_string).collect(),
                        ))
                        .map(|line| format!("  {line}")),
                );
            }
            lines.extend((stage.len() > MOST_SHOWN).then(|| {
                format!(
                    "and {} more tasks of {}, which `--json` lists",
                    stage.len() - MOST_SHOWN,
                    stage[0].stage
                )
            }));
        }
        print::lines(lines)?;
        Ok(0)
    }
}

fn between_runs(
    plan: &Plan,
    store: &Store,
    runs: [&str; 2],
    target: Option<&str>,
) -> Result<Vec<Difference>> {
    let journal = |run: &str| {
        let (overrides, age) = match run[1..].parse() {
            Ok(age) => (plan.overrides.clone(), age),
            Err(_) => (
                Overrides {
                    profile: Some(run[1..].to_owned()),
                    set: Vec::new(),
                },
                0,
            ),
        };
        store
            .journal(&store.user(plan.pipeline.identity(), &overrides), age)?
            .with_context(|| format!("the cache has no run {run} of this project"))
    };
    let behind = target
        .map(|target| plan.select(&[target.to_owned()], &[]))
        .transpose()?
        .map(|targets| plan.with_ancestors(targets.into_iter().flat_map(|target| target.tasks)));
    let order = |name: &String| plan.stages.iter().position(|stage| stage.name == *name);
    let mut tasks = BTreeMap::<_, [Option<Hash>; 2]>::new();
    for (side, run) in runs.into_iter().enumerate() {
        for (stage, keys) in journal(run)?.keys {
            let index = order(&stage);
            if behind.as_ref().is_none_or(|behind| {
                index.is_some_and(|index| plan.stages[index].tasks.clone().any(|task| behind[task]))
            }) {
                keys.into_iter().for_each(|(place, key)| {
                    tasks.entry((index, stage.clone(), place)).or_default()[side] = Some(key)
                });
            }
        }
    }
    let mut differences = Vec::new();
    for ((_, stage, place), keys) in tasks.into_iter().filter(|(_, [old, new])| old != new) {
        let task = if place.is_empty() {
            stage.clone()
        } else {
            format!("{stage} ({place})")
        };
        differences.push(match keys {
            [Some(old), Some(new)] => Difference {
                task,
                stage,
                ..compare(store, &record(store, old)?, &record(store, new)?)?
            },
            [old, _] => Difference {
                task,
                stage,
                state: if old.is_some() { "removed" } else { "added" },
                changes: Vec::new(),
                outputs: Vec::new(),
            },
        });
    }
    Ok(differences)
}

/// The two tasks, then each pair of tasks behind them that gave them different inputs.
fn between_tasks(store: &Store, keys: [Hash; 2]) -> Result<Vec<Difference>> {
    let (mut pairs, mut seen, mut differences) = (
        std::collections::VecDeque::from([keys]),
        HashSet::new(),
        Vec::new(),
    );
    while let Some([old, new]) = pairs.pop_front() {
        if old == new || !seen.insert([old, new]) {
            continue;
        }
        let (old, new) = (record(store, old)?, record(store, new)?);
        let theirs: BTreeMap<_, _> = new
            .ingredients
            .inputs()
            .zip(&new.provenance.parents)
            .map(|((name, digest), key)| (name, (digest, key)))
            .collect();
        for ((name, digest), key) in old.ingredients.inputs().zip(&old.provenance.parents) {
            // `gc` may have removed a parent.
            let pair = theirs
                .get(name)
                .filter(|(other, _)| *other != digest)
                .map(|(_, other)| [*key, **other]);
            pairs.extend(pair.filter(|pair| pair.iter().all(|&key| record(store, key).is_ok())));
        }
        differences.push(compare(store, &old, &new)?);
    }
    Ok(differences)
}

fn compare(store: &Store, old: &Record, new: &Record) -> Result<Difference> {
    let [before, after] = [old, new].map(|record| Stored {
        store,
        outputs: &record.outputs,
    });
    Ok(Difference {
        task: if old.provenance.describe() == new.provenance.describe() {
            new.provenance.describe()
        } else {
            format!(
                "{} -> {}",
                old.provenance.describe(),
                new.provenance.describe()
            )
        },
        stage: new.provenance.stage.clone(),
        state: "changed",
        changes: old.ingredients.changes_to(&new.ingredients),
        outputs: compare_outputs(&before, &after)?,
    })
}

fn record(store: &Store, key: Hash) -> Result<Record> {
    store
        .lookup(key)?
        .with_context(|| format!("the result {} is no longer in the cache", key.short()))
}

/// A key need not belong to the pipeline as it now stands.
fn task_key(plan: &Plan, store: &Store, name: &str) -> Result<Hash> {
    let keys = || {
        Shelf::RESULTS
            .into_iter()
            .flat_map(|shelf| store.list(shelf))
    };
    if Hash::could_start_with(name)
        && let [key] = Vec::from_iter(
            keys()
                .filter(|key| key.to_string().starts_with(name))
                .collect::<indexmap::IndexSet<_>>(),
        )[..]
    {
        return Ok(key);
    }
    let (stage, axes) = name.split_once(':').unwrap_or((name, ""));
    let conditions: Vec<_> = axes
        .split(',')
        .filter(|condition| !condition.is_empty())
        .map(str::to_owned)
        .collect();
    let target = plan.select_one(stage, &conditions)?;
    let [task] = target.tasks[..] else {
        return Err(
            Problem::new(format!("`{name}` is {} tasks, not one", target.tasks.len()))
                .hint("give all its axes, as in `network:width=10,seed=0`")
                .into(),
        );
    };
    Ok(Results::require(plan, store, &[task])?.record(task)?.key)
}
