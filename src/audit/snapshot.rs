//! A project's results at one moment: after a run, as a lock names them, or in an archive.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use indexmap::IndexSet;

use super::commit::Committed;
use super::{History, Project, Query, Selection};
use crate::disk::path_from;
use crate::hash::Hash;
use crate::problem::Problem;
use crate::results::{Commit, Tree};
use crate::store::{Git, Graph, Journal, Ledger, Lock, Node, PublishedFile, Store};

/// A shorter number is an age, and not the start of a commit.
const COMMIT_DIGITS: usize = 7;

pub struct Snapshot {
    store: Arc<Store>,
    graph: Graph,
    pub published: Ledger,
    /// As in "the run of 2026-01-31T12:00:00Z (@2)".
    pub title: String,
    moment: Moment,
    /// The locked stages that the graph lacks, as their rosters are out of reach.
    unlisted: Vec<String>,
    /// For a run, where the project stood.
    git: Option<Git>,
}

/// Where the project's own files are as they were for some results.
#[derive(Clone, PartialEq)]
pub enum Moment {
    Today,
    Commit(Arc<Tree>),
    Unknown,
}

impl Project {
    /// What `name` means, with or without its `@`.
    pub fn snapshot(&self, name: &str) -> Result<Snapshot> {
        self.snapshot_for(name, None)
    }

    /// With a `query`, only the tasks behind its answer need be those of a commit.
    pub(super) fn snapshot_for(&self, name: &str, query: Option<&Query>) -> Result<Snapshot> {
        let word = name.strip_prefix('@').unwrap_or(name);
        if word.is_empty() {
            return Err(Problem::new("expected a run or a commit, such as `@1`").into());
        }
        let history = self.history()?;
        let run = |journal: Journal| Snapshot::of_run(&history, journal);
        let journal = match word.parse() {
            Ok(age) if word.len() < COMMIT_DIGITS => history.at_age(age)?,
            _ => None,
        };
        let own = match (journal.or(history.by_profile_or_day(word)?), word) {
            (Some(journal), _) => Some(run(journal)?),
            (None, "lock") => Some(self.as_locked()?),
            (None, "archive") => Snapshot::of_archive(&self.store)?,
            (None, _) => None,
        };
        let commit = self.repository.as_ref().and_then(|it| it.commit(word));
        match (own, commit) {
            (Some(own), Some(_)) => {
                let message = format!("{name} is both {} and a name in git", own.title);
                let hint = format!(
                    "write `@tags/{word}` or `@heads/{word}` for git's, and for a run its \
                     number in `respline history` after a 0, as in `@01`"
                );
                Err(Problem::new(message).hint(hint).into())
            }
            (Some(own), None) => Ok(own),
            (None, Some(commit)) => self.at_commit(&history, &commit, query),
            // A rebase may have taken the commit from git.
            (None, None) => match history.latest_where(|it| ran_on(it, word))? {
                Some(journal) => run(journal),
                None => bail!(
                    "the cache has no run {name} of this project, and git no such commit; \
                     `respline history` lists the runs, and `git fetch --tags` brings a clone its tags"
                ),
            },
        }
    }

    fn as_locked(&self) -> Result<Snapshot> {
        let lock = Lock::read(&self.root_file)?.filter(Lock::names_results);
        let lock =
            lock.context("there is no lock file, or it is of format 1 and names no tasks")?;
        self.of_lock(&lock, "the lock file".to_owned(), Moment::Today)
    }

