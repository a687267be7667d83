//! Runs tasks as Slurm job arrays. Results come back through the cache, which the nodes must share.

mod array;
mod batch;
mod client;
mod parcel;
mod site;
mod worker;

use std::collections::HashMap;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use respline_stage::Stopped;

use self::array::{Array, Event, Manifest};
pub use self::batch::{Needs, shipped};
use self::client::Listed;
pub use self::parcel::{Delivery, Parcel};
pub use self::site::{Site, SiteOptions};
pub use self::worker::work;
use super::Options;
use crate::store::{Damaged, Hash, Log, Record, Shelf, Store, read_if_present};

/// Tasks are collected until none has come for this long, or the first has waited for the second time.
const QUIET: Duration = Duration::from_millis(100);
const COLLECTING: Duration = Duration::from_secs(5);
/// `squeue` is asked less often as the wait grows, up to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// How long a finished job's files may take to show on a network file system, and `squeue` may stay silent.
const LATENCY: Duration = Duration::from_secs(60);
const OUTAGE: Duration = Duration::from_secs(600);
/// Of a lost job's log, in its task's error.
const LAST_LINES: usize = 15;

/// A task on its way through the cluster.
pub struct Shipment {
    pub task: usize,
    pub key: Hash,
    pub parcel: Parcel,
    pub needs: Needs,
    /// The estimate, if there is one.
    pub seconds: Option<f64>,
    /// How many of its jobs have ended without its result.
    pub losses: u64,
}

/// Whoever sends the shipments.
pub trait Sender {
    /// With its record, whether it ran, and its warnings.
    fn settle(&self, shipment: &Shipment, result: Result<(Record, bool, Vec<String>)>);
    /// Whether a failure has ended the run, so that nothing more should start.
    fn halted(&self) -> bool;
    fn say(&self, line: &str);
}

struct Driver<'a> {
    site: &'a Site,
    store: &'a Store,
    options: &'a Options,
    sender: &'a dyn Sender,
    waiting: Vec<Shipment>,
    flights: Vec<Flight>,
    /// For each task in a job that a dead driver left: the array's name and the job's index.
    orphans: HashMap<Hash, (String, usize)>,
}

/// An array that has not ended.
struct Flight {
    array: Array,
    adopted: bool,
    /// By index, the jobs that have not ended.
    jobs: HashMap<usize, Job>,
}

#[derive(Default)]
struct Job {
    shipments: Vec<Shipment>,
    /// When it was first seen to have ended.
    ended: Option<Instant>,
}

/// Returns when `arrivals` has closed and every shipment is settled. On Ctrl-C or an error, it cancels its jobs.
pub fn drive(
    site: &Site,
    store: &Store,
    options: &Options,
    arrivals: Receiver<Shipment>,
    sender: &dyn Sender,
) -> Result<()> {
    let mut driver = Driver {
        site,
        store,
        options,
        sender,
        waiting: Vec::new(),
        flights: Vec::new(),
        orphans: HashMap::new(),
    };
    let result = driver.run(&arrivals);
    for flight in driver.flights.into_iter().filter(Flight::is_wanted) {
        match client::cancel(&flight.array.name, false) {
            Ok(()) => flight.array.remove(),
            Err(error) => sender.say(&format!(
                "warning: the jobs named {} may still run: {error:#}",
                flight.array.name
            )),
        }
    }
    result
}

impl Flight {
    fn is_wanted(&self) -> bool {
        self.jobs.values().any(|job| !job.shipments.is_empty())
    }
}

