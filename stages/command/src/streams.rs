//! Passes on what a command prints, less its secrets, and keeps the end of it for a message.

use std::collections::VecDeque;
use std::io::{PipeReader, Read};
use std::time::Duration;

use anyhow::Result;
use respline_stage::{Stream, Workplace};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, ioctl_fionread};

use crate::secrets::Secrets;

const ENDING_BYTES: usize = 8 << 10;

pub struct Streams<'a> {
    pipes: [Pipe; 2],
    secrets: &'a Secrets,
    workplace: &'a dyn Workplace,
}

struct Pipe {
    stream: Stream,
    /// Until all who write to it have closed it.
    reader: Option<PipeReader>,
    /// What may be the start of a secret.
    pending: Vec<u8>,
    ending: VecDeque<u8>,
}

impl<'a> Streams<'a> {
    pub fn new(
        stdout: PipeReader,
        stderr: PipeReader,
        secrets: &'a Secrets,
        workplace: &'a dyn Workplace,
    ) -> Self {
        let pipe = |(stream, reader)| Pipe {
            stream,
            reader: Some(reader),
            pending: Vec::new(),
            ending: VecDeque::new(),
        };
        Self {
            pipes: [(Stream::Stdout, stdout), (Stream::Stderr, stderr)].map(pipe),
            secrets,
            workplace,
        }
    }

    pub fn are_open(&self) -> bool {
        self.pipes.iter().any(|pipe| pipe.reader.is_some())
    }

    /// Waits until a pipe is written to or closed, for no longer than `limit`, and takes what is in
    /// them.
    pub fn listen(&mut self, limit: Duration) -> Result<()> {
        let readers = self.pipes.iter().flat_map(|pipe| &pipe.reader);
        let mut polled = Vec::from_iter(readers.map(|reader| PollFd::new(reader, PollFlags::IN)));
        match poll(&mut polled, Some(&limit.try_into()?)) {
            Err(Errno::INTR) => return Ok(()),
            count => count?,
        };
        let stirred = Vec::from_iter(polled.iter().map(|reader| !reader.revents().is_empty()));
        let open = self.pipes.iter_mut().filter(|pipe| pipe.reader.is_some());
        for (pipe, stirred) in open.zip(stirred) {
            if stirred {
                pipe.read_waiting()?;
                pipe.pass_on(self.secrets, self.workplace)?;
            }
        }
        Ok(())
    }

    /// The ends of stdout and stderr.
    pub fn finish(mut self) -> Result<[String; 2]> {
        if self.are_open() {
            self.listen(Duration::ZERO)?;
        }
        for pipe in &mut self.pipes {
            pipe.reader = None;
            pipe.pass_on(self.secrets, self.workplace)?;
        }
        let text = |mut pipe: Pipe| String::from_utf8_lossy(pipe.ending.make_contiguous()).into();
        Ok(self.pipes.map(text))
    }
}

impl Pipe {
    fn read_waiting(&mut self) -> Result<()> {
        let Some(reader) = &mut self.reader else {
            return Ok(());
        };
        let mut bytes = vec![0; ioctl_fionread(&*reader)?.try_into()?];
        if bytes.is_empty() {
            self.reader = None;
            return Ok(());
        }
        reader.read_exact(&mut bytes)?;
        self.pending.extend(bytes);
        Ok(())
    }

    fn pass_on(&mut self, secrets: &Secrets, workplace: &dyn Workplace) -> Result<()> {
        let bytes = secrets.take_masked(&mut self.pending, self.reader.is_none());
        if bytes.is_empty() {
            return Ok(());
        }
        self.ending.extend(&bytes);
        self.ending
            .drain(..self.ending.len().saturating_sub(ENDING_BYTES));
        workplace.print(self.stream, &bytes)
    }
}