    /// What the commit names, or if its files have changed since, the latest run that fits them.
    fn at_commit(
        &self,
        history: &History,
        commit: &Commit,
        query: Option<&Query>,
    ) -> Result<Snapshot> {
        let named = self.named_by(history, commit)?;
        let Moment::Commit(tree) = named.moment.clone() else {
            unreachable!("a commit has named it")
        };
        let committed = Committed::new(self, &tree)?;
        let answer = |snapshot: &Snapshot| match query {
            Some(query) => Ok(snapshot.answer(query, &self.root())?.graph),
            None => anyhow::Ok(snapshot.graph.clone()),
        };
        let mut change = committed.change_in_tasks(&answer(&named)?)?;
        if change.is_none() && !named.is_clean_run_at(&commit.id) {
            change = committed.change_in_published(&named.published)?;
        }
        let Some(change) = change else {
            return Ok(named);
        };
        let stale = format!(
            "commit {:.10} is newer than the results that it names: {change}",
            commit.id
        );
        for journal in history.journals() {
            let journal = journal?;
            let made_its_files = journal.time <= commit.time
                && committed.tracks_any(&journal.published)?
                && committed.change_in_published(&journal.published)?.is_none();
            if !made_its_files && !ran_on(&journal, &commit.id) {
                continue;
            }
            let run = Snapshot::of_run(history, journal)?;
            if let Ok(graph) = answer(&run)
                && committed.change_in_tasks(&graph)?.is_none()
            {
                let note = format!("{stale}; this is {}, which fits it", run.title);
                self.store.monitor.note(&note);
                let moment = named.moment;
                return Ok(Snapshot { moment, ..run });
            }
        }
        bail!(
            "{stale}, and the cache has no run that fits it; in a checkout of it, `respline run` \
             makes one, and `--at @lock` gives the older results"
        )
    }

    /// The results in a commit's lock, or with none those of a run at that commit.
    pub(super) fn named_by(&self, history: &History, commit: &Commit) -> Result<Snapshot> {
        let title = format!("commit {:.10}", commit.id);
        let repository = self.repository.as_ref().context("there is no repository")?;
        let moment = Moment::Commit(repository.tree(&commit.id, &self.root_name())?.into());
        let lock = self
            .lock_at(&moment)
            .with_context(|| format!("cannot read the lock of {title}"))?;
        let journal = match lock.filter(|_| !self.overrides.is_variant()) {
            Some(lock) if lock.names_results() => return self.of_lock(&lock, title, moment),
            Some(lock) => {
                let locked = lock.ledger();
                let made_it = |run: &Journal| {
                    let hash_at = |path| Some(run.published.get(path)?.hash);
                    (run.time <= commit.time || ran_on(run, &commit.id))
                        && locked.iter().all(|(path, it)| hash_at(path) == Some(it.hash))
                };
                history.latest_where(made_it)?.with_context(|| {
                    format!(
                        "the lock of {title} is of format 1 and names no tasks, and the cache has \
                         no run that published its files"
                    )
                })?
            }
            None => history.latest_where(|run| ran_on(run, &commit.id))?.with_context(|| {
                format!(
                    "{title} has no lock of these results, and the cache has no run of it without \
                     changes; `respline lock` before a commit lets that name its results"
                )
            })?,
        };
        Ok(Snapshot {
            moment,
            ..Snapshot::of_run(history, journal)?
        })
    }

    fn of_lock(&self, lock: &Lock, title: String, moment: Moment) -> Result<Snapshot> {
        let graph = self.locked_graph(lock)?;
        Ok(Snapshot {
            store: self.store.clone(),
            unlisted: lock.stages_not_in(&graph),
            graph,
            published: lock.ledger(),
            title,
            moment,
            git: None,
        })
    }

    /// A run that had a stage's locked results gives the same roster, as does one in a fresh clone.
    pub(super) fn locked_graph(&self, lock: &Lock) -> Result<Graph> {
        let graph = lock.graph(&self.store)?;
        let rosters = lock.stages.values().filter_map(|stage| stage.roster);
        let lacking = rosters.filter(|&roster| !self.store.has_blob(roster));
        let mut lacking = HashSet::<_>::from_iter(lacking.map(|roster| roster.hash));
        if lacking.is_empty() {
            return Ok(graph);
        }
        let history = self.history()?;
        let mut journals = history.journals();
        while !lacking.is_empty()
            && let Some(journal) = journals.next()
        {
            for roster in journal?.graph(&self.store)?.rosters().values() {
                if lacking.remove(&Hash::of(roster)) {
                    self.store.put_roster(roster)?;
                }
            }
        }
        lock.graph(&self.store)
    }
}

