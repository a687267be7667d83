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
/// A server counts as idle if it has done nothing for this long.
const IDLE_TIME: Duration = Duration::from_secs(1);

struct Group<'a> {
    shell: Child,
    streams: Streams<'a>,
    context: &'a Context,
    grace: Duration,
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
    let shell = command.process_group(0).spawn();
    let shell = shell.with_context(|| format!("cannot start {:?}", command.get_program()))?;
    // It holds the pipes' other ends.
    drop(command);
    workplace.started(shell.id());

    let mut group = Group {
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
            self.await_grace()?;
        }
        let mut waiting_since = Instant::now();
        let mut last_look: Option<(Instant, Leftovers)> = None;
        let mut pause = Duration::from_micros(100);
        loop {
            // The ledger is read last, so that it is whole once the group has gone.
            let has_ended = self.has_ended()?;
            let ledger = Ledger::read(ledger, &self.orphans);
            let cause = Cause::of(status, &ledger);
            if cause.is_some() || has_ended {
                return Ok(cause.or(ledger.unheeded_job().map(Cause::UnheededJob)));
            }
            // A `>(…)` ends when it has read all, however long that takes.
            if ledger.has_running_sink() {
                waiting_since = Instant::now();
            } else if last_look
                .as_ref()
                .is_none_or(|(time, _)| time.elapsed() > IDLE_TIME)
            {
                let leftovers = Leftovers::of(self.id());
                if last_look.is_some_and(|(_, earlier)| leftovers.only_wait(&earlier)) {
                    return Ok(ledger.unheeded_job().map(Cause::UnheededJob));
                } else if waiting_since.elapsed() > LEFTOVERS_TIME + self.grace {
                    return Ok(Some(Cause::Leftovers(leftovers.names())));
                }
                last_look = Some((Instant::now(), leftovers));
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
            self.await_grace()?;
            return Err(why.into());
        }
        Ok(())
    }

    /// A shell dies of SIGTERM at once, and it is the program under it that has a checkpoint to save.
    fn await_grace(&mut self) -> Result<()> {
        let start = Instant::now();
        while start.elapsed() < self.grace && !self.has_ended()? {
            self.streams.listen(PATIENCE)?;
        }
        Ok(())
    }

    fn has_ended(&mut self) -> Result<bool> {
        if self.shell.try_wait()?.is_none() {
            return Ok(false);
        }
        while let Ok(Some((id, status))) = waitpgid(self.id(), WaitOptions::NOHANG) {
            let by_signal = status.terminating_signal().map(|signal| 128 + signal);
            self.orphans.insert(
                id.as_raw_pid(),
                by_signal.or(status.exit_status()).unwrap_or(1),
            );
        }
        Ok(test_kill_process_group(self.id()).is_err())
    }

    fn signal(&self, signal: Signal) {
        // The group may be gone already, which is what the signal is for.
        kill_process_group(self.id(), signal).ok();
    }

    fn id(&self) -> Pid {
        Pid::from_child(&self.shell)
    }
}
