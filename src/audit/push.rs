//! Sends results to a remote.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard};

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::paths::Paths;
use super::shared_sources::{LeftOut, SharedSources};
use super::{Need, Project, Query, Selection, Survey};
use crate::clock::utc;
use crate::monitor::Meter;
use crate::store::{Blob, Damaged, Offer, Output, Record, Remote, Store};

#[derive(Clone, Copy)]
pub struct Pushing {
    /// Whether to upload blobs that the remote has.
    pub force: bool,
    /// Whether our result takes the place of another that the remote has for its task.
    pub replace: bool,
    /// Whether to send the files that the tasks read.
    pub sources: bool,
}

#[derive(Default)]
pub struct Pushed {
    pub records: usize,
    pub blobs: HashSet<Blob>,
    /// The tasks that have no result.
    pub unmade: usize,
    /// The tasks that were left out, as their outputs are not in the cache.
    pub lacking: usize,
    pub accepted: usize,
    /// A line for each task that the remote keeps another result of.
    pub clashes: Vec<String>,
    pub left_out: Vec<LeftOut>,
}

impl Pushing {
    /// Sends the results of `query`, and of all behind it, to the remote that `open` gives.
    pub fn run(
        self,
        project: &Project,
        query: &Query,
        open: impl FnOnce() -> Result<Remote>,
    ) -> Result<Pushed> {
        let store = &project.store;
        let (selection, unmade) = match query.at {
            Some(_) => (project.select(query, Need::Result)?, 0),
            None => current_results(project, query)?,
        };
        let remote = open()?;
        let nodes = selection.lineage();
        ensure!(
            !nodes.is_empty(),
            "there is no result to push; `respline run` makes them"
        );
        let by_key = HashMap::<_, _>::from_iter(nodes.iter().map(|&node| (node.key, node)));
        let paths = Paths::at(project, &selection.moment)?;
        let accepted = Mutex::new(Vec::new());
        let sender = Sender {
            options: self,
            store,
            remote: &remote,
            meter: store.monitor.count("pushing", by_key.len()),
            pushed: Mutex::default(),
        };
        by_key.par_iter().try_for_each(|(_, node)| {
            let record = paths.correct(node, selection.record(node)?)?;
            sender.send_task(&node.describe(), &record)?;
            if record.accepted.is_some() {
                accepted.lock().expect("pushing cannot panic").push(record);
            }
            anyhow::Ok(sender.meter.advance(1)?)
        })?;
        let accepted = accepted.into_inner().expect("pushing cannot panic");
        for original in selection.originals(&accepted)? {
            sender.send_task(&original.provenance.describe(), &original)?;
        }
        let mut left_out = Vec::new();
        if self.sources {
            let records = by_key
                .values()
                .map(|node| paths.correct(node, selection.computed_record(node)?));
            let records: Vec<_> = records.collect::<Result<_>>()?;
            let sources = SharedSources::of(project, records.iter(), None)?;
            sources
                .taken
                .par_iter()
                .try_for_each(|(_, file)| sender.send_blob(file))?;
            left_out = sources.left_out;
        }
        // A lock that is in conflict names nothing, and must not stop a push.
        let lock = project.lock_at(&selection.moment).ok().flatten();
        store.push_rosters(&remote, &selection.graph, lock.as_ref(), self.force)?;

        let mut pushed = std::mem::take(&mut *sender.pushed());
        pushed.clashes.sort();
        let keys = HashSet::<_>::from_iter(accepted.iter().map(|record| record.key));
        Ok(Pushed {
            unmade,
            accepted: nodes.iter().filter(|it| keys.contains(&it.key)).count(),
            left_out,
            ..pushed
        })
    }
}

/// The results that `query` needs, as far as there are any, and how many tasks have none.
fn current_results(project: &Project, query: &Query) -> Result<(Selection, usize)> {
    let Survey {
        needed, results, ..
    } = project.survey(query)?;
    results.mention_accepted();
    let made = Vec::from_iter(results.known().map(|(task, _)| task));
    let unmade = needed.members().count() - made.len();
    Ok((Selection::of(&results, &made), unmade))
}

struct Sender<'a> {
    options: Pushing,
    store: &'a Store,
    remote: &'a Remote,
    meter: Meter<'a>,
    pushed: Mutex<Pushed>,
}

impl Sender<'_> {
    /// Blobs go up before their record, so whatever a broken push leaves can be used.
    fn send_task(&self, task: &str, record: &Record) -> Result<()> {
        let record = &SharedSources::default().record_to_share(self.store, record.clone())?;
        let extras = self.store.extras_at_hand(record);
        let files = Vec::from_iter(record.outputs.iter().chain(extras));
        match files
            .into_par_iter()
            .try_for_each(|file| self.send_blob(file))
        {
            Err(error) if error.is::<Damaged>() => self.pushed().lacking += 1,
            Err(error) => return Err(error),
            Ok(()) => match self
                .store
                .push_record(self.remote, record, self.options.replace)?
            {
                Offer::Taken => self.pushed().records += 1,
                Offer::Known => {}
                Offer::Clashes(theirs) => {
                    let (host, time) = (theirs.host, utc(theirs.started));
                    let line = format!("{task}, made on {host} at {time}");
                    self.pushed().clashes.push(line);
                }
            },
        }
        Ok(())
    }

    fn send_blob(&self, file: &Output) -> Result<()> {
        self.store.monitor.proceed()?;
        if self
            .store
            .push_blob(self.remote, file, self.options.force)?
        {
            self.pushed().blobs.insert(file.blob());
        }
        Ok(())
    }

    fn pushed(&self) -> MutexGuard<'_, Pushed> {
        self.pushed.lock().expect("counting cannot panic")
    }
}
