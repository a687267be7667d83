//! Why a task has no result.

use anyhow::Result;
use serde::Serialize;

use crate::key::Change;
use crate::load::Overrides;
use crate::run::Results;

pub struct Stale {
    pub task: usize,
    pub reason: Reason,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Reason {
    /// `new`, `changed`, `lost`, `waiting` or `broken`.
    pub state: &'static str,
    /// How it differs from the last task of this stage and these axis values that had a result.
    pub changes: Vec<Change>,
    /// The stages that it needs results from first. If those give the same bytes as before, it may not have to run.
    pub waiting_for: Vec<String>,
    pub error: Option<String>,
}

/// The `wanted` tasks that have no result.
pub fn stale_tasks(results: &Results, wanted: &[bool]) -> Result<Vec<Stale>> {
    let (plan, store) = (results.plan, results.store);
    // A variant that has not run yet is compared with the plain project.
    let journal = |overrides| store.journal(&store.user(plan.pipeline.identity(), overrides), 0);
    let journals = [journal(&plan.overrides)?, journal(&Overrides::default())?];
    let mut stale = Vec::new();
    for task in (0..wanted.len()).filter(|&task| wanted[task] && results.get(task).is_none()) {
        let key = journals
            .iter()
            .flatten()
            .find_map(|journal| journal.key(&plan.stage_of(task).name, &plan.place(task)));
        let before = key.map(|key| store.result(key)).transpose()?.flatten();
        let missing = plan
            .parents(task)
            .filter(|&parent| results.get(parent).is_none());
        let waiting_for = Vec::from_iter(
            missing
                .map(|parent| plan.stage_of(parent).name.clone())
                .collect::<indexmap::IndexSet<_>>(),
        );
        let now = match waiting_for.is_empty() {
            true => results
                .prepare(task)
                .map(|prepared| Some(prepared.ingredients)),
            false => results.own_ingredients(task),
        };
        let error = now.as_ref().err().map(|error| format!("{error:#}"));
        let mut changes = before
            .zip(now.ok().flatten())
            .map_or(Vec::new(), |(before, now)| {
                before.ingredients.changes_to(&now)
            });
        changes.retain(|change| waiting_for.is_empty() || !change.is_input());
        let state = match () {
            _ if error.is_some() => "broken",
            _ if key.is_none() => "new",
            _ if !changes.is_empty() => "changed",
            _ if !waiting_for.is_empty() => "waiting",
            _ => "lost",
        };
        stale.push(Stale {
            task,
            reason: Reason {
                state,
                changes,
                waiting_for,
                error,
            },
        });
    }
    Ok(stale)
}

impl Reason {
    pub fn lines(&self) -> Vec<String> {
        let own = match self.state {
            "new" => Some("never run before".to_owned()),
            "lost" => Some("its earlier result is missing from the cache, or damaged".to_owned()),
            _ => self.error.clone(),
        };
        let waiting = (!self.waiting_for.is_empty())
            .then(|| format!("waits for {}", self.waiting_for.join(", ")));
        own.into_iter()
            .chain(self.changes.iter().map(Change::to_string))
            .chain(waiting)
            .collect()
    }
}
