//! The tasks of a run and how they fed each other, which can be read without its pipeline.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use indexmap::IndexMap;
use respline_stage::Cell;
use serde::{Deserialize, Serialize};

use super::{Journal, Provenance, Record, ResultId, Store};
use crate::hash::Hash;
use crate::label::{self, Labels, describe_axes, describe_task};

#[derive(Clone, Default, Serialize, Deserialize)]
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
    /// As it was named when it ran, and without its parents.
    pub fn recorded(key: Hash, provenance: Provenance) -> Self {
        Self {
            stage: provenance.stage,
            axes: provenance.axes,
            key,
            digest: None,
            parents: Vec::new(),
            folder: None,
            superseded: true,
        }
    }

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
    /// Its nodes but the superseded ones.
    pub fn current(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| !node.superseded)
    }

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

    /// Whether each node comes after its parents, as it must.
    pub(super) fn is_in_order(&self) -> bool {
        let mut nodes = self.nodes.iter().enumerate();
        nodes.all(|(place, node)| node.parents.iter().all(|&parent| parent < place))
    }

    /// Adds the `chosen` nodes of `other` and those behind them, unless it has them. Returns the
    /// places that the chosen ones have here.
    pub fn take_from(&mut self, other: &Self, chosen: &[usize]) -> Vec<usize> {
        let name = |node: &Node| (node.stage.clone(), node.place(), node.id());
        let own: HashMap<_, _> = self.nodes.iter().map(name).zip(0..).collect();
        let mut places = vec![0; other.nodes.len()];
        for place in other.with_ancestors(chosen.iter().copied()) {
            let node = &other.nodes[place];
            let twin = (!own.is_empty()).then(|| own.get(&name(node))).flatten();
            places[place] = twin.copied().unwrap_or_else(|| {
                self.nodes.push(Node {
                    parents: node.parents.iter().map(|&it| places[it]).collect(),
                    ..node.clone()
                });
                self.nodes.len() - 1
            });
        }
        chosen.iter().map(|&place| places[place]).collect()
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
        let mut makers = HashMap::new();
        for &key in &keys {
            if let Some(done) = store.lookup(key)? {
                makers.entry(done.digest).or_insert(key);
            }
        }
        let mut path = Vec::from_iter(keys.into_iter().rev());
        while let Some(&key) = path.last() {
            let Some(entry) = entered.get_mut(&key) else {
                let mut found = None;
                if let Some(record) = store.full_record(key)? {
                    let parents = recorded_parents(store, &record, &makers)?;
                    path.extend(parents.iter().filter(|it| !entered.contains_key(*it)));
                    found = Some((Node::recorded(key, record.provenance), parents));
                }
                entered.insert(key, found);
                continue;
            };
            path.pop();
            if let Some((mut node, parents)) = entry.take() {
                node.parents = parents
                    .iter()
                    .filter_map(|it| places.get(it).copied())
                    .collect();
                places.insert(key, graph.nodes.len());
                graph.nodes.push(node);
            }
        }
        Ok((graph, places))
    }

    /// For a run that kept no graph, or an archive that has none. Each task is given by its stage,
    /// its axis values as in its description, and its key.
    pub(super) fn of_named(store: &Store, tasks: &[(&str, &str, Hash)]) -> Result<Self> {
        let keys = tasks.iter().map(|&(.., key)| key);
        let (mut graph, places) = Self::of_records(store, keys.collect())?;
        let axes_of = |node: &Node| {
            (
                node.stage.clone(),
                Vec::from_iter(node.axes.keys().cloned()),
            )
        };
        let known_axes = HashMap::<_, _>::from_iter(graph.nodes.iter().map(axes_of));
        for &(stage, described, key) in tasks {
            let Some(&found) = places.get(&key) else {
                continue;
            };
            let node = &mut graph.nodes[found];
            let has_axes =
                node.place() == described || describe_axes(node.named_labels()) == described;
            if node.stage == stage && has_axes {
                node.superseded = false;
                continue;
            }
            // Another task has made the record, so only its description names this one.
            let mut twin = node.clone();
            (twin.stage, twin.superseded) = (stage.to_owned(), false);
            if !has_axes {
                twin.axes = parse_axes(described, known_axes.get(stage).map(Vec::as_slice));
            }
            graph.nodes.push(twin);
        }
        Ok(graph)
    }
}

/// A record names the parents that its task first ran with. Where one of those is gone, a task among
/// `makers` that made the same outputs stands in.
fn recorded_parents(
    store: &Store,
    record: &Record,
    makers: &HashMap<Hash, Hash>,
) -> Result<Vec<Hash>> {
    let mut digests = record
        .ingredients
        .inputs()
        .map(|(_, digest)| digest.parse().ok());
    let mut parents = Vec::new();
    for &parent in &record.provenance.parents {
        parents.push(
            match digests.next().flatten().and_then(|it| makers.get(&it)) {
                Some(&maker) if maker != parent && store.full_record(parent)?.is_none() => maker,
                _ => parent,
            },
        );
    }
    parents.extend(&record.provenance.consulted);
    Ok(parents)
}

/// Reads `axis=value, …`, whose values may hold `, ` and `=` too. So an axis starts only at one of the
/// `known` names, or without those at a word that could be a name.
fn parse_axes(described: &str, known: Option<&[String]>) -> IndexMap<String, Cell> {
    let is_name = |word: &str| match known {
        Some(names) => names.iter().any(|name| name == word),
        None => {
            !word.is_empty()
                && word
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        }
    };
    let mut axes = IndexMap::<&str, String>::new();
    for piece in described.split(", ") {
        let start = piece.split_once('=');
        let start =
            start.filter(|(name, _)| axes.is_empty() || is_name(name) && !axes.contains_key(name));
        if let Some((name, value)) = start {
            axes.insert(name, value.to_owned());
        } else if let Some((_, value)) = axes.last_mut() {
            value.extend([", ", piece]);
        }
    }
    let axes = axes.into_iter();
    axes.map(|(name, value)| (name.to_owned(), value.into()))
        .collect()
}
