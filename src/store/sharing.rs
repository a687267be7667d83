//! What the store takes from a remote, and gives to it.
//!
//! A key needs only the records of the tasks upstream. So a record is *borrowed* without its blobs, and a blob is
//! fetched when it is first read.

use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;

use super::{Hash, MAX_BLOB_BYTES, Output, Record, Shelf, Store};
use crate::cli::say;
use crate::remote::Remote;

const MAX_RECORD_BYTES: u64 = 512 << 20;

impl Store {
    pub fn with_remote(self, remote: Remote) -> Result<Self> {
        self.prepare()?;
        Ok(Self {
            remote: Some(remote),
            ..self
        })
    }

    /// Whether some result that was looked up may lack its blobs.
    pub fn has_borrowed(&self) -> bool {
        self.borrowed.load(Relaxed)
    }

    /// The number and the size of the blobs that have been downloaded.
    pub fn downloaded(&self) -> [u64; 2] {
        self.downloaded.each_ref().map(|count| count.load(Relaxed))
    }

    /// A record whose blobs need not be here. Once a blob has been missed, they must be within reach.
    pub(super) fn borrow(&self, key: Hash) -> Result<Option<Record>> {
        let mut record = self.record(Shelf::Borrowed, key)?;
        if let Some(remote) = &self.remote
            && !self.is_usable(record.as_ref())?
            && let Some(bytes) = remote.get(&Shelf::Records.name(key), MAX_RECORD_BYTES)?
        {
            record = Record::decode(&bytes, key).filter(|record| record.ingredients.key() == key);
            match record {
                Some(_) => self.place(&self.path(Shelf::Borrowed, key), &bytes)?,
                None => drop(self.lose(key, "record", "is damaged")),
            }
        }
        let usable = self.is_usable(record.as_ref())?;
        self.borrowed.fetch_or(usable, Relaxed);
        Ok(record.filter(|_| usable))
    }

    fn is_usable(&self, record: Option<&Record>) -> Result<bool> {
        let Some(record) = record else {
            return Ok(false);
        };
        for output in record
            .outputs
            .iter()
            .filter(|output| self.is_suspicious() && !self.has_blob(output.hash))
        {
            let Some(remote) = self
                .remote
                .as_ref()
                .filter(|_| !self.lost().contains(&output.hash))
            else {
                return Ok(false);
            };
            if remote.size(&Shelf::Blobs.name(output.hash))? != Some(output.size) {
                self.lose(output.hash, "blob", "is missing or damaged");
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A blob from the remote, which is then in the cache too.
    pub(super) fn download(&self, hash: Hash) -> Result<Option<Vec<u8>>> {
        let Some(remote) = &self.remote else {
            return Ok(None);
        };
        match remote.get(&Shelf::Blobs.name(hash), MAX_BLOB_BYTES)? {
            Some(bytes) if Hash::of(&bytes) == hash => {
                self.place(&self.path(Shelf::Blobs, hash), &bytes)?;
                self.downloaded[0].fetch_add(1, Relaxed);
                self.downloaded[1].fetch_add(bytes.len() as u64, Relaxed);
                Ok(Some(bytes))
            }
            found => Ok(self.lose(
                hash,
                "blob",
                if found.is_some() {
                    "fails its hash"
                } else {
                    "is missing"
                },
            )),
        }
    }

    /// Warns the first time.
    fn lose(&self, hash: Hash, what: &str, problem: &str) -> Option<Vec<u8>> {
        if self.lost().insert(hash) {
            say(&format!(
                "warning: {what} {} of the remote {problem}, so its task counts as not run",
                hash.short()
            ));
        }
        None
    }

    /// Uploads a blob unless `remote` has it. Returns whether it did.
    pub fn push_blob(&self, remote: &Remote, output: &Output, force: bool) -> Result<bool> {
        let name = Shelf::Blobs.name(output.hash);
        let needed =
            (force && self.has_blob(output.hash)) || remote.size(&name)? != Some(output.size);
        if needed {
            remote.put(&name, self.read_blob(output.hash)?)?;
        }
        Ok(needed)
    }

    /// The same for a record. Call it once its blobs are there.
    pub fn push_record(&self, remote: &Remote, record: &Record) -> Result<bool> {
        let (name, bytes) = (Shelf::Records.name(record.key), record.encode());
        let needed = remote.get(&name, MAX_RECORD_BYTES)?.as_ref() != Some(&bytes);
        if needed {
            remote.put(&name, bytes)?;
        }
        Ok(needed)
    }
}
