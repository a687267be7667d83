//! Keeps the end of what a command prints.

use std::collections::VecDeque;
use std::io::{PipeReader, Read};
use std::time::Duration;

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, ioctl_fionread};

/// A log keeps this much of each stream.
const LOG_BYTES: usize = 1 << 20;

pub struct Streams([Stream; 2]);

struct Stream {
    /// Until all who write to it have closed it.
    pipe: Option<PipeReader>,
    kept: VecDeque<u8>,
    skipped: usize,
}

impl Streams {
    pub fn new(pipes: [PipeReader; 2]) -> Self {
        Self(pipes.map(|pipe| Stream {
            pipe: Some(pipe),
            kept: VecDeque::new(),
            skipped: 0,
        }))
    }

    pub fn are_open(&self) -> bool {
        self.0.iter().any(|stream| stream.pipe.is_some())
    }

    /// Waits until a pipe is written to or closed, for no longer than `limit`, and takes what is in
    /// them.
    pub fn listen(&mut self, limit: Duration) -> Result<()> {
        let pipes = self.0.iter().flat_map(|stream| &stream.pipe);
        let mut polled: Vec<_> = pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        match poll(&mut polled, Some(&limit.try_into()?)) {
            Err(Errno::INTR) => return Ok(()),
            count => count?,
        };
        let stirred: Vec<_> = polled
            .iter()
            .map(|pipe| !pipe.revents().is_empty())
            .collect();
        for (stream, stirred) in self
            .0
            .iter_mut()
            .filter(|stream| stream.pipe.is_some())
            .zip(stirred)
        {
            if stirred && stream.take_waiting()? == 0 {
                stream.pipe = None;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<[String; 2]> {
        self.listen(Duration::ZERO)?;
        Ok(self.0.map(
            |Stream {
                 mut kept, skipped, ..
             }| {
                let note = if skipped > 0 {
                    format!("[{skipped} earlier bytes are left out]\n")
                } else {
                    String::new()
                };
                note + String::from_utf8_lossy(kept.make_contiguous()).as_ref()
            },
        ))
    }
}

impl Stream {
    fn take_waiting(&mut self) -> Result<usize> {
        let Some(pipe) = &mut self.pipe else {
            return Ok(0);
        };
        let mut bytes = vec![0; ioctl_fionread(&*pipe)?.try_into()?];
        pipe.read_exact(&mut bytes)?;
        self.kept.extend(&bytes);
        self.skipped += self
            .kept
            .drain(..self.kept.len().saturating_sub(LOG_BYTES))
            .len();
        Ok(bytes.len())
    }
}
