//! The one way from a name to a selection of results.
//!
//! A stage's name means its results as the pipeline now stands, unless the query is about the past.
//! A file or a hash means whatever made it.

use std::path::Path;

use anyhow::{Result, bail};

use super::snapshot::{Moment, Snapshot};
use super::{Project, Query, Selection, State, Survey, stale_tasks};
use crate::hash::Hash;
use crate::label::at_most;
use crate::plan::TaskId;
use crate::problem::Problem;
use crate::results::{NoResult, Results};
use crate::store::{Graph, Lock};

/// Of the stages that a target stands for.
const MOST_NAMED: usize = 8;

/// What the tasks of the pipeline as it stands must have.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Result,
    /// Some may lack one after a failure, and are then listed as [`Selection::failed`].
    ResultOrFailure,
    /// Only a key, as a task that is running or has failed does.
    Key,
}

impl Project {
    /// For a command that takes one stage.
    pub fn select_stage(&self, query: &Query, need: Need) -> Result<Selection> {
        let selection = self.select(query, need)?.outermost();
        match selection.stages().len() {
            1 => Ok(selection),
            count => Err(Problem::new(format!(
                "`{}` stands for {count} stages; name one of them: {}",
                query.names.join(" "),
                at_most(MOST_NAMED, selection.stages()).join(", ")
            ))
            .into()),
        }
    }

    /// `query` has a name, or is about the past.
    pub fn select(&self, query: &Query, need: Need) -> Result<Selection> {
        if let Some(at) = &query.at {
            let past = self.snapshot_for(at, Some(query))?;
            return past.answer(query, &self.root());
        }
        let select = |name: &String| {
            let one = Query {
                names: vec![name.clone()],
                ..query.clone()
            };
            self.resolve(name, &one, need)
        };
        let selections: Vec<_> = query.names.iter().map(select).collect::<Result<_>>()?;
        let selection = selections.into_iter().reduce(Selection::join);
        Ok(selection.ok_or_else(|| Problem::new("a target is needed"))?)
    }

    fn resolve(&self, name: &str, query: &Query, need: Need) -> Result<Selection> {
        let is_stage = self.plan().is_ok_and(|plan| plan.has_stage(name));
        let current = self.current(query, need);
        // A variant answers to the path of the result that it stands in for.
        if current.is_ok() && (is_stage || self.overrides.is_variant()) {
            return current;
        }
        let monitor = &self.store.monitor;
        let files = [Path::new(name).to_owned(), self.root().join(name)];
        if let Some(file) = files.iter().find(|file| !is_stage && file.is_file()) {
            let (content, _) = self.store.hash_file(file, name)?;
            if current.as_ref().is_ok_and(|it| it.has_made(content)) {
                return current;
            }
            if let Some(selection) = self.search_content(file, content.hash)? {
                return selection.narrow(&query.conditions);
            }
            let unknown = format!("no result in the cache has the content of `{name}`");
            let at_path = current.or_else(|error| self.in_latest_run(name, query).ok_or(error));
            match &at_path {
                Ok(selection) if !selection.publishes(&self.root(), file) => {
                    let message = format!(
                        "respline did not make `{name}`: no result has its content, and no stage publishes it"
                    );
                    return Err(Problem::new(message).into());
                }
                Ok(_) => monitor.warn(&format!("{unknown}; this is what respline publishes there")),
                Err(_) => monitor.note(&unknown),
            }
            return at_path;
        }
        let Err(error) = current else { return current };
        let is_hash = !is_stage && Hash::could_start_with(name);
        if let Some(found) = self.in_archive(name, query, is_hash)? {
            return Ok(found);
        }
        if is_hash && let Some(selection) = self.search_hash(name, need == Need::Key)? {
            return selection.narrow(&query.conditions);
        }
        match self.in_latest_run(name, query) {
            Some(selection) if !selection.stage().ends_with(name) => {
                monitor.note("this is as of the latest run, as the pipeline has changed since");
                return Ok(selection);
            }
            Some(_) => monitor.note("`--at @0` gives that stage as of the latest run"),
            None if error.is::<NoResult>() && self.can_fetch_locked() => {
                monitor.note("`--at @lock` gives the results that the lock file names");
            }
            None => {}
        }
        Err(error)
    }

    /// From the pipeline as it stands.
    fn current(&self, query: &Query, need: Need) -> Result<Selection> {
        let Survey {
            targets: tasks,
            results,
            ..
        } = self.survey(query)?;
        if need == Need::Key {
            return keyed(&results, &tasks, &query.names[0]);
        }
        let (made, unmade): (Vec<_>, Vec<_>) =
            tasks.iter().partition(|&&task| results.get(task).is_some());
        let is_excused = need == Need::ResultOrFailure && !made.is_empty();
        if !(unmade.is_empty() || is_excused && are_failures(&results, &unmade)?) {
            results.insist_on(&tasks)?;
        }
        Ok(Selection {
            failed: unmade
                .iter()
                .map(|&task| results.plan.describe(task))
                .collect(),
            ..Selection::of(&results, &made)
        })
    }

    /// With no project, the archive is all there is, so what it lacks is the error.
    fn in_archive(&self, name: &str, query: &Query, is_hash: bool) -> Result<Option<Selection>> {
        let Some(archive) = Snapshot::of_archive(&self.store)? else {
            return Ok(None);
        };
        let has_project = self.root_file.exists();
        let found = archive.select(name, &self.root());
        match found.and_then(|it| it.narrow(&query.conditions)) {
            Ok(selection) if has_project => {
                let note = "this is as of the archive, as the pipeline has no such result now";
                self.store.monitor.note(note);
                Ok(Some(selection))
            }
            // A search for the hash of an output or a source looks among the records at hand.
            Err(_) if is_hash => {
                let all = archive.select_all()?;
                all.results(&all.lineage()).map(|_| None)
            }
            Err(_) if has_project => Ok(None),
            found => found.map(Some),
        }
    }

    fn in_latest_run(&self, name: &str, query: &Query) -> Option<Selection> {
        let selection = self.snapshot("@0").ok()?.select(name, &self.root()).ok()?;
        selection.narrow(&query.conditions).ok()
    }

    fn can_fetch_locked(&self) -> bool {
        let has_lock = || {
            Lock::versions(&self.root_file)
                .iter()
                .any(Lock::names_results)
        };
        self.store.has_remote() && has_lock()
    }
}

/// Those of `tasks` whose keys can be worked out, with nothing behind them.
fn keyed(results: &Results, tasks: &[TaskId], name: &str) -> Result<Selection> {
    let node = |&task: &TaskId| Some(results.node(task, results.key(task)?));
    let graph = Graph {
        nodes: tasks.iter().filter_map(node).collect(),
    };
    if graph.nodes.is_empty() {
        bail!("`{name}` has not run as it now stands");
    }
    let chosen = Vec::from_iter(0..graph.nodes.len());
    Ok(Selection::new(
        results.store,
        &graph,
        &chosen,
        Moment::Today,
    ))
}

/// Whether a failure, here or upstream, explains why `unmade` have no result.
fn are_failures(results: &Results, unmade: &[TaskId]) -> Result<bool> {
    let needed = results.plan.with_ancestors(unmade.iter().copied());
    let stale = stale_tasks(results, &needed)?;
    Ok(stale.iter().any(|it| it.reason.state == State::Failed))
}