impl Driver<'_> {
    fn run(&mut self, arrivals: &Receiver<Shipment>) -> Result<()> {
        let limit = client::array_limit()?;
        for (array, manifest) in Array::orphans(self.store)? {
            for (index, keys) in manifest.keys.iter().enumerate() {
                self.orphans
                    .extend(keys.iter().map(|&key| (key, (array.name.clone(), index))));
            }
            let jobs = (0..manifest.keys.len())
                .map(|index| (index, Job::default()))
                .collect();
            self.flights.push(Flight {
                array,
                adopted: true,
                jobs,
            });
        }
        let (mut submitted, mut asked, mut answered, mut halted) =
            (Instant::now(), Instant::now(), Instant::now(), false);
        while !self.options.interrupted() {
            let open = self.collect(arrivals);
            if self.sender.halted() {
                if !std::mem::replace(&mut halted, true) {
                    self.flights
                        .iter()
                        .filter(|flight| !flight.adopted)
                        .try_for_each(|flight| client::cancel(&flight.array.name, true))?;
                }
                self.waiting.drain(..).for_each(|shipment| {
                    self.sender
                        .settle(&shipment, Err(Stopped::Interrupted.into()))
                });
            } else if self.submit(limit)? {
                submitted = Instant::now();
            }
            let finished =
                !open && self.waiting.is_empty() && !self.flights.iter().any(Flight::is_wanted);
            if self.flights.is_empty() {
                answered = Instant::now();
            } else if finished
                || asked.elapsed() > (submitted.elapsed() / 20).clamp(2 * QUIET, LONGEST_PAUSE)
            {
                asked = Instant::now();
                match client::list(
                    &self
                        .flights
                        .iter()
                        .map(|flight| flight.array.name.as_str())
                        .collect::<Vec<_>>(),
                ) {
                    Ok(listed) => {
                        answered = Instant::now();
                        self.land(&listed)?;
                    }
                    Err(error) if answered.elapsed() > OUTAGE => return Err(error),
                    Err(error) => self.sender.say(&format!("warning: {error:#}")),
                }
            }
            if finished {
                break;
            }
        }
        Ok(())
    }

    /// Takes in new shipments. Returns whether more may come.
    fn collect(&mut self, arrivals: &Receiver<Shipment>) -> bool {
        let start = Instant::now();
        while start.elapsed() < COLLECTING {
            let shipment = match arrivals.recv_timeout(QUIET) {
                Ok(shipment) => shipment,
                Err(RecvTimeoutError::Timeout) => break,
                Err(RecvTimeoutError::Disconnected) => {
                    std::thread::sleep(if self.flights.iter().any(Flight::is_wanted) {
                        QUIET
                    } else {
                        Duration::ZERO
                    });
                    return false;
                }
            };
            let place = self
                .orphans
                .remove(&shipment.key)
                .filter(|_| !shipment.parcel.forced);
            let flight = place.and_then(|(name, index)| {
                Some((
                    self.flights
                        .iter_mut()
                        .find(|flight| flight.array.name == name)?,
                    index,
                ))
            });
            match flight.filter(|(flight, index)| flight.jobs.contains_key(index)) {
                Some((flight, index)) => {
                    if !flight.is_wanted() {
                        self.sender.say(&format!(
                            "waiting for the Slurm jobs named {}, from an earlier run",
                            flight.array.name
                        ));
                    }
                    flight
                        .jobs
                        .entry(index)
                        .or_default()
                        .shipments
                        .push(shipment);
                }
                None => self.waiting.push(shipment),
            }
        }
        true
    }

    /// Submits what there is room for. Returns whether it did.
    fn submit(&mut self, limit: usize) -> Result<bool> {
        let queued: usize = self
            .flights
            .iter()
            .filter(|flight| flight.is_wanted())
            .map(|flight| flight.jobs.len())
            .sum();
        let room = self.site.max_jobs.saturating_sub(queued);
        let mut batches = batch::batches(
            self.waiting
                .iter()
                .map(|shipment| (shipment.needs, shipment.seconds)),
            room.max(1),
        );
        // Waiting for more room keeps the calls few and the tasks spread.
        if self.waiting.is_empty()
            || (batches.len() >= room
                && room < self.waiting.len().min(self.site.max_jobs.div_ceil(2)))
        {
            return Ok(false);
        }
        batches.truncate(room);
        let mut waiting: Vec<_> = self.waiting.drain(..).map(Some).collect();
        for batches in batches
            .chunk_by(|a, b| a.0 == b.0)
            .flat_map(|alike| alike.chunks(limit))
        {
            let jobs: Vec<Vec<Shipment>> = batches
                .iter()
                .map(|(_, batch)| {
                    batch
                        .iter()
                        .filter_map(|&index| waiting[index].take())
                        .collect()
                })
                .collect();
            let keys = jobs
                .iter()
                .map(|job| job.iter().map(|shipment| shipment.key).collect())
                .collect();
            let parcels: Vec<Vec<_>> = jobs
                .iter()
                .map(|job| job.iter().map(|shipment| &shipment.parcel).collect())
                .collect();
            let array = Array::create(
                self.store,
                &Manifest::new(self.options.keep_going, keys),
                &parcels,
            )?;
            let (count, tasks) = (jobs.len(), jobs.iter().map(Vec::len).sum::<usize>());
            let needs = batches[0]
                .0
                .flags(jobs.iter().map(Vec::len).max().unwrap_or(1));
            let id = array.submit(count, self.site.flags.iter().cloned().chain(needs));
            // Even after an error the job may exist, and is then cancelled with the others.
            let jobs = jobs
                .into_iter()
                .map(|shipments| Job {
                    shipments,
                    ended: None,
                })
                .enumerate()
                .collect();
            self.flights.push(Flight {
                array,
                adopted: false,
                jobs,
            });
            self.sender.say(&format!(
                "submitted {tasks} tasks as Slurm job {}, an array of {count}",
                id?
            ));
        }
        self.waiting.extend(waiting.into_iter().flatten());
        Ok(true)
    }

    /// Deals with the jobs that have ended.
    fn land(&mut self, listed: &HashMap<(String, usize), Listed>) -> Result<()> {
        for flight in 0..self.flights.len() {
            for index in Vec::from_iter(self.flights[flight].jobs.keys().copied()) {
                let Flight {
                    array,
                    adopted,
                    jobs,
                } = &mut self.flights[flight];
                let status = listed.get(&(array.name.clone(), index));
                if status.is_some_and(|status| !status.has_ended()) {
                    continue;
                }
                let events: HashMap<Hash, Event> =
                    array.folder.events(index)?.into_iter().collect();
                let job = jobs.entry(index).or_default();
                let shown = |shipment: &Shipment| match events.get(&shipment.key) {
                    Some(Event::Done { .. }) => self
                        .store
                        .lookup_whole(shipment.key)
                        .is_ok_and(|record| record.is_some()),
                    event => event.is_some_and(|event| !matches!(event, Event::Started)),
                };
                let gave_up = events
                    .values()
                    .any(|event| matches!(event, Event::Failed(_)));
                let late = status.is_some_and(|status| status.state == "COMPLETED")
                    && !gave_up
                    && !job.shipments.iter().all(shown);
                if late && job.ended.get_or_insert_with(Instant::now).elapsed() < LATENCY {
                    continue;
                }
                let log = read_if_present(&array.folder.file(index, "log"))?.unwrap_or_default();
                let ending = Ending {
                    status,
                    events,
                    log: String::from_utf8_lossy(&log).into_owned(),
                    adopted: *adopted,
                };
                let shipments = jobs.remove(&index).unwrap_or_default().shipments;
                self.unload(shipments, ending)?;
            }
        }
        self.flights
            .extract_if(.., |flight| flight.jobs.is_empty())
            .for_each(|flight| flight.array.remove());
        Ok(())
    }

    /// Settles an ended job's tasks, or puts them back to wait.
    fn unload(&mut self, shipments: Vec<Shipment>, mut ending: Ending) -> Result<()> {
        let (never_started, mut warned) = (ending.events.is_empty(), false);
        for mut shipment in shipments {
            let (event, record) = (
                ending.events.remove(&shipment.key),
                self.store.lookup_whole(shipment.key)?,
            );
            let result = match (event, record) {
                (Some(Event::Done { ran, warnings }), Some(record)) => Ok((record, ran, warnings)),
                (Some(Event::Started), Some(record)) if !shipment.parcel.forced => {
                    Ok((record, true, Vec::new()))
                }
                (Some(Event::Failed(message)), _) if !ending.adopted => Err(anyhow!(message)),
                (Some(Event::Damaged(hash)), _) => Err(self
                    .store
                    .read_blob(hash)
                    .err()
                    .unwrap_or_else(|| Damaged(hash).into())),
                (event, _) => {
                    // A task that its job never reached is not to blame, unless the job reached none.
                    let blamed = (event.is_some() || never_started)
                        && !ending.adopted
                        && !self.sender.halted();
                    shipment.losses += u64::from(blamed);
                    if shipment.losses <= self.site.retries {
                        if blamed && !std::mem::replace(&mut warned, true) {
                            self.sender.say(&format!(
                                "warning: {}; its tasks are submitted again",
                                ending.describe()
                            ));
                        }
                        self.waiting.push(shipment);
                        continue;
                    }
                    Err(self.give_up(&shipment, &ending))
                }
            };
            self.sender.settle(&shipment, result);
        }
        Ok(())
    }

    /// Keeps the job's log for `respline log`.
    fn give_up(&self, shipment: &Shipment, ending: &Ending) -> anyhow::Error {
        let record = Record {
            key: shipment.key,
            ingredients: shipment.parcel.ingredients.clone(),
            outputs: Vec::new(),
            log: Log {
                stdout: String::new(),
                stderr: format!("{}error: {}\n", ending.log, ending.describe()),
            },
            provenance: shipment.parcel.provenance.clone(),
        };
        self.store.put_record(Shelf::Failures, &record).ok();
        let lines: Vec<_> = ending.log.lines().collect();
        let log = match lines.len() {
            0 => "it left no log; can the nodes reach the cache?".to_owned(),
            count => format!(
                "its log ends:\n{}",
                lines[count.saturating_sub(LAST_LINES)..].join("\n")
            ),
        };
        anyhow!("{}, on try {}; {log}", ending.describe(), shipment.losses)
    }
}

/// What is known of a job that has ended.
struct Ending<'a> {
    status: Option<&'a Listed>,
    /// The last of each task.
    events: HashMap<Hash, Event>,
    log: String,
    adopted: bool,
}

impl Ending<'_> {
    fn describe(&self) -> String {
        self.status.map_or(
            "a Slurm job left the queue unfinished".to_owned(),
            |Listed { id, state }| format!("Slurm job {id} ended as {state}"),
        )
    }
}
