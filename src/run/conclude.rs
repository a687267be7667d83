//! The end of a run: publishing, and the journal.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::AtomicBool;

use anyhow::{Result, anyhow};
use rayon::prelude::*;

use super::publish::Publication;
use crate::clock;
use crate::key::Device;
use crate::plan::{Plan, Stage, TaskId};
use crate::results::{Results, settle};
use crate::store::{Claim, Journal, Keys, LastRun, Ledger, Node, Shelf};

/// Publishes the known results and records them.
///
/// A run that has ended `since` this one began may have had a newer pipeline, whose results must stay.
/// So what is published then is what the pipeline gives as it now stands.
pub fn conclude(results: &Results, since: &LastRun) -> Result<()> {
    if conclude_if_latest(results, since)? {
        return Ok(());
    }
    let (old, store) = (results.plan, results.store);
    let theirs = latest(results)?.keys;
    record_only(results)?;
    let ours = latest(results)?.keys;
    store
        .monitor
        .note("another run has ended meanwhile, so the pipeline is read again for publishing");
    loop {
        let since = store.last_run(&results.variant());
        let mut plan = Plan::new(old.pipeline.root_file(), &old.overrides)?;
        plan.device = old.device;
        let plan = settle(plan, store)?;
        let has_run = |stage: &&Stage| {
            [&theirs, &ours]
                .iter()
                .any(|it| it.0.contains_key(&stage.name))
        };
        let tasks = plan
            .stages
            .iter()
            .filter(has_run)
            .flat_map(|stage| stage.tasks.iter());
        let current = Results::look_up(&plan, store, &plan.with_ancestors(tasks))?;
        if conclude_if_latest(&current, &since)? {
            return Ok(());
        }
    }
}

/// Returns false, and does nothing, if another run has ended `since`. If nothing has changed it needs
/// to write nothing, so a read-only cache serves a finished project.
fn conclude_if_latest(results: &Results, since: &LastRun) -> Result<bool> {
    let (store, variant) = (results.store, results.variant());
    let turn = take_turn(results);
    if store.last_run(&variant) != *since {
        return Ok(false);
    }
    let before = latest(results)?;
    let published = results.check_sources().map_err(Into::into);
    let published = published.and_then(|()| publish(results, &before));
    // What has run is recorded even if it cannot be published.
    let ledger = published.as_ref().unwrap_or(&before.published).clone();
    update(results, &before, ledger, &turn)?;
    published?;
    store.put_pending(&variant, &[]).ok();
    store.note_run(&variant);
    Ok(true)
}

fn publish(results: &Results, before: &Journal) -> Result<Ledger> {
    let mut publication = Publication::survey(results, before)?;
    // Through a link, an obsolete path and a wanted one may have been the same file.
    if publication.remove_obsolete()? {
        publication = Publication::survey(results, before)?;
    }
    publication.carry_out()
}

/// Records the known results, and leaves the published files alone.
pub fn record_only(results: &Results) -> Result<()> {
    let turn = take_turn(results);
    let before = latest(results)?;
    update(results, &before, before.published.clone(), &turn)
}

/// Two runs of one project take turns. With a cache that cannot be written, publishing still works.
fn take_turn(results: &Results) -> Result<Claim> {
    let uninterrupted = AtomicBool::new(false);
    results.store.prepare()?;
    results.store.claim(results.variant().id(), &uninterrupted)
}

/// Writes the journal that follows `before`, unless it would say the same.
fn update(
    results: &Results,
    before: &Journal,
    published: Ledger,
    turn: &Result<Claim>,
) -> Result<()> {
    let after = next(results, before, published);
    if !after.has_same_results(before) || has_other_outputs(results, before)? {
        let recorded = match turn {
            Ok(_) => record(results, before, after),
            Err(error) => Err(anyhow!("{error:#}")),
        };
        if let Err(error) = recorded {
            let message =
                format!("this run is not recorded for `history`, `why` and `gc`: {error:#}");
            results.store.monitor.warn(&message);
        }
    }
    results.index.save();
    Ok(())
}

/// Whether a forced run has given a task other outputs than it had in the run `before`.
fn has_other_outputs(results: &Results, before: &Journal) -> Result<bool> {
    let store = results.store;
    // Most caches have no such result, and are spared reading the graph.
    if store.list(Shelf::Replaced).is_empty() {
        return Ok(false);
    }
    let digests: HashMap<_, _> = results
        .known()
        .map(|(_, done)| (done.key, done.digest))
        .collect();
    let differs = |node: &Node| {
        node.digest
            .zip(digests.get(&node.key))
            .is_some_and(|(old, new)| old != *new)
    };
    Ok(before
        .graph(store)?
        .nodes
        .iter()
        .any(|node| !node.superseded && differs(node)))
}

fn record(results: &Results, before: &Journal, mut after: Journal) -> Result<()> {
    let (mut graph, _) = results.graph();
    if after.keys.iter().count() > graph.nodes.len() {
        graph.carry_over(&before.graph(results.store)?, &after);
    }
    after.time = clock::now();
    after.git = results.git();
    results.store.put_journal(&after, &graph)
}

fn latest(results: &Results) -> Result<Journal> {
    let variant = results.variant();
    let journal = results.store.journal(&variant, 0)?;
    Ok(journal.unwrap_or_else(|| Journal::empty(variant)))
}

fn next(results: &Results, before: &Journal, published: Ledger) -> Journal {
    let mut by_device = before.by_device.clone();
    let device = results.plan.device;
    if device == Device::Cuda && by_device.is_empty() {
        by_device.insert(Device::Cpu, before.keys.clone());
    }
    if !by_device.is_empty() {
        let own = by_device.entry(device).or_default();
        *own = keys(results, own);
    }
    Journal {
        keys: keys(results, &before.keys),
        by_device,
        published,
        ..Journal::empty(results.variant())
    }
}

/// The keys of the plan's tasks. One without a result keeps the key that it had `before`, and a
/// stage whose tasks are not known keeps all of its keys.
fn keys(results: &Results, before: &Keys) -> Keys {
    let of_stage = |stage: &Stage| {
        if stage.is_open {
            return Some((stage.name.clone(), before.0.get(&stage.name)?.clone()));
        }
        let entry = |task: TaskId| {
            let place = results.plan.place(task);
            let key = results.get(task).map(|done| done.key);
            let key = key.or_else(|| before.get(&stage.name, &place))?;
            Some((place, key))
        };
        let entries = BTreeMap::from_iter(stage.tasks.iter().filter_map(entry));
        (!entries.is_empty()).then(|| (stage.name.clone(), entries))
    };
    Keys(
        results
            .plan
            .stages
            .par_iter()
            .filter_map(of_stage)
            .collect(),
    )
}
