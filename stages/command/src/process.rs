//! Runs `sh` in a process group of its own, and leaves nothing of that group behind.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use respline_stage::{Context, Stopped};
use rustix::process::{Pid, Signal, kill_process_group};

/// Variables that respline sets itself.
pub const RESERVED: [&str; 6] = ["out", "PATH", "HOME", "TMPDIR", "LC_ALL", "TZ"];

/// A log keeps this much of the end of each stream.
const LOG_BYTES: u64 = 1 << 20;
/// The time between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_millis(500);

/// With `-e`, a failure in the middle of a script fails the task, and half a result is not cached.
pub fn shell(script: &str) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-ec", "--", script]).env_clear().env("LC_ALL", "C.UTF-8").env("TZ", "UTC").stdin(Stdio::null());
    shell.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    shell
}

/// What `script` prints when run in `folder` with the variables `env`.
pub fn tool_version(
    script: &str,
    folder: &Path,
    env: &[(String, Option<String>)],
    context: &Context,
) -> Result<String> {
    let mut shell = shell(script);
    shell
        .current_dir(Path::new(".").join(folder))
        .envs(env.iter().filter_map(|(name, value)| Some((name, value.as_ref()?))));
    let (status, printed) = run(shell, context)?;
    let (status, printed) = (status?, printed.concat());
    ensure!(status.success(), "it ended with {status}\n{printed}");
    Ok(printed.trim_end().to_owned())
}

/// Returns how the command ended, and its stdout and stderr.
pub fn run(mut command: Command, context: &Context) -> Result<(Result<ExitStatus, Stopped>, [String; 2])> {
    // Files, because a pipe that a background process holds open would never end.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut child = command
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        .process_group(0)
        .spawn()
        .context("cannot start the command")?;
    let group = Pid::from_child(&child);
    // The group may be gone already, which is what the signal is for.
    let signal = |signal| kill_process_group(group, signal).ok();
    let (sender, ended) = mpsc::channel();
    let status = std::thread::scope(|scope| {
        scope.spawn(move || sender.send(child.wait()));
        let status = loop {
            if let Ok(status) = ended.recv_timeout(Duration::from_millis(20)) {
                break status.map(Ok);
            } else if let Err(stopped) = context.proceed() {
                signal(Signal::TERM);
                ended.recv_timeout(GRACE).ok();
                break Ok(Err(stopped));
            }
        };
        signal(Signal::KILL);
        status
    })?;
    Ok((status, [tail(stdout)?, tail(stderr)?]))
}

fn tail(mut file: File) -> Result<String> {
    let skipped = file.metadata()?.len().saturating_sub(LOG_BYTES);
    let mut bytes =
        if skipped > 0 { format!("[{skipped} earlier bytes are left out]\n").into_bytes() } else { Vec::new() };
    file.seek(SeekFrom::Start(skipped))?;
    file.take(LOG_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
