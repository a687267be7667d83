//! The tasks of a run and how they fed each other, which can be read without its pipeline.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use indexmap::IndexMap;
use respline_stage::Cell;
use serde::{Deserialize, Serialize};

use super::{Journal, ResultId, Store};
use crate::hash::Hash;
use crate::label::{self, Labels, describe_axes, describe_task};

#[derive(Default, Serialize, Deserialize)]
pub struct Graph {
    /// Each comes after its parents.
    pub nodes: Vec<Node>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Node {
    pub stage: String,
    pub axes: IndexMap<String, Cell>,
    pub key: Hash,
    /// Of its outputs, where that is known.
    #[serde(default)]
    pub digest: Option<Hash>,
    /// Their places in the graph.
    pub parents: Vec<usize>,
    /// Where it is published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
    /// Whether it is here only as the ancestor of a task that has not run again since.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub superseded: bool,
}

impl Node {
    pub fn id(&self) -> ResultId {
        ResultId {
            key: self.key,
            digest: self.digest,
        }
    }

    pub fn describe(&self) -> String {
        describe_task(&self.stage, &describe_axes(self.named_labels()))
    }

    /// Its name in a journal.
    pub fn place(&self) -> String {
        label::place(self.named_labels())
    }

    pub fn labels(&self) -> Labels {
        self.axes.clone().into_iter().collect()
    }

    fn named_labels(&self) -> impl Iterator<Item = (&str, &Cell)> {
        self.axes.iter().map(|(axis, value)| (axis.as_str(), value))
    }
}

impl Graph {
    /// The places of `nodes` and of all behind them, in order.
    pub fn with_ancestors(&self, nodes: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut is_behind = vec![false; self.nodes.len()];
        nodes.into_iter().for_each(|node| is_behind[node] = true);
        for (place, node) in self.nodes.iter().enumerate().rev() {
            if is_behind[place] {
                node.parents
                    .iter()
                    .for_each(|&parent| is_behind[parent] = true);
            }
        }
        (0..self.nodes.len())
            .filter(|&place| is_behind[place])
            .collect()
    }

    /// Adds the tasks of an `earlier` graph that `journal` still lists, and those behind them.
    pub fn carry_over(&mut self, earlier: &Self, journal: &Journal) {
        let name = |node: &Node| (node.stage.clone(), node.place());
        let own: HashMap<_, _> = self.nodes.iter().map(name).zip(0..).collect();
        let is_lacking = |node: &Node| {
            let is_listed = journal.keys.get(&node.stage, &node.place()) == Some(node.key);
            is_listed && !node.superseded && !own.contains_key(&name(node))
        };
        let lacking = (0..earlier.nodes.len()).filter(|&place| is_lacking(&earlier.nodes[place]));
        let mut new_places = HashMap::new();
        for place in earlier.with_ancestors(lacking) {
            let node = &earlier.nodes[place];
            let twin = own.get(&name(node)).copied();
            let twin = twin.filter(|&twin| self.nodes[twin].id().may_be(node.id()));
            let new_place = twin.unwrap_or_else(|| {
                self.nodes.push(Node {
                    parents: node
                        .parents
                        .iter()
                        .map(|parent| new_places[parent])
                        .collect(),
                    superseded: !is_lacking(node),
                    ..node.clone()
                });
                self.nodes.len() - 1
            });
            new_places.insert(place, new_place);
        }
    }

    /// The tasks of `keys` and those behind them, as far as the cache has their records. Each is
    /// named as it was when it ran. Also returns each key's place.
    pub fn of_records(store: &Store, keys: Vec<Hash>) -> Result<(Self, HashMap<Hash, usize>)> {
        let mut graph = Self::default();
        let mut places = HashMap::new();
        let mut entered = HashMap::new();
        let mut path = keys;
        while let Some(&key) = path.last() {
            let Some(entry) = entered.get_mut(&key) else {
                let provenance = store.full_record(key)?.map(|record| record.provenance);
                let parents = provenance
                    .iter()
                    .flat_map(|own| own.parents.iter().chain(&own.consulted));
                path.extend(parents.filter(|parent| !entered.contains_key(*parent)));
                entered.insert(key, provenance);
                continue;
            };
            path.pop();
            if let Some(provenance) = entry.take() {
                let parents = provenance.parents.iter().chain(&provenance.consulted);
                graph.nodes.push(Node {
                    parents: parents
                        .filter_map(|parent| places.get(parent).copied())
                        .collect(),
                    stage: provenance.stage,
                    axes: provenance.axes,
                    key,
                    digest: None,
                    folder: None,
                    superseded: true,
                });
                places.insert(key, graph.nodes.len() - 1);
            }
        }
        Ok((graph, places))
    }

    /// For a run that kept no graph, as those of release 2df94f6 did not.
    pub(super) fn of_journal(store: &Store, journal: &Journal) -> Result<Self> {
        let keys = journal.keys.iter().map(|(.., key)| key);
        let (mut graph, places) = Self::of_records(store, keys.collect())?;
        for (stage, place, key) in journal.keys.iter() {
            let Some(&found) = places.get(&key) else {
                continue;
            };
            let node = &mut graph.nodes[found];
            if node.stage == stage && node.place() == place {
                node.superseded = false;
                continue;
            }
            // Another task has made the record, so only the journal names this one.
            let pairs = place.split(", ").filter_map(|pair| pair.split_once('='));
            let twin = Node {
                stage: stage.to_owned(),
                axes: pairs
                    .map(|(axis, value)| (axis.to_owned(), value.into()))
                    .collect(),
                superseded: false,
                ..node.clone()
            };
            graph.nodes.push(twin);
        }
        Ok(graph)
    }
}
