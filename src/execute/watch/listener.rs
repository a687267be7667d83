//! Starts a command under the filter, and follows its calls on a thread of its own.
//!
//! A filter belongs to a thread, and passes to what that starts. So a *launcher* thread takes the
//! filter and starts the command, which is far quicker than a `fork` of this process.

use std::collections::HashSet;
use std::io::{self, ErrorKind};
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::fs::{self, AtFlags, CWD};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, kill_process};

use super::calls::{self, Event};
use super::seccomp::{Call, Listener, this_thread};
use super::trail::{Access, Trail};
use crate::store::Unseen;

/// How long what a command has left running may take to die.
const DYING_TIME: Duration = Duration::from_millis(100);

/// Before 5.8, Linux does not tell a listener that its last process has gone.
static IS_POSSIBLE: LazyLock<bool> = LazyLock::new(|| {
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let version = release
        .split(['.', '-'])
        .map_while(|part| part.parse::<u32>().ok());
    let has_our_ids =
        std::fs::read_link("/proc/self").ok() == Some(std::process::id().to_string().into());
    version.ge([5, 8]) && has_our_ids
});

pub struct Watcher {
    /// Dropping it tells the launcher that the command has ended.
    running: Sender<()>,
    follower: JoinHandle<io::Result<Trail>>,
}

/// Starts `command`. Where it cannot be watched, it runs all the same.
pub fn spawn(mut command: Command, trail: Trail) -> io::Result<(Child, Option<Watcher>)> {
    if !*IS_POSSIBLE {
        return Ok((command.spawn()?, None));
    }
    let (to_follower, from_launcher) = channel();
    let (to_us, launched) = channel();
    let (running, ended) = channel();
    let follower = thread::Builder::new().spawn(move || follow(&from_launcher, trail))?;
    thread::Builder::new().spawn(move || {
        let Ok(listener) = Listener::install(calls::watched()) else {
            return drop(to_us.send(Err(command)));
        };
        to_follower.send((listener, this_thread())).ok();
        let child = command.spawn();
        // It holds the other ends of the child's pipes.
        drop(command);
        to_us.send(Ok(child)).ok();
        ended.recv().ok();
        // The follower ends at this call, and by its id sees whether any before it was lost.
        retry_on_intr(|| fs::accessat(CWD, "/", fs::Access::EXISTS, AtFlags::empty())).ok();
    })?;
    match launched.recv().map_err(io::Error::other)? {
        Ok(child) => Ok((child?, Some(Watcher { running, follower }))),
        Err(mut command) => Ok((command.spawn()?, None)),
    }
}

impl Watcher {
    /// Call it once the command has ended.
    pub fn finish(self) -> io::Result<Trail> {
        drop(self.running);
        let crashed = |_| io::Error::other(crate::execute::CRASHED);
        self.follower.join().map_err(crashed)?
    }
}

fn follow(from_launcher: &Receiver<(Listener, u32)>, trail: Trail) -> io::Result<Trail> {
    let (listener, launcher) = from_launcher.recv().map_err(io::Error::other)?;
    let mut follower = Follower {
        trail,
        has_started: false,
        next_id: None,
        parents: HashSet::new(),
        catches_timers: false,
        has_timer: false,
    };
    loop {
        let call = match listener.receive() {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Interrupted) => {
                continue;
            }
            call => call?,
        };
        let is_launchers = call.thread() == launcher;
        follower.take(&call);
        if follower.trail.spoilt.is_some() && !is_launchers {
            // It must write nothing more, as it may have been told that a file is not there.
            let process = Pid::from_raw(call.thread() as i32);
            process.map(|process| kill_process(process, Signal::KILL));
        } else if listener.release(&call).is_err() {
            follower.note_interruption();
        }
        if is_launchers && call.number() == Some(libc::SYS_faccessat) {
            listener.retire(DYING_TIME);
            return Ok(follower.trail);
        }
    }
}

struct Follower {
    trail: Trail,
    /// Whether the shell has been run. What comes before is our own doing.
    has_started: bool,
    next_id: Option<u64>,
    /// The processes whose calls fail when a child of theirs ends, as those of `dash` do.
    parents: HashSet<u32>,
    catches_timers: bool,
    has_timer: bool,
}

impl Follower {
    fn take(&mut self, call: &Call) {
        if self.next_id.is_some_and(|id| id != call.id()) {
            self.note_interruption();
        }
        self.next_id = Some(call.id().wrapping_add(1));
        if !self.has_started {
            self.has_started = call.number() == Some(libc::SYS_execve);
            return;
        }
        for event in calls::events(call) {
            match event {
                Event::Path(path, access) => {
                    if access == Access::Run && path.exists() {
                        self.parents.remove(&call.thread());
                    }
                    self.trail.note(call.thread(), &path, access);
                }
                Event::Unseen(why) => self.trail.lose_sight(why),
                Event::Interruptible(libc::SIGCHLD) => drop(self.parents.insert(call.thread())),
                Event::Interruptible(_) => self.catches_timers = true,
                Event::Timer => self.has_timer = true,
            }
        }
    }

    /// A signal has reached a call that was held up. Mostly the call starts again, or its caller dies.
    /// But it may have failed with `EINTR`, which no program expects of `stat`.
    fn note_interruption(&mut self) {
        if !self.parents.is_empty() || (self.catches_timers && self.has_timer) {
            self.trail.spoilt.get_or_insert(Unseen::Signals);
        }
    }
}
