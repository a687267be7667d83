//! The end of a run: publishing, and the journal.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;

use anyhow::Result;

use super::{Results, publish};
use crate::store::{Journal, User};

/// Writes nothing if nothing has changed, so a read-only cache serves a finished project.
pub fn conclude(results: &Results, with_publishing: bool) -> Result<()> {
    let (plan, store) = (results.plan, results.store);
    let user = || store.user(plan.pipeline.identity(), &plan.overrides);
    let (before, after) = journals(results, user(), with_publishing)?;
    if before == after
        && (!with_publishing || publish::outdated(results, &after.published)?.is_empty())
    {
        return Ok(());
    }
    // Two runs of one project take turns. With a cache that cannot be written, publishing still works.
    let turn = store
        .prepare()
        .and_then(|()| store.claim(user().id(), &AtomicBool::new(false)));
    let (before, after) = journals(results, user(), with_publishing)?;
    if with_publishing {
        publish::publish(results, &before.published, &after.published)?;
    }
    if before != after
        && let Err(error) = turn.and_then(|_turn| store.put_journal(&after))
    {
        crate::cli::say(&format!(
            "warning: this run is not recorded for `why`, `diff` and `gc`: {error:#}"
        ));
    }
    Ok(())
}

/// The user's latest journal, and the next. In that, a task without a result keeps its old key.
fn journals(results: &Results, user: User, with_publishing: bool) -> Result<(Journal, Journal)> {
    let plan = results.plan;
    let before = results.store.journal(&user, 0)?.unwrap_or_else(|| Journal {
        user: user.clone(),
        keys: BTreeMap::new(),
        published: BTreeMap::new(),
    });
    let mut keys = BTreeMap::new();
    for stage in &plan.stages {
        let entry = |task| {
            let place = plan.place(task);
            let key = results
                .get(task)
                .map(|done| done.key)
                .or_else(|| before.key(&stage.name, &place))?;
            Some((place, key))
        };
        let entries: BTreeMap<_, _> = stage.tasks.clone().filter_map(entry).collect();
        keys.extend((!entries.is_empty()).then(|| (stage.name.clone(), entries)));
    }
    let published = if with_publishing {
        publish::wanted(results, &before.published)?
    } else {
        before.published.clone()
    };
    Ok((
        before,
        Journal {
            user,
            keys,
            published,
        },
    ))
}
