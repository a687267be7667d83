//! `respline log`.

use std::collections::HashMap;
use std::io::{self, BufWriter, Write, stdout};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clap::Args;
use indexmap::IndexMap;
use respline_stage::Stream;
use serde_json::{Value, json};

use super::terminal::as_shown;
use super::{Global, Subject, print, say};
use crate::audit::Need;
use crate::store::{self, Follower, Node, ResultId, Shelf, Store};

const POLL_EVERY: Duration = Duration::from_millis(100);
/// Following goes on for this long after the last task has ended, in case another starts.
const LINGER: Duration = Duration::from_secs(1);

#[derive(Args)]
pub struct Log {
    #[command(flatten)]
    subject: Subject,
    /// Print what the running tasks print, until none of the target's is running
    #[arg(long, conflicts_with_all = ["at", "json"])]
    follow: bool,
}

#[derive(Clone, Copy)]
struct Task<'a>(&'a Node);

#[derive(Clone, Copy, PartialEq)]
enum State {
    Done,
    Failed,
    Running,
    /// It has left a log, and no record.
    Killed,
}

impl Log {
    pub fn run(self, global: &Global) -> Result<u8> {
        let selection = global
            .project_to_read()?
            .select_stage(&self.subject.query(), Need::Key)?;
        let tasks = Vec::from_iter(selection.nodes().into_iter().map(Task));
        let store = global.store()?;
        if self.follow && tasks.iter().any(|task| store.is_running(task.0.key)) {
            return follow(&store, &tasks).map(|()| 0);
        }
        let mut items = Vec::new();
        let mut has_run = false;
        let mut has_printed = false;
        for task in &tasks {
            let Some((state, log)) = task.look_up(&store)? else {
                continue;
            };
            has_run = true;
            if global.json {
                items.push(task.as_json(&store, state, log.as_ref())?);
            } else {
                has_printed |= task.print(&store, state, log.as_ref())?;
            }
        }
        if !has_run {
            let name = &self.subject.target;
            bail!(
                "`{name}` has not run as it now stands, so it has no log; `--at @0` gives the latest run's"
            );
        }
        if global.json {
            print::json(&items)?;
        } else if !has_printed {
            say("nothing was printed");
        }
        Ok(0)
    }
}

impl Task<'_> {
    /// `None` if it has not run.
    fn look_up(&self, store: &Store) -> Result<Option<(State, Option<store::Log>)>> {
        let Node { key, digest, .. } = *self.0;
        if digest.is_none() && store.is_running(key) {
            return Ok(Some((State::Running, None)));
        }
        if let Some(record) = store.past_record(ResultId { key, digest })? {
            return Ok(Some((State::Done, Some(record.log))));
        }
        Ok(match store.record(Shelf::Failures, self.0.key)? {
            Some(record) => Some((State::Failed, Some(record.log))),
            None => store.runner(self.0.key).map(|_| (State::Killed, None)),
        })
    }

    /// Gives each line of a stream, and after stderr's those of respline.
    fn read(
        &self,
        store: &Store,
        stream: Stream,
        log: Option<&store::Log>,
        mut on_line: impl FnMut(&str) -> io::Result<()>,
    ) -> Result<()> {
        Follower::from_start(self.0.key)
            .finish(store, stream, log, &mut |_, line| on_line(line))?;
        let remarks = log
            .filter(|_| stream == Stream::Stderr)
            .map_or("", |log| &log.remarks);
        Ok(remarks.lines().try_for_each(on_line)?)
    }

    /// Returns whether there was anything to print.
    fn print(&self, store: &Store, state: State, log: Option<&store::Log>) -> Result<bool> {
        let remark = match state {
            State::Done => "",
            State::Failed => ", failed",
            State::Running => ", running",
            State::Killed => ", killed",
        };
        let mut out = BufWriter::new(stdout().lock());
        let mut has_printed = false;
        for stream in Stream::BOTH {
            let mut heading = Some(format!(
                "--- {}{remark}: {}",
                self.0.describe(),
                stream.name()
            ));
            self.read(store, stream, log, |line| {
                if let Some(heading) = heading.take() {
                    writeln!(out, "{heading}")?;
                }
                has_printed = true;
                line.split('\r')
                    .try_for_each(|part| writeln!(out, "{}", as_shown(part)))
            })?;
        }
        out.flush()?;
        Ok(has_printed)
    }

    fn as_json(&self, store: &Store, state: State, log: Option<&store::Log>) -> Result<Value> {
        let mut item = json!({
            "stage": self.0.stage,
            "axes": self.0.axes,
            "failed": matches!(state, State::Failed | State::Killed),
            "running": state == State::Running,
        });
        for stream in Stream::BOTH {
            let mut bytes = Vec::new();
            match (store.open_live_log(self.0.key, stream)?, log) {
                (Some(mut file), _) => drop(io::copy(&mut file, &mut bytes)?),
                (None, Some(log)) => store.copy_log(log, stream, 0, &mut bytes)?,
                (None, None) => {}
            }
            if let Some(log) = log.filter(|_| stream == Stream::Stderr) {
                bytes.extend(log.remarks.bytes());
            }
            item[stream.name()] = String::from_utf8_lossy(&bytes).into();
        }
        Ok(item)
    }
}

fn follow(store: &Store, tasks: &[Task]) -> Result<()> {
    let by_key: HashMap<_, _> = tasks.iter().map(|task| (task.0.key, task)).collect();
    let mut followers = IndexMap::new();
    let mut last_seen = Instant::now();
    while last_seen.elapsed() < LINGER {
        for (key, _) in store.unfinished() {
            if by_key.contains_key(&key) && !followers.contains_key(&key) && store.is_running(key) {
                followers.insert(key, Follower::from_start(key));
            }
        }
        for (key, mut follower) in std::mem::take(&mut followers) {
            let task = by_key[&key];
            let start = if tasks.len() > 1 {
                format!("[{}] ", task.0.describe())
            } else {
                String::new()
            };
            let on_line = &mut |_, line: &str| writeln!(stdout(), "{start}{}", as_shown(line));
            let (state, log) = task.look_up(store)?.unwrap_or((State::Killed, None));
            if state == State::Running {
                follower.catch_up(store, on_line)?;
                followers.insert(key, follower);
            } else {
                for stream in Stream::BOTH {
                    follower.finish(store, stream, log.as_ref(), on_line)?;
                }
                log.iter()
                    .flat_map(|log| log.remarks.lines())
                    .try_for_each(|line| on_line(Stream::Stderr, line))?;
            }
            last_seen = Instant::now();
        }
        std::thread::sleep(POLL_EVERY);
    }
    Ok(())
}
