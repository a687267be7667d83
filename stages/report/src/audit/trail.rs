//! Follows a result back through the graph of tasks to the runs that went into it.

use std::collections::BTreeSet;

use anyhow::Result;
use hashbrown::hash_map::Entry;
use hashbrown::{DefaultHashBuilder as Hasher, HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::links::{Links, TRACED_KINDS, takes_all_rows};
use super::tasks::{Graph, Origin};

#[derive(Default)]
pub struct Trail<'a> {
    /// All that it passes through.
    pub origins: HashSet<Origin<'a>>,
    pub runs: BTreeSet<usize>,
    /// Whether the result may rest on only some of the runs.
    pub is_superset: bool,
}

impl Trail<'_> {
    /// Whether it has runs, and all are among the sorted `runs`.
    pub fn is_among(&self, runs: &[usize]) -> bool {
        !self.runs.is_empty() && self.runs.iter().all(|run| runs.binary_search(run).is_ok())
    }
}

pub struct Tracer<'a> {
    pub graph: &'a Graph<'a>,
    /// By task.
    links: HashMap<usize, Option<Links<'a>>>,
}

/// What is still to be followed.
#[derive(Default)]
struct Pending<'a> {
    sure: Vec<Origin<'a>>,
    /// These wait until nothing sure is left, so that a run which both lead to counts as sure.
    possible: Vec<Origin<'a>>,
    /// The groups of rows that have been added, by task and place. `None` is all of a task's parents.
    added: HashSet<(usize, Option<usize>)>,
}

impl<'a> Pending<'a> {
    fn add(&mut self, origins: impl IntoIterator<Item = Origin<'a>>, is_sure: bool) {
        match is_sure {
            true => self.sure.extend(origins),
            false => self.possible.extend(origins),
        }
    }
}

impl<'a> Tracer<'a> {
    pub fn new(graph: &'a Graph<'a>) -> Self {
        let links = HashMap::new();
        Self { graph, links }
    }

    pub fn trace(&mut self, starts: impl IntoIterator<Item = Origin<'a>>) -> Result<Trail<'a>> {
        let mut trail = Trail::default();
        let mut pending = Pending::default();
        pending.add(starts, true);
        let mut is_sure = true;
        loop {
            is_sure &= !pending.sure.is_empty();
            let Some(origin) = pending.sure.pop().or_else(|| pending.possible.pop()) else {
                return Ok(trail);
            };
            if !trail.origins.insert(origin) {
                continue;
            }
            if self.graph.tasks[origin.task].is_run && trail.runs.insert(origin.task) {
                trail.is_superset |= !is_sure;
            }
            self.step(origin, &mut pending)?;
        }
    }

    /// Adds what went straight into `origin`.
    fn step(&mut self, origin: Origin, pending: &mut Pending<'a>) -> Result<()> {
        let graph = self.graph;
        let task = &graph.tasks[origin.task];
        // A parameter is one cell, perhaps of a larger table.
        pending.add(task.consulted.iter().copied().map(Origin::whole), false);

        if origin.row.is_none() && task.has_wider_table() {
            pending.add(task.parents.iter().copied().map(Origin::whole), false);
        }

        let is_traced = TRACED_KINDS.contains(&task.kind.as_str());
        if is_traced && origin.row.is_none() && takes_all_rows(task) {
            for (port, arrivals) in &task.inputs {
                pending.add(
                    arrivals.iter().map(|it| Origin::whole(it.task)),
                    port != "join",
                );
            }
            return Ok(());
        }
        let is_main = origin
            .row
            .is_none_or(|row| row.file.split('.').next() == Some(&task.kind));
        let links = match is_traced && is_main {
            true => self.links_of(origin.task)?,
            false => None,
        };
        let Some(links) = links else {
            let is_part = origin.row.is_some() && graph.follows_a_gather(origin.task);
            let is_sure = !is_traced && !is_part;
            if pending.added.insert((origin.task, None)) {
                pending.add(task.parents.iter().copied().map(Origin::whole), is_sure);
            }
            return Ok(());
        };
        let rows = match origin.row {
            Some(row) => &links.of_row[row.place..=row.place],
            None => &links.of_row,
        };
        let mut places = rows.concat();
        places.retain(|&place| pending.added.insert((origin.task, Some(place))));
        for is_exact in [true, false] {
            let groups = places.iter().map(|&place| &links.groups[place]);
            let groups = groups.filter(|group| group.is_exact == is_exact);
            let origins = groups.flat_map(|group| &group.origins);
            pending.add(merged(graph, origins), is_exact);
        }
        Ok(())
    }

    fn links_of(&mut self, task: usize) -> Result<Option<&Links<'a>>> {
        let links = match self.links.entry(task) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(Links::of(self.graph, task)?),
        };
        Ok(links.as_ref())
    }
}

/// With a task in place of all the rows of its table, which then need not be followed one by one.
fn merged<'a: 'b, 'b>(
    graph: &Graph,
    origins: impl Iterator<Item = &'b Origin<'a>>,
) -> Vec<Origin<'a>> {
    let mut by_table = IndexMap::<_, IndexSet<Origin, Hasher>, Hasher>::default();
    for &origin in origins {
        let table = origin.row.map(|row| (row.file, row.height));
        let rows = by_table.entry((origin.task, table)).or_default();
        if table.is_some() {
            rows.insert(origin);
        }
    }
    let mut all = Vec::new();
    for ((task, table), rows) in by_table {
        let keeps_rows = graph.tasks[task].has_wider_table();
        match table {
            Some((_, height)) if rows.len() < height || keeps_rows => all.extend(rows),
            _ => all.push(Origin::whole(task)),
        }
    }
    all
}
