//! Runs a command under a watch, and makes of what was seen the part of its record.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use respline_stage::Stream;

use super::Action;
use super::machine::Trial;
use super::watch::{Watch, Watchers};
use crate::load::kinds::Failure;
use crate::results::Observer;
use crate::store::{Reads, State, Store, Traces, Unseen, Watched};

/// A signal seldom falls just into a call that is held up, so one such try does not end the watching.
const MOST_WATCHED_TRIES: usize = 3;

pub struct Watching {
    store: Arc<Store>,
    observer: Observer,
    watchers: Arc<Watchers>,
}

impl Watching {
    pub fn new(store: &Arc<Store>, scratch: &Path) -> Self {
        let real = |path: &Path| path.canonicalize().unwrap_or(path.to_owned());
        let cache = real(&store.root);
        let in_cache = store
            .folders_for_commands()
            .map(|name| real(&cache.join(name)));
        Self {
            store: store.clone(),
            observer: Observer::new(store.clone()),
            watchers: Watchers::new([real(scratch)].into_iter().chain(in_cache).collect()),
        }
    }

    /// Calls `compute`, and again if watching has got in the command's way.
    pub fn over<T>(
        &self,
        action: &Action,
        traces: &Traces,
        compute: impl Fn(Option<Watch>) -> Result<Trial<T>>,
    ) -> Result<(Trial<T>, Option<Watched>)> {
        let mut reads = traces.take_earlier_reads().unwrap_or_default();
        let Some(root) = &action.watch_in else {
            return Ok((compute(None)?, None));
        };
        let mut tries_left = MOST_WATCHED_TRIES;
        let mut trial = loop {
            let mut trial = compute((tries_left > 0).then(|| self.watchers.watch(root)))?;
            let Some(sight) = trial.sight.take() else {
                break trial;
            };
            reads.add(sight.reads);
            if let Some(name) = sight.written.first()
                && let Err(error) = &mut trial.outcome
                && let Some(Failure { hints, .. }) = error.downcast_mut()
            {
                hints.push(format!(
                    "it wrote `{name}` in the project itself, and not in its working folder"
                ));
            }
            let Some(why) = sight
                .spoilt
                .filter(|_| self.store.monitor.proceed().is_ok())
            else {
                break trial;
            };
            tries_left = if why == Unseen::Signals {
                tries_left - 1
            } else {
                0
            };
            if tries_left == 0 {
                reads.unseen = Some(why);
            }
            let remark = format!("\n[respline: it starts again, as {why}]\n");
            traces.print(Stream::Stderr, remark.as_bytes())?;
        };
        if trial.outcome.is_ok()
            && let Err(error) = check_copies_were_read(action, &reads)
        {
            trial.outcome = Err(error);
        }
        if trial.outcome.is_err() {
            traces.keep_reads(&reads);
            return Ok((trial, None));
        }
        if action.sources.is_none() {
            reads.working.clear();
        }
        self.observer.hash(&mut reads, root)?;
        if let Some((path, _)) = reads.local.iter().find(|(_, it)| **it == State::Changing) {
            let name = Path::new(path).strip_prefix(root).unwrap_or(path.as_ref());
            self.store.monitor.note(&format!(
                "note: `{}` changed while {} read it, so the next run makes that result again",
                name.display(),
                action.provenance.describe()
            ));
        }
        Ok((trial, Some(self.store.put_reads(&reads)?)))
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        if self.observer.index.is_worth_saving() {
            self.observer.index.save();
        }
    }
}

/// A package that is installed from the project may find the project's own configuration file. Every
/// task of a sweep would then have the same settings.
fn check_copies_were_read(action: &Action, reads: &Reads) -> Result<()> {
    for original in &action.overridden_files {
        if reads.local.contains_key(&*original.to_string_lossy()) {
            bail!(
                "it read `{}` by its real path, and not the copy that has the values of `set`; have \
                 it take the file from its working folder, or put the package in `files` and \
                 `PYTHONPATH`",
                original.display()
            );
        }
    }
    Ok(())
}
