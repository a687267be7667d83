//! Starts commands under the filter, and hands their calls to a [`Follower`].
//!
//! A filter belongs to a thread, and passes to what that starts. So a *launcher* thread takes the
//! filter and starts one command after another, while a second thread answers their calls. That is
//! far quicker than a `fork` of this process and a new filter for each.

use std::io::{self, ErrorKind};
use std::process::{Child, Command};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::fs::{self, AtFlags, CWD};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, kill_process};

use super::calls;
use super::follower::Follower;
use super::seccomp::{Listener, this_thread};
use super::trail::Trail;
use crate::execute::CRASHED;

/// How long what a command has left running may take to die.
const DYING_TIME: Duration = Duration::from_millis(100);

/// The call by which a launcher says that it has ended. It makes it for nothing else.
const LAST_CALL: libc::c_long = libc::SYS_faccessat;

/// Linux has had `close_range` since 5.9, and has told a listener of its last process's end since 5.8.
static IS_POSSIBLE: LazyLock<bool> = LazyLock::new(|| {
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let parts = release.split(['.', '-']);
    let version = parts.map_while(|part| part.parse::<u32>().ok());
    let has_our_ids =
        std::fs::read_link("/proc/self").ok() == Some(std::process::id().to_string().into());
    version.ge([5, 9]) && has_our_ids
});

/// Watches one command at a time. Dropping it ends its threads.
pub struct Watcher {
    orders: Sender<Order>,
    /// `None` between two commands.
    follower: Arc<Mutex<Option<Follower>>>,
    answerer: Option<JoinHandle<io::Result<()>>>,
}

enum Order {
    Start(Box<Command>, Sender<io::Result<Child>>),
    /// To make one call, whose id shows whether any before it was lost.
    Call(Sender<()>),
    End,
}

impl Watcher {
    /// `None` where the system does not allow it.
    pub fn new() -> Option<Self> {
        if !*IS_POSSIBLE {
            return None;
        }
        let (orders, to_launcher) = channel();
        let (installed, listener) = channel();
        let launch = move || launch(&installed, &to_launcher);
        thread::Builder::new().spawn(launch).ok()?;
        let (listener, launcher) = listener.recv().ok()?;
        let follower = Arc::default();
        let shared = Arc::clone(&follower);
        let answer = move |listener| answer(listener, launcher, &shared);
        Some(Self {
            orders,
            follower,
            answerer: Some(listener.serve_apart(answer).ok()?),
        })
    }

    pub fn spawn(&self, command: Command, trail: Trail) -> io::Result<Child> {
        *lock(&self.follower) = Some(Follower::new(trail));
        self.order(|reply| Order::Start(Box::new(command), reply))?
    }

    /// Call it once the command has ended. It comes back unless the command may have left a process,
    /// whose calls would pass for the next one's.
    pub fn finish(self) -> io::Result<(Trail, Option<Self>)> {
        if lock(&self.follower)
            .as_ref()
            .is_some_and(Follower::is_sensitive)
        {
            self.order(Order::Call)?;
        }
        let is_alive = self.answerer.as_ref().is_some_and(|it| !it.is_finished());
        let follower = lock(&self.follower).take().filter(|_| is_alive);
        let follower = follower.ok_or_else(|| io::Error::other(CRASHED))?;
        Ok((follower.trail, (!follower.has_detached).then_some(self)))
    }

    fn order<T>(&self, order: impl FnOnce(Sender<T>) -> Order) -> io::Result<T> {
        let (reply, replied) = channel();
        self.orders.send(order(reply)).ok();
        replied.recv().map_err(|_| io::Error::other(CRASHED))
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.orders.send(Order::End).ok();
        self.answerer.take().map(JoinHandle::join);
    }
}

fn lock(follower: &Mutex<Option<Follower>>) -> MutexGuard<'_, Option<Follower>> {
    // After a panic its thread has finished, which `finish` reports.
    follower.lock().unwrap_or_else(|error| error.into_inner())
}

fn launch(installed: &Sender<(Listener, u32)>, orders: &Receiver<Order>) {
    let Ok(listener) = Listener::install(calls::watched()) else {
        return;
    };
    installed.send((listener, this_thread())).ok();
    for order in orders {
        match order {
            Order::Start(mut command, reply) => {
                let child = command.spawn();
                // It holds the other ends of the child's pipes.
                drop(command);
                reply.send(child).ok();
            }
            Order::Call(reply) => {
                retry_on_intr(|| fs::statfs("/")).ok();
                reply.send(()).ok();
            }
            Order::End => break,
        }
    }
    // This is `LAST_CALL`.
    retry_on_intr(|| fs::accessat(CWD, "/", fs::Access::EXISTS, AtFlags::empty())).ok();
}

fn answer(listener: Listener, launcher: u32, follower: &Mutex<Option<Follower>>) -> io::Result<()> {
    let mut next_id = None;
    loop {
        let call = match listener.receive() {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Interrupted) => {
                continue;
            }
            call => call?,
        };
        let follows_a_gap = next_id
            .replace(call.id().wrapping_add(1))
            .is_some_and(|id| id != call.id());
        let is_launchers = call.thread() == launcher;
        let mut follower = lock(follower);
        if let Some(follower) = follower.as_mut() {
            if follows_a_gap {
                follower.note_interruption();
            }
            if !is_launchers {
                follower.take(&call);
            }
        }
        let is_spoilt = follower
            .as_ref()
            .is_some_and(|it| it.trail.spoilt.is_some());
        if is_spoilt && !is_launchers {
            // It must write nothing more, as it may have been told that a file is not there.
            let process = Pid::from_raw(call.thread() as i32);
            process.map(|process| kill_process(process, Signal::KILL));
        } else if listener.release(&call).is_err()
            && let Some(follower) = follower.as_mut()
            && follower.is_sensitive_in(call.thread())
        {
            follower.note_interruption();
        }
        drop(follower);
        if is_launchers && call.number() == Some(LAST_CALL) {
            listener.retire(DYING_TIME);
            return Ok(());
        }
    }
}
