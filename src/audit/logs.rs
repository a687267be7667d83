//! What a task has printed, whether it is done, has failed or still runs.

use std::collections::HashMap;
use std::io;
use std::time::{Duration, Instant};

use anyhow::Result;
use indexmap::IndexMap;
use respline_stage::Stream;

use crate::store::{Follower, Log, Node, Shelf, Store};

const POLL_EVERY: Duration = Duration::from_millis(100);
/// Following goes on for this long after the last task has ended, in case another starts.
const LINGER: Duration = Duration::from_secs(1);

pub struct TaskLog<'a> {
    store: &'a Store,
    pub node: &'a Node,
    pub progress: Progress,
    /// From its record, if it has one.
    log: Option<Log>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    Done,
    Failed,
    Running,
    /// It has left a log, and no record.
    Killed,
    NotRun,
}

impl<'a> TaskLog<'a> {
    pub fn of(store: &'a Store, node: &'a Node) -> Result<Self> {
        let (progress, record) = if node.digest.is_none() && store.is_running(node.key) {
            (Progress::Running, None)
        } else if let Some(record) = store.past_record(node.id())? {
            (Progress::Done, Some(record))
        } else if let Some(record) = store.record(Shelf::Failures, node.key)? {
            (Progress::Failed, Some(record))
        } else if store.runner(node.key).is_some() {
            (Progress::Killed, None)
        } else {
            (Progress::NotRun, None)
        };
        Ok(Self {
            store,
            node,
            progress,
            log: record.map(|record| record.log),
        })
    }

    /// Gives each line of a stream that `follower` has not seen, and after stderr's those of respline.
    pub fn read(
        &self,
        follower: &mut Follower,
        stream: Stream,
        mut on_line: impl FnMut(&str) -> io::Result<()>,
    ) -> Result<()> {
        follower.finish(self.store, stream, self.log.as_ref(), &mut |_, line| {
            on_line(line)
        })?;
        Ok(self.remarks(stream).lines().try_for_each(on_line)?)
    }

    /// All of a stream, as it was printed.
    pub fn text(&self, stream: Stream) -> Result<String> {
        let mut bytes = Vec::new();
        match (self.store.open_live_log(self.node.key, stream)?, &self.log) {
            (Some(mut file), _) => drop(io::copy(&mut file, &mut bytes)?),
            (None, Some(log)) => self.store.copy_log(log, stream, 0, &mut bytes)?,
            (None, None) => {}
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned() + self.remarks(stream))
    }

    fn remarks(&self, stream: Stream) -> &str {
        let log = self.log.as_ref().filter(|_| stream == Stream::Stderr);
        log.map_or("", |log| &log.remarks)
    }

    /// Gives each line that one of `nodes` prints, until none of them is running.
    pub fn follow(
        store: &Store,
        nodes: &[&Node],
        on_line: impl Fn(&Node, &str) -> io::Result<()>,
    ) -> Result<()> {
        let by_key: HashMap<_, _> = nodes.iter().map(|&node| (node.key, node)).collect();
        let mut followers = IndexMap::new();
        let mut last_seen = Instant::now();
        while last_seen.elapsed() < LINGER {
            for (key, _) in store.unfinished() {
                if by_key.contains_key(&key) && store.is_running(key) {
                    followers
                        .entry(key)
                        .or_insert_with(|| Follower::from_start(key));
                }
            }
            for (key, mut follower) in std::mem::take(&mut followers) {
                let node = by_key[&key];
                let log = TaskLog::of(store, node)?;
                if log.progress == Progress::Running {
                    follower.catch_up(store, &mut |_, line| on_line(node, line))?;
                    followers.insert(key, follower);
                } else {
                    for stream in Stream::BOTH {
                        log.read(&mut follower, stream, |line| on_line(node, line))?;
                    }
                }
                last_seen = Instant::now();
            }
            std::thread::sleep(POLL_EVERY);
        }
        Ok(())
    }
}
