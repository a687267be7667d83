//! Some results of one stage with all behind them, from the pipeline as it stands or from the past.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use respline_stage::{Input, Part};

use crate::hash::Hash;
use crate::plan::{TaskId, is_meant_by, split_condition};
use crate::problem::Problem;
use crate::results::{Results, Stored};
use crate::store::{Done, Graph, Node, Record, Store};

pub struct Selection {
    pub store: Arc<Store>,
    pub graph: Graph,
    /// Places in the graph. There is at least one.
    pub chosen: Vec<usize>,
    /// The one source that was asked for by its hash, in place of the task that read it.
    pub source: Option<Hash>,
}

impl Selection {
    /// Those of `tasks` that have a result, of which there must be one.
    pub fn of(results: &Results, tasks: &[TaskId]) -> Self {
        let (graph, places) = results.graph();
        let chosen = tasks.iter().filter_map(|&task| places[task]).collect();
        Self::new(results.store, graph, chosen)
    }

    pub(super) fn new(store: &Arc<Store>, graph: Graph, chosen: Vec<usize>) -> Self {
        Self {
            store: store.clone(),
            graph,
            chosen,
            source: None,
        }
    }

    pub fn stage(&self) -> &str {
        &self.graph.nodes[self.chosen[0]].stage
    }

    pub fn nodes(&self) -> Vec<&Node> {
        Vec::from_iter(self.chosen.iter().map(|&place| &self.graph.nodes[place]))
    }

    /// Those, and all behind them. Each comes after its parents.
    pub fn lineage(&self) -> Vec<&Node> {
        let places = self.graph.with_ancestors(self.chosen.iter().copied());
        Vec::from_iter(places.into_iter().map(|place| &self.graph.nodes[place]))
    }

    /// Conditions on one axis are alternatives, and those on different axes must all hold.
    pub fn narrow(mut self, conditions: &[String]) -> Result<Self, Problem> {
        let mut wanted = HashMap::<&str, Vec<&str>>::new();
        for condition in conditions {
            let (axis, text) = split_condition(condition)?;
            wanted.entry(axis).or_default().push(text);
        }
        let stage = self.stage().to_owned();
        for (axis, texts) in wanted {
            let axes = Vec::from_iter(self.nodes()[0].axes.keys());
            if !axes.iter().any(|known| *known == axis) {
                return Err(Problem::unknown(
                    None,
                    &format!("axis of `{stage}`:"),
                    axis,
                    &axes,
                ));
            }
            let tests = Vec::from_iter(texts.iter().map(|text| is_meant_by(axis, text)));
            let nodes = &self.graph.nodes;
            self.chosen.retain(|&place| {
                let value = nodes[place].axes.get(axis);
                value.is_some_and(|value| tests.iter().any(|is_meant| is_meant(value)))
            });
            if self.chosen.is_empty() {
                let conditions = conditions.join(" and ");
                return Err(Problem::new(format!(
                    "no task of `{stage}` had {conditions}"
                )));
            }
        }
        Ok(self)
    }

    /// The results of `nodes`, whose outputs must be within reach.
    pub fn results(&self, nodes: &[&Node]) -> Result<Vec<Done>> {
        let result = |node: &&Node| {
            let is_meant = |done: &Done| node.digest.is_none_or(|digest| digest == done.digest);
            match self.store.lookup(node.key)?.filter(is_meant) {
                Some(done) => Ok(done),
                None => Ok(self
                    .store
                    .past_record(node.id())?
                    .with_context(|| gone(node))?
                    .into()),
            }
        };
        nodes.par_iter().map(result).collect()
    }

    pub fn record(&self, node: &Node) -> Result<Record> {
        match self.store.past_record(node.id())? {
            Some(record) => Ok(record),
            None => bail!(gone(node)),
        }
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

fn gone(node: &Node) -> String {
    format!(
        "the result of {}, {}, is no longer in the cache; `gc` may have been asked to \
         forget it",
        node.describe(),
        node.key.short()
    )
}
