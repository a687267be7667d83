//! Results that have been replaced with other bytes under the same key: by a forced run, or after a
//! change to what a command read by a real path. They are kept because past runs were made of them.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Output, Record, Shelf, Store};
use crate::disk::read_if_present;
use crate::hash::Hash;

/// One result. A key alone may have had several, if its task is not deterministic.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ResultId {
    pub key: Hash,
    /// Of its outputs. Without it, whichever result the key has now is meant.
    pub digest: Option<Hash>,
}

impl ResultId {
    pub fn of(record: &Record) -> Self {
        Self {
            key: record.key,
            digest: Some(Output::digest(&record.outputs)),
        }
    }

    pub fn may_be(self, other: Self) -> bool {
        self.key == other.key && self.digest.zip(other.digest).is_none_or(|(a, b)| a == b)
    }

    /// Its name on the shelf of replaced results.
    pub fn name(self) -> Option<Hash> {
        Some(Hash::of_pieces([
            &self.key.as_bytes()[..],
            self.digest?.as_bytes(),
        ]))
    }
}

impl Store {
    /// Call it before `new` is put in the place of its key's record.
    pub fn keep_replaced(&self, new: &Record) -> Result<()> {
        if let Some(old) = self
            .result(new.key)?
            .filter(|old| old.outputs != new.outputs)
            && let Some(name) = ResultId::of(&old).name()
        {
            self.write(&self.path(Shelf::Replaced, name), &old.encode())?;
            // The edit that has outdated it may be undone.
            self.add_to_family(&old);
        }
        Ok(())
    }

    pub fn replaced(&self, id: ResultId) -> Result<Option<Record>> {
        let Some(name) = id.name() else {
            return Ok(None);
        };
        let bytes = read_if_present(&self.path(Shelf::Replaced, name))?;
        Ok(bytes.and_then(|bytes| Record::decode(&bytes, id.key)))
    }

    /// The record of that very result, though its blobs be gone.
    pub fn past_record(&self, id: ResultId) -> Result<Option<Record>> {
        let is_meant = |record: &Record| id.may_be(ResultId::of(record));
        if let Some(record) = self.full_record(id.key)?.filter(is_meant) {
            return Ok(Some(record));
        }
        // The task may have given this cache other bytes than it gave the remote.
        self.borrow(id.key)?;
        match self.record(Shelf::Borrowed, id.key)?.filter(is_meant) {
            None => self.borrow_replaced(id),
            borrowed => Ok(borrowed),
        }
    }
}
