//! Bytes to and from folders, buckets, web servers and archives, by name.
//!
//! Nothing here knows what the files mean, or trusts them. The store checks what it is given.

mod address;
mod archive;
mod folder;
mod objects;
mod patience;
mod session;
mod web_file;

use std::fmt;
use std::io::{Read, Write};

use anyhow::Result;

pub use self::address::{Access, open};
pub use self::archive::ArchiveWriter;
pub use self::web_file::WebFile;

/// Requests at once.
pub const CONNECTIONS: usize = 16;

/// A place that holds files, whose names have `/` between folders.
pub trait Transport: Send + Sync {
    /// Streams a file into `sink`. Returns whether it exists.
    fn get(&self, name: &str, sink: &mut dyn Write) -> Result<bool>;

    /// `None` if the file is missing.
    fn size(&self, name: &str) -> Result<Option<u64>>;

    /// Stores the `size` bytes of `content`. Nothing appears unless it ends without an error.
    fn put(&self, name: &str, content: &mut dyn Read, size: u64) -> Result<()>;

    /// Stores a small file, unless the place can tell that it has one by that name. Returns
    /// whether it did.
    fn create(&self, name: &str, mut bytes: &[u8]) -> Result<bool> {
        let size = bytes.len() as u64;
        self.put(name, &mut bytes, size).map(|()| true)
    }

    /// Whether the place is known to exist and to hold nothing.
    fn is_empty(&self) -> bool {
        false
    }
}

/// A server's refusal. A bucket that may be read but not listed answers so for a missing file.
#[derive(Debug)]
pub struct Forbidden(String);

impl fmt::Display for Forbidden {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "access was denied: {}", self.0)
    }
}

impl std::error::Error for Forbidden {}
