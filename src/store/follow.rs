//! Reads a task's log line by line, as it is written. It works from any machine that has the cache.

use std::io::{self, Seek, SeekFrom, Write};
use std::time::{Duration, Instant};

use anyhow::Result;
use respline_stage::Stream;

use super::{Log, Store};
use crate::hash::Hash;

/// A longer line is cut into several.
const MAX_LINE_BYTES: usize = 1 << 20;
/// A progress bar is redrawn on a line that never ends, so that line is given this often.
const GLANCE_EVERY: Duration = Duration::from_secs(5);

pub type OnLine<'a> = &'a mut dyn FnMut(Stream, &str) -> io::Result<()>;

pub struct Follower {
    key: Hash,
    cursors: [Cursor; 2],
    last_glance: Instant,
}

/// How far one stream has been read.
#[derive(Default)]
struct Cursor {
    offset: u64,
    unfinished_line: Vec<u8>,
}

/// Takes bytes, and gives lines.
struct Splitter<'a, 'b> {
    stream: Stream,
    cursor: &'a mut Cursor,
    on_line: OnLine<'b>,
}

impl Follower {
    pub fn from_start(key: Hash) -> Self {
        Self {
            key,
            cursors: Default::default(),
            last_glance: Instant::now(),
        }
    }

    /// It skips what earlier tries have printed.
    pub fn from_now(store: &Store, key: Hash) -> Self {
        let mut follower = Self::from_start(key);
        for stream in Stream::BOTH {
            let file = store.live_log(key, stream).metadata();
            follower.cursors[stream as usize].offset = file.map_or(0, |file| file.len());
        }
        follower
    }

    /// Gives the lines that the running task has printed since the last call.
    pub fn catch_up(&mut self, store: &Store, on_line: OnLine) -> Result<()> {
        let is_time_to_glance = self.last_glance.elapsed() >= GLANCE_EVERY;
        for stream in Stream::BOTH {
            self.poll(store, stream, on_line)?;
            let cursor = &mut self.cursors[stream as usize];
            if is_time_to_glance && cursor.unfinished_line.contains(&b'\r') {
                Splitter {
                    stream,
                    cursor,
                    on_line,
                }
                .end_line()?;
                self.last_glance = Instant::now();
            }
        }
        Ok(())
    }

    /// Returns whether `stream` has a live log.
    fn poll(&mut self, store: &Store, stream: Stream, on_line: OnLine) -> Result<bool> {
        let Some(mut file) = store.open_live_log(self.key, stream)? else {
            return Ok(false);
        };
        let cursor = &mut self.cursors[stream as usize];
        let length = file.metadata()?.len();
        if length < cursor.offset {
            // Another try has begun afresh.
            *cursor = Cursor::default();
        }
        file.seek(SeekFrom::Start(cursor.offset))?;
        let mut news = io::Read::take(file, length - cursor.offset);
        io::copy(
            &mut news,
            &mut Splitter {
                stream,
                cursor,
                on_line,
            },
        )?;
        Ok(true)
    }

    /// Gives the rest of `stream`, once the task has stopped. `log` is from its record, if any.
    pub fn finish(
        &mut self,
        store: &Store,
        stream: Stream,
        log: Option<&Log>,
        on_line: OnLine,
    ) -> Result<()> {
        let is_live = self.poll(store, stream, on_line)?;
        let cursor = &mut self.cursors[stream as usize];
        let offset = cursor.offset;
        let mut splitter = Splitter {
            stream,
            cursor,
            on_line,
        };
        if let Some(log) = log.filter(|_| !is_live) {
            store.copy_log(log, stream, offset, &mut splitter)?;
        }
        if !splitter.cursor.unfinished_line.is_empty() {
            splitter.end_line()?;
        }
        Ok(())
    }
}

impl Splitter<'_, '_> {
    fn end_line(&mut self) -> io::Result<()> {
        let line = std::mem::take(&mut self.cursor.unfinished_line);
        let line = String::from_utf8_lossy(&line);
        (self.on_line)(self.stream, line.trim_end_matches(['\n', '\r']))
    }
}

impl Write for Splitter<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.cursor.unfinished_line.extend(piece);
            if piece.ends_with(b"\n") || self.cursor.unfinished_line.len() > MAX_LINE_BYTES {
                self.end_line()?;
            }
        }
        self.cursor.offset += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
