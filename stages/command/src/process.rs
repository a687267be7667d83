//! Runs a shell in a process group of its own, and leaves nothing of that group behind.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use respline_stage::{Context, Workplace};
use rustix::process::{
    Pid, Signal, WaitOptions, kill_process_group, test_kill_process_group, waitpgid,
};

use crate::failure::Failure;
use crate::streams::Streams;

/// The longest time between two looks at the command, its time limit and Ctrl-C.
const PATIENCE: Duration = Duration::from_millis(20);

/// Fails with a [`Failure`], or with why it was stopped.
pub fn run(mut command: Command, context: &Context, workplace: &dyn Workplace) -> Result<()> {
    let (stdout, to_stdout) = std::io::pipe()?;
    let (stderr, to_stderr) = std::io::pipe()?;
    command.stdin(Stdio::null());
    command.stdout(to_stdout).stderr(to_stderr);
    let child = command.process_group(0).spawn();
    let mut child = child.with_context(|| format!("cannot start {:?}", command.get_program()))?;
    // It holds the pipes' other ends.
    drop(command);
    workplace.started(child.id());

    let mut streams = Streams::new(stdout, stderr, workplace);
    let status = watch(&mut child, &mut streams, context, workplace.setting().grace);
    signal(&child, Signal::KILL);
    child.wait()?;
    let [stdout, stderr] = streams.finish()?;
    let status = status?;
    if status.success() {
        return Ok(());
    }
    Err(Failure {
        status,
        stdout,
        stderr,
        hints: Vec::new(),
    }
    .into())
}

/// It waits for the process and not for its pipes, which a process in the background may hold open
/// for ever.
fn watch(
    child: &mut Child,
    streams: &mut Streams,
    context: &Context,
    grace: Duration,
) -> Result<ExitStatus> {
    let mut pause = Duration::from_micros(10);
    loop {
        streams.listen(if streams.are_open() { PATIENCE } else { pause })?;
        if let Some(status) = child.try_wait()? {
            // Slurm signals each process itself, and the others may be saving their work.
            if status.signal() == Some(Signal::TERM.as_raw()) {
                await_group(child, streams, grace)?;
            }
            return Ok(status);
        }
        if let Err(why) = context.proceed() {
            // Whatever it leaves is unfinished, even if it now exits with 0.
            adopt_orphans();
            signal(child, Signal::TERM);
            await_group(child, streams, grace)?;
            return Err(why.into());
        }
        // A process most often closes its pipes by ending.
        if !streams.are_open() {
            pause = PATIENCE.min(2 * pause);
        }
    }
}

/// A container may have nobody else to collect a shell's orphans, which would stay in its group.
fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid())).ok();
}

/// Waits up to `grace` for the whole group to end. A shell dies of SIGTERM at once, and it is the
/// program under it that has a checkpoint to save.
fn await_group(child: &mut Child, streams: &mut Streams, grace: Duration) -> Result<()> {
    let group = Pid::from_child(child);
    let start = Instant::now();
    while start.elapsed() < grace {
        streams.listen(PATIENCE)?;
        if child.try_wait()?.is_some() {
            while let Ok(Some(_)) = waitpgid(group, WaitOptions::NOHANG) {}
            if test_kill_process_group(group).is_err() {
                break;
            }
        }
    }
    Ok(())
}

fn signal(leader: &Child, signal: Signal) {
    // The group may be gone already, which is what the signal is for.
    kill_process_group(Pid::from_child(leader), signal).ok();
}
