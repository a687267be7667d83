//! What becomes of a job's tasks, given its worker's events and its state in the queue.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use respline_stage::Stopped;

use super::array::{Event, confirm_damage};
use super::client::{self, Listed, Obstacle, Queue};
use super::driver::{Driver, Job, Standing, Task, Watched};
use crate::execute::Finished;
use crate::hash::Hash;
use crate::problem::{Broken, Problem};
use crate::store::{Log, Shelf};

/// How long a finished job's files may take to show on a network file system.
const LATENCY: Duration = Duration::from_secs(60);
/// Of a lost job's log, in its task's error.
const LAST_LINES: usize = 15;
/// A task that saves checkpoints and never ends must not take jobs for ever.
const MAX_CONTINUATIONS: u64 = 100;

type Events = HashMap<Hash, Event>;

/// A job that has ended with tasks left.
struct Loss<'a> {
    listed: Option<&'a Listed>,
    events: Events,
    log: String,
    /// False if the job was not ours, may never have existed, or was cancelled by us.
    counts: bool,
    is_adopted: bool,
}

impl Driver<'_> {
    /// Ends the tasks that their workers have reported on.
    pub fn read_events(&mut self) -> Result<()> {
        let mut all = std::mem::take(&mut self.watched);
        let read = all
            .iter_mut()
            .try_for_each(|watched| self.read_array(watched));
        self.watched = all;
        read
    }

    fn read_array(&mut self, watched: &mut Watched) -> Result<()> {
        let is_adopted = watched.standing == Standing::Adopted;
        for (&index, job) in &mut watched.jobs {
            if !job.tasks.is_empty() {
                let events = watched.array.folder.read_events(index)?;
                self.end_reported(job, &events, is_adopted)?;
            }
        }
        // An adopted job may be running tasks that this run has not asked for.
        watched
            .jobs
            .retain(|_, job| is_adopted || !job.tasks.is_empty());
        Ok(())
    }

    fn end_reported(&mut self, job: &mut Job, events: &Events, is_adopted: bool) -> Result<()> {
        let store = &self.slurm.store;
        let mut has_stopped = false;
        for mut task in std::mem::take(&mut job.tasks) {
            let key = task.action.key;
            let result = match events.get(&key) {
                // Its record may show later than the event.
                Some(Event::Done { ran }) => store.lookup_whole(key)?.map(|done| {
                    Ok(Finished {
                        done: Arc::new(done),
                        ran: *ran,
                    })
                }),
                // The user may have mended the cause since an earlier run's failure.
                Some(Event::Failed(message)) if !is_adopted => {
                    has_stopped = !self.slurm.keep_going;
                    Some(Err(anyhow!(message.clone())))
                }
                Some(Event::Lacking { message, absent }) if !is_adopted => {
                    let problem = Problem::new(message).for_want_of(Some(absent.clone()));
                    Some(Err(Broken(problem).into()))
                }
                Some(Event::Paused) => {
                    if self.goes_on(&mut task, "it reached its time limit") || is_adopted {
                        self.waiting.push(task);
                        continue;
                    }
                    Some(Err(anyhow!(
                        "it {}, and either saved no newer checkpoint or has had {MAX_CONTINUATIONS} \
                         more jobs",
                        Stopped::OutOfTime
                    )))
                }
                Some(Event::Died(_)) if !job.is_ending => {
                    job.is_ending = true;
                    self.hasten_listing();
                    None
                }
                Some(Event::Damaged(hash)) => Some(Err(confirm_damage(store, *hash))),
                _ => None,
            };
            match result {
                Some(result) => self.end(&task, result),
                None => job.tasks.push(task),
            }
        }
        if has_stopped {
            self.supervisor.halt();
            let is_unreached = |task: &mut Task| !events.contains_key(&task.action.key);
            self.waiting.extend(job.tasks.extract_if(.., is_unreached));
        }
        Ok(())
    }

    /// Deals with the jobs that have ended or cannot start.
    pub fn read_queue(&mut self, queue: &Queue) -> Result<()> {
        let mut all = std::mem::take(&mut self.watched);
        let read = all
            .iter_mut()
            .try_for_each(|watched| self.check_array(watched, queue));
        self.watched = all;
        read
    }

    fn check_array(&mut self, watched: &mut Watched, queue: &Queue) -> Result<()> {
        let name = watched.array.name.clone();
        let listed = |index: usize| queue.get(&(name.clone(), index));
        if watched.standing == Standing::Unconfirmed
            && watched.jobs.keys().any(|&index| listed(index).is_some())
        {
            watched.standing = Standing::Submitted;
        }
        let mut must_cancel = false;
        for index in Vec::from_iter(watched.jobs.keys().copied()) {
            let is_over = match listed(index) {
                Some(listed) if !listed.has_ended() => {
                    let cannot_start = self.check_obstacle(watched, index, listed);
                    must_cancel |= cannot_start;
                    cannot_start
                }
                listed => self.close_job(watched, index, listed)?,
            };
            if is_over {
                watched.jobs.remove(&index);
            }
        }
        if must_cancel
            && let Err(error) = client::cancel_pending(watched.array.cluster.as_deref(), &name)
        {
            self.monitor.warn(&format!("{error:#}"));
        }
        Ok(())
    }

    /// Tells the user why a job waits. If it can never start, ends its tasks and returns true.
    fn check_obstacle(&mut self, watched: &mut Watched, index: usize, listed: &Listed) -> bool {
        let job = watched.jobs.entry(index).or_default();
        let Some(obstacle) = listed.obstacle().filter(|_| !job.tasks.is_empty()) else {
            return false;
        };
        let id = &listed.id;
        let obstacle = match obstacle {
            Obstacle::LimitOfOne(reason) => {
                let cluster = watched.array.cluster.as_deref();
                let limits = self.time_limits.entry(cluster.map(str::to_owned));
                // Without them, it waits.
                let ask = || client::time_limits(cluster).unwrap_or_default();
                match listed.is_too_long_for_all(limits.or_insert_with(ask)) {
                    true => Obstacle::Limit(reason),
                    false => obstacle,
                }
            }
            other => other,
        };
        match obstacle {
            Obstacle::LimitOfOne(reason) if self.told.insert(reason.to_owned()) => {
                self.monitor.note(&format!(
                    "Slurm job {id} cannot run in one of its partitions ({reason}), and waits for \
                     another"
                ));
            }
            Obstacle::Turn(reason) if self.told.insert(reason.to_owned()) => {
                self.monitor
                    .note(&format!("Slurm job {id} is waiting: {reason}"));
            }
            Obstacle::Hold(reason) if self.told.insert(format!("{} held", watched.array.name)) => {
                self.monitor.warn(&format!(
                    "Slurm job {id} is held ({reason}), and waits for `scontrol release`"
                ));
            }
            // This run may ask for less than the one that submitted it.
            Obstacle::Limit(_) if watched.standing == Standing::Adopted => {
                self.waiting.append(&mut job.tasks);
                return true;
            }
            Obstacle::Limit(reason) => {
                for task in &job.tasks {
                    let error = anyhow!(
                        "Slurm job {id} can never start ({reason}); change the stage's \
                         `resources`, or the partition"
                    );
                    self.end(task, Err(error));
                }
                return true;
            }
            Obstacle::Turn(_) | Obstacle::Hold(_) | Obstacle::LimitOfOne(_) => {}
        }
        false
    }

    /// Ends the tasks of a job that has ended, or has them wait for another. Returns false if
    /// its files may yet show.
    fn close_job(
        &mut self,
        watched: &mut Watched,
        index: usize,
        listed: Option<&Listed>,
    ) -> Result<bool> {
        let folder = &watched.array.folder;
        let job = watched.jobs.entry(index).or_default();
        let events = folder.read_events(index)?;
        self.end_reported(job, &events, watched.standing == Standing::Adopted)?;
        if job.tasks.is_empty() {
            return Ok(true);
        }
        let gave_up = |event: &Event| {
            matches!(
                event,
                Event::Failed(_) | Event::Died(_) | Event::Lacking { .. }
            )
        };
        if listed.is_some_and(Listed::is_complete)
            && !events.values().any(gave_up)
            && job.completed.get_or_insert_with(Instant::now).elapsed() < LATENCY
        {
            return Ok(false);
        }
        let loss = Loss {
            listed,
            events,
            log: folder.read_log(index)?,
            is_adopted: watched.standing == Standing::Adopted,
            counts: watched.standing == Standing::Submitted && !self.supervisor.is_halted(),
        };
        let mut is_retried = false;
        for mut task in std::mem::take(&mut job.tasks) {
            let losses = task.losses;
            match self.judge(&mut task, &loss)? {
                Some(result) => self.end(&task, result),
                None => {
                    is_retried |= task.losses > losses;
                    self.waiting.push(task);
                }
            }
        }
        if is_retried {
            let more = if loss.is_for_memory() {
                ", with twice the memory"
            } else {
                ""
            };
            let ending = loss.describe();
            self.monitor
                .warn(&format!("{ending}; its tasks are submitted again{more}"));
        }
        Ok(true)
    }

    /// How a lost job's task ends, or `None` if it is to be submitted again.
    fn judge(&self, task: &mut Task, loss: &Loss) -> Result<Option<Result<Finished>>> {
        let event = loss.events.get(&task.action.key);
        // The worker may have died between storing the result and reporting it.
        if event.is_some()
            && let Some(done) = task.action.cached(&self.slurm.store)?
        {
            let finished = Finished {
                ran: true,
                ..Finished::cached(done)
            };
            return Ok(Some(Ok(finished)));
        }
        if let Some(Event::Died(message)) = event
            && !loss.is_adopted
            && !loss.is_for_memory()
        {
            return Ok(Some(Err(anyhow!(message.clone()))));
        }
        // A task that its job never reached is not to blame, unless the job reached none.
        if !loss.counts || (event.is_none() && !loss.events.is_empty()) {
            return Ok(None);
        }
        if !loss.is_for_memory() && self.goes_on(task, &loss.describe()) {
            return Ok(None);
        }
        task.losses += 1;
        let could_help = !loss.is_for_memory() || task.needs.bytes.is_some();
        if task.losses > self.slurm.site.retries || !could_help {
            return Ok(Some(Err(self.give_up(task, loss))));
        }
        if loss.is_for_memory() {
            task.needs.bytes = task.needs.bytes.map(|bytes| 2 * bytes);
        }
        Ok(None)
    }

    /// Whether a task has got further in its last job, and so earns another.
    fn goes_on(&self, task: &mut Task, ending: &str) -> bool {
        let stamp = self.slurm.store.checkpoint_stamp(task.action.key);
        let has_moved = std::mem::replace(&mut task.checkpoint, stamp) != stamp;
        if !has_moved || task.continuations == MAX_CONTINUATIONS {
            return false;
        }
        task.continuations += 1;
        let name = task.action.provenance.describe();
        self.monitor.note(&format!(
            "{name}: {ending}; it goes on from its checkpoint in another job"
        ));
        true
    }

    /// Keeps the job's log for `respline log`.
    fn give_up(&self, task: &Task, loss: &Loss) -> anyhow::Error {
        let ending = loss.describe();
        let mut log = Log::default();
        log.remark(&format!("{}error: {ending}\n", loss.log));
        let record = task.action.record(log);
        self.slurm.store.put_record(Shelf::Failures, &record).ok();
        let lines = Vec::from_iter(loss.log.lines());
        let advice = if loss.is_for_memory() {
            let enough = task
                .needs
                .bytes
                .map_or(8 << 10, |bytes| (2 * bytes).div_ceil(1 << 20));
            format!("give the stage more memory, as in `resources: {{memory: {enough}M}}`")
        } else if lines.is_empty() {
            "it left no log; can the nodes reach the cache?".to_owned()
        } else {
            let last = &lines[lines.len().saturating_sub(LAST_LINES)..];
            format!("its log ends:\n{}", last.join("\n"))
        };
        anyhow!("{ending}, on try {}; {advice}", task.losses)
    }
}

impl Loss<'_> {
    fn is_for_memory(&self) -> bool {
        self.listed.is_some_and(Listed::ran_out_of_memory)
    }

    fn describe(&self) -> String {
        match self.listed {
            Some(Listed { id, state, .. }) => format!("Slurm job {id} ended as {state}"),
            None => "a Slurm job left the queue unfinished".to_owned(),
        }
    }
}
