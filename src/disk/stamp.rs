//! Telling that a file is unchanged without reading it.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use crate::hash::Hash;

const NANOSECONDS: i128 = 1_000_000_000;
/// Longer than a file server's clock may be behind ours, and than Linux leaves a page unwritten.
const OLD: Duration = Duration::from_secs(60);

/// What any change to a file changes, unless it falls in the same tick of the file system's
/// clock as the change before. [`Stamp::tick`] says how long that is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub size: u64,
    inode: u64,
    /// The mtime, in nanoseconds.
    modified: i128,
    /// The ctime, which no program can set back.
    changed: i128,
}

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        let time = |seconds: i64, rest: i64| i128::from(seconds) * NANOSECONDS + i128::from(rest);
        Self {
            size: file.len(),
            inode: file.ino(),
            modified: time(file.mtime(), file.mtime_nsec()),
            changed: time(file.ctime(), file.ctime_nsec()),
        }
    }

    /// Sets the mtime of a file that was just written one tick back, so that any write moves it.
    pub fn backdate(file: &File) -> io::Result<()> {
        let written = file.metadata()?;
        file.set_modified(written.modified()? - Self::of(&written).tick())
    }

    /// Longer than one tick of the clock that made this stamp.
    pub fn tick(&self) -> Duration {
        if self.changed % NANOSECONDS == 0 {
            // Lustre counts in seconds, and FAT in two.
            Duration::from_millis(2100)
        } else {
            Duration::from_millis(20)
        }
    }

    /// Whether the tick of its last change is certainly over.
    pub fn is_old(&self) -> bool {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        self.changed < now.saturating_sub(OLD).as_nanos() as i128
    }

    /// The same, by the clock that has made the stamp `now`.
    pub fn is_a_tick_before(&self, now: &Self) -> bool {
        self.changed + (self.tick().as_nanos() as i128) < now.changed
    }

    pub fn is_same_file(&self, other: &Self) -> bool {
        self.inode == other.inode
    }

    /// Whether this is the file of `earlier`, written to since. A new link or mode does not count.
    pub fn is_rewrite_of(&self, earlier: &Self) -> bool {
        let content = |stamp: &Self| (stamp.size, stamp.modified);
        self.is_same_file(earlier) && content(self) != content(earlier)
    }

    /// Like [`digest`](Self::digest), but a new link or mode does not change it.
    pub fn digest_of_content(&self) -> Hash {
        Self {
            changed: 0,
            ..*self
        }
        .digest()
    }

    pub fn digest(&self) -> Hash {
        let numbers = [
            self.size.into(),
            self.inode.into(),
            self.modified,
            self.changed,
        ];
        Hash::of(numbers.map(i128::to_le_bytes).as_flattened())
    }
}
