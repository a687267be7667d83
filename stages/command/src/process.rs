//! Runs a shell in a process group of its own, until all of that group has ended.

use std::collections::HashMap;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Once;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use respline_stage::{Context, Workplace};
use rustix::process::{
    Pid, Signal, WaitOptions, kill_process_group, test_kill_process_group, waitpgid,
};

use crate::failure::{Cause, Failure};
use crate::ledger::Ledger;
use crate::leftovers::Leftovers;
use crate::secrets::Secrets;
use crate::streams::Streams;

/// The longest time between two looks at the command, its time limit and Ctrl-C.
const PATIENCE: Duration = Duration::from_millis(20);
/// What a script leaves running has this long to end, besides the stage's `grace`.
const LEFTOVERS_TIME: Duration = Duration::from_secs(5);
/// After a failure, a `tee` has this long to pass on the last words.
const DRAINING_TIME: Duration = Duration::from_millis(300);
/// A server counts as idle if it has done nothing for this long.
const IDLE_TIME: Duration = Duration::from_secs(1);

struct Group<'a> {
    shell: Child,
    streams: Streams<'a>,
    context: &'a Context,
    grace: Duration,
    /// The shell's process group, and those that its jobs have made, as `timeout` does.
    ids: Vec<Pid>,
    /// The statuses of the processes that have ended after their parents, as a shell gives them.
    orphans: HashMap<i32, i32>,
}

/// Fails with a [`Failure`], or with why it was stopped. The script's checks write to `ledger`.
pub fn run(
    mut command: Command,
    ledger: &Path,
    secrets: &Secrets,
    context: &Context,
    workplace: &dyn Workplace,
) -> Result<()> {
    adopt_orphans();
    let (stdout, to_stdout) = std::io::pipe()?;
    let (stderr, to_stderr) = std::io::pipe()?;
    command.stdin(Stdio::null());
    command.stdout(to_stdout).stderr(to_stderr);
    command.process_group(0);
    let shell = workplace.start(command).context("cannot start bash")?;

    let mut group = Group {
        ids: vec![Pid::from_child(&shell)],
        shell,
        streams: Streams::new(stdout, stderr, secrets, workplace),
        context,
        grace: workplace.setting().grace,
        orphans: HashMap::new(),
    };
    let cause = group.await_end(ledger);
    group.signal(Signal::KILL);
    group.shell.wait()?;
    let [stdout, stderr] = group.streams.finish()?;
    match cause? {
        None => Ok(()),
        Some(cause) => Err(Failure::new(cause, stdout, stderr).into()),
    }
}

/// A container may have nobody else to collect a shell's orphans, which would stay in its group.
fn adopt_orphans() {
    static ADOPTING: Once = Once::new();
    ADOPTING.call_once(|| {
        #[cfg(target_os = "linux")]
        rustix::process::set_child_subreaper(Some(rustix::process::getpid())).ok();
    });
}

impl Group<'_> {
    /// Returns why the command has failed, if it has.
    fn await_end(&mut self, ledger: &Path) -> Result<Option<Cause>> {
        let status = self.await_shell()?;
        // Slurm signals each process itself, and the others may be saving their work.
        if status.signal() == Some(Signal::TERM.as_raw()) {
            self.await_for(self.grace)?;
        }
        let jobs = Vec::from_iter(Ledger::read(ledger, &self.orphans).jobs());
        self.ids.extend(
            jobs.into_iter()
                .filter(|&id| test_kill_process_group(id).is_ok()),
        );
        let mut waiting_since = Instant::now();
        // Most leftovers end at once, and a look takes a while.
        let mut next_look = Instant::now() + PATIENCE;
        let mut earlier = Leftovers::default();
        let mut pause = Duration::from_micros(100);
        loop {
            // The ledger is read last, so that it is whole once the group has gone.
            // A process that has left the group most often still has its pipes.
            let has_ended = self.has_ended()? && !self.streams.are_open();
            let ledger = Ledger::read(ledger, &self.orphans);
            let cause = Cause::of(status, &ledger);
            if cause.is_some() {
                self.await_for(DRAINING_TIME)?;
                return Ok(cause);
            } else if has_ended {
                return Ok(ledger.unheeded_job().map(Cause::UnheededJob));
            }
            // A `>(…)` ends when it has read all, however long that takes.
            if ledger.has_running_sink() {
                waiting_since = Instant::now();
            } else if Instant::now() > next_look {
                let leftovers = Leftovers::of(&self.ids);
                if leftovers.only_wait(&earlier) {
                    return Ok(ledger.unheeded_job().map(Cause::UnheededJob));
                } else if waiting_since.elapsed() > LEFTOVERS_TIME + self.grace {
                    return Ok(Some(Cause::Leftovers(leftovers.names())));
                }
                (next_look, earlier) = (Instant::now() + IDLE_TIME, leftovers);
            }
            self.streams.listen(pause)?;
            self.stop_if_asked()?;
            pause = PATIENCE.min(2 * pause);
        }
    }

    /// It waits for the process and not for its pipes, which a process in the background may hold
    /// open for ever.
    fn await_shell(&mut self) -> Result<ExitStatus> {
        let mut pause = Duration::from_micros(10);
        loop {
            let are_open = self.streams.are_open();
            self.streams
                .listen(if are_open { PATIENCE } else { pause })?;
            if let Some(status) = self.shell.try_wait()? {
                return Ok(status);
            }
            self.stop_if_asked()?;
            // A process most often closes its pipes by ending.
            if !self.streams.are_open() {
                pause = PATIENCE.min(2 * pause);
            }
        }
    }

    /// After a stop, whatever the command leaves is unfinished, even if it exits with 0.
    fn stop_if_asked(&mut self) -> Result<()> {
        if let Err(why) = self.context.proceed() {
            self.signal(Signal::TERM);
            self.await_for(self.grace)?;
            return Err(why.into());
        }
        Ok(())
    }

    /// A shell may end at once, while a program under it has a checkpoint to save or a log to pass on.
    fn await_for(&mut self, limit: Duration) -> Result<()> {
        let start = Instant::now();
        while start.elapsed() < limit && !self.has_ended()? {
            self.streams.listen(PATIENCE)?;
        }
        Ok(())
    }

    fn has_ended(&mut self) -> Result<bool> {
        if self.shell.try_wait()?.is_none() {
            return Ok(false);
        }
        for &group in &self.ids {
            while let Ok(Some((id, status))) = waitpgid(group, WaitOptions::NOHANG) {
                let by_signal = status.terminating_signal().map(|signal| 128 + signal);
                let status = by_signal.or(status.exit_status()).unwrap_or(1);
                self.orphans.insert(id.as_raw_pid(), status);
            }
        }
        self.ids
            .retain(|&group| test_kill_process_group(group).is_ok());
        Ok(self.ids.is_empty())
    }

    fn signal(&self, signal: Signal) {
        for &group in &self.ids {
            // It may be gone already, which is what the signal is for.
            kill_process_group(group, signal).ok();
        }
    }
}
