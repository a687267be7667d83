//! Finds past results by a file's content, or by any hash that respline prints.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use indexmap::IndexSet;
use rayon::prelude::*;

use super::snapshot::{Moment, Snapshot};
use super::{Project, Selection};
use crate::hash::Hash;
use crate::problem::Problem;
use crate::store::{Graph, Journal, Node, Output, Record, Shelf};

impl Project {
    /// The task that made the content of the file at `path`, wherever that was published: in the
    /// latest run that did so, or else in an archive, in a commit's lock, or in any record.
    pub(super) fn search_content(&self, path: &Path, content: Hash) -> Result<Option<Selection>> {
        let select = |snapshot: Snapshot| {
            let found = snapshot.select_content(path, content)?;
            anyhow::Ok(found.map(|(selection, published)| {
                let what = published.map(|it| format!("`{}` ", it.display()));
                let note = format!(
                    "this is {}as of {}",
                    what.unwrap_or_default(),
                    snapshot.title
                );
                self.store.monitor.note(&note);
                selection
            }))
        };
        let history = self.history()?;
        if let Some(journal) = self.run_that_published(path, content)?
            && let Some(selection) = select(Snapshot::of_run(&history, journal)?)?
        {
            return Ok(Some(selection));
        }
        if let Some(archive) = Snapshot::of_archive(&self.store)?
            && let Some(selection) = select(archive)?
        {
            return Ok(Some(selection));
        }
        if let Some(repository) = &self.repository {
            let names = repository.commits_changing(&content.hex(), &self.lock_name());
            for commit in names.iter().filter_map(|name| repository.commit(name)) {
                // The cache need not know an old commit, whose lock may even be broken.
                if let Ok(snapshot) = self.named_by(&history, &commit)
                    && let Some(selection) = select(snapshot)?
                {
                    return Ok(Some(selection));
                }
            }
        }
        let has_it = |record: &Record| record.outputs.iter().any(|output| output.hash == content);
        let key = self.latest_record(has_it)?;
        key.map(|key| self.select_key(key)).transpose()
    }

    /// The latest that published `content` at `path`, or else the latest that did so anywhere.
    fn run_that_published(&self, path: &Path, content: Hash) -> Result<Option<Journal>> {
        let mut latest = None;
        let mut places = IndexSet::new();
        for journal in self.history()?.all_journals() {
            let journal = journal?;
            let entries = journal.published.iter();
            let own = entries.filter(|(_, entry)| entry.hash == content);
            let own = Vec::from_iter(own.map(|(published, _)| published.clone()));
            if own.iter().any(|published| path.ends_with(published)) {
                return Ok(Some(journal));
            }
            latest = latest.or((!own.is_empty()).then_some(journal));
            places.extend(own);
        }
        if let Some(other) = places.get_index(1) {
            self.store.monitor.warn(&format!(
                "{} published files have had this content, such as `{}`; name the one that you \
                 mean, with `--at`",
                places.len(),
                other.display()
            ));
        }
        Ok(latest)
    }

    /// The task with a key that starts with `start`. Failing that, one whose outputs together, or
    /// one of whose outputs or sources, have such a hash.
    pub(super) fn search_hash(
        &self,
        start: &str,
        takes_failure: bool,
    ) -> Result<Option<Selection>> {
        if let Some(key) = self.key_on(&Shelf::RESULTS, start)? {
            return self.select_key(key).map(Some);
        }
        if takes_failure
            && let Some(key) = self.key_on(&[Shelf::Failures], start)?
            && let Some(record) = self.store.record(Shelf::Failures, key)?
        {
            let nodes = vec![Node::recorded(key, record.provenance)];
            let graph = Graph { nodes };
            return Ok(Some(Selection::new(
                &self.store,
                &graph,
                &[0],
                Moment::Unknown,
            )));
        }
        let starts = |hash: &Hash| hash.hex().starts_with(start);
        let made_it = |record: &Record| {
            starts(&Output::digest(&record.outputs))
                || record.outputs.iter().any(|output| starts(&output.hash))
        };
        let source_of = |record: &Record| {
            let parameters = record.ingredients.parameters().into_values();
            let mut hashes = parameters.filter_map(|value| serde_json::from_str(&value).ok());
            hashes.find(starts)
        };
        let maker = self.latest_record(made_it)?;
        let key = match maker {
            None => self.latest_record(|record| source_of(record).is_some())?,
            known => known,
        };
        let Some(key) = key else { return Ok(None) };
        let mut selection = self.select_key(key)?;
        let task = selection.nodes()[0].describe();
        self.store.monitor.note(&match maker {
            Some(_) => format!("that is the hash of what {task} made"),
            None => format!("that is the hash of a file that {task} read"),
        });
        if maker.is_none() {
            selection.source = self.store.result(key)?.as_ref().and_then(source_of);
        }
        Ok(Some(selection))
    }

    /// The one key on `shelves` that starts with `start`.
    fn key_on(&self, shelves: &[Shelf], start: &str) -> Result<Option<Hash>, Problem> {
        let keys = shelves.iter().flat_map(|&shelf| self.store.list(shelf));
        let keys: HashSet<_> = keys.filter(|key| key.hex().starts_with(start)).collect();
        if keys.len() > 1 {
            return Err(Problem::new(format!("several keys start with `{start}`")));
        }
        Ok(keys.into_iter().next())
    }

    /// As the latest run that had it saw it, or else as its records do.
    fn select_key(&self, key: Hash) -> Result<Selection> {
        let history = self.history()?;
        for journal in history.all_journals() {
            let journal = journal?;
            if journal.keys.iter().any(|(.., own)| own == key)
                && let Some(selection) = Snapshot::of_run(&history, journal)?.select_key(key)
            {
                return Ok(selection);
            }
        }
        let (graph, places) = Graph::of_records(&self.store, vec![key])?;
        let damaged = || Problem::new(format!("the record {} is damaged", key.short()));
        let place = *places.get(&key).ok_or_else(damaged)?;
        Ok(Selection::new(
            &self.store,
            &graph,
            &[place],
            Moment::Unknown,
        ))
    }

    fn latest_record(&self, is_wanted: impl Fn(&Record) -> bool + Sync) -> Result<Option<Hash>> {
        let shelves = Shelf::RESULTS.into_iter();
        let keys = Vec::from_iter(shelves.flat_map(|shelf| self.store.list(shelf)));
        let start_of = |key: Hash| {
            let record = self.store.result(key)?.filter(&is_wanted);
            Ok(record.map(|record| (record.provenance.started, key)))
        };
        let found: Vec<_> = keys.into_par_iter().map(start_of).collect::<Result<_>>()?;
        let latest = found.into_iter().flatten().max_by_key(|&(time, _)| time);
        Ok(latest.map(|(_, key)| key))
    }
}
