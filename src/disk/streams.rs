//! Moving and hashing bytes in constant memory.

use std::io::{self, Read, Write};

use crate::hash::Hash;

/// Copies all of `from`, which is expected to hold `size` bytes, to `to`.
pub fn pump(mut from: impl Read, size: u64, mut to: impl Write) -> io::Result<()> {
    // Clearing a large buffer for each of a million small files would take longer than copying.
    let mut buffer = vec![0; size.clamp(4 << 10, 256 << 10) as usize];
    loop {
        match from.read(&mut buffer) {
            Ok(0) => return to.flush(),
            Ok(count) => to.write_all(&buffer[..count])?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

/// A reader or a writer that hashes what passes through it.
pub struct Hashing<T> {
    stream: T,
    hasher: blake3::Hasher,
}

impl<T> Hashing<T> {
    pub fn new(stream: T) -> Self {
        Self {
            stream,
            hasher: blake3::Hasher::new(),
        }
    }

    pub fn hash(&self) -> Hash {
        self.hasher.finalize().into()
    }

    pub fn count(&self) -> u64 {
        self.hasher.count()
    }
}

impl<T: Read> Read for Hashing<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        Ok(count)
    }
}

impl<T: Write> Write for Hashing<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.stream.write(bytes)?;
        self.hasher.update(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
