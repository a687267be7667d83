//! Some results with all behind them, from the pipeline as it stands or from the past.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use indexmap::IndexSet;
use rayon::prelude::*;
use respline_stage::{Input, Part};

use super::snapshot::Moment;
use crate::hash::Hash;
use crate::plan::{TaskId, is_meant_by, split_condition};
use crate::problem::Problem;
use crate::results::{Results, Stored};
use crate::store::{Blob, Done, Graph, Node, Output, Record, Store};

pub struct Selection {
    pub store: Arc<Store>,
    /// The chosen tasks, those behind them, and no others.
    pub graph: Graph,
    /// Places in the graph.
    pub chosen: Vec<usize>,
    pub moment: Moment,
    /// The one source that was asked for by its hash, in place of the task that read it.
    pub source: Option<Hash>,
    /// The tasks that were asked for too, and that a failure has left with no result.
    pub failed: Vec<String>,
}

impl Selection {
    /// Those of `tasks` that have a result.
    pub fn of(results: &Results, tasks: &[TaskId]) -> Self {
        let (graph, places) = results.graph();
        let chosen = Vec::from_iter(tasks.iter().filter_map(|&task| places[task]));
        Self::new(results.store, &graph, &chosen, Moment::Today)
    }

    pub(super) fn new(store: &Arc<Store>, whole: &Graph, chosen: &[usize], moment: Moment) -> Self {
        let mut graph = Graph::default();
        Self {
            store: store.clone(),
            chosen: graph.take_from(whole, chosen),
            graph,
            moment,
            source: None,
            failed: Vec::new(),
        }
    }

    /// The tasks of both.
    pub(super) fn join(mut self, other: Self) -> Self {
        let added = self.graph.take_from(&other.graph, &other.chosen);
        let chosen = IndexSet::<_>::from_iter(self.chosen.into_iter().chain(added));
        self.chosen = Vec::from_iter(chosen);
        if self.moment != other.moment {
            self.moment = Moment::Unknown;
        }
        self
    }

    /// Of tasks whose published folders nest, only the one whose folder holds all the others.
    pub(super) fn outermost(self) -> Self {
        let folder = |place: &usize| self.graph.nodes[*place].folder.as_deref();
        let shortest = self
            .chosen
            .iter()
            .min_by_key(|it| folder(it).map(|it| it.iter().count()));
        let holds_all = |place: &&usize| {
            let holds = |other| {
                folder(other)
                    .zip(folder(place))
                    .is_some_and(|(a, b)| a.starts_with(b) && (a != b || other == *place))
            };
            self.chosen.len() > 1 && self.chosen.iter().all(holds)
        };
        match shortest.filter(holds_all) {
            Some(&place) => Self::new(&self.store, &self.graph, &[place], self.moment),
            None => self,
        }
    }

    /// That of the first chosen task, of which there must be one.
    pub fn stage(&self) -> &str {
        &self.graph.nodes[self.chosen[0]].stage
    }

    pub fn stages(&self) -> IndexSet<&str> {
        self.nodes().iter().map(|it| it.stage.as_str()).collect()
    }

    pub fn nodes(&self) -> Vec<&Node> {
        Vec::from_iter(self.chosen.iter().map(|&place| &self.graph.nodes[place]))
    }

    /// Those, and all behind them. Each comes after its parents.
    pub fn lineage(&self) -> Vec<&Node> {
        self.graph.nodes.iter().collect()
    }

    /// Whether `content` is an output of a chosen task.
    pub(super) fn has_made(&self, content: Blob) -> bool {
        let results = self.results(&self.nodes()).unwrap_or_default();
        let mut outputs = results.iter().flat_map(|done| &done.outputs);
        outputs.any(|output| output.blob() == content)
    }

    /// Whether a chosen task publishes an output as `file`, which exists.
    pub(super) fn publishes(&self, root: &Path, file: &Path) -> bool {
        let (nodes, real) = (self.nodes(), file.canonicalize().ok());
        let has_it = |(node, done): (&&Node, Done)| {
            let path = |output: &Output| {
                root.join(node.folder.as_ref()?)
                    .join(&output.name)
                    .canonicalize()
                    .ok()
            };
            done.for_people().any(|output| path(output) == real)
        };
        // A task that has only a key may yet do so.
        self.results(&nodes)
            .map_or(true, |results| nodes.iter().zip(results).any(has_it))
    }

