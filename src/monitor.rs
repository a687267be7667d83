//! How the engine reports what it is doing, and learns that it should stop. It never prints.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use respline_stage::Stopped;

/// The time between two reports of one piece of work. Shorter work is never reported.
const REPORT_EVERY: Duration = Duration::from_millis(250);

pub enum Event<'a> {
    Note(&'a str),
    Warning(&'a str),
    /// A running task has printed a line.
    Printed {
        task: &'a str,
        line: &'a str,
    },
    TaskFailed {
        task: &'a str,
        message: &'a str,
    },
    /// The last task of a stage has ended, and `ran` of them took `seconds` together.
    StageEnded {
        ended: usize,
        total: usize,
        stage: &'a str,
        ran: usize,
        seconds: f64,
    },
    /// The state of a run's tasks, some ten times a second.
    Tasks {
        ended: usize,
        total: usize,
        /// `None` while tasks wait in a cluster's queue.
        seconds_left: Option<f64>,
        /// The task that has run for longest.
        oldest: Option<&'a str>,
    },
    /// Before a round of tasks starts.
    Expected {
        tasks: usize,
        seconds: f64,
        /// Whether most of that is for work that has never been timed.
        is_guess: bool,
    },
    /// No task is running any more.
    TasksEnded,
    /// A long hash, copy or transfer has got this far.
    Measured {
        work: &'a str,
        unit: Unit,
        done: u64,
        total: u64,
    },
    /// The work that was last measured under this name is over.
    MeasureEnded {
        work: &'a str,
    },
}

#[derive(Clone, Copy)]
pub enum Unit {
    Bytes,
    Files,
}

type Listener = dyn Fn(Event) + Send + Sync;

/// The default one tells nobody, and is never interrupted.
#[derive(Clone, Default)]
pub struct Monitor {
    listener: Option<Arc<Listener>>,
    pub interrupt: Arc<AtomicBool>,
}

impl Monitor {
    pub fn new(listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self {
            listener: Some(Arc::new(listener)),
            interrupt: Arc::default(),
        }
    }

    pub fn report(&self, event: Event) {
        if let Some(listener) = &self.listener {
            listener(event);
        }
    }

    pub fn note(&self, message: &str) {
        self.report(Event::Note(message));
    }

    pub fn warn(&self, message: &str) {
        self.report(Event::Warning(message));
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupt.load(Relaxed)
    }

    /// Fails once the user has asked to stop.
    pub fn proceed(&self) -> Result<(), Stopped> {
        if self.is_interrupted() {
            return Err(Stopped::Interrupted);
        }
        Ok(())
    }

    /// A meter for work on many files.
    pub fn count(&self, work: &str, files: usize) -> Meter<'_> {
        self.meter(work.to_owned(), Unit::Files, files as u64)
    }

    /// `work` reads like "hashing `data.bin`".
    pub fn meter(&self, work: String, unit: Unit, total: u64) -> Meter<'_> {
        Meter {
            monitor: self,
            work,
            unit,
            total,
            done: AtomicU64::new(0),
            start: Instant::now(),
            reports: AtomicU64::new(0),
        }
    }
}

/// Counts one piece of work, which several threads may share.
pub struct Meter<'a> {
    monitor: &'a Monitor,
    work: String,
    unit: Unit,
    total: u64,
    done: AtomicU64,
    start: Instant,
    /// How many periods of [`REPORT_EVERY`] had passed at the last report.
    reports: AtomicU64,
}

impl Meter<'_> {
    /// Fails once the user has asked to stop.
    pub fn advance(&self, amount: u64) -> io::Result<()> {
        let done = self.done.fetch_add(amount, Relaxed) + amount;
        let periods = self.start.elapsed().div_duration_f64(REPORT_EVERY) as u64;
        if self.reports.fetch_max(periods, Relaxed) < periods {
            self.monitor.report(Event::Measured {
                work: &self.work,
                unit: self.unit,
                done,
                total: self.total,
            });
        }
        self.monitor.proceed().map_err(io::Error::other)
    }

    /// A reader or a writer whose bytes are counted.
    pub fn wrap<T>(&self, stream: T) -> Metered<'_, T> {
        Metered {
            meter: self,
            stream,
        }
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        if *self.reports.get_mut() > 0 {
            self.monitor
                .report(Event::MeasureEnded { work: &self.work });
        }
    }
}

pub struct Metered<'a, T> {
    meter: &'a Meter<'a>,
    stream: T,
}

impl<T: Read> Read for Metered<'_, T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        self.meter.advance(count as u64)?;
        Ok(count)
    }
}

impl<T: Write> Write for Metered<'_, T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.stream.write(bytes)?;
        self.meter.advance(count as u64)?;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
