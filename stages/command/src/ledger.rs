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
    /// The lines of the jobs that were neither waited for nor killed, by process id.
    open_jobs: BTreeMap<i32, usize>,
    /// The processes of `>(…)`.
    sinks: Vec<i32>,
}

impl Ledger {
    /// Without a file, nothing has been written down. `orphans` gives the statuses of processes that
    /// have outlasted their shells.
    pub fn read(path: &Path, orphans: &HashMap<i32, i32>) -> Self {
        let text = std::fs::read_to_string(path).unwrap_or_default();
        let mut ledger = Self::default();
        let mut has_killed_by_name = false;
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
                // SIGINT, SIGKILL or SIGTERM, which the script has sent itself.
                ["failed", "130" | "137" | "143", ..] if has_killed_by_name => {}
                ["failed", .., "pipe"] => ledger.overlook(fault(Place::Pipe)),
                ["failed", ..] => ledger.overlook(fault(Place::Substitution)),
                ["ended", ..] => ledger.ending = ledger.ending.or(Some(fault(Place::Statement))),
                ["job", ..] => ledger.ending = Some(fault(Place::Job)),
                ["started", ..] => drop(ledger.open_jobs.insert(first, second as usize)),
                ["closed", ..] => drop(ledger.open_jobs.remove(&first)),
                ["sink", ..] => ledger.sinks.push(first),
                ["killed-by-name"] => has_killed_by_name = true,
                _ => {}
            }
        }
        // Nothing says which jobs those were. One that still runs fails the task as a leftover.
        if has_killed_by_name {
            ledger.open_jobs.clear();
        }
        for (id, &status) in orphans {
            if let Some(line) = ledger.open_jobs.remove(id).filter(|_| status != 0) {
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

    pub fn has_running_sink(&self) -> bool {
        self.sinks.iter().any(|&id| is_running(id))
    }

    /// The line of a job that has ended, and whose status nobody has seen.
    pub fn unheeded_job(&self) -> Option<usize> {
        let ended = self.open_jobs.iter().filter(|(id, _)| !is_running(**id));
        ended.map(|(_, line)| *line).min()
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
            Place::Statement => ("a command", "`command || true`, or use `if`"),
            Place::Pipe => ("a command in a pipe", "`{ command || true; } | next`"),
            Place::Substitution => ("a command in a substitution", "`$(command || true)`"),
            Place::Job => ("a background job", "`command || true &`"),
        };
        let line = self.line;
        format!("{what} failed on line {line} of `cmd`; to allow that, write {remedy}")
    }
}