    /// Conditions on one axis are alternatives, and those on different axes must all hold.
    pub(super) fn narrow(mut self, conditions: &[String]) -> Result<Self> {
        if conditions.is_empty() || self.chosen.is_empty() {
            return Ok(self);
        }
        let mut wanted = HashMap::<&str, Vec<&str>>::new();
        for condition in conditions {
            let (axis, text) = split_condition(condition)?;
            wanted.entry(axis).or_default().push(text);
        }
        let stage = self.stage().to_owned();
        for (axis, texts) in wanted {
            if let Some(node) = self.nodes().iter().find(|it| !it.axes.contains_key(axis)) {
                let what = format!("axis of `{}`:", node.stage);
                let axes = Vec::from_iter(node.axes.keys());
                return Err(Problem::unknown(None, &what, axis, &axes).into());
            }
            let tests = Vec::from_iter(texts.iter().map(|text| is_meant_by(axis, text)));
            let nodes = &self.graph.nodes;
            let is_meant = |&place: &usize| tests.iter().any(|test| test(&nodes[place].axes[axis]));
            self.chosen.retain(is_meant);
        }
        if self.chosen.is_empty() {
            let conditions = conditions.join(" and ");
            return Err(Problem::new(format!("no task of `{stage}` had {conditions}")).into());
        }
        let whole = std::mem::take(&mut self.graph);
        self.chosen = self.graph.take_from(&whole, &self.chosen);
        Ok(self)
    }

    /// The results of `nodes`, whose outputs must be within reach.
    pub fn results(&self, nodes: &[&Node]) -> Result<Vec<Done>> {
        let result = |node: &&Node| {
            let is_meant = |done: &Done| node.digest.is_none_or(|digest| digest == done.digest);
            match self.store.lookup(node.key)?.filter(is_meant) {
                Some(done) => Ok(done),
                None => Ok(self.record(node)?.into()),
            }
        };
        nodes.par_iter().map(result).collect()
    }

    pub fn record(&self, node: &Node) -> Result<Record> {
        let record = self.store.past_record(node.id())?;
        let cure = match self.store.has_remote() {
            true => " or the remote; `respline push --at` sends it from a cache that has it",
            false => "; `--remote` may have it, or `gc` may have been asked to forget it",
        };
        record.with_context(|| {
            format!(
                "the result of {}, {}, is not in the cache{cure}",
                node.describe(),
                node.key.short()
            )
        })
    }

    /// The record of the task that computed the outputs of `node`, which for an accepted result is
    /// an earlier one.
    pub(super) fn computed_record(&self, node: &Node) -> Result<Record> {
        let record = self.record(node)?;
        let Some(mark) = &record.accepted else {
            return Ok(record);
        };
        self.store.full_record(mark.from)?.with_context(|| {
            format!(
                "the result of {} was accepted, and the task that computed it is not in the cache",
                node.describe()
            )
        })
    }

    /// The records, at hand, of the tasks that computed those of `records` that were accepted.
    pub(super) fn originals(&self, records: &[Record]) -> Result<Vec<Record>> {
        let mut originals = Vec::new();
        for record in records {
            if let Some(mark) = &record.accepted {
                let original = self.store.full_record(mark.from)?;
                originals.extend(original.filter(|it| it.outputs == record.outputs));
            }
        }
        Ok(originals)
    }

    /// The chosen tasks' tables, given their [`results`](Self::results).
    pub fn gather<'a>(&'a self, results: &'a [Done], output: Option<String>) -> Result<Input<'a>> {
        let nodes = self.nodes();
        let is_command = self.record(nodes[0])?.is_command();
        let part = |(node, done): (&&Node, &'a Done)| Part {
            is_command,
            labels: node.labels(),
            files: Box::new(Stored::new(&self.store, &done.outputs)),
        };
        let parts = nodes.iter().zip(results).map(part).collect();
        Ok(Input::new(parts, output))
    }
}
