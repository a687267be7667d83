//! A *roster* is a blob that lists one stage's results. A lock names one for each stage, and so
//! names a whole graph in a few lines.
//!
//! A roster says what its tasks received, and not under which keys that was made. So it stays the
//! same for as long as its own stage has the same results, whatever other stages do.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use anyhow::Result;
use indexmap::IndexMap;
use rayon::prelude::*;
use respline_stage::Cell;
use serde::{Deserialize, Serialize};

use super::{Blob, Graph, Lock, Node, Remote, Shelf, Store};
use crate::hash::Hash;

const MARK_DIGITS: usize = 16;

#[derive(Default, Serialize, Deserialize)]
struct Roster {
    /// The stages that its tasks receive from.
    inputs: BTreeSet<String>,
    tasks: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    axes: IndexMap<String, Cell>,
    key: Hash,
    digest: Option<Hash>,
    /// Their [marks](mark).
    parents: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    folder: Option<PathBuf>,
}

/// Stands for a task together with what it made.
fn mark(node: &Node) -> String {
    let digest = node.digest.unwrap_or(node.key);
    let place = node.place();
    let pieces = [node.stage.as_bytes(), place.as_bytes(), digest.as_bytes()];
    Hash::of_pieces(pieces).hex()[..MARK_DIGITS].to_owned()
}

impl Graph {
    /// Each stage's roster.
    pub fn rosters(&self) -> BTreeMap<&str, Vec<u8>> {
        let marks: Vec<_> = self.nodes.par_iter().map(mark).collect();
        let mut rosters = BTreeMap::<&str, Roster>::new();
        for node in self.current() {
            let roster = rosters.entry(&node.stage).or_default();
            let stages = node.parents.iter().map(|&it| self.nodes[it].stage.clone());
            roster.inputs.extend(stages);
            roster.tasks.push(Entry {
                axes: node.axes.clone(),
                key: node.key,
                digest: node.digest,
                parents: node.parents.iter().map(|&it| marks[it].clone()).collect(),
                folder: node.folder.clone(),
            });
        }
        let encode = |roster| serde_json::to_vec(&roster).expect("its paths are users' text");
        let encoded = rosters.into_iter().map(|(name, it)| (name, encode(it)));
        encoded.collect()
    }
}

impl Lock {
    /// The results that it names, in those stages whose rosters, and those of all behind
    /// them, are in the cache or the remote.
    pub fn graph(&self, store: &Store) -> Result<Graph> {
        let read =
            |(name, _): (&String, _)| Ok(self.roster(name, store)?.map(|it| (name.clone(), it)));
        let rosters: Vec<_> = self.stages.par_iter().map(read).collect::<Result<_>>()?;
        let mut assembly = Assembly {
            store,
            absent: self.stages.keys().cloned().collect(),
            rosters: rosters.into_iter().flatten().collect(),
            graph: Graph::default(),
            places: HashMap::new(),
        };
        for name in self.stages.keys() {
            assembly.add_stage(name)?;
        }
        Ok(assembly.graph)
    }

    /// The locked stages that its `graph` lacks, as their rosters are out of reach.
    pub fn stages_not_in(&self, graph: &Graph) -> Vec<String> {
        let listed = BTreeSet::from_iter(graph.current().map(|node| &node.stage));
        let unlisted = self.stages.keys().filter(|stage| !listed.contains(stage));
        unlisted.cloned().collect()
    }

    /// One stage's results, by their [places](Node::place).
    pub fn results_of(
        &self,
        stage: &str,
        store: &Store,
    ) -> Result<HashMap<String, super::ResultId>> {
        let tasks = self.roster(stage, store)?.unwrap_or_default().tasks;
        let nodes = tasks.into_iter().map(|entry| entry.into_node(stage));
        Ok(nodes.map(|node| (node.place(), node.id())).collect())
    }

    fn roster(&self, stage: &str, store: &Store) -> Result<Option<Roster>> {
        match self.stages.get(stage).and_then(|stage| stage.roster) {
            Some(blob) if store.obtain(blob)? => {
                Ok(Some(serde_json::from_slice(&store.read_blob(blob)?)?))
            }
            _ => Ok(None),
        }
    }
}

