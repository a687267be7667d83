//! What the checks in a script have written down. `checks.bash` writes it, one line for each fact.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use rustix::process::{Pid, test_kill_process};

/// A place in the script at which a command failed.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub status: i32,
    pub line: usize,
    pub place: Place,
}

#[derive(Clone, Copy, Debug)]
pub enum Place {
    Statement,
    Pipe,
    Substitution,
    Job,
}

#[derive(Default)]
pub struct Ledger {
    /// The first failure that bash itself would have overlooked. It fails the task.
    pub overlooked: Option<Fault>,
    /// Why the shell ended, if it failed.
    pub ending: Option<Fault>,
    /// The jobs that nothing has waited for, by process id.
    jobs: BTreeMap<i32, Job>,
    /// The statuses that the signals of `pkill` and its like give.
    sent: Vec<i32>,
    /// The processes of `>(…)`.
    sinks: Vec<i32>,
}

struct Job {
    line: usize,
    is_killed: bool,
}

impl Ledger {
    /// Without a file, nothing has been written down. `orphans` gives the statuses of processes that
    /// have outlasted their shells.
    pub fn read(path: &Path, orphans: &HashMap<i32, i32>) -> Self {
        let text = std::fs::read_to_string(path).unwrap_or_default();
        let mut ledger = Self::default();
        for line in text.lines() {
            let words = Vec::from_iter(line.split(' '));
            let number = |index: usize| words.get(index).and_then(|it| it.parse().ok());
            let [first, second]: [i32; 2] = [1, 2].map(|index| number(index).unwrap_or(0));
            let fault = |place| Fault {
                status: first,
                line: second as usize,
                place,
            };
            match words[..] {
                ["failed", .., "pipe"] => ledger.overlook(fault(Place::Pipe)),
                ["failed", ..] => ledger.overlook(fault(Place::Substitution)),
                ["ended", ..] => ledger.ending = ledger.ending.or(Some(fault(Place::Statement))),
                ["job", ..] => ledger.ending = Some(fault(Place::Job)),
                ["started", ..] => {
                    let line = second as usize;
                    ledger.jobs.insert(
                        first,
                        Job {
                            line,
                            is_killed: false,
                        },
                    );
                }
                ["killed", ..] if let Some(job) = ledger.jobs.get_mut(&first) => {
                    job.is_killed = true
                }
                ["closed", ..] => drop(ledger.jobs.remove(&first)),
                ["sink", ..] => ledger.sinks.push(first),
                ["sent", ..] => ledger.sent.push(first),
                _ => {}
            }
        }
        for (id, &status) in orphans {
            if let Some(Job {
                line,
                is_killed: false,
            }) = ledger.jobs.remove(id)
                && status != 0
                && !ledger.sent.contains(&status)
            {
                let place = Place::Job;
                ledger.overlook(Fault {
                    status,
                    line,
                    place,
                });
            }
        }
        ledger
    }

    /// The jobs that nothing has waited for.
    pub fn jobs(&self) -> impl Iterator<Item = Pid> {
        self.jobs.keys().filter_map(|&id| Pid::from_raw(id))
    }

    pub fn has_running_sink(&self) -> bool {
        self.sinks.iter().any(|&id| is_running(id))
    }

    /// The line of a job that has ended, and whose status nobody has seen.
    pub fn unheeded_job(&self) -> Option<usize> {
        // Nothing says which jobs a `pkill` has ended.
        let is_unheeded =
            |id: i32, job: &Job| !job.is_killed && self.sent.is_empty() && !is_running(id);
        let unheeded = self.jobs.iter().filter(|(id, job)| is_unheeded(**id, job));
        unheeded.map(|(_, job)| job.line).min()
    }

    fn overlook(&mut self, fault: Fault) {
        self.overlooked.get_or_insert(fault);
    }
}

fn is_running(id: i32) -> bool {
    Pid::from_raw(id).is_some_and(|id| test_kill_process(id).is_ok())
}

impl Fault {
    pub fn hint(&self) -> String {
        let (what, remedy) = match self.place {
            Place::Statement => (
                "a command",
                "`command || true`, or `if command; then …; fi`",
            ),
            Place::Pipe => ("a command in a pipe", "`{ command || true; } | next`"),
            Place::Substitution => ("a command in a substitution", "`$(command || true)`"),
            Place::Job => ("a background job", "`command || true &`"),
        };
        let line = self.line;
        format!("{what} failed on line {line} of `cmd`; to allow that, write {remedy}")
    }
}
