//! Reports what the running tasks print, here or on a cluster, by following their logs.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use respline_stage::Stream;

use crate::hash::Hash;
use crate::monitor::Event;
use crate::plan::TaskId;
use crate::results::Results;
use crate::store::{Follower, Shelf};

/// The least time between two looks at the logs, and what each task adds to it.
const PAUSE: Duration = Duration::from_millis(50);
const PAUSE_FOR_EACH: Duration = Duration::from_millis(2);

pub struct Streaming<'a> {
    results: &'a Results<'a>,
    followers: BTreeMap<TaskId, (Hash, Follower)>,
    last_look: Instant,
}

impl<'a> Streaming<'a> {
    pub fn new(results: &'a Results) -> Self {
        Self {
            results,
            followers: BTreeMap::new(),
            last_look: Instant::now(),
        }
    }

    /// Call it before the task can start.
    pub fn start(&mut self, task: TaskId, key: Hash) {
        let follower = Follower::from_now(self.results.store, key);
        self.followers.insert(task, (key, follower));
    }

    /// A log that cannot be read is no reason to stop a run.
    pub fn tick(&mut self) {
        if self.last_look.elapsed() < PAUSE + PAUSE_FOR_EACH * self.followers.len() as u32 {
            return;
        }
        for (&task, (_, follower)) in &mut self.followers {
            follower
                .catch_up(self.results.store, &mut reporter(self.results, task))
                .ok();
        }
        self.last_look = Instant::now();
    }

    /// `shelf` is where the task's record has gone.
    pub fn end(&mut self, task: TaskId, shelf: Shelf) -> Result<()> {
        let Some((key, mut follower)) = self.followers.remove(&task) else {
            return Ok(());
        };
        let store = self.results.store;
        let log = store.record(shelf, key)?.map(|record| record.log);
        for stream in Stream::BOTH {
            follower.finish(
                store,
                stream,
                log.as_ref(),
                &mut reporter(self.results, task),
            )?;
        }
        Ok(())
    }
}

fn reporter(results: &Results, task: TaskId) -> impl FnMut(Stream, &str) -> std::io::Result<()> {
    move |_, line| {
        let task = &results.plan.describe(task);
        results.store.monitor.report(Event::Printed { task, line });
        Ok(())
    }
}