impl Store {
    pub fn put_roster(&self, roster: &[u8]) -> Result<Blob> {
        let blob = self.put_bytes(roster)?;
        self.write(&self.path(Shelf::Rosters, blob.hash), &[])?;
        Ok(blob)
    }

    /// Sends the rosters of the stages in `graph`, both as they are there and as `lock` has them. So
    /// it does not matter whether a push comes before the lock, or after it and for some targets.
    pub fn push_rosters(
        &self,
        remote: &Remote,
        graph: &Graph,
        lock: Option<&Lock>,
        force: bool,
    ) -> Result<()> {
        graph
            .rosters()
            .into_par_iter()
            .try_for_each(|(stage, own)| {
                let locked = lock.and_then(|lock| lock.stages.get(stage)?.roster);
                let locked = locked.filter(|&blob| blob != Blob::of(&own) && self.has_blob(blob));
                let locked = locked.map(|blob| self.read_blob(blob)).transpose()?;
                for roster in locked.into_iter().chain([own]) {
                    let Blob { hash, size } = Blob::of(&roster);
                    let name = Shelf::Blobs.name(hash);
                    if force || remote.size(&name)? != Some(size) {
                        remote.put(&name, &mut roster.as_slice(), size)?;
                    }
                }
                Ok(())
            })
    }
}

impl Entry {
    /// Without its parents.
    fn into_node(self, stage: &str) -> Node {
        Node {
            stage: stage.to_owned(),
            axes: self.axes,
            key: self.key,
            digest: self.digest,
            parents: Vec::new(),
            folder: self.folder,
            superseded: false,
        }
    }
}

/// Rosters on their way into one graph.
struct Assembly<'a> {
    store: &'a Store,
    /// The locked stages that are not in it.
    absent: BTreeSet<String>,
    /// Those that have not been looked at yet.
    rosters: HashMap<String, Roster>,
    graph: Graph,
    /// By mark.
    places: HashMap<String, usize>,
}

impl Assembly<'_> {
    fn add_stage(&mut self, name: &str) -> Result<()> {
        let Some(roster) = self.rosters.remove(name) else {
            return Ok(());
        };
        for input in &roster.inputs {
            self.add_stage(input)?;
        }
        if !roster.inputs.is_disjoint(&self.absent) {
            return Ok(());
        }
        self.absent.remove(name);
        let recorded = self.parents_of_orphans(&roster)?;
        for entry in roster.tasks {
            let listed = self.parents(&entry);
            let parents = listed.or_else(|| recorded.get(&entry.key).cloned());
            let node = Node {
                parents: parents.unwrap_or_default(),
                ..entry.into_node(name)
            };
            self.places.insert(mark(&node), self.graph.nodes.len());
            self.graph.nodes.push(node);
        }
        Ok(())
    }

    fn parents(&self, entry: &Entry) -> Option<Vec<usize>> {
        let places = entry
            .parents
            .iter()
            .map(|mark| self.places.get(mark).copied());
        places.collect()
    }

    /// A merge may join a stage from one branch to other inputs from another. Only the records then
    /// tell what its tasks were made of. Returns those parents' places, by the tasks' keys.
    fn parents_of_orphans(&mut self, roster: &Roster) -> Result<HashMap<Hash, Vec<usize>>> {
        let orphans = roster.tasks.iter().filter(|it| self.parents(it).is_none());
        let keys = Vec::from_iter(orphans.map(|entry| entry.key));
        let (recorded, places) = Graph::of_records(self.store, keys)?;
        let start = self.graph.nodes.len();
        for mut node in recorded.nodes {
            node.parents.iter_mut().for_each(|parent| *parent += start);
            self.graph.nodes.push(node);
        }
        let parents = |place: usize| self.graph.nodes[start + place].parents.clone();
        Ok(places
            .iter()
            .map(|(&key, &at)| (key, parents(at)))
            .collect())
    }
}
