//! The end of a run: publishing, and the journal.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use rayon::prelude::*;

use super::publish::Publication;
use crate::clock;
use crate::key::Device;
use crate::plan::{Stage, TaskId};
use crate::results::Results;
use crate::store::{Journal, Keys, Ledger, Node, Shelf};

/// Publishes the known results and records them. If nothing has changed it needs to write
/// nothing, so a read-only cache serves a finished project.
pub fn conclude(results: &Results) -> Result<()> {
    let before = latest(results)?;
    let publication = Publication::survey(results, &before)?;
    let is_current = publication.is_complete()
        && !has_other_outputs(results, &before)?
        && next(results, &before, publication.into_ledger()).has_same_results(&before);
    if !is_current {
        // What has run is recorded even if it cannot be published.
        update(results, |before| publish(results, before)).inspect_err(|_| {
            record_only(results).ok();
        })?;
        results.store.put_pending(&results.variant(), &[]).ok();
    }
    results.index.save();
    Ok(())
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
    update(results, |before| Ok(before.published.clone()))?;
    results.index.save();
    Ok(())
}

/// Writes the next journal, with the ledger that `publish` makes of the latest.
fn update(results: &Results, publish: impl FnOnce(&Journal) -> Result<Ledger>) -> Result<()> {
    let store = results.store;
    // Two runs of one project take turns. With a cache that cannot be written, publishing still
    // works.
    let uninterrupted = AtomicBool::new(false);
    let turn = store
        .prepare()
        .and_then(|()| store.claim(results.variant().id(), &uninterrupted));
    let before = latest(results)?;
    let after = next(results, &before, publish(&before)?);
    if (!after.has_same_results(&before) || has_other_outputs(results, &before)?)
        && let Err(error) = turn.and_then(|_turn| record(results, &before, after))
    {
        let message = format!("this run is not recorded for `history`, `why` and `gc`: {error:#}");
        store.monitor.warn(&message);
    }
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
