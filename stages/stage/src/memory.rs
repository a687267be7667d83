//! Keeping a task within the memory that it was given.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A task's memory. Its needs depend on its inputs, and so are known only as it reads them.
pub struct Allowance {
    limit: u64,
    reserved: AtomicU64,
}

impl Default for Allowance {
    fn default() -> Self {
        Self::of(u64::MAX)
    }
}

impl Allowance {
    pub fn of(limit: u64) -> Self {
        Self {
            limit,
            reserved: AtomicU64::new(0),
        }
    }

    /// Call it before taking about `bytes` more. If it fails, the task may be run again with more.
    pub fn reserve(&self, bytes: u64) -> Result<(), NeedsMemory> {
        self.reserved.fetch_add(bytes, Relaxed);
        self.check()
    }

    /// Fails if any reservation has.
    pub fn check(&self) -> Result<(), NeedsMemory> {
        match self.reserved.load(Relaxed) {
            bytes if bytes > self.limit => Err(NeedsMemory(bytes)),
            _ => Ok(()),
        }
    }
}

/// The bytes that a task had asked for when it passed its allowance.
#[derive(Clone, Copy, Debug)]
pub struct NeedsMemory(pub u64);

impl fmt::Display for NeedsMemory {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("it needs more memory than it was given")
    }
}

impl std::error::Error for NeedsMemory {}
