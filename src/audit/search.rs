//! Finds past results: by name in a given run, by a file's content, or by any hash that respline
//! prints.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use indexmap::IndexSet;
use rayon::prelude::*;

use super::{History, Selection};
use crate::hash::Hash;
use crate::problem::Problem;
use crate::store::{Graph, Journal, Node, Output, Record, Shelf};

impl History {
    /// `name` is a stage, a key, or a published path from the current folder or from `root`.
    pub fn select_in(&self, journal: &Journal, name: &str, root: &Path) -> Result<Selection> {
        let graph = journal.graph(&self.store)?;
        let mut chosen = matching(&graph, |node| node.stage == name);
        if chosen.is_empty() {
            chosen = matching(&graph, |node| node.stage.ends_with(&format!("/{name}")));
        }
        if chosen.is_empty() {
            chosen = self.published_at(&graph, journal, Path::new(name), root)?;
        }
        if chosen.is_empty() && Hash::could_start_with(name) {
            let has_key = |node: &Node| node.key.hex().starts_with(name);
            chosen.extend(graph.nodes.iter().position(has_key));
        }
        let stages: IndexSet<_> = chosen
            .iter()
            .map(|&place| &graph.nodes[place].stage)
            .collect();
        let problem = match stages.len() {
            1 => return Ok(Selection::new(&self.store, graph, chosen)),
            0 => {
                let what = format!("target in {}:", self.describe(journal));
                Problem::unknown(None, &what, name, &Vec::from_iter(journal.keys.0.keys()))
            }
            count => Problem::new(format!(
                "`{name}` stands for {count} stages; name one of them"
            )),
        };
        Err(problem.into())
    }

    /// The task that published the file `path`, or those that published in the folder `path`.
    fn published_at(
        &self,
        graph: &Graph,
        journal: &Journal,
        path: &Path,
        root: &Path,
    ) -> Result<Vec<usize>> {
        let absolute = |path: &Path| std::path::absolute(Path::new(".").join(path));
        let (whole, root) = (absolute(path)?, absolute(root)?);
        for path in [path].into_iter().chain(whole.strip_prefix(root)) {
            if let Some(entry) = journal.published.get(path) {
                return Ok(Vec::from_iter(self.maker(
                    graph,
                    &entry.folder,
                    entry.hash,
                )?));
            }
            let folder_of = |node: &Node, is_meant: &dyn Fn(&Path) -> bool| {
                node.folder.as_deref().is_some_and(is_meant)
            };
            let mut chosen = matching(graph, |node| folder_of(node, &|folder| folder == path));
            if chosen.is_empty() {
                chosen = matching(graph, |node| {
                    folder_of(node, &|folder| folder.starts_with(path))
                });
            }
            if !chosen.is_empty() {
                return Ok(chosen);
            }
        }
        Ok(Vec::new())
    }

