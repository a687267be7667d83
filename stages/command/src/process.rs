//! Runs `sh` in a process group of its own, and leaves nothing of that group behind.

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use respline_stage::{Context, Stopped};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::streams::Streams;

/// Variables that respline sets itself.
pub const RESERVED: [&str; 6] = ["out", "PATH", "HOME", "TMPDIR", "LC_ALL", "TZ"];

/// The longest time between two looks at the command, its time limit and Ctrl-C.
const PATIENCE: Duration = Duration::from_millis(20);
/// The time between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_millis(500);

/// With `-e`, a failure in the middle of a script fails the task, and half a result is not cached.
pub fn shell(script: &str) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-ec", "--", script])
        .env_clear()
        .env("LC_ALL", "C.UTF-8")
        .env("TZ", "UTC")
        .stdin(Stdio::null());
    shell.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    shell
}

/// What `script` prints when run in `folder` with the variables `env`.
pub fn tool_version(
    script: &str,
    folder: &Path,
    env: &BTreeMap<String, Option<String>>,
    context: &Context,
) -> Result<String> {
    let mut shell = shell(script);
    shell.current_dir(Path::new(".").join(folder)).envs(
        env.iter()
            .filter_map(|(name, value)| Some((name, value.as_ref()?))),
    );
    let (status, printed) = run(shell, context)?;
    let (status, printed) = (status?, printed.concat());
    ensure!(status.success(), "it ended with {status}\n{printed}");
    Ok(printed.trim_end().to_owned())
}

/// Returns how the command ended, and its stdout and stderr.
pub fn run(
    mut command: Command,
    context: &Context,
) -> Result<(Result<ExitStatus, Stopped>, [String; 2])> {
    let ((stdout, to_stdout), (stderr, to_stderr)) = (std::io::pipe()?, std::io::pipe()?);
    let child = command
        .stdout(to_stdout)
        .stderr(to_stderr)
        .process_group(0)
        .spawn();
    // It holds the pipes' other ends.
    drop(command);
    let (mut child, mut streams) = (
        child.context("cannot start the command")?,
        Streams::new([stdout, stderr]),
    );
    let status = watch(&mut child, &mut streams, context);
    signal(&child, Signal::KILL);
    child.wait()?;
    Ok((status?, streams.finish()?))
}

/// It waits for the process and not for its pipes, which a process in the background may hold open
/// for ever.
fn watch(
    child: &mut Child,
    streams: &mut Streams,
    context: &Context,
) -> Result<Result<ExitStatus, Stopped>> {
    let (mut stopping, mut pause) = (None::<(Stopped, Instant)>, Duration::from_micros(10));
    loop {
        streams.listen(if streams.are_open() { PATIENCE } else { pause })?;
        match (child.try_wait()?, stopping.take()) {
            (Some(status), None) => return Ok(Ok(status)),
            (status, Some((why, since))) if status.is_some() || since.elapsed() > GRACE => {
                return Ok(Err(why));
            }
            (None, None) => {
                stopping = context.proceed().err().map(|why| (why, Instant::now()));
                if stopping.is_some() {
                    signal(child, Signal::TERM);
                }
            }
            (_, unchanged) => stopping = unchanged,
        }
        // A process most often closes its pipes by ending.
        if !streams.are_open() {
            pause = PATIENCE.min(2 * pause);
        }
    }
}

fn signal(leader: &Child, signal: Signal) {
    // The group may be gone already, which is what the signal is for.
    kill_process_group(Pid::from_child(leader), signal).ok();
}
