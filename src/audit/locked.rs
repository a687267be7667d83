//! Which past runs and results a lock stands on.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::hash::Hash;
use crate::store::{Graph, Journal, Lock, Node, Shelf, Store};

/// For each content, the keys of the cached tasks that made it.
pub struct Makers(HashMap<Hash, HashSet<Hash>>);

#[derive(Default)]
pub struct Trail {
    /// Places among the runs that were searched.
    pub runs: Vec<usize>,
    /// Results that it needs, whether or not a run has them.
    pub keys: Vec<Hash>,
}

impl Makers {
    pub fn in_cache(store: &Store) -> Result<Self> {
        let mut makers = HashMap::<_, HashSet<_>>::new();
        for shelf in Shelf::RESULTS {
            for key in store.list(shelf) {
                let outputs = store.record(shelf, key)?.map(|record| record.outputs);
                for output in outputs.into_iter().flatten() {
                    makers.entry(output.hash).or_default().insert(key);
                }
            }
        }
        Ok(Self(makers))
    }

    /// The tasks that made all of one stage's files in one of the lock's folders.
    fn of(&self, lock: &Lock) -> HashSet<Hash> {
        let mut by_task = HashMap::<_, Vec<_>>::new();
        for file in lock.ledger().into_values() {
            let task = (file.folder, file.stage);
            by_task.entry(task).or_default().push(file.hash);
        }
        let mut keys = HashSet::new();
        for contents in by_task.values() {
            let of_files = contents.iter().map(|content| self.0.get(content));
            let of_files: Vec<_> = of_files.collect::<Option<_>>().unwrap_or_default();
            let made_all = |key: &&Hash| of_files.iter().all(|makers| makers.contains(*key));
            keys.extend(of_files.iter().take(1).copied().flatten().filter(made_all));
        }
        keys
    }
}

impl Trail {
    /// The runs that had published all the locked files. If there is none, as after `pull`, it is
    /// those that made any of them.
    ///
    /// Files do not tell which of several such runs had the code of the lock's day. So each counts,
    /// unless it adds no task to what is behind those files.
    pub fn of(lock: &Lock, runs: &[&Journal], makers: &Makers, store: &Store) -> Result<Self> {
        let mut trail = Self::default();
        let makers = makers.of(lock);
        let had_all = |run: &Journal| {
            let published: HashSet<_> = run.published.values().map(|file| file.hash).collect();
            let mut locked = lock.results.values().flat_map(|files| files.values());
            locked.all(|file| published.contains(&file.hash))
        };
        let mut places = Vec::from_iter((0..runs.len()).filter(|&place| had_all(runs[place])));
        let is_whole = !places.is_empty();
        if !is_whole {
            places.extend(0..runs.len());
            let (graph, _) = Graph::of_records(store, makers.iter().copied().collect())?;
            trail.keys.extend(graph.nodes.iter().map(|node| node.key));
        }
        // A volatile file has no hash, and a forced task's key may have other files by now.
        let folders: HashSet<_> = lock.all_files().into_keys().collect();
        let folders: HashSet<_> = folders.iter().flat_map(|it| it.ancestors()).collect();
        let is_locked = |node: &Node| {
            let is_in_place = node
                .folder
                .as_deref()
                .is_some_and(|it| folders.contains(it));
            makers.contains(&node.key) || (is_whole && is_in_place)
        };
        let mut seen = HashSet::new();
        for place in places {
            let graph = runs[place].graph(store)?;
            let locked = (0..graph.nodes.len()).filter(|&node| is_locked(&graph.nodes[node]));
            let behind = graph.with_ancestors(locked).into_iter();
            let known = seen.len();
            seen.extend(behind.map(|node| graph.nodes[node].id()));
            trail.runs.extend((seen.len() > known).then_some(place));
        }
        Ok(trail)
    }
}