/// Whether the project was exactly at a commit whose name begins with `start`.
pub(super) fn ran_on(run: &Journal, start: &str) -> bool {
    let clean = run.git.as_ref().filter(|git| !git.dirty);
    start.len() >= COMMIT_DIGITS && clean.is_some_and(|git| git.commit.starts_with(start))
}

impl Snapshot {
    pub(super) fn of_run(history: &History, journal: Journal) -> Result<Self> {
        Ok(Self {
            store: history.store.clone(),
            graph: journal.graph(&history.store)?,
            title: history.describe(&journal),
            published: journal.published,
            git: journal.git,
            moment: Moment::Unknown,
            unlisted: Vec::new(),
        })
    }

    /// `None` unless the store's remote is an archive.
    pub(super) fn of_archive(store: &Arc<Store>) -> Result<Option<Self>> {
        Ok(store.read_archive()?.map(|contents| Self {
            store: store.clone(),
            graph: contents.graph,
            published: contents.published,
            title: "the archive".to_owned(),
            git: None,
            moment: Moment::Unknown,
            unlisted: Vec::new(),
        }))
    }

    /// Such a run may have published other files than the commit has.
    fn is_clean_run_at(&self, commit: &str) -> bool {
        let git = self.git.as_ref();
        git.is_some_and(|git| git.commit == commit && !git.dirty)
    }

    /// With no name, all its tasks.
    pub(super) fn answer(&self, query: &Query, root: &Path) -> Result<Selection> {
        let select = |name: &String| self.select(name, root)?.narrow(&query.conditions);
        let selections: Vec<_> = query.names.iter().map(select).collect::<Result<_>>()?;
        match selections.into_iter().reduce(Selection::join) {
            Some(selection) => Ok(selection),
            None => self.select_all()?.narrow(&query.conditions),
        }
    }

    /// All its tasks.
    pub fn graph(&self) -> Result<&Graph> {
        let Some(stage) = self.unlisted.first() else {
            return Ok(&self.graph);
        };
        bail!(
            "{} names results that are not in the cache, such as those of `{stage}`; `--remote` may \
             have them, and `respline push --at` sends them from a cache that does",
            self.title
        )
    }

    pub(super) fn select_all(&self) -> Result<Selection> {
        self.graph()?;
        Ok(self.selection(self.matching(|_| true)))
    }

    /// `name` is a stage, a key, a copy of a published file, or a published path from the current
    /// folder or from `root`.
    pub(super) fn select(&self, name: &str, root: &Path) -> Result<Selection> {
        let path = Path::new(name);
        let mut chosen = self.stage(name)?;
        for path in [path, &path_from(root, path)] {
            if chosen.is_empty() && !name.is_empty() {
                chosen = self.published_at(path)?;
            }
        }
        if chosen.is_empty() && Hash::could_start_with(name) {
            let has_key = |node: &Node| node.key.hex().starts_with(name);
            chosen.extend(self.graph.nodes.iter().position(has_key));
        }
        if chosen.is_empty() && path.is_file() {
            let (content, _) = self.store.hash_file(path, name)?;
            if let Some((selection, _)) = self.select_content(path, content.hash)? {
                return Ok(selection);
            }
        }
        if chosen.is_empty() {
            let stages = self.graph()?.nodes.iter().map(|node| &node.stage);
            let stages = Vec::from_iter(IndexSet::<_>::from_iter(stages));
            let what = format!("target in {}:", self.title);
            return Err(Problem::unknown(None, &what, name, &stages).into());
        }
        Ok(self.selection(chosen))
    }

