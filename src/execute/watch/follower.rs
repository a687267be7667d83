//! Follows the calls of one command.

use std::collections::HashSet;
use std::path::Path;

use super::calls::{self, Event};
use super::seccomp::Call;
use super::trail::{Access, Trail};
use crate::store::Unseen;

pub struct Follower {
    pub trail: Trail,
    /// Whether a process has left the command's group, as a daemon or `timeout` does, and may outlive it.
    pub has_detached: bool,
    /// Whether the shell has been run. What comes before is our own doing.
    has_started: bool,
    /// The processes whose calls fail when a child of theirs ends, as those of `dash` do.
    parents: HashSet<u32>,
    catches_timers: bool,
    has_timer: bool,
}

impl Follower {
    pub fn new(trail: Trail) -> Self {
        Self {
            trail,
            has_detached: false,
            has_started: false,
            parents: HashSet::new(),
            catches_timers: false,
            has_timer: false,
        }
    }

    pub fn take(&mut self, call: &Call) {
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
                Event::Detach => self.has_detached = true,
            }
        }
    }

    /// Whether a signal could make a call fail with `EINTR`, which no program expects of `stat`.
    pub fn is_sensitive(&self) -> bool {
        !self.parents.is_empty() || (self.catches_timers && self.has_timer)
    }

    /// The same for a `thread` that has stopped waiting. If that was killed, no call of its matters.
    pub fn is_sensitive_in(&self, thread: u32) -> bool {
        self.is_sensitive() && Path::new(&format!("/proc/{thread}/cwd")).exists()
    }

    /// A signal has reached a call that was held up. Mostly the call starts again, or its caller dies.
    pub fn note_interruption(&mut self) {
        if self.is_sensitive() {
            self.trail.spoilt.get_or_insert(Unseen::Signals);
        }
    }
}
