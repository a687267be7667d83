//! Stands in for the listener on systems that cannot watch a command.

use std::io;
use std::process::{Child, Command};

use super::trail::Trail;

pub enum Watcher {}

pub fn spawn(mut command: Command, _: Trail) -> io::Result<(Child, Option<Watcher>)> {
    Ok((command.spawn()?, None))
}

impl Watcher {
    pub fn finish(self) -> io::Result<Trail> {
        match self {}
    }
}
