//! Watches which files and programs a command reads. docs/explanation/cache.md has the rules.
//!
//! It fails safe. Where something may have escaped it, it says so, and all the command's `files` count.

// Where nothing can be watched, no trail is followed.
#![cfg_attr(not(can_watch), allow(dead_code))]

#[cfg(can_watch)]
mod calls;
#[cfg(can_watch)]
mod follower;
#[cfg_attr(not(can_watch), path = "no_listener.rs")]
mod listener;
mod places;
mod reads;
#[cfg(can_watch)]
mod seccomp;
mod trail;

use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use respline_stage::list_files;

use self::listener::Watcher;
use self::places::Places;
use self::trail::{Access, Trail};
use crate::results::Checkout;
use crate::store::{Reads, Unseen};

/// What all the watches on one machine share.
pub struct Watchers {
    /// The real paths of the folders in which commands have their files, inputs and packages.
    ours: Vec<PathBuf>,
    idle: Mutex<Vec<Watcher>>,
}

/// The watch over one try of a command.
pub struct Watch {
    watchers: Arc<Watchers>,
    places: Arc<Places>,
    /// With the folder around the command's `files`.
    watcher: Mutex<Option<(Watcher, PathBuf)>>,
}

/// What a watch has seen.
pub struct Sight {
    pub reads: Reads,
    /// How watching got in the command's way, if it did. The command was then ended, and must start again.
    pub spoilt: Option<Unseen>,
    /// The project's files that the command wrote by their real paths.
    pub written: Vec<String>,
}

impl Watchers {
    pub fn new(ours: Vec<PathBuf>) -> Arc<Self> {
        let idle = Mutex::default();
        Arc::new(Self { ours, idle })
    }

    /// For a command of the project at this real path.
    pub fn watch(self: &Arc<Self>, project: &Path) -> Watch {
        Watch {
            watchers: self.clone(),
            places: Arc::new(Places {
                project: Checkout::around(project),
                ours: self.ours.clone(),
            }),
            watcher: Mutex::default(),
        }
    }
}

impl Watch {
    /// Where it cannot be watched, the command runs all the same.
    pub fn spawn(&self, mut command: Command, around: &Path) -> Result<Child> {
        let idle = self
            .watchers
            .idle
            .lock()
            .expect("pushing cannot panic")
            .pop();
        let Some(watcher) = idle.or_else(Watcher::new) else {
            return Ok(command.spawn()?);
        };
        let around = fs_err::canonicalize(around)?;
        let child = watcher.spawn(command, Trail::new(self.places.clone()))?;
        *self.watcher.lock().expect("setting cannot panic") = Some((watcher, around));
        Ok(child)
    }

    /// Call it once the command has ended. `out` has its outputs, if it has succeeded.
    pub fn finish(&self, out: Option<&Path>) -> Result<Sight> {
        let Some((watcher, around)) = self.watcher.lock().expect("setting cannot panic").take()
        else {
            return Ok(Sight {
                reads: Reads::not_seen(Unseen::Unsupported),
                spoilt: None,
                written: Vec::new(),
            });
        };
        let (mut trail, watcher) = watcher.finish()?;
        self.watchers
            .idle
            .lock()
            .expect("pushing cannot panic")
            .extend(watcher);
        if let Some(out) = out.filter(|_| trail.has_changed_names) {
            note_outputs(&mut trail, out)?;
        }
        Ok(Sight {
            reads: trail.reads(&around),
            spoilt: trail.spoilt,
            written: trail.written_in_project(),
        })
    }
}

/// An output may be a link, and it is we who then read what that leads to.
fn note_outputs(trail: &mut Trail, out: &Path) -> Result<()> {
    let us = std::process::id();
    trail.note(us, out, Access::List);
    let trail = std::cell::RefCell::new(trail);
    list_files(out, |name, _| {
        let path = out.join(name);
        let access = if path.is_dir() {
            Access::List
        } else {
            Access::Look
        };
        trail.borrow_mut().note(us, &path, access);
        true
    })?;
    Ok(())
}
