//! A cache somewhere else. It has the layout of the local one, whatever the transport.

use std::io::{self, Read, Write};
use std::sync::OnceLock;

use anyhow::{Context, Result, bail};

use super::{FORMAT, check_format, stated_format};
use crate::monitor::Monitor;
use crate::transport::{self, Access, Forbidden, Transport};

/// The file that makes a place a cache.
pub(super) const MARKER: &str = "format";
const MAX_MARKER_BYTES: u64 = 100;
/// No cache has a file of this name.
const ABSENT: &str = "absent";

pub struct Remote {
    /// As the user wrote it. It holds no secret.
    pub name: String,
    transport: Box<dyn Transport>,
    /// Whom to tell if a refusal is taken for a missing file. A push expects those.
    listener: Option<Monitor>,
    /// Whether it refuses a file that it lacks, as a bucket does that may not be listed.
    hides_absence: OnceLock<bool>,
}

impl Remote {
    /// With [`Access::to_write`], it is made a cache if it is not one yet.
    pub fn open(name: &str, access: Access, monitor: &Monitor) -> Result<Self> {
        let remote = Self {
            name: name.to_owned(),
            transport: transport::open(name, access, MARKER, monitor)?,
            listener: (!access.to_write).then(|| monitor.clone()),
            hides_absence: OnceLock::new(),
        };
        remote.explain(remote.check(access))?;
        Ok(remote)
    }

    fn check(&self, access: Access) -> Result<()> {
        let mut marker = Limited::new(Vec::new(), MAX_MARKER_BYTES);
        let has_marker = match self.transport.get(MARKER, &mut marker) {
            Err(_) if marker.overflowed => true,
            // Writing the marker will show whether the credentials are good.
            Err(error) if error.is::<Forbidden>() && access.to_write => false,
            found => found?,
        };
        check_format(&marker.sink, &self.name)?;
        if has_marker && stated_format(&marker.sink).is_none() {
            bail!("its file `{MARKER}` is not respline's, so it is no cache");
        }
        if access.to_write {
            let marker = format!("{FORMAT}\n");
            let size = marker.len() as u64;
            self.transport.put(MARKER, &mut marker.as_bytes(), size)?;
        } else if !has_marker && !self.transport.is_empty() {
            bail!("it holds no cache; check the address, or make it one with `respline push`");
        }
        Ok(())
    }

    /// Returns whether the file exists. Past `limit` bytes it is cut off, as not what we want.
    pub(super) fn get(&self, name: &str, limit: u64, sink: &mut dyn Write) -> Result<bool> {
        let mut sink = Limited::new(sink, limit);
        match self.transport.get(name, &mut sink) {
            Err(_) if sink.overflowed => Ok(true),
            Err(error) if self.may_mean_absence(&error) => Ok(false),
            found => self.explain(found),
        }
    }

    /// `None` if it is missing.
    pub(super) fn size(&self, name: &str) -> Result<Option<u64>> {
        match self.transport.size(name) {
            Err(error) if self.may_mean_absence(&error) => Ok(None),
            size => self.explain(size),
        }
    }

    pub(super) fn put(&self, name: &str, content: &mut dyn Read, size: u64) -> Result<()> {
        self.explain(self.transport.put(name, content, size))
    }

    /// Returns false if the remote has such a file already.
    pub(super) fn create(&self, name: &str, bytes: &[u8]) -> Result<bool> {
        self.explain(self.transport.create(name, bytes))
    }

    /// Where a missing file gets another answer, a refusal is a real one.
    fn may_mean_absence(&self, error: &anyhow::Error) -> bool {
        let ask = || {
            let answer = self.transport.size(ABSENT);
            let hides_absence = answer.is_err_and(|error| error.is::<Forbidden>());
            if let Some(listener) = self.listener.as_ref().filter(|_| hides_absence) {
                listener.note(
                    "note: the remote has denied access to a result, which counts as missing, since \
                     it answers so for any file that it lacks",
                );
            }
            hides_absence
        };
        error.is::<Forbidden>() && *self.hides_absence.get_or_init(ask)
    }

    fn explain<T>(&self, result: Result<T>) -> Result<T> {
        result.with_context(|| format!("cannot use the remote `{}`", self.name))
    }
}

/// A writer that fails rather than take more than it was told to expect.
struct Limited<W> {
    sink: W,
    room: u64,
    overflowed: bool,
}

impl<W> Limited<W> {
    fn new(sink: W, room: u64) -> Self {
        Self {
            sink,
            room,
            overflowed: false,
        }
    }
}

impl<W: Write> Write for Limited<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.overflowed |= bytes.len() as u64 > self.room;
        if self.overflowed {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let count = self.sink.write(bytes)?;
        self.room -= count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}