    /// The task that published `content`, and where. One that did so at `path` comes first.
    pub(super) fn select_content(
        &self,
        path: &Path,
        content: Hash,
    ) -> Result<Option<(Selection, Option<&Path>)>> {
        let entries = self.published.iter().filter(|(_, it)| it.hash == content);
        let entry = entries.min_by_key(|(published, _)| !path.ends_with(published));
        // The archives of earlier releases do not say what was published.
        if entry.is_none() && !self.published.is_empty() {
            return Ok(None);
        }
        let place = self.maker(entry.map(|(_, it)| it), content)?;
        let published = entry.map(|(published, _)| published.as_path());
        Ok(place.map(|place| (self.selection(vec![place]), published)))
    }

    pub(super) fn select_key(&self, key: Hash) -> Option<Selection> {
        let place = self.graph.nodes.iter().position(|node| node.key == key)?;
        Some(self.selection(vec![place]))
    }

    /// A stage of an included file also answers to its own name.
    fn stage(&self, name: &str) -> Result<Vec<usize>> {
        let exact = self.matching(|node| node.stage == name);
        if !exact.is_empty() || self.unlisted.iter().any(|stage| stage == name) {
            return Ok(exact);
        }
        let ending = format!("/{name}");
        let namesakes = self.matching(|node| node.stage.ends_with(&ending));
        let listed = namesakes
            .iter()
            .map(|&place| &self.graph.nodes[place].stage);
        let unlisted = self.unlisted.iter().filter(|it| it.ends_with(&ending));
        match Vec::from_iter(IndexSet::<_>::from_iter(listed.chain(unlisted)))[..] {
            [one, other, ..] => {
                let problem = Problem::new(format!("several files have a stage `{name}`"));
                Err(problem.hint(format!("write `{one}` or `{other}`")).into())
            }
            _ => Ok(namesakes),
        }
    }

    /// The task that published the file `path`, or those that published in the folder `path`.
    fn published_at(&self, path: &Path) -> Result<Vec<usize>> {
        if let Some(entry) = self.published.get(path) {
            return Ok(Vec::from_iter(self.maker(Some(entry), entry.hash)?));
        }
        let is_under = |folder: &Path| folder.starts_with(path);
        let chosen = self.matching(|node| node.folder.as_deref().is_some_and(is_under));
        let folders = chosen
            .iter()
            .map(|&it| self.graph.nodes[it].folder.as_ref());
        let folders = HashSet::<_>::from_iter(folders.flatten());
        let mut entries = self.published.values().filter(|it| is_under(&it.folder));
        // A part must not pass for the whole folder.
        if entries.any(|entry| !folders.contains(&entry.folder)) {
            self.graph()?;
        }
        Ok(chosen)
    }

    /// The task that made `content`, and published it as `entry` says if there is one.
    fn maker(&self, entry: Option<&PublishedFile>, content: Hash) -> Result<Option<usize>> {
        // The graphs of release 2df94f6 have no folders.
        let nodes = &self.graph.nodes;
        let entry = entry.filter(|_| nodes.iter().any(|node| node.folder.is_some()));
        for (place, node) in nodes.iter().enumerate() {
            let is_of_node = |entry: &PublishedFile| {
                node.folder.as_ref() == Some(&entry.folder) && entry.may_be_of(&node.stage)
            };
            if entry.is_none_or(is_of_node)
                && let Some(record) = self.store.past_record(node.id())?
                && record.outputs.iter().any(|output| output.hash == content)
            {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    /// The places of its own tasks that pass `test`.
    fn matching(&self, test: impl Fn(&Node) -> bool) -> Vec<usize> {
        let nodes = &self.graph.nodes;
        let is_wanted = |&place: &usize| !nodes[place].superseded && test(&nodes[place]);
        (0..nodes.len()).filter(is_wanted).collect()
    }

    fn selection(&self, chosen: Vec<usize>) -> Selection {
        Selection::new(&self.store, &self.graph, &chosen, self.moment.clone())
    }
}
