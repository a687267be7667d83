//! The results that a task has had in past runs, and which of them is nearest to it now.

use std::collections::HashMap;
use std::fmt;

use anyhow::{Result, ensure};

use super::Project;
use super::edits::Edits;
use crate::clock::utc;
use crate::key::Ingredients;
use crate::store::{Record, ResultId, Store};

/// By stage and axis values: each result, with the latest run that had it. The latest comes first.
#[derive(Default)]
pub struct Past(HashMap<(String, String), Vec<(ResultId, String)>>);

pub struct Earlier {
    /// As `--from` takes it.
    run: String,
    pub record: Record,
}

impl Past {
    /// Of all runs, or `only` of the one that has this name.
    pub fn of(project: &Project, only: Option<&str>) -> Result<Self> {
        let mut past = Self::default();
        if let Some(run) = only {
            let snapshot = project.snapshot(run)?;
            for node in snapshot
                .graph()?
                .nodes
                .iter()
                .filter(|node| !node.superseded)
            {
                past.add(&node.stage, &node.place(), node.id(), run);
            }
            return Ok(past);
        }
        let history = project.history()?;
        for journal in history.journals() {
            let journal = journal?;
            let age = history.store.age_of(&journal);
            let run = format!("@{age}");
            for (stage, place, key) in journal.keys.iter() {
                past.add(stage, place, ResultId { key, digest: None }, &run);
            }
        }
        Ok(past)
    }

    fn add(&mut self, stage: &str, place: &str, id: ResultId, run: &str) {
        let known = self.0.entry((stage.into(), place.into())).or_default();
        if known.iter().all(|(other, _)| *other != id) {
            known.push((id, run.to_owned()));
        }
    }

    /// There are none only if the task has never run.
    pub fn results_of(&self, store: &Store, stage: &str, place: String) -> Result<Vec<Earlier>> {
        let Some(known) = self.0.get(&(stage.to_owned(), place)) else {
            return Ok(Vec::new());
        };
        let mut found = Vec::new();
        for (id, run) in known {
            if let Some(record) = store.past_record(*id)? {
                let run = run.clone();
                found.push(Earlier { run, record });
            }
        }
        ensure!(
            !found.is_empty(),
            "its earlier result is no longer in the cache"
        );
        Ok(found)
    }
}

impl Earlier {
    /// The nearest of `candidates` to `now`, and a rival if there is one: a candidate with other
    /// outputs that is not plainly further. `candidates` is not empty.
    pub fn nearest<'c>(
        candidates: &'c [Self],
        now: &Ingredients,
        edits: &mut Edits,
        store: &Store,
    ) -> Result<(&'c Self, Option<&'c Self>)> {
        let mut nearest = &candidates[0];
        for candidate in &candidates[1..] {
            if candidate.is_nearer(nearest, now, edits, store)? {
                nearest = candidate;
            }
        }
        let agrees = |it: &&Self| it.record.outputs == nearest.record.outputs;
        let (allies, others): (Vec<_>, Vec<_>) = candidates.iter().partition(agrees);
        'others: for other in others {
            for ally in &allies {
                if ally.is_nearer(other, now, edits, store)? {
                    continue 'others;
                }
            }
            return Ok((nearest, Some(other)));
        }
        Ok((nearest, None))
    }

    /// Whether it is nearer to `now` than `other` is in some ingredient, and further in none.
    ///
    /// The smaller edit is not enough, as one changed digit matters more than a new paragraph of
    /// comments. A text is nearer only if it also lies on the way from the other text to today's.
    fn is_nearer(
        &self,
        other: &Self,
        now: &Ingredients,
        edits: &mut Edits,
        store: &Store,
    ) -> Result<bool> {
        let [own, others] = [self, other].map(|it| &it.record.ingredients);
        let mut is_nearer = false;
        for change in own.changes_to(others) {
            let field = &change.field;
            let [own, others, now] = [own, others, now].map(|list| list.0.get(field));
            if others == now && own != now {
                return Ok(false);
            }
            if own == now {
                is_nearer |= others != now;
                continue;
            }
            let mut distance = |old, new| edits.distance(store, field, old, new);
            let distances = (
                distance(own, now)?,
                distance(others, now)?,
                distance(others, own)?,
            );
            // What is no text, or is not at hand, speaks for neither.
            if let (Some(own_to_now), Some(others_to_now), Some(others_to_own)) = distances {
                if own_to_now >= others_to_now || others_to_own > others_to_now {
                    return Ok(false);
                }
                is_nearer = true;
            }
        }
        Ok(is_nearer)
    }
}

impl fmt::Display for Earlier {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let provenance = &self.record.provenance;
        write!(f, "{} ({}", self.run, utc(provenance.started))?;
        match &provenance.git {
            Some(git) => write!(f, ", commit {git})"),
            None => write!(f, ")"),
        }
    }
}