    /// The task of `graph` that published `content` in `folder`.
    fn maker(&self, graph: &Graph, folder: &Path, content: Hash) -> Result<Option<usize>> {
        // The graph of release 2df94f6's runs has no folders.
        let has_folders = graph.nodes.iter().any(|node| node.folder.is_some());
        for (place, node) in graph.nodes.iter().enumerate() {
            if (!has_folders || node.folder.as_deref() == Some(folder))
                && let Some(record) = self.store.past_record(node.id())?
                && record.outputs.iter().any(|output| output.hash == content)
            {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    /// The task that made a file with this content, wherever that is now, in the latest run that
    /// published it. Of several such tasks, one that published it at `path` comes first.
    pub fn select_by_content(&self, path: &Path, content: Hash) -> Result<Option<Selection>> {
        let mut best = None;
        let mut places = IndexSet::new();
        for journal in self.all_journals() {
            let journal = journal?;
            let entries = journal
                .published
                .iter()
                .filter(|(_, entry)| entry.hash == content);
            let mut entries = Vec::from_iter(entries);
            entries.sort_by_key(|(published, _)| !path.ends_with(published));
            places.extend(
                entries
                    .iter()
                    .map(|(published, _)| format!("`{}`", published.display())),
            );
            let Some((published, entry)) = entries.first() else {
                continue;
            };
            let is_in_place = path.ends_with(published);
            if best.is_some() && !is_in_place {
                continue;
            }
            let graph = journal.graph(&self.store)?;
            if let Some(place) = self.maker(&graph, &entry.folder, content)? {
                let note = format!(
                    "this is `{}` as of {}",
                    published.display(),
                    self.describe(&journal)
                );
                best = Some((Selection::new(&self.store, graph, vec![place]), note));
                if is_in_place {
                    places.clear();
                    break;
                }
            }
        }
        if let Some((selection, note)) = best {
            self.store.monitor.note(&note);
            if places.len() > 1 {
                let (count, other) = (places.len(), &places[1]);
                self.store.monitor.warn(&format!(
                    "{count} published files have had this content, such as {other}; name the one that you mean, with `--at`"
                ));
            }
            return Ok(Some(selection));
        }
        let has_it = |record: &Record| record.outputs.iter().any(|output| output.hash == content);
        self.latest_record(has_it)?
            .map(|key| self.select_key(key))
            .transpose()
    }

    /// The task with a key that starts with `start`. Failing that, one whose outputs together, or
    /// one of whose outputs or sources, have such a hash.
    pub fn select_by_hash(&self, start: &str) -> Result<Option<Selection>> {
        if let Some(key) = self.key_on(&Shelf::RESULTS, start)? {
            return self.select_key(key).map(Some);
        }
        let starts = |hash: Hash| hash.hex().starts_with(start);
        let made_it = |record: &Record| {
            starts(Output::digest(&record.outputs))
                || record.outputs.iter().any(|output| starts(output.hash))
        };
        if let Some(key) = self.latest_record(made_it)? {
            let selection = self.select_key(key)?;
            let task = selection.nodes()[0].describe();
            self.store
                .monitor
                .note(&format!("that is the hash of what {task} made"));
            return Ok(Some(selection));
        }
        let blobs = self.store.list(Shelf::Blobs);
        let Some(source) = blobs.into_iter().find(|&hash| starts(hash)) else {
            return Ok(None);
        };
        let quoted = format!("\"{source}\"");
        let read_it = |record: &Record| record.ingredients.0.values().any(|value| *value == quoted);
        let Some(key) = self.latest_record(read_it)? else {
            return Ok(None);
        };
        let selection = self.select_key(key)?;
        let task = selection.nodes()[0].describe();
        self.store
            .monitor
            .note(&format!("that is the hash of a file that {task} read"));
        Ok(Some(Selection {
            source: Some(source),
            ..selection
        }))
    }

    /// The one key on `shelves` that starts with `start`.
    pub fn key_on(&self, shelves: &[Shelf], start: &str) -> Result<Option<Hash>, Problem> {
        let keys = shelves.iter().flat_map(|&shelf| self.store.list(shelf));
        let keys: HashSet<_> = keys.filter(|key| key.hex().starts_with(start)).collect();
        if keys.len() > 1 {
            return Err(Problem::new(format!("several keys start with `{start}`")));
        }
        Ok(keys.into_iter().next())
    }

    /// As the latest run that had it saw it, or else as its records do.
    fn select_key(&self, key: Hash) -> Result<Selection> {
        for journal in self.all_journals() {
            let journal = journal?;
            if journal.keys.iter().any(|(.., own)| own == key) {
                let graph = journal.graph(&self.store)?;
                if let Some(place) = graph.nodes.iter().position(|node| node.key == key) {
                    return Ok(Selection::new(&self.store, graph, vec![place]));
                }
            }
        }
        let (graph, places) = Graph::of_records(&self.store, vec![key])?;
        let damaged = || Problem::new(format!("the record {} is damaged", key.short()));
        let place = *places.get(&key).ok_or_else(damaged)?;
        Ok(Selection::new(&self.store, graph, vec![place]))
    }

    fn latest_record(&self, is_wanted: impl Fn(&Record) -> bool + Sync) -> Result<Option<Hash>> {
        let keys = Vec::from_iter(
            Shelf::RESULTS
                .into_iter()
                .flat_map(|shelf| self.store.list(shelf)),
        );
        let start_of = |key: Hash| {
            let record = self.store.result(key)?.filter(&is_wanted);
            Ok(record.map(|record| (record.provenance.started, key)))
        };
        let found: Vec<_> = keys.into_par_iter().map(start_of).collect::<Result<_>>()?;
        let latest = found
            .into_iter()
            .flatten()
            .max_by_key(|&(started, _)| started);
        Ok(latest.map(|(_, key)| key))
    }
}

/// The places of the run's own tasks that pass `test`.
fn matching(graph: &Graph, test: impl Fn(&Node) -> bool) -> Vec<usize> {
    let is_wanted = |&place: &usize| !graph.nodes[place].superseded && test(&graph.nodes[place]);
    (0..graph.nodes.len()).filter(is_wanted).collect()
}
