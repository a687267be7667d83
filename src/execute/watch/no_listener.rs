//! Stands in for the listener on systems that cannot watch a command.

use std::io;
use std::process::{Child, Command};

use super::trail::Trail;

pub enum Watcher {}

impl Watcher {
    pub fn new() -> Option<Self> {
        None
    }

    pub fn spawn(&self, _: Command, _: Trail) -> io::Result<Child> {
        match *self {}
    }

    pub fn finish(self) -> io::Result<(Trail, Option<Self>)> {
        match self {}
    }
}
