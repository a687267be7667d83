//! One task's outputs, as a later task sees them.

use std::io::{Cursor, Read, Seek};
use std::path::Path;

use anyhow::{Result, bail};

/// An open file, of which any part can be read.
pub trait Seekable: Read + Seek {}

impl<T: Read + Seek> Seekable for T {}

/// One task's outputs, read on demand.
pub trait Files: Send + Sync {
    fn names(&self) -> Vec<&str>;

    fn read(&self, name: &str) -> Result<Vec<u8>>;

    /// For reading a part of a file that may be large.
    fn open(&self, name: &str) -> Result<Box<dyn Seekable>> {
        Ok(Box::new(Cursor::new(self.read(name)?)))
    }

    /// Puts all the files in `folder`, which it creates, for a program to read.
    fn place(&self, _folder: &Path) -> Result<()> {
        bail!("these outputs cannot be given to a program")
    }

    /// Fails if the task that reads may not take `bytes` more of memory.
    fn reserve(&self, _bytes: u64) -> Result<()> {
        Ok(())
    }
}
